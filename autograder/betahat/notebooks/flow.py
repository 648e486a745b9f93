"""Data flow through a notebook: which statements a value is worked out by."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from betahat.notebooks.code import Statement, read_code

ANY = "*"  # set by `%run` or `import *`, and read by `globals()`
_ALWAYS_ASSIGN = (ast.Assign, ast.AnnAssign, ast.FunctionDef, ast.Import, ast.ImportFrom)
_PARTS = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Subscript, ast.Attribute, ast.Name, ast.Constant)
_LONGEST_PART = 120  # characters
_WORD = re.compile(r"[A-Za-z_]\w*")
_RUN = re.compile(r"\s*%run +(.*)")


@dataclass(frozen=True, eq=False)
class FlowNode:
    """A top-level statement. A cell that does not parse is one, with no source to run."""

    source: str
    trees: Sequence[ast.stmt]
    reads: frozenset[str]
    sets: frozenset[str]  # assigned or changed in place
    replaces: frozenset[str]  # those that are sure to lose their earlier value
    on_call: Mapping[str, set[str]]  # what each function that it defines will read
    calls: Collection[str] = ()
    is_magic: bool = False

    @cached_property
    def imports(self) -> frozenset[str]:
        is_import = any(isinstance(tree, ast.Import | ast.ImportFrom) for tree in self.trees)
        return self.replaces if is_import else frozenset()

    @cached_property
    def numbers(self) -> list[float]:
        """The numbers that are typed into it, also in quotes, without their signs."""
        constants = (node.value for node in self._walk() if isinstance(node, ast.Constant))
        texts = (str(value) for value in constants if isinstance(value, int | float | str))
        return [float(t) for t in texts if re.fullmatch(r"\d{1,99}(\.\d*)?(e[-+]?\d\d)?", t)]

    @cached_property
    def parts(self) -> list[str]:
        """The expressions in it that stand for a value, as `part_text` writes them."""
        called = {id(node.func) for node in self._walk() if isinstance(node, ast.Call)}
        texts = (part_text(node) for node in self._walk() if id(node) not in called)
        return list(dict.fromkeys(filter(None, texts)))

    def copied_from(self, name: str) -> list[str]:
        """What it assigns to `name`, then the same with any `float` or `round` peeled off."""
        tree, found = self.trees[-1] if self.trees else None, []
        if isinstance(tree, ast.Assign) and getattr(tree.targets[-1], "id", "") == name:
            value = tree.value
            found.append(part_text(value))
            while isinstance(value, ast.Call) and value.args:
                if getattr(value.func, "id", "") not in ("float", "round"):
                    break
                value = value.args[0]
                found.append(part_text(value))
        return list(filter(None, found))

    def _walk(self) -> Iterator[ast.AST]:
        return (node for tree in self.trees for node in ast.walk(tree))


@dataclass(frozen=True)
class Cut:
    """Names that get their value from elsewhere, just before the statement at `position`."""

    position: int
    names: frozenset[str]
    label: tuple[str, int]


@dataclass(frozen=True)
class Slice:
    """All that a value rests on, in the order in which it runs."""

    steps: list[int | Cut]  # statements, by position
    unset: frozenset[str]  # read, but set by none of them

    @property
    def positions(self) -> list[int]:
        return [step for step in self.steps if isinstance(step, int)]

    @property
    def cuts(self) -> list[Cut]:
        return [step for step in self.steps if isinstance(step, Cut)]


class Flow:
    def __init__(self, sources: Mapping[int, str]) -> None:
        """`sources` holds the code of each cell, by its index, in the order in which they run."""
        self.nodes: list[FlowNode] = []
        self.cell_of: list[int] = []
        self.spans: dict[int, range] = {}
        for at, source in sources.items():
            nodes = _nodes(source)
            self.spans[at] = range(len(self.nodes), len(self.nodes) + len(nodes))
            self.nodes += nodes
            self.cell_of += [at] * len(nodes)
        self.modules = frozenset[str]().union(*(node.imports for node in self.nodes))
        self._on_call: dict[str, set[str]] = defaultdict(set)
        for node in self.nodes:
            for function, reads in node.on_call.items():
                self._on_call[function] |= reads

    def sets(self, position: int) -> frozenset[str]:
        node = self.nodes[position]
        return node.sets - (self.modules - node.replaces)  # `np.sort(x)` does not change `np`

    def last_to_set(self, name: str, cell: int) -> int | None:
        return next((p for p in reversed(self.spans[cell]) if name in self.sets(p)), None)

    def needs(self, names: Iterable[str]) -> set[str]:
        """The names, and all that they read if they are functions and are called."""
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self._on_call.get(name, ())
        return found

    def slice(
        self,
        end: int,
        names: Iterable[str],
        cuts: Iterable[Cut] = (),
        including: Collection[int] = (),
    ) -> Slice:
        """What gives `names` their values just before `end`, and lets `including` run."""
        cuts_at: dict[int, list[Cut]] = defaultdict(list)
        for cut in cuts:
            cuts_at[cut.position].append(cut)
        wanted = self.needs(names)
        steps: list[int | Cut] = []
        for position in range(end, -1, -1):
            if position < end:
                node, sets = self.nodes[position], self.sets(position)
                if sets & wanted or ANY in sets or ANY in wanted or position in including:
                    steps.append(position)
                    wanted = (wanted - node.replaces) | self.needs(node.reads)
            for cut in cuts_at[position]:
                if cut.names & wanted:
                    steps.append(cut)
                    wanted -= cut.names
        made = {name for step in steps if isinstance(step, int) for name in self.sets(step)}
        return Slice(steps[::-1], frozenset(wanted - made))


def part_text(node: ast.AST) -> str:
    """An expression in a standard spelling, or "" if it is none worth replacing."""
    if not isinstance(node, _PARTS) or isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return ""
    if isinstance(node, ast.Constant) and type(node.value) not in (int, float):
        return ""
    if isinstance(node, ast.Name):
        return node.id
    one_line = node.lineno == node.end_lineno
    if one_line and (node.end_col_offset or 0) - node.col_offset > _LONGEST_PART:
        return ""
    try:
        return ast.unparse(node)
    except RecursionError:
        return ""


@lru_cache(maxsize=512)
def _nodes(source: str) -> list[FlowNode]:
    code = read_code(source)
    if not code.parses:
        binds = frozenset(code.names.binds)
        return [FlowNode("", [], frozenset(_WORD.findall(source)), binds, binds, {})]
    written, python = source.split("\n"), code.python.split("\n")
    return [
        _node(s, "\n".join(python[s.start : s.stop]), "\n".join(written[s.start : s.stop]))
        for s in code.statements
    ]


def _node(statement: Statement, python: str, written: str) -> FlowNode:
    names, trees = statement.names, statement.nodes
    reads, sets = set(names.reads), set(names.sets)
    if python != written:  # a magic may read anything that it mentions
        reads |= set(_WORD.findall(written)) - names.binds
    if run := _RUN.fullmatch(written):
        python, sets = f"get_ipython().run_line_magic('run', {run[1]!r})", {ANY}
    if names.calls & {"globals", "locals", "vars"}:
        reads.add(ANY)
    evaluates = names.calls & {"eval", "exec", "query"}
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if evaluates or "~" in node.value:  # a model's formula
                reads.update(_WORD.findall(node.value))
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            in_place = any(keyword.arg == "inplace" for keyword in call.keywords)
            if in_place or getattr(call.func, "attr", "") in ("fit", "fill"):
                sets.update(n.id for n in ast.walk(call.func) if isinstance(n, ast.Name))
    sure = all(isinstance(tree, _ALWAYS_ASSIGN) for tree in trees)
    replaces = frozenset(names.binds if sure else ())
    is_magic = python.strip() == "0" != written.strip()
    parts = (frozenset(reads), frozenset(sets), replaces, names.on_call, names.calls, is_magic)
    return FlowNode(python, trees, *parts)
