"""Judges values: against the right one, the formulas on the student's own answers, and mistakes."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed
from betahat.answers.matching import EXACTLY, Match, match
from betahat.questions.key import Key
from betahat.questions.question import Formula, Question
from betahat.results import SubVerdict, Verdict

Candidate = tuple[Any, frozenset[str]]  # a value, and the wrong answers that it is worked from


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    credit: float = 0.0
    message: str = ""
    value: Any = None
    follows: frozenset[str] = frozenset()
    mistake: str | None = None
    sub_verdict: SubVerdict | None = None
    slips: tuple[Hashable, ...] = ()  # the origin of each mistake that fits, or a flaw's name
    exact: bool = False  # the value fits too well for luck
    reordered: bool = False  # its rows follow the sorted data

    @property
    def right_method(self) -> bool:
        return self.verdict in ("correct", "follow_through")


def right_method(question: Question, value: Any, follows: Collection[str]) -> Judgement:
    if not follows:
        return Judgement("correct", 1.0, value=value)
    names = " and ".join(f"`{name}`" for name in sorted(follows))
    message = f"Your method is right. The result is off only because it builds on your {names}."
    return Judgement("follow_through", question.follow_through, message, value, frozenset(follows))


class Marker:
    """Until answers are recorded, it judges a step as if all before it were right."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._theirs: dict[str, Candidate] = {}
        self._columns = [v for v in key.dataset.inputs().values() if isinstance(v, np.ndarray)]

    def judge(self, question: Question, reading: Reading, *, mistakes: bool = True) -> Judgement:
        if reading is None:
            return Judgement("unanswered")
        try:
            value = question.kind.read(reading, self._key.right[question.name])
        except Malformed as problem:
            # A wrong shape may still be a named mistake, or follow from an earlier wrong shape.
            found = None if problem.value is None else self._explain(question, problem.value, True)
            return found or Judgement("malformed", 0, str(problem), problem.value)
        return self._explain(question, value, mistakes) or Judgement("wrong", value=value)

    def record(self, question: Question, judgement: Judgement) -> None:
        """Let later formulas be worked from this answer, unless any method gives the same."""
        value, right = judgement.value, self._key.right[question.name]
        if value is None or question.is_plot:
            return
        # A known slip can give a p-value of 1e-20, which is tiny but is no rounding dust.
        tiny = isinstance(value, float) and value and judgement.verdict != "wrong"
        if judgement.verdict == "correct" or tiny or not question.kind.degenerate(value, right):
            slips = judgement.follows if judgement.right_method else frozenset({question.name})
            self._theirs[question.name] = (question.kind.as_input(value), slips)

    def _explain(self, question: Question, value: Any, mistakes: bool) -> Judgement | None:
        kind, tolerance, right = question.kind, question.tolerance, self._key.right[question.name]

        def among(rights: list[Candidate], mistaken: Iterable[Candidate] = ()) -> Match:
            values = [v for v, _ in rights], [v for v, _ in mistaken]
            return match(kind, tolerance, value, *values, self._columns)

        if kind.matches(value, right, tolerance):
            exact = kind.matches(value, right, tolerance, EXACTLY)
            return Judgement("correct", 1.0, value=value, exact=exact)
        methods = list(self._results(question, question.formulas))
        sound = [method for method in methods if not method[1]]
        named = [
            (mistake, result)
            for mistake in (question.mistakes if mistakes else ())
            for result in self._results(question, mistake.formulas)
        ]
        if (found := among(sound)).outcome == "right":
            methods = sound
        else:
            found = among(methods, (result for _, result in named))
        if found.outcome == "right":
            judgement = right_method(question, found.value, methods[found.index][1])
        elif found.outcome == "mistake":
            mistake, (made, follows) = named[found.index]
            # A sum that cancels is zero, whatever dust the rounding leaves.
            shown = made if isinstance(made, float) and made == 0 else found.value
            judgement = Judgement(
                "mistake", mistake.credit, mistake.hint, shown, follows, mistake.name
            )
            twins = (m for m, (v, _) in named if kind.resembles(v, made, tolerance, EXACTLY))
            judgement = replace(judgement, slips=(mistake.origin, *(m.origin for m in twins)))
        elif flaw := found.flaw:
            follows = methods[found.index][1]
            judgement = Judgement("mistake", flaw.credit, flaw.hint, value, follows, flaw.name)
            judgement = replace(judgement, slips=(flaw.name,))
        else:
            return None
        return replace(judgement, exact=found.exact, reordered=found.value is not value)

    def _results(self, question: Question, formulas: Iterable[Formula]) -> Iterator[Candidate]:
        """Each formula on the right values, and on the student's own answers."""
        for formula in formulas:
            if (value := self._key.expected(question, formula)) is not None:
                yield value, frozenset()
            theirs = {n: self._theirs[n] for n in formula.parameters if n in self._theirs}
            inputs = self._key.inputs | {name: value for name, (value, _) in theirs.items()}
            try:
                with np.errstate(all="ignore"):
                    if question.name in formula.parameters:  # a mistake made on the right answer
                        theirs |= self._followed(question, inputs)
                    result = formula.on(inputs) if theirs else None
                    value = None if result is None else question.kind.expect(result)
            except Exception:  # a formula need not cope with every wrong value
                continue
            if value is not None:
                yield value, frozenset[str]().union(*(slips for _, slips in theirs.values()))

    def _followed(self, question: Question, inputs: dict[str, Any]) -> dict[str, Candidate]:
        """Set this question in `inputs` to what the right method gives from the student's own."""
        formula, kind = question.formulas[0], question.kind
        theirs = {n: self._theirs[n] for n in formula.parameters if n in self._theirs}
        own = inputs | {name: value for name, (value, _) in theirs.items()}
        inputs[question.name] = kind.as_input(kind.expect(formula.on(own)))
        return theirs
