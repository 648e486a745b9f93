"""A repaired notebook as the runner takes it: the cells, and where each answer is read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from betahat.answers.capture import Reading
from betahat.grading.own_data.shortlist import only_draws_variables, unused_examples
from betahat.marking.readings import sound_reading
from betahat.notebooks.code import read_code
from betahat.notebooks.names import Names
from betahat.notebooks.parse import is_locked
from betahat.questions.key import Key
from betahat.questions.question import Question
from betahat.repair.notebook import Repaired
from betahat.runner import Cell, CellResult

FITS = "<library fits>"  # no question can have this name
_SELF_CHECK = re.compile(r"check\([^()]*\)\s*")

Read = Callable[[Question, int], str]  # the expression that reads a question after a cell
Results = dict[int, CellResult]  # by index in the notebook


@dataclass(frozen=True)
class Repairs:
    """What a run puts right, so that one cell's trouble does not reach the cells after it."""

    stand_ins: Sequence[Question] = ()  # given their right value if they have no usable one
    dead_ends: Sequence[Question] = ()  # those of them that a named slip is known to spoil
    data: bool = False  # `x` and `y` are put back once they are no longer columns of the data


@dataclass(frozen=True)
class PlannedCell:
    at: int | None  # the notebook's cell that it is, or is part of; None for one of ours
    cell: Cell


@dataclass
class Seen:
    """What one run showed."""

    results: Results = field(default_factory=dict)
    readings: dict[tuple[str, int], Reading] = field(default_factory=dict)  # by name and cell
    failures: dict[str, str] = field(default_factory=dict)  # each completes "The cell ..."
    used_fits: bool = False


class RunPlan:
    def __init__(self, repaired: Repaired, key: Key, *, every_example: bool) -> None:
        self.cells: list[dict[str, Any]] = repaired.notebook["cells"]
        self._key = key
        self._places = repaired.answers
        self._left_out = set() if every_example else unused_examples(self.cells)
        self._theirs: dict[int, Names] = {
            at: read_code(cell["source"]).names
            for at, cell in enumerate(self.cells)
            if cell["cell_type"] == "code" and not is_locked(cell)
        }
        self._attempts = {q.name: self._find_attempts(q.name) for q in key.assignment.automatic}
        self._watchers: dict[int, list[Question]] = defaultdict(list)
        for question in key.assignment.automatic:
            for at in self._watched(question):
                self._watchers[at].append(question)
        self.plainly_drawn = {q.name for q in key.assignment.automatic if self._is_plainly_drawn(q)}

    def attempts(self, question: Question) -> list[int]:
        """The cells after which the answer counts."""
        return self._attempts[question.name]

    def works_afresh(self, question: Question, at: int) -> bool:
        """Whether the extra cells down to this one set the answer without regard to the first."""
        below = range(self.attempts(question)[0] + 1, at + 1)
        return any(question.name in self._theirs[c].fresh for c in below if c in self._theirs)

    def is_built_on(self, question: Question) -> bool:
        """Whether the student's code goes on from this answer, in its own cell or a later one."""
        first = self.attempts(question)[0]
        return len(self._numbers_read_at(first)) > 1 or any(
            question.name in names.needs for at, names in self._theirs.items() if at > first
        )

    @property
    def rebinds_data(self) -> bool:
        return any(names.binds & {"x", "y"} for names in self._theirs.values())

    def holds_numbers(self, question: Question) -> bool:
        right = self._key.right[question.name]
        return hasattr(right, "tolist") and "probes" not in question.kind.recipe()

    def first_steps(self, read: Read) -> list[PlannedCell]:
        """The notebook as the student would run it, with its outputs."""
        return [
            PlannedCell(at, Cell(source, _reads(at, self._watchers[at], read), at in self._theirs))
            for at, source in self._sources()
        ]

    def steps_again(self, read: Read, first: Seen, key: Key, repairs: Repairs) -> list[PlannedCell]:
        """Without outputs, and with no second wait for a fault of the first run."""
        starts = {min(place.cells) for place in self._places.values()}
        # On the student's own data a run must repeat the first exactly, random state and all.
        skipped = set() if key is self._key else {self._attempts[n][0] for n in self.plainly_drawn}
        steps: list[PlannedCell] = []
        for at, source in self._sources():
            if at in skipped:
                continue
            # The step straight after the setup cell shows the observer what to put back.
            if repairs.data and (at in starts or len(steps) == 1):
                steps.append(_ours(f"__observer__.keep_data({len(key.dataset.data)})"))
            fault = first.results[at].fault
            parts = [(source, self._watchers[at])] if fault else self._parts(at, source)
            for part, questions in parts:
                finished = fault.statements if fault else None
                reads = _reads(at, questions, read)
                if reads:
                    reads[FITS] = "__observer__.library_fits"
                steps.append(
                    PlannedCell(at, Cell(part, reads, keep_outputs=False, statements=finished))
                )
                steps += [
                    _stand_in(q, key, always=q in repairs.dead_ends)
                    for q in questions
                    if q in repairs.stand_ins and at == self.attempts(q)[-1]
                ]
        return steps

    def seen(
        self, steps: Sequence[PlannedCell], results: Sequence[CellResult], first: Seen
    ) -> Seen:
        seen = Seen()
        for step, result in zip(steps, results, strict=True):
            if step.at is None:
                continue
            seen.results[step.at] = result
            seen.used_fits |= bool(result.values.get(FITS))
            failure = _failure(result, first.results.get(step.at))
            for question in self._key.assignment.automatic:
                name, place = question.name, self._places[question.name]
                is_read = name in step.cell.expressions
                if is_read:
                    value = result.values.get(name)
                    seen.readings[name, step.at] = sound_reading(value, question.kind.recipe())
                in_another_part = not is_read and question in self._watchers[step.at]
                if failure and not in_another_part and step.at in (*place.cells, *place.extras):
                    seen.failures.setdefault(name, failure)
        return seen

    def _is_plainly_drawn(self, question: Question) -> bool:
        (at, *more) = self._watched(question)
        if (
            more
            or not question.is_plot
            or self._watchers[at] != [question]
            or at not in self._theirs
        ):
            return False
        source, rows = self.cells[at]["source"], len(self._key.dataset.data)
        return only_draws_variables(at, source, self._theirs, self._attempts, rows)

    def _sources(self) -> Iterator[tuple[int, str]]:
        for at, cell in enumerate(self.cells):
            source = cell["source"] if cell["cell_type"] == "code" else ""
            is_self_check = is_locked(cell) and _SELF_CHECK.fullmatch(source)
            if self._watchers[at] or (
                source.strip() and not is_self_check and at not in self._left_out
            ):
                yield at, source

    def _find_attempts(self, name: str) -> list[int]:
        """The end of the answer, and the last extra cell below it or the loop that finishes it."""
        place = self._places[name]
        last = max(place.cells)
        later = [at for at in sorted(place.extras)[-1:] if at > last]
        statements = read_code(self.cells[last]["source"]).statements
        writes = [s.key for s in statements if name in s.names.sets]
        if writes and writes[-1] in (f"{name}=0", f"{name}=0.0", f"{name}=[]"):
            later += [
                at
                for at, names in self._theirs.items()
                if at > last and name in names.reads & names.sets
            ][:1]
        return [last, *sorted(later)[-1:]]

    def _watched(self, question: Question) -> set[int]:
        place = self._places[question.name]
        if question.is_plot:  # figures do not outlive a cell
            return {*place.cells, *place.extras}
        attempts = self.attempts(question)
        # A comparison with a library often reuses the name, and later answers then build on that.
        reused = {at for at, names in self._theirs.items() if question.name in names.binds}
        return {*attempts, *(at for at in reused if at > attempts[-1])}

    def _numbers_read_at(self, at: int) -> list[Question]:
        return [q for q in self._watchers[at] if self.holds_numbers(q) and at in self.attempts(q)]

    def _parts(self, at: int, source: str) -> list[tuple[str, list[Question]]]:
        """A cell that holds several answers is cut after each, so that they are told apart."""
        answers, everyone = self._numbers_read_at(at), self._watchers[at]
        if len(answers) < 2:
            return [(source, everyone)]
        lines = source.split("\n")
        ends = dict.fromkeys((question.name for question in everyone), len(lines))
        for statement in read_code(source).statements:
            ends |= {q.name: statement.stop for q in answers if q.name in statement.names.sets}
        stops = sorted({*ends.values(), len(lines)})
        return [
            (
                "\n".join(lines[start:stop]),
                [q for q in everyone if ends[q.name] == stop or q.is_plot],
            )
            for start, stop in zip([0, *stops], stops, strict=False)
        ]


def _reads(at: int, questions: Sequence[Question], read: Read) -> dict[str, str]:
    return {question.name: read(question, at) for question in questions}


def _stand_in(question: Question, key: Key, *, always: bool) -> PlannedCell:
    arguments = (question.name, key.right[question.name].tolist(), always)
    return _ours(f"__observer__.stand_in{arguments!r}")


def _ours(source: str) -> PlannedCell:
    return PlannedCell(None, Cell(source, keep_outputs=False, withheld=True))


def _failure(result: CellResult, at_first: CellResult | None) -> str:
    if fault := (at_first and at_first.fault) or result.fault:
        return fault.message
    return f"stopped with `{result.error[:300].replace('`', '')}`" if result.error else ""
