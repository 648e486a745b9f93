"""Judges values: against the right one, the formulas on the student's own answers, and mistakes."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import suppress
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
    slips: tuple[Hashable, ...] = ()  # the origin of each mistake that fits, or a specific flaw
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
        self._degenerate: set[str] = set()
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
        """Let later formulas be worked from this answer."""
        value, right = judgement.value, self._key.right[question.name]
        if value is None or question.is_plot:
            return
        slips = judgement.follows if judgement.right_method else frozenset({question.name})
        self._theirs[question.name] = (question.kind.as_input(value), slips)
        # A known slip can give a p-value of 1e-20, which is tiny but is no rounding dust.
        tiny = isinstance(value, float) and value and judgement.verdict != "wrong"
        if slips and not tiny and question.kind.degenerate(value, right):
            self._degenerate.add(question.name)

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
            if kind.computed:  # the same wrong choice again is another wrong guess
                judgement = replace(judgement, slips=(mistake.origin, *(m.origin for m in twins)))
        elif flaw := found.flaw:
            follows = methods[found.index][1]
            judgement = Judgement("mistake", flaw.credit, flaw.hint, value, follows, flaw.name)
            judgement = replace(judgement, slips=(flaw.name,) if flaw.specific else ())
        else:
            return None
        return replace(judgement, exact=found.exact, reordered=found.value is not value)

    def _results(self, question: Question, formulas: Iterable[Formula]) -> Iterator[Candidate]:
        """Each formula on the right values, and on the student's own answers."""
        for formula in formulas:
            if (value := self._key.expected(question, formula)) is not None:
                yield value, frozenset()
            with suppress(Exception), np.errstate(all="ignore"):  # it need not cope with theirs
                if candidate := self._on_theirs(question, formula):
                    yield candidate

    def _on_theirs(self, question: Question, formula: Formula) -> Candidate | None:
        # Any method gives the same from 0 or NaN, but a choice can still be made from one.
        unusable = self._degenerate if question.kind.computed else ()
        usable = (name for name in formula.parameters if name not in unusable)
        theirs = {name: self._theirs[name] for name in usable if name in self._theirs}
        is_about_the_answer = question.name in formula.parameters  # as a mistake may be
        if is_about_the_answer and (own := self._on_theirs(question, question.formulas[0])):
            theirs[question.name] = (question.kind.as_input(own[0]), own[1])
        inputs = self._key.inputs | {name: value for name, (value, _) in theirs.items()}
        if not theirs or (result := formula.on(inputs)) is None:
            return None
        slips = frozenset[str]().union(*(slips for _, slips in theirs.values()))
        return question.kind.expect(result), slips
