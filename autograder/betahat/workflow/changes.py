"""Whose automatic marks a regrade changed, and why."""

from dataclasses import dataclass

from betahat.grading.grader import Assessment
from betahat.results import QuestionResult, StudentResult


@dataclass(frozen=True)
class Change:
    student: str
    cause: str
    before: str
    after: str
    details: list[str]


def change_in(assessment: Assessment) -> Change | None:
    before, after = assessment.before, assessment.graded
    if before is None or assessment.effort == "unchanged":
        return None
    old, new = ({(q.notebook, q.name): q for q in g.result.questions} for g in (before, after))
    details = [
        detail
        for key in (new | old if old and new else {})
        if (detail := _detail(old.get(key), new.get(key)))
    ]
    if not details and before.result.status == after.result.status:
        return None
    if before.content != after.content:
        cause = "new submission"
    elif before.mark_fingerprint != after.mark_fingerprint and details:
        cause = "the assignment changed"
    else:
        cause = "graded again"
    return Change(after.result.id, cause, _total(before.result), _total(after.result), details)


def _detail(old: QuestionResult | None, new: QuestionResult | None) -> str | None:
    if old is None or new is None:
        return f"{new.name} added" if new else f"{old.name if old else ''} removed"
    if (old.score, old.max_score) == (new.score, new.max_score):
        return None
    if old.verdict != new.verdict:
        why = f"{old.verdict} → {new.verdict}".replace("_", " ")
    else:
        why = "points changed" if old.max_score != new.max_score else "credit changed"
    return f"{new.name} {_mark(old)} → {_mark(new)} ({why})"


def _mark(question: QuestionResult) -> str:
    return (
        f"{'?' if question.score is None else format(question.score, 'g')}/{question.max_score:g}"
    )


def _total(result: StudentResult) -> str:
    if result.score is None:
        return "needs attention"
    return f"{result.score:g}/{result.max_score:g}"
