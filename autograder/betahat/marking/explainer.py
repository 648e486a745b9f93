"""The marking rule: which explanation of a value a good teaching assistant would reach for."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from betahat.marking.judgement import Judgement, right_method, same_slip
from betahat.marking.workings import Candidate, Workings
from betahat.questions.key import Key
from betahat.questions.question import Mistake, Question

# As fractions of the tolerance.
EXACTLY = 1e-3
CLOSELY = 0.05


class Explainer:
    def __init__(self, key: Key) -> None:
        self._key = key
        self.workings = Workings(key)
        self.mistakes_made: dict[int, str] = {}  # by origin, the question that it cost

    def supposing(self, key: Key) -> "Explainer":
        """A copy that knows the same answers, for other inputs."""
        other = Explainer(key)
        other.workings, other.mistakes_made = self.workings.on(key), self.mistakes_made
        return other

    def explain(self, question: Question, value: Any) -> Judgement | None:
        workings = self.workings
        right = Candidate(self._key.right[question.name])

        def match(candidates: Iterable[Candidate], slack: float = 1.0) -> Candidate | None:
            kind, tolerance = question.kind, question.tolerance
            found = (c for c in candidates if kind.matches(value, c.value, tolerance, slack))
            return min(found, key=lambda candidate: len(candidate.slips), default=None)

        if found := match([right]) or match(workings.direct(question)):
            return right_method(question, value, found)
        methods = list(workings.indirect(question, question.formulas))
        mistakes = [(m, list(workings.indirect(question, m.formulas))) for m in question.mistakes]
        # An explanation that fits to the last digit beats one that fits by the tolerance.
        far_fetched = _slack_for_guesses(value)
        for slack in (EXACTLY, 1.0):
            if found := match(methods, min(slack, far_fetched)):
                return right_method(question, value, found)
            for mistake, candidates in mistakes:
                if found := match(candidates, slack):
                    return self._named(question, value, mistake, found)
        if found := match(workings.rounded(question), far_fetched):
            return right_method(question, value, found)
        for candidate in [right, *methods]:
            for in_order in self._in_row_order(value, candidate.value):
                if question.kind.matches(in_order, candidate.value, question.tolerance):
                    return right_method(question, in_order, candidate)
            if flaw := question.kind.flaw(value, candidate.value, question.tolerance):
                return Judgement(
                    "mistake", flaw.credit, flaw.hint, value, candidate.slips, flaw.name
                )
        return None

    def wrong(self, question: Question, value: Any) -> Judgement:
        right = self._key.right[question.name]
        if (
            isinstance(value, float)
            and isinstance(right, float)
            and math.isclose(value, right, rel_tol=0.1)
        ):
            coarse = (round(right, places) for places in range(-3, 7))
            if any(math.isclose(value, rounded, rel_tol=1e-12) for rounded in coarse):
                message = f"This is rounded too far. It should be {question.tolerance.statement()}."
                return Judgement("wrong", message=message, value=value)
        return Judgement("wrong", value=value)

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
        if earlier := self.mistakes_made.get(id(mistake.origin)):
            return same_slip(question, value, earlier)
        return Judgement("mistake", mistake.credit, mistake.hint, value, found.slips, mistake.name)


def _slack_for_guesses(value: Any) -> float:
    """One number can fit one of many guessed workings by luck. Unrounded, it must fit closely."""
    unrounded = isinstance(value, float) and value != float(f"{value:.6g}")
    return CLOSELY if unrounded else 1.0
