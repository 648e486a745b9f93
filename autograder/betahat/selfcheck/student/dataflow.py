"""Goes through the notebook from the top, as the marker will, without running anything.

It finds the cells that last ran on other values than the cells above them give, and what each
variable was made from.
"""

import ast
import builtins
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from betahat.selfcheck.student.history import CellHistory, CellRun, assigns_column, names_in
from betahat.selfcheck.student.notebook import NotebookCell

SETUP = "setup"
_ROUNDING = frozenset({"round", "around", "round_", "rint", "floor", "ceil", "format", "float32"})
# Calls whose result is as fixed as their arguments.
_PURE = frozenset(
    {"abs", "array", "asarray", "DataFrame", "dict", "float", "float64", "int", "len", "list"}
    | {"mean", "round", "Series", "sqrt", "sum", "tuple"}
)
_LIBRARIES = frozenset({"np", "numpy", "pd", "pandas", "math", *dir(builtins)})


@dataclass(frozen=True)
class Origin:
    """What a value was made from. It stops at an earlier answer, which has its own verdict."""

    answers: frozenset[str] = frozenset()
    helpers: frozenset[str] = frozenset()  # the student's other variables
    examples: frozenset[str] = frozenset()  # variables of the worked examples
    changed_data: frozenset[str] = frozenset()  # the setup cell's, where the student changed them
    literals: frozenset[float] = frozenset()
    rounded: bool = False
    computed: bool = False  # from something other than literals

    @property
    def suspects(self) -> frozenset[str]:
        """The variables in it that no question checks."""
        return self.helpers | self.examples | self.changed_data

    def __or__(self, other: "Origin") -> "Origin":
        return Origin(**{name: mine | getattr(other, name) for name, mine in vars(self).items()})


@dataclass(frozen=True)
class Stale:
    """Why a cell's last run does not show what the marker will get."""

    message: str
    variable: str = ""  # one that it used, and that the cells above no longer set


@dataclass(frozen=True)
class _Variable:
    digest: str | None
    cell: NotebookCell | None
    origin: Origin  # as a later statement takes it on
    reads_when_called: frozenset[str] = frozenset()


@dataclass
class CellFlow:
    stale: Stale | None = None
    origins: dict[str, Origin] = field(default_factory=dict)  # of the variables that it sets
    reads: set[str] = field(default_factory=set)  # from the cells above
    whole: Origin = Origin()  # of all its statements
    at_risk: str = ""  # a variable that it reads, and that a cell in an unknown place changes


class Dataflow:
    def __init__(self, cells: list[NotebookCell], history: CellHistory) -> None:
        self.of = {cell: CellFlow() for cell in cells}
        given = Origin(computed=True)
        self._variables = {n: _Variable(d, None, given) for n, d in history.at_start.items()}
        setup = next((cell for cell in cells if cell.name == SETUP or cell.id == SETUP), None)
        run = setup and setup.run
        self._data = {name: run.after.get(name) for name in run.sets} if run else {}
        self._unplaced = [cell.run for cell in cells if cell.run and not cell.placed]
        # What stands above the setup cell ran before the self-check was there to see it.
        for cell in cells[cells.index(setup) if setup else 0 :]:
            if cell.run:
                self._follow(cell, cell.run, is_setup=cell is setup)
            elif cell.is_code and not cell.provided and (code := history.parse(cell.source)):
                self.of[cell].stale = Stale("Its cell has not been run as it now stands.")
                for name in names_in(code).sets:
                    self._variables[name] = _Variable(None, cell, given)

    def _follow(self, cell: NotebookCell, run: CellRun, *, is_setup: bool) -> None:
        flow, names = self.of[cell], names_in(run.statements)
        # A function that is an answer is called as soon as its cell ends.
        called = [names.on_call.get(variable, ()) for variable in run.variables.values()]
        used_here = {n.id for s in run.statements for n in ast.walk(s) if isinstance(n, ast.Name)}
        called += [reads for function, reads in names.on_call.items() if function in used_here]
        reads = names.reads | (self._with_functions(names.reads.union(*called)) - names.binds)
        flow.reads = reads
        for name in [] if is_setup else sorted(reads | self._columns(run, reads)):
            flow.stale = flow.stale or self._staleness(name, run)
            changes = {other.after.get(name) for other in self._unplaced if name in other.sets}
            if name in self._data and cell.placed and changes - {run.before.get(name)}:
                flow.at_risk = name
        answers = {} if cell.provided else {v: question for question, v in run.variables.items()}

        def note(name: str, origin: Origin, later: Iterable[str] = ()) -> None:
            flow.origins[name] = origin
            digest = run.after.get(name)
            if cell.provided:
                origin = Origin(examples=frozenset([] if is_setup else [name]), computed=True)
            elif name in answers:
                origin = Origin(answers=frozenset([answers[name]]), computed=True)
            elif name not in self._data:
                origin |= Origin(helpers=frozenset([name]))
            elif digest != self._data[name]:
                origin |= Origin(changed_data=frozenset([name]))
            self._variables[name] = _Variable(digest, cell, origin, frozenset(later))

        for statement in run.statements:
            own = names_in([statement])
            origin = self._origin(statement, flow, answers)
            flow.whole |= origin
            for name in own.sets & run.sets:
                is_import = isinstance(statement, ast.Import | ast.ImportFrom)
                note(name, origin, own.on_call.get(name, ()))
                if is_import:
                    self._variables[name] = replace(self._variables[name], origin=Origin())
        for name in run.sets - flow.origins.keys():  # changed in a way that the code does not show
            note(name, flow.whole | Origin(computed=True))

    def _origin(self, statement: ast.stmt, flow: CellFlow, answers: dict[str, str]) -> Origin:
        names = names_in([statement])
        nodes = list(ast.walk(statement))
        constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
        # The tolerance covers the rounding of an answer itself, so only that of its parts counts.
        is_answer = isinstance(statement, ast.Assign) and names.binds <= answers.keys()
        outermost = getattr(statement, "value", None) if is_answer else None
        origin = Origin(
            literals=frozenset(+c for c in constants if isinstance(c, int | float)),  # True is 1
            rounded=any(_rounds(node) for node in nodes if node is not outermost),
            computed=not names.calls <= _PURE,
        )
        for name in self._with_functions(names.needs):
            if name in answers and name in names.sets and name in flow.origins:
                origin |= flow.origins[name]  # an answer that is built up in steps
            elif name not in _LIBRARIES or name in flow.origins:
                known = self._variables.get(name)
                origin |= known.origin if known else Origin(computed=True)
        return origin

    def _with_functions(self, names: Iterable[str]) -> set[str]:
        """The names, and what those that are functions read when they are called."""
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                known = self._variables.get(name)
                waiting += known.reads_when_called if known else ()
        return found

    def _columns(self, run: CellRun, reads: set[str]) -> set[str]:
        """The added columns that a cell reads."""
        words = set(re.findall(r"\w+", run.source))
        return {
            name
            for name in run.before.keys() | self._variables.keys()
            if "[" in name
            and name.partition("[")[0] in reads
            and words.issuperset(re.findall(r"\w+", name.partition("[")[2]))
            and not assigns_column(run.source, name)
        }

    def _staleness(self, name: str, run: CellRun) -> Stale | None:
        used, known = run.before.get(name), self._variables.get(name)
        source = known and known.cell
        if source and not source.run:
            return Stale(f"It uses `{name}`, whose cell has not been run as it now stands.")
        if source and self.of[source].stale:
            return Stale(f"It uses `{name}`, whose cell has to be run again first.", name)
        if used == (known and known.digest):
            return None
        if not (known and known.digest):
            return Stale(f"It used `{name}`, which no cell above it sets now.", name)
        if source and not source.placed:
            return Stale(
                f"A cell that you added changes `{name}`. If that cell has gone, or is below this "
                "one, save the notebook or restart the kernel and run all the cells."
            )
        if used and name in self._data and known.digest == self._data[name]:
            return Stale(
                f"`{name}` had been changed when this cell ran. Run the first code cell again, "
                "then this one."
            )
        if used and name in run.sets:
            return Stale(f"It changes `{name}` each time. Run the cells above it again first.")
        return Stale(f"`{name}` has changed since this cell ran. Run the cells again in order.")


def _rounds(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", getattr(node.func, "id", "")) in _ROUNDING
    return isinstance(node, ast.FormattedValue) and node.format_spec is not None
