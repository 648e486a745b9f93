"""From what a run of a plain notebook showed to marks and messages. No I/O."""

from collections.abc import Mapping
from typing import Any

from betahat.grading.plain.assignment import PlainNotebook, PlainQuestion
from betahat.grading.plain.scoring import CellOutcome, credit
from betahat.results import QuestionResult, Verdict

_LONGEST_ERROR = 200


def mark_question(
    notebook: PlainNotebook, question: PlainQuestion, seen: Mapping[str, Any] | None
) -> tuple[QuestionResult, str | None]:
    """The result, and any flag for the instructor. `seen` is None for a missing notebook."""
    name = notebook.reference.name

    def result(verdict: Verdict, score: float | None, message: str = "") -> QuestionResult:
        return QuestionResult(
            name=question.name,
            notebook=name,
            verdict=verdict,
            score=score,
            max_score=question.points,
            message=message,
            answers=list(question.answers),
            cells=seen["cells"] if seen else [],
        )

    if seen is None:
        return result("unanswered", 0.0, f"`{name}.ipynb` was not handed in."), None
    if question.kind != "test":
        blank = seen["blank"]
        return result("unanswered", 0.0, "No response.") if blank else result("manual", None), None
    outcome = CellOutcome(*seen["outcome"])
    score, doubt = credit(outcome, question.points)
    flag = f"The test cell `{question.name}` in `{name}.ipynb` {doubt}." if doubt else None
    if outcome.kind in ("passed", "result") and score == question.points:
        return result("correct", score), flag
    if score > 0:
        return result("partial", score, "The tests gave part of the points."), flag
    if seen["blank"]:
        return result("unanswered", 0.0, "No response."), flag
    return result("wrong", 0.0, _failure(outcome, notebook.has_hidden_part(question.name))), flag


def _failure(outcome: CellOutcome, has_hidden_tests: bool) -> str:
    if outcome.kind == "stopped":
        return f"The test cell {outcome.detail}."
    if outcome.kind == "stderr":
        return "The tests did not pass: an error message was printed while they ran."
    if outcome.kind == "result":
        return "The tests gave no points."
    # An error's text can give away a hidden test's inputs and the value it expects.
    error = outcome.detail.partition(":")[0] if has_hidden_tests else outcome.detail
    error = " ".join(error.replace("`", "'").split()).removesuffix(":")
    return f"The tests did not pass: `{error[:_LONGEST_ERROR]}`."
