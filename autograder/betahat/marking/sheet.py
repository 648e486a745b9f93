"""Marks a whole notebook from its evidence."""

import re
from dataclasses import dataclass, field

from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.judgement import Judgement
from betahat.marking.marker import Marker
from betahat.marking.shortcuts import Shortcuts
from betahat.questions.key import Key
from betahat.questions.question import Question
from betahat.results import QuestionResult

WRONG = "This is not the right answer for your data. Go through the steps in the question again."


@dataclass(frozen=True)
class MarkedSheet:
    questions: list[QuestionResult]
    flags: list[str] = field(default_factory=list)
    # Typed numbers that neither fit the student's data nor follow from their other answers.
    stray_numbers: dict[str, float] = field(default_factory=dict)


def mark_sheet(key: Key, evidence: Evidence, hidden_key: Key | None = None) -> MarkedSheet:
    """Without `hidden_key` the values alone are marked, and no shortcut is looked for."""
    marker = Marker(key)
    shortcuts = Shortcuts(key, hidden_key) if hidden_key else None
    results = []
    for question in key.assignment.questions.values():
        answer = evidence.answers.get(question.name, Answer())
        if question.written:
            judgement = Judgement("manual" if answer.written else "unanswered")
        else:
            attempt, judgement = _best_attempt(marker, shortcuts, question, answer)
            if _is_left_over(key, question, answer, judgement):
                judgement = Judgement("unanswered")
            marker.record(question, judgement)
            if answer.stand_in:
                marker.record(question, marker.judge(question, answer.stand_in))
            if shortcuts:
                judgement = shortcuts.review(question, attempt, judgement)
        results.append(_result(key, question, answer, judgement))
    if not shortcuts:
        return MarkedSheet(results)
    strays = {
        name: float(judgement.value)
        for name, judgement in shortcuts.typed.items()
        if judgement.verdict in ("wrong", "mistake") and isinstance(judgement.value, float)
    }
    flags = []
    if shortcuts.unconfirmed:
        flags.append(
            "Right on the student's own data but not on the hidden data, so perhaps partly typed "
            f"(marks kept): {', '.join(shortcuts.unconfirmed)}."
        )
    return MarkedSheet(results, flags, strays)


def _best_attempt(
    marker: Marker, shortcuts: Shortcuts | None, question: Question, answer: Answer
) -> tuple[Observation, Judgement]:
    attempts = [attempt for attempt in answer.attempts if attempt.own] or [Observation(own=None)]
    if not question.kind.computed:
        attempts = attempts[:1]  # a second try at a choice would be a free guess
    if shortcuts and attempts[-1].afresh and shortcuts.suspects(question, attempts[0]):
        attempts.reverse()  # a shortcut that was then worked out properly; the first wins a tie
    judged = [(attempt, marker.judge(question, attempt.own)) for attempt in attempts]
    return max(judged, key=lambda pair: pair[1].credit)


def _is_left_over(key: Key, question: Question, answer: Answer, judgement: Judgement) -> bool:
    """The 0 or [] from before a loop that failed is no answer, and no hint should explain it."""
    if not answer.failure or judgement.credit or judgement.value is None:
        return False
    return question.kind.degenerate(judgement.value, key.right[question.name])


def _result(key: Key, question: Question, answer: Answer, judgement: Judgement) -> QuestionResult:
    kind = question.kind
    verdict = "void" if question.void else judgement.verdict
    failed = verdict == "unanswered" and answer.failure
    score = round(judgement.credit * question.max_score, 6)
    return QuestionResult(
        name=question.name,
        verdict=verdict,
        sub_verdict="cell_failed" if failed else judgement.sub_verdict,
        mistake=None if question.void else judgement.mistake,
        score=None if verdict == "manual" else score,
        max_score=question.max_score,
        message=_message(question, answer, judgement),
        follows=sorted(judgement.follows),
        value=None if judgement.value is None else kind.show(judgement.value),
        expected=None if question.written else kind.show(key.right[question.name]),
        cells=answer.cells,
    )


def _message(question: Question, answer: Answer, judgement: Judgement) -> str:
    if question.void:
        return "This question was withdrawn and does not count."
    failure = f"The cell {answer.failure}." if answer.failure else ""
    if re.search(r"bitwise_xor|for \^:", failure):
        failure += " In Python a power is written `**`, not `^`."
    if judgement.verdict == "unanswered":
        unset = f"`{question.name}` was never set. An answer counts once it is given that name."
        return failure or (unset if question.sets_variable else "No answer.")
    message = judgement.message or (WRONG if judgement.verdict == "wrong" else "")
    return message if judgement.credit == 1 else f"{message} {failure}".strip()
