"""What a cell's code reads and assigns, found by parsing it."""

import ast
import re
import threading
import warnings
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from betahat.errors import Ungradable

_FILENAME = "<student cell>"
# The student's own run shows these, and an "error" filter would turn them into syntax errors.
warnings.filterwarnings("ignore", module=_FILENAME)
# CPython 3.11 counts the depth of a tree in state that all threads share.
_PARSING = threading.Lock()

_TIMED = re.compile(r"^([ \t]*)%time[ \t]+", re.M)
_MAGIC = re.compile(r"^([ \t]*)(?:(\w+ *= *)?[%!]%?[A-Za-z].*|\?.*|[\w.]+\?\??[ \t]*)$", re.M)
_ASSIGNMENT = re.compile(r"^(?:def +(\w+)|(\w[\w, ]*)=(?!=))", re.M)
_MUTATORS = frozenset({"append", "extend", "insert", "update", "add", "pop", "remove", "sort"})
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass
class Names:
    reads: set[str] = field(default_factory=set)  # before this code has assigned them
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)  # in place, as in `data["z"] = ...`
    calls: set[str] = field(default_factory=set)  # the last word: `scatter` for `ax.scatter()`
    on_call: dict[str, set[str]] = field(default_factory=dict)  # what each function will read

    @property
    def fresh(self) -> set[str]:
        """Assigned without regard to an earlier value."""
        return self.binds - self.reads

    @property
    def needs(self) -> set[str]:
        """Read now, or when one of its functions is called."""
        return self.reads.union(*self.on_call.values())

    @property
    def sets(self) -> set[str]:
        return self.binds | self.changes

    def visit(self, node: Any) -> None:
        """Follow the order in which Python evaluates."""
        kind = type(node)
        if kind is ast.Name:
            if type(node.ctx) is ast.Store:
                self.binds.add(node.id)
            elif node.id not in self.binds:
                self.reads.add(node.id)
        elif kind is ast.Constant:
            pass
        elif kind is list:
            for child in node:
                self.visit(child)
        elif kind is ast.BinOp:
            # A long sum of typed numbers is as deep as it is long.
            while type(node) is ast.BinOp:
                self.visit(node.right)
                node = node.left
            self.visit(node)
        elif kind is ast.Call:
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            self.calls.add(called)
            if called in _MUTATORS:
                self._change(node.func)
            self.visit([node.func, *node.args, *node.keywords])
        elif kind is ast.Attribute or kind is ast.Subscript:
            if type(node.ctx) is not ast.Load:
                self._change(node)
            self.visit(node.value if kind is ast.Attribute else [node.value, node.slice])
        elif kind is ast.Assign:
            self.visit([node.value, *node.targets])
        elif isinstance(node, ast.AST):
            self._visit_rarer(node)

    def _visit_rarer(self, node: Any) -> None:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self.visit([ast.Name(node.target.id, ast.Load()), node.value, node.target])
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr):
            self.visit([node.value, node.target] if node.value else [])
        elif isinstance(node, ast.alias):
            self.binds.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, _COMPREHENSIONS):
            parts = [getattr(node, part, None) for part in ("generators", "elt", "key", "value")]
            self.reads |= self._inner(parts) - self.binds
        elif isinstance(node, ast.comprehension):
            self.visit([node.iter, node.target, node.ifs])
        elif isinstance(node, ast.arg):
            self.binds.add(node.arg)
        elif isinstance(node, ast.Lambda):
            self.reads |= self._inner([node.args, node.body]) - self.binds
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            arguments = getattr(node, "args", None)
            self.visit([node.decorator_list, getattr(node, "bases", None)])
            self.visit(arguments and arguments.defaults)
            self.on_call[node.name] = self._inner([arguments, node.body])
            self.binds.add(node.name)
        else:
            self.visit([getattr(node, part, None) for part in node._fields])

    def _inner(self, nodes: list[Any]) -> set[str]:
        """What a scope of its own reads from outside."""
        inner = Names()
        inner.visit(nodes)
        self.calls |= inner.calls
        return inner.reads.union(*inner.on_call.values()) - inner.on_call.keys()

    def _change(self, node: ast.expr) -> None:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            self.changes.add(node.id)


@dataclass(frozen=True)
class Statement:
    """A top-level statement, or several that share a line."""

    start: int  # lines, as a slice
    stop: int
    nodes: list[ast.stmt]
    key: str  # equal for statements that differ only in spacing, quotes or comments

    @cached_property
    def names(self) -> Names:
        return _names(self.nodes)

    @property
    def is_import(self) -> bool:
        return all(isinstance(node, ast.Import | ast.ImportFrom) for node in self.nodes)


class Code:
    def __init__(self, source: str) -> None:
        self.source = source
        tree = _parse(source) or _parse(_without_magics(source))
        self.parses = tree is not None
        self.body = tree.body if tree else []
        self.names = _names([node for node in self.body if not is_placeholder(node)])
        for function, targets in () if tree else _ASSIGNMENT.findall(source):
            self.names.binds.update(re.findall(r"\w+", function or targets))

    @property
    def does_something(self) -> bool:
        """False for prose that happens to parse, such as `Yes` or a string."""
        return self.parses and bool(self.names.binds or self.names.calls or self.names.changes)

    @property
    def is_blank(self) -> bool:
        return self.parses and all(map(is_placeholder, self.body))

    @cached_property
    def key(self) -> str:
        return code_key(self.source.split("\n"))

    @cached_property
    def values(self) -> set[str]:
        """The names it assigns other than by importing."""
        return {name for s in self.statements if not s.is_import for name in s.names.binds}

    @cached_property
    def statements(self) -> list[Statement]:
        lines = self.source.split("\n")
        groups: list[list[ast.stmt]] = []
        for node in self.body:
            if groups and groups[-1][-1].end_lineno == node.lineno:
                groups[-1].append(node)
            else:
                groups.append([node])
        found = []
        for nodes in groups:
            start = min(n.lineno for n in [nodes[0], *getattr(nodes[0], "decorator_list", [])]) - 1
            stop = nodes[-1].end_lineno or start + 1
            found.append(Statement(start, stop, nodes, code_key(lines[start:stop])))
        return found


_remembered = lru_cache(maxsize=512)(Code)


def read_code(source: str) -> Code:
    """Many students write the same short cells. The result is shared: do not change it."""
    return _remembered(source) if len(source) < 2000 else Code(source)


def comment_out(source: str, statements: list[Statement]) -> str:
    """The student still sees what was set aside."""
    lines = source.split("\n")
    for statement in statements:
        for number in range(statement.start, statement.stop):
            lines[number] = f"# (not run) {lines[number]}"
    return "\n".join(lines)


def code_key(lines: list[str]) -> str:
    bare = (line if '"' in line or "'" in line else line.partition("#")[0] for line in lines)
    return "".join("".join(line.split()) for line in bare if not is_comment(line)).replace("'", '"')


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def is_placeholder(node: ast.stmt) -> bool:
    """`raise NotImplementedError()`, `name = ...` or `name = None`."""
    if isinstance(node, ast.Raise):
        return getattr(getattr(node.exc, "func", node.exc), "id", "") == "NotImplementedError"
    return (
        isinstance(node, ast.Assign)
        and isinstance(node.value, ast.Constant)
        and (node.value.value is None or node.value.value is ...)
    )


def _names(nodes: list[ast.stmt]) -> Names:
    names = Names()
    try:
        names.visit(nodes)
    except RecursionError:
        raise _too_deep() from None
    return names


def _without_magics(source: str) -> str:
    """Plain Python on the same lines."""
    plain = _MAGIC.sub(lambda m: f"{m[1]}{m[2] or ''}0", _TIMED.sub(r"\1", source))
    # IPython takes the first line's indent off every line.
    first = plain.lstrip("\n")
    indent = first[: len(first) - len(first.lstrip(" \t"))]
    return "\n".join(line.removeprefix(indent) for line in plain.split("\n"))


def _parse(source: str) -> ast.Module | None:
    try:
        with _PARSING:
            return ast.parse(source, _FILENAME)
    except (SyntaxError, ValueError):
        return None
    except (RecursionError, MemoryError):
        raise _too_deep() from None


def _too_deep() -> Ungradable:
    return Ungradable("The code in one cell is nested too deeply to read.")
