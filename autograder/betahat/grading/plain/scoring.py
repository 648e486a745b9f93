"""Scores a plain assignment's questions from the outputs of its test cells. No I/O.

The rule is nbgrader's `determine_grade`, apart from the cases in docs/plain-nbgrader.md.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from betahat.grading.plain.assignment import PlainNotebook, PlainQuestion
from betahat.results import QuestionResult, Verdict

Output = dict[str, Any]

# A warning's text has no set shape, so the run brackets each with two control characters.
BRACKET_WARNINGS = """
import warnings
def bracketed(*args, plain=warnings.formatwarning, **kwargs):
    return "\\x1e" + plain(*args, **kwargs) + "\\x1f"
warnings.formatwarning = bracketed
"""
_LONGEST_ERROR = 200
_WARNING = re.compile("\x1e([^\x1f]*)\x1f?")
_WRAPPED_NUMBER = re.compile(r"np\.\w+\('?([^']*)'?\)|'([^']*)'")


class CellOutcome(NamedTuple):
    """How a test cell ended, whatever it is worth."""

    kind: Literal["passed", "result", "error", "stderr", "stopped"]
    detail: str = ""  # the number, the error, or why the cell was stopped


class Credit(NamedTuple):
    score: float
    doubt: str = ""  # for the instructor; completes "The test cell ..."


def separate_warnings(
    outputs: Iterable[Output], *, forgive: bool, ignore: str | None = None
) -> Iterator[Output]:
    """Drop stderr that matches `ignore`, as IgnorePattern does, and take the brackets off.

    Forgiven warnings move to stdout, where they stay in sight but cost nothing.
    """
    for output in outputs:
        if output["output_type"] != "stream":
            yield output
            continue
        pieces = _WARNING.split(output["text"])  # every second piece is a warning
        is_stderr = output["name"] == "stderr"
        if is_stderr and ignore and re.search(ignore, "".join(pieces)):
            continue
        if not (is_stderr and forgive):
            yield output | {"text": "".join(pieces)}
            continue
        for index, piece in enumerate(pieces):
            if piece:
                yield output | {"name": "stdout" if index % 2 else "stderr", "text": piece}


def read_outcome(outputs: Iterable[Output]) -> CellOutcome:
    """The first error, stderr text or result decides."""
    for output in outputs:
        if output["output_type"] == "error":
            return CellOutcome("error", f"{output['ename']}: {output['evalue']}")
        if output["output_type"] == "stream" and output["name"] == "stderr":
            return CellOutcome("stderr")
        if output["output_type"] == "execute_result":
            number = _number(output["data"].get("text/plain", ""))
            return CellOutcome("passed") if number is None else CellOutcome("result", repr(number))
    return CellOutcome("passed")


def credit(outcome: CellOutcome, points: float) -> Credit:
    if outcome.kind == "passed":
        return Credit(points)
    if outcome.kind == "stderr":
        return Credit(0.0, "raised no error, but scored 0 because something was written to stderr")
    if outcome.kind != "result":
        return Credit(0.0)
    number = float(outcome.detail)
    if not number >= 0:
        return Credit(0.0, f"ended with the value {number:g}, which was counted as 0")
    if number > points and not math.isclose(number, points):
        return Credit(points, f"ended with the value {number:g}, which was cut to {points:g}")
    return Credit(points if math.isclose(number, points) else number)


def stating_score(outputs: Sequence[Output], outcome: CellOutcome, points: float) -> list[Output]:
    """The outputs, changed where nbgrader would read another score from them than ours."""
    score = credit(outcome, points).score
    if outcome.kind == "result":
        shown = {"text/plain": repr(score)}
        return [o | {"data": shown} if o["output_type"] == "execute_result" else o for o in outputs]
    if outcome.kind in ("error", "stopped"):
        kept = [output for output in outputs if output["output_type"] != "execute_result"]
        if not any(output["output_type"] == "error" for output in kept):
            failure = {"ename": "TestFailed", "evalue": outcome.detail}
            kept.append({"output_type": "error", **failure, "traceback": [outcome.detail]})
        return kept
    return list(outputs)


def _number(text: str) -> float | None:
    if text in ("False", "np.False_"):
        return 0.0
    wrapped = _WRAPPED_NUMBER.fullmatch(text)
    try:
        return float(wrapped[1] or wrapped[2] or "" if wrapped else text)
    except ValueError:
        return None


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
