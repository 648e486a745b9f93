"""The marking rule: which explanation of an answer a good teaching assistant would reach for."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed
from betahat.errors import AuthorError
from betahat.marking import changed_data
from betahat.marking.workings import Candidate, Workings
from betahat.questions.key import Key
from betahat.questions.question import Mistake, Question
from betahat.results import Verdict

# As fractions of the tolerance.
EXACTLY = 1e-3
CLOSELY = 0.05


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    credit: float = 0.0
    message: str = ""
    value: Any = None
    follows: frozenset[str] = frozenset()
    mistake: str | None = None
    changed: frozenset[str] = frozenset()  # those of x, y and n whose changing costs marks here

    @property
    def right_method(self) -> bool:
        return self.verdict in ("correct", "follow_through")


class Marker:
    """Judges one student's answers in order, remembering each for those that follow."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._workings = Workings(key)
        self._mistakes_made: dict[int, str] = {}
        self._changes_paid_for: dict[str, str] = {}  # by variable, the question that it cost

    def judge(self, question: Question, reading: Reading) -> Judgement:
        if reading is None:
            return Judgement("unanswered")
        try:
            value = question.kind.read(reading, self._key.right[question.name])
        except Malformed as problem:
            # A wrong shape may still be a named mistake, or follow from an earlier wrong shape.
            explained = None if problem.value is None else self._explain(question, problem.value)
            return explained or Judgement("malformed", 0, str(problem), problem.value)
        judgement = self._explain(question, value) or Judgement("wrong", value=value)
        if judgement.right_method or not (changed := reading.get("changed")):
            return judgement
        with suppress(AuthorError):  # a formula need not cope with the student's variables
            return (
                self._on_samples_drawn_again(question, judgement, changed)
                or self._on_changed_data(question, value, judgement, changed)
                or judgement
            )
        return judgement

    def record(self, question: Question, judgement: Judgement) -> None:
        value, verdict = judgement.value, judgement.verdict
        if verdict == "correct":
            self._workings.record(question, value, frozenset())
        elif value is not None and self._can_be_followed(question, judgement):
            own_slip = frozenset({question.name})
            slips = judgement.follows if verdict == "follow_through" else own_slip
            self._workings.record(question, value, slips)
        for mistake in question.mistakes:
            if mistake.name == judgement.mistake:
                self._mistakes_made[id(mistake.origin)] = question.name
        self._changes_paid_for |= dict.fromkeys(judgement.changed, question.name)

    def _on_samples_drawn_again(
        self, question: Question, plain: Judgement, changed: Mapping[str, Reading]
    ) -> Judgement | None:
        """A new sample from the right model is as good as the one in its own answer cell."""
        samples = [q for q in self._key.assignment.automatic if q.name in changed]
        if not samples or plain.verdict != "wrong":
            return None
        other = self._supposing(self._key)
        for sample in samples:
            if (drawn := other.judge(sample, changed[sample.name])).right_method:
                other._workings.record(sample, drawn.value, drawn.follows)
        return other._explain(question, plain.value)

    def _on_changed_data(
        self, question: Question, value: Any, plain: Judgement, changed: Mapping[str, Reading]
    ) -> Judgement | None:
        """`plain` is the judgement on the data as it was issued."""
        right = self._key.right[question.name]
        vanished = not question.is_plot and question.kind.degenerate(value, right)
        # A tiny p-value still shows its method. A zero or a constant vector does not.
        telling = not vanished or (isinstance(value, float) and value != 0)
        for names, key in changed_data.as_changed(self._key, changed):
            found = self._supposing(key)._explain(question, value) if telling else None
            if names <= self._changes_paid_for.keys():
                if found and found.right_method:
                    return _same_slip(question, value, self._changes_paid_for[min(names)])
                if found and plain.verdict == "wrong":
                    return found
            elif found and found.right_method and question.kind.computed:  # a choice fits by luck
                return _first_change(replace(plain, value=value), names, changed_data.CREDIT)
            elif vanished and question.kind.degenerate(key.right[question.name], right):
                return _first_change(plain, names, 0.0)
        return None

    def _supposing(self, key: Key) -> "Marker":
        other = copy.copy(self)
        other._key, other._workings = key, self._workings.on(key)
        return other

    def _can_be_followed(self, question: Question, judgement: Judgement) -> bool:
        # A known slip can give a p-value of 1e-20, which is tiny but is no rounding dust.
        explained = judgement.verdict in ("mistake", "follow_through")
        if explained and isinstance(judgement.value, float):
            return judgement.value != 0
        return not question.kind.degenerate(judgement.value, self._key.right[question.name])

    def _explain(self, question: Question, value: Any) -> Judgement | None:
        workings = self._workings
        right = Candidate(self._key.right[question.name])

        def match(candidates: Iterable[Candidate], slack: float = 1.0) -> Candidate | None:
            kind, tolerance = question.kind, question.tolerance
            found = (c for c in candidates if kind.matches(value, c.value, tolerance, slack))
            return min(found, key=lambda candidate: len(candidate.slips), default=None)

        if found := match([right]) or match(workings.direct(question)):
            return _right_method(question, value, found)
        methods = list(workings.indirect(question, question.formulas))
        mistakes = [(m, list(workings.indirect(question, m.formulas))) for m in question.mistakes]
        # An explanation that fits to the last digit beats one that fits by the tolerance.
        far_fetched = _slack_for_guesses(value)
        for slack in (EXACTLY, 1.0):
            if found := match(methods, min(slack, far_fetched)):
                return _right_method(question, value, found)
            for mistake, candidates in mistakes:
                if found := match(candidates, slack):
                    return self._named(question, value, mistake, found)
        if found := match(workings.rounded(question), far_fetched):
            return _right_method(question, value, found)
        for candidate in [right, *methods]:
            for in_order in self._in_row_order(value, candidate.value):
                if question.kind.matches(in_order, candidate.value, question.tolerance):
                    return _right_method(question, in_order, candidate)
            if flaw := question.kind.flaw(value, candidate.value, question.tolerance):
                return Judgement(
                    "mistake", flaw.credit, flaw.hint, value, candidate.slips, flaw.name
                )
        return None

    def _in_row_order(self, value: Any, expected: Any) -> Iterator[Any]:
        """The student's values put back in order, supposing that they sorted the data first."""
        x, y = self._key.inputs["x"], self._key.inputs["y"]
        if all(isinstance(v, np.ndarray) and v.shape == x.shape for v in (value, expected)):
            for sorted_by in (x, -x, y, -y):
                # Rows that tie may stand in any order, so pair those up by size.
                rows = np.lexsort((expected, sorted_by))
                in_order = np.empty_like(value)
                in_order[rows] = value[np.lexsort((value, sorted_by[rows]))]
                yield in_order

    def _named(
        self, question: Question, value: Any, mistake: Mistake, found: Candidate
    ) -> Judgement:
        if isinstance(found.value, float) and found.value == 0:
            value = found.value  # a sum that cancels is zero, whatever dust the rounding leaves
        if earlier := self._mistakes_made.get(id(mistake.origin)):
            return _same_slip(question, value, earlier)
        return Judgement("mistake", mistake.credit, mistake.hint, value, found.slips, mistake.name)


def _slack_for_guesses(value: Any) -> float:
    """One number can fit one of many guessed workings by luck. Unrounded, it must fit closely."""
    unrounded = isinstance(value, float) and value != float(f"{value:.6g}")
    return CLOSELY if unrounded else 1.0


def _first_change(plain: Judgement, names: frozenset[str], credit: float) -> Judgement:
    message = f"{plain.message} {changed_data.hint(names)}".strip()
    if plain.verdict == "mistake":
        return replace(plain, message=message, changed=names)
    name = f"changed_{'_and_'.join(sorted(names))}"
    return Judgement("mistake", credit, message, plain.value, mistake=name, changed=names)


def _same_slip(question: Question, value: Any, earlier: str) -> Judgement:
    message = f"This is the same slip as in `{earlier}`, and it costs marks only once."
    return Judgement(
        "follow_through", question.follow_through, message, value, frozenset({earlier})
    )


def _right_method(question: Question, value: Any, found: Candidate) -> Judgement:
    if not found.slips:
        return Judgement("correct", 1.0, value=value)
    names = " and ".join(f"`{name}`" for name in sorted(found.slips))
    message = f"Your method is right. The value is off only because it builds on your {names}."
    return Judgement("follow_through", question.follow_through, message, value, found.slips)
