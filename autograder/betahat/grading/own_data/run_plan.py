"""A repaired notebook as it is run: its code, and where each answer is read."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from betahat.answers.capture import spelling_of
from betahat.course.source_notebook import SETUP
from betahat.errors import Ungradable
from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.readings import sound_reading
from betahat.notebooks.code import read_code
from betahat.notebooks.flow import ANY, Flow
from betahat.notebooks.names import sole_value
from betahat.notebooks.parse import grade_id, is_locked
from betahat.questions.assignment import Assignment
from betahat.questions.question import Question
from betahat.repair.notebook import Repaired
from betahat.runner import Cell, CellResult

PRELUDE = """\
__import__("builtins").__observer__ = __import__(
    "betahat.grading.own_data.observer", fromlist=["Observer"]
).Observer(get_ipython())
"""
EXAMPLE = "example_"  # with such an id, the author says that a cell only sets its own names
_NUMBERS = "<numbers>"  # no question can have this name
_NUMBERS_FORM = TypeAdapter(dict[str, FiniteFloat])
_SELF_CHECK = re.compile(r"check\([^()]*\)\s*")


class Work(BaseModel):
    """The code that ran, by cell. It is stored, since a later marking may replay it."""

    sources: dict[int, str]
    given: list[int]  # the lesson's own cells
    examples: list[int]  # those of them that are worked examples
    failed: list[int] = []
    faults: dict[int, int] = {}  # how many statements finished before the runner stopped a cell


class RunPlan:
    def __init__(self, repaired: Repaired, assignment: Assignment, *, every_example: bool) -> None:
        self._cells: list[dict[str, Any]] = repaired.notebook["cells"]
        self._questions = assignment.automatic
        self._places = repaired.answers
        self._sources = dict(self._code())
        self._given = [at for at in self._sources if is_locked(self._cells[at])]
        self._examples = [a for a in self._given if grade_id(self._cells[a]).startswith(EXAMPLE)]
        self._flow = Flow(self._sources)
        for at in () if every_example else self._unused_examples():
            del self._sources[at]
        self._spellings = {q.name: self._spelling(q.name) for q in self._questions}
        # An answer that was left without its name is given it, in a cell of ours.
        self.adopted = {q.name: line for q in self._questions if (line := self._adoption(q))}
        self._attempts = {q.name: self._find_attempts(q) for q in self._questions}
        self._watched = {q.name: self._find_watched(q) for q in self._questions}

    def cells(self) -> list[Cell]:
        return [cell for _, cell in self._steps()]

    def read(self, results: Sequence[CellResult]) -> tuple[dict[int, CellResult], Evidence, Work]:
        """What each of the notebook's cells showed, what is marked, and what may be replayed."""
        shown: dict[int, CellResult] = {}
        values: dict[int, dict[str, Any]] = {}
        for (at, _), result in zip(self._steps(), results, strict=True):
            shown.setdefault(at, result)
            values[at] = values.get(at, {}) | result.values
            if grade_id(self._cells[at]) == SETUP and result.error:
                cause = result.fault.message if result.fault else f"stopped with {result.error}"
                raise Ungradable(f"The assignment's own setup cell {cause}.")
        answers = {
            name: Answer(cells=sorted({*place.cells, *place.extras}))
            for name, place in self._places.items()
        }
        for question in self._questions:
            name, recipe = question.name, question.kind.recipe()
            answer, attempts = answers[name], self._attempts[name]
            for at in sorted(self._watched[name]):
                seen = Observation(own=sound_reading(values[at].get(name), recipe), cell=at)
                if at in attempts or not question.is_plot:
                    (answer.attempts if at in attempts else answer.reuses).append(seen)
            failures = (_failure(shown[at]) for at in answer.cells if at in shown)
            answer.failure = next(filter(None, failures), "")
        numbers = {at: _sound_numbers(read.get(_NUMBERS)) for at, read in values.items()}
        work = Work(
            sources={at: "\n".join([s, *self._lines_after(at)]) for at, s in self._sources.items()},
            given=self._given,
            examples=self._examples,
            failed=[at for at, result in shown.items() if result.error],
            faults={at: result.fault.statements for at, result in shown.items() if result.fault},
        )
        return shown, Evidence(answers=answers, numbers=numbers), work

    def _steps(self) -> Iterator[tuple[int, Cell]]:
        for at, source in self._sources.items():
            watchers = [q for q in self._questions if at in self._watched[q.name]]
            reads = {q.name: f"__observer__.read{(q.name, q.kind.recipe())!r}" for q in watchers}
            helpers = sorted(self._sets(at) - reads.keys())
            if helpers and at not in self._given:
                reads[_NUMBERS] = f"__observer__.numbers({helpers!r})"
            lines = self._lines_after(at)
            later = {name: reads.pop(name) for name in self.adopted if lines and name in reads}
            yield at, Cell(source, reads, keep_outputs=at not in self._given)
            if lines:
                yield at, Cell("\n".join(lines), later, keep_outputs=False)

    def _lines_after(self, at: int) -> list[str]:
        return [line for name, line in self.adopted.items() if self._attempts[name][0] == at]

    def _code(self) -> Iterator[tuple[int, str]]:
        places = (self._places[question.name] for question in self._questions)
        answer_cells = {at for place in places for at in (*place.cells, *place.extras)}
        for at, cell in enumerate(self._cells):
            source = cell["source"] if cell["cell_type"] == "code" else ""
            is_self_check = is_locked(cell) and _SELF_CHECK.fullmatch(source)
            if at in answer_cells or (source.strip() and not is_self_check):
                yield at, source

    def _unused_examples(self) -> set[int]:
        """The worked examples that no other cell builds on, however indirectly."""
        flow, unused = self._flow, set(self._examples)
        wanted = self._reads(at for at in self._sources if at not in unused)
        for at in reversed(self._examples):
            if ANY in wanted or self._sets(at) & {ANY, *wanted} or not flow.spans[at]:
                unused.remove(at)
                wanted |= self._reads([at])
        return unused

    def _reads(self, cells: Collection[int] | Iterator[int]) -> set[str]:
        """What the cells need from outside themselves."""
        found: set[str] = set()
        for at in cells:
            own: set[str] = set()
            for node in (self._flow.nodes[position] for position in self._flow.spans[at]):
                found |= node.reads.union(*node.on_call.values()) - own
                own |= node.replaces
        return found

    def _sets(self, at: int) -> set[str]:
        return set().union(*map(self._flow.sets, self._flow.spans[at]))

    def _spelling(self, name: str) -> str:
        place = self._places[name]
        above = (at for at in self._sources if at <= max((*place.cells, *place.extras)))
        return spelling_of(name, {n: True for at in above for n in self._sets(at)})

    def _adoption(self, question: Question) -> str:
        """The line that names the one value which the answer cell yields, if it needs one."""
        name, place = question.name, self._places[question.name]
        nodes = [self._flow.nodes[p] for at in place.cells for p in self._flow.spans[at]]
        body = [tree for node in nodes if not node.is_magic for tree in node.trees]
        printed = any(ast.unparse(node).startswith(f"{name} = print(") for node in body[-1:])
        is_set = any(self._spellings[name] in self._sets(at) for at in self._sources)
        if question.is_plot or (is_set and not printed) or any(ANY in n.sets for n in nodes):
            return ""
        value = sole_value(body)
        return f"{name} = {value}" if value and value not in self._spellings.values() else ""

    def _find_attempts(self, question: Question) -> list[int]:
        """The end of the answer, and the last extra cell to change it or the loop that ends it."""
        name, place = self._spellings[question.name], self._places[question.name]
        last = max(place.cells)
        below = [at for at in sorted(place.extras) if at > last]
        if not question.is_plot:
            needed = self._flow.needs([name])  # a function changes with the variables that it reads
            below = [at for at in below if needed & self._sets(at)]
        writes = [s.key for s in read_code(self._sources[last]).statements if name in s.names.sets]
        if writes and writes[-1] in (f"{name}=0", f"{name}=0.0", f"{name}=[]"):
            later = (at for at in self._sources if at > last)
            below += [at for at in later if name in self._sets(at) & self._reads([at])][:1]
        return [last, *sorted(below)[-1:]]

    def _find_watched(self, question: Question) -> set[int]:
        place, attempts = self._places[question.name], self._attempts[question.name]
        if question.is_plot:  # figures do not outlive a cell
            return {*place.cells, *place.extras}
        # A comparison with a library often reuses the name, and later answers then build on that.
        later = (at for at in self._sources if at > attempts[-1])
        return {
            *attempts,
            *(at for at in later if self._spellings[question.name] in self._sets(at)),
        }


def _failure(result: CellResult) -> str:
    if result.fault:
        return result.fault.message
    return f"stopped with `{result.error[:300].replace('`', '')}`" if result.error else ""


def _sound_numbers(value: Any) -> dict[str, float]:
    try:
        return _NUMBERS_FORM.validate_python(value)
    except ValidationError:
        return {}
