"""The marking rule: which explanation of an answer a good teaching assistant would reach for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed
from betahat.marking.workings import Candidate, Workings
from betahat.questions.key import Key
from betahat.questions.question import Mistake, Question
from betahat.results import Verdict

EXACTLY = 1e-3  # as a fraction of the tolerance


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    credit: float = 0.0
    message: str = ""
    value: Any = None
    follows: frozenset[str] = frozenset()
    mistake: str | None = None


class Marker:
    """Judges one student's answers in order, remembering each for those that follow."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._workings = Workings(key)
        self._mistakes_made: dict[int, str] = {}

    def judge(self, question: Question, reading: Reading) -> Judgement:
        if reading is None:
            return Judgement("unanswered")
        try:
            value = question.kind.read(reading, self._key.right[question.name])
        except Malformed as problem:
            # A wrong shape may still be a named mistake, or follow from an earlier wrong shape.
            explained = None if problem.value is None else self._explain(question, problem.value)
            return explained or Judgement("malformed", 0, str(problem), problem.value)
        return self._explain(question, value) or Judgement("wrong", value=value)

    def record(self, question: Question, judgement: Judgement) -> None:
        if judgement.value is not None:
            is_right = judgement.verdict == "correct"
            slips = judgement.follows if judgement.verdict == "follow_through" else {question.name}
            self._workings.record(question, judgement.value, frozenset(() if is_right else slips))
        for mistake in question.mistakes:
            if mistake.name == judgement.mistake:
                self._mistakes_made[id(mistake.origin)] = question.name

    def _explain(self, question: Question, value: Any) -> Judgement | None:
        workings = self._workings
        right = Candidate(self._key.right[question.name])

        def match(candidates: Iterable[Candidate], slack: float = 1.0) -> Candidate | None:
            kind, tolerance = question.kind, question.tolerance
            found = (c for c in candidates if kind.matches(value, c.value, tolerance, slack))
            return min(found, key=lambda candidate: len(candidate.slips), default=None)

        if found := match([right]):
            return _right_method(question, value, found)
        direct = list(workings.direct(question))
        if found := match(direct, EXACTLY):
            return _right_method(question, value, found)
        methods = direct + list(workings.indirect(question, question.formulas))
        mistakes = [(m, list(workings.indirect(question, m.formulas))) for m in question.mistakes]
        # An explanation that fits to the last digit beats one that fits by the tolerance.
        for slack in (EXACTLY, 1.0):
            if found := match(methods, slack):
                return _right_method(question, value, found)
            for mistake, candidates in mistakes:
                if found := match(candidates, slack):
                    return self._named(question, value, mistake, found)
        if found := match(workings.rounded(question)):
            return _right_method(question, value, found)
        for candidate in [right, *methods]:
            if flaw := question.kind.flaw(value, candidate.value, question.tolerance):
                return Judgement(
                    "mistake", flaw.credit, flaw.hint, value, candidate.slips, flaw.name
                )
        return None

    def _named(
        self, question: Question, value: Any, mistake: Mistake, found: Candidate
    ) -> Judgement:
        if earlier := self._mistakes_made.get(id(mistake.origin)):
            message = f"This is the same slip as in `{earlier}`, and it costs marks only once."
            return Judgement(
                "follow_through", question.follow_through, message, value, frozenset({earlier})
            )
        return Judgement("mistake", mistake.credit, mistake.hint, value, found.slips, mistake.name)


def _right_method(question: Question, value: Any, found: Candidate) -> Judgement:
    if not found.slips:
        return Judgement("correct", 1.0, value=value)
    names = " and ".join(f"`{name}`" for name in sorted(found.slips))
    message = f"Your method is right. The value is off only because it builds on your {names}."
    return Judgement("follow_through", question.follow_through, message, value, found.slips)
