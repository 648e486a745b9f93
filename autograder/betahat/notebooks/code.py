"""A cell's code as statements, parsed even where it has magics in it."""

import ast
import re
import threading
import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache

from betahat.errors import Ungradable
from betahat.notebooks.names import Names

_FILENAME = "<student cell>"
# The student's own run shows these, and an "error" filter would turn them into syntax errors.
warnings.filterwarnings("ignore", module=_FILENAME)
# CPython 3.11 counts the depth of a tree in state that all threads share.
_PARSING = threading.Lock()

_TIMED = re.compile(r"^([ \t]*)%time[ \t]+", re.M)
_MAGIC = re.compile(r"^([ \t]*)(?:(\w+ *= *)?[%!]%?[A-Za-z].*|\?.*|[\w.]+\?\??[ \t]*)$", re.M)
_ASSIGNMENT = re.compile(r"^(?:def +(\w+)|(\w[\w, ]*)=(?!=))", re.M)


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
        self.python = source  # the same lines, with any magics taken out
        if (tree := _parse(source)) is None:
            self.python = _without_magics(source)
            tree = _parse(self.python)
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
