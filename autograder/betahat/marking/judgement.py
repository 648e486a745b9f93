"""What the marker makes of one answer."""

from dataclasses import dataclass
from typing import Any

from betahat.marking.workings import Candidate
from betahat.questions.question import Question
from betahat.results import SubVerdict, Verdict


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    credit: float = 0.0
    message: str = ""
    value: Any = None
    follows: frozenset[str] = frozenset()
    mistake: str | None = None
    changed: frozenset[str] = frozenset()  # those of x, y and n whose changing costs marks here
    sub_verdict: SubVerdict | None = None

    @property
    def right_method(self) -> bool:
        return self.verdict in ("correct", "follow_through")


def same_slip(question: Question, value: Any, earlier: str) -> Judgement:
    message = f"This is the same slip as in `{earlier}`, and it costs marks only once."
    return Judgement(
        "follow_through",
        question.follow_through,
        message,
        value,
        frozenset({earlier}),
        sub_verdict="same_slip",
    )


def right_method(question: Question, value: Any, found: Candidate) -> Judgement:
    if not found.slips:
        return Judgement("correct", 1.0, value=value)
    names = " and ".join(f"`{name}`" for name in sorted(found.slips))
    message = f"Your method is right. The result is off only because it builds on your {names}."
    return Judgement("follow_through", question.follow_through, message, value, found.slips)
