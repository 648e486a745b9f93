"""Every value that a right method could give, from the data and the student's own answers."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat.questions.key import Key
from betahat.questions.question import Formula, Question

# Each extra candidate is one more chance for a wrong answer to match by luck.
MAX_INPUTS = 12
MAX_COMBINATIONS = 24
NEGLIGIBLE = 1e-4  # as a fraction of the tolerance

ROUNDINGS: tuple[Callable[[float], float], ...] = (
    lambda number: float(f"{number:.3g}"),
    lambda number: float(f"{number:.4g}"),
    lambda number: round(number, 2) if abs(number) >= 1 else float(f"{number:.3g}"),
)


@dataclass(frozen=True)
class Candidate:
    value: Any
    slips: frozenset[str] = frozenset()  # the wrong answers of the student's that it rests on
    detours: int = 0  # how many of their earlier answers it passes over; fewer is likelier


class Workings:
    def __init__(self, key: Key) -> None:
        self._key = key
        self._own: dict[str, Candidate] = {}
        self._inputs: dict[str, list[Candidate]] = {}

    def record(self, question: Question, value: Any, slips: frozenset[str]) -> None:
        """Let later answers follow from this one."""
        self._own[question.name] = Candidate(value, slips)
        self._inputs.pop(question.name, None)

    def on(self, key: Key) -> "Workings":
        """A copy with the same answers, for other inputs."""
        other = Workings(key)
        other._own = dict(self._own)
        return other

    def direct(self, question: Question) -> Iterator[Candidate]:
        """Each route, on the student's own answers as they stand."""
        return self._results(question, question.formulas, lambda name: [self._stated(name)])

    def indirect(self, question: Question, formulas: Iterable[Formula]) -> Iterator[Candidate]:
        """Each formula, where any earlier answer may also have been skipped and worked afresh."""
        return self._results(question, formulas, self._ways_to)

    def rounded(self, question: Question) -> Iterator[Candidate]:
        """Each route, where earlier numbers were rounded on their way into this step."""
        for rounding in ROUNDINGS:

            def ways(name: str, rounding: Callable[[float], float] = rounding) -> list[Candidate]:
                stated = self._stated(name)
                if not isinstance(stated.value, float):
                    return [stated]
                return [Candidate(np.float64(rounding(stated.value)), stated.slips), stated]

            yield from self._results(question, question.formulas, ways)

    def _stated(self, name: str) -> Candidate:
        return self._own.get(name) or Candidate(self._key.right[name])

    def _ways_to(self, name: str) -> list[Candidate]:
        if name not in self._inputs:
            question = self._key.assignment.questions[name]
            kind, tolerance = question.kind, question.tolerance
            afresh = [
                Candidate(candidate.value, candidate.slips, candidate.detours + 1)
                for candidate in self.indirect(question, question.formulas)
            ]
            from_the_data = Candidate(self._key.right[name], detours=1)
            kept = [self._stated(name)]
            for candidate in sorted([from_the_data, *afresh], key=_detours):
                if len(kept) < MAX_INPUTS and not any(
                    kind.resembles(candidate.value, other.value, tolerance, NEGLIGIBLE)
                    for other in kept
                ):
                    kept.append(candidate)
            self._inputs[name] = kept
        return self._inputs[name]

    def _results(
        self,
        question: Question,
        formulas: Iterable[Formula],
        ways_to: Callable[[str], list[Candidate]],
    ) -> Iterator[Candidate]:
        questions = self._key.assignment.questions
        for formula in formulas:
            earlier = [name for name in formula.parameters if name in self._key.right]
            combinations = itertools.product(*map(ways_to, earlier))
            likeliest = heapq.nsmallest(MAX_COMBINATIONS, combinations, lambda c: _detours(*c))
            for combination in likeliest:
                inputs = self._key.inputs | {
                    name: questions[name].kind.as_input(candidate.value)
                    for name, candidate in zip(earlier, combination, strict=True)
                }
                try:
                    with np.errstate(all="ignore"):
                        result = formula.body(*(inputs[name] for name in formula.parameters))
                        value = None if result is None else question.kind.expect(result)
                except Exception:
                    # A formula need not cope with every wrong value. On right values it must.
                    self._key.expected(question, formula)
                    continue
                slips = frozenset[str]().union(*(c.slips for c in combination))
                if value is not None:
                    yield Candidate(value, slips, _detours(*combination))


def _detours(*candidates: Candidate) -> int:
    return sum(candidate.detours for candidate in candidates)
