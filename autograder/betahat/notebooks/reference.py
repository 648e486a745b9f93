"""The notebook as released, indexed once so that each submission is quick to compare with it."""

import builtins
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from betahat.notebooks.code import Code
from betahat.notebooks.parse import Cell, Notebook, as_text, grade_id, grading

# "free" is an untagged cell of a plain assignment, which students may edit or delete.
Role = Literal["answer", "written", "locked", "test", "free"]

ALWAYS_DEFINED = frozenset({*dir(builtins), "display", "get_ipython"})
MARKER = re.compile(r"^# Answer: *(\w+) *$", re.MULTILINE)
# nbgrader's default delimiters. A region left open runs to the end of its cell.
_HIDDEN = re.compile(
    r"^[^\n]*BEGIN (HIDDEN TESTS|MARK SCHEME).*?(END \1[^\n]*\n?|\Z)", re.MULTILINE | re.DOTALL
)
_CSV = re.compile(r"""["']([\w.-]+\.csv)["']""")
_PLOT_NAME = re.compile("plot|figure|graph|histogram|chart", re.IGNORECASE)
_ASKS_PLOT = re.compile(r"(?:^|\. )(?:Plot|Draw|Sketch|Make an? [\w -]*(?:plot|histogram))\b", re.M)
TELLING_LENGTH = 20  # a shorter line could be anybody's


@dataclass(eq=False)
class Slot:
    """One cell of the reference."""

    index: int
    cell: Cell
    name: str  # its grade_id
    role: Role
    kind: str
    source: str
    shown: str  # what students were given: no hidden tests, no blank lines around it
    lines: list[str]  # of `shown`, by `text_lines`
    code: Code
    variables: set[str] = field(default_factory=set)  # what an answer here is expected to assign
    prompt: "Slot | None" = None  # of a solution
    question: "Slot | None" = None  # the solution whose prompt is the last one above
    may_draw: bool = False  # a plot, which sets no variable

    @property
    def is_solution(self) -> bool:
        return self.role in ("answer", "written")

    @property
    def is_fixed(self) -> bool:
        return self.role in ("locked", "test")


class Reference:
    def __init__(self, notebook: Notebook, name: str, *, answers_are_variables: bool) -> None:
        self.notebook = notebook
        self.name = name
        self.answers_are_variables = answers_are_variables
        self.slots = [_slot(index, cell) for index, cell in enumerate(notebook["cells"])]
        self.solutions = [slot for slot in self.slots if slot.is_solution]
        self.by_name = {slot.name: slot for slot in self.slots if slot.name}
        self.by_cell_id = {slot.cell["id"]: slot for slot in self.slots if "id" in slot.cell}
        self.setup = self.by_name.get("setup") if answers_are_variables else None
        self.by_text: dict[str, list[Slot]] = {}
        self.by_line: dict[str, list[tuple[Slot, int]]] = {}
        for slot in self.slots:
            if not slot.is_solution and slot.lines:
                self.by_text.setdefault(slot.shown, []).append(slot)
                for position, line in enumerate(slot.lines):
                    self.by_line.setdefault(line, []).append((slot, position))
        self.telling_lines = {
            line for slot in self.slots for line in slot.lines if len(line) >= TELLING_LENGTH
        }
        self.texts = {(slot.kind, slot.source): slot for slot in self.slots}
        self.released_lines = {line for slot in self.slots for line in text_lines(slot.source)}
        self.data_files = {name for slot in self.slots for name in _CSV.findall(slot.code.source)}
        self._group_questions()
        self._expect_variables()
        self.variables = {name for slot in self.solutions for name in slot.variables}

    def _group_questions(self) -> None:
        for slot in self.solutions:
            above = self.slots[max(slot.index - 1, 0)]
            if above.kind == "markdown" and not above.is_solution:
                slot.prompt = above
            slot.prompt = self.by_name.get(f"{slot.name}_prompt", slot.prompt)
            for later in self.slots[(slot.prompt or slot).index :]:
                later.question = slot

    def _expect_variables(self) -> None:
        known = set(ALWAYS_DEFINED)
        tested: dict[Slot, set[str]] = defaultdict(set)
        latest = None
        for slot in self.slots:
            latest = slot if slot.role == "answer" else latest
            if slot.role == "test" and latest:
                tested[latest] |= slot.code.names.reads - known
                known |= slot.code.names.reads
            known |= slot.code.names.binds
        for slot in self.solutions:
            if slot.role == "answer" and self.answers_are_variables:
                asked = slot.prompt.source if slot.prompt else ""
                slot.variables = {slot.name}
                slot.may_draw = bool(_PLOT_NAME.search(slot.name) or _ASKS_PLOT.search(asked))
            elif slot.role == "answer":
                slot.variables = slot.code.names.binds | tested[slot]


def text_lines(source: str) -> list[str]:
    return [line for line in map(str.strip, source.split("\n")) if line]


def without_hidden_parts(source: str) -> str:
    return _HIDDEN.sub("", source) if "BEGIN " in source else source


def _slot(index: int, cell: Cell) -> Slot:
    kind, source = cell["cell_type"], as_text(cell["source"])
    flags = grading(cell)
    role: Role = "free"
    if flags.get("solution"):
        role = "answer" if kind == "code" else "written"
    elif flags.get("grade") and kind == "code":
        role = "test"
    elif flags.get("locked") or flags.get("grade") or flags.get("task"):
        role = "locked"
    shown = without_hidden_parts(source).strip()
    code = Code(source if kind == "code" else "")
    return Slot(index, cell, grade_id(cell), role, kind, source, shown, text_lines(shown), code)
