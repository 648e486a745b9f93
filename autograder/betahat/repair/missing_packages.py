"""Comments out the lines of a student's that can only fail, for want of a package.

The rest of the cell then runs, so a package costs marks only where an answer needs it.
"""

import ast
import re
from collections.abc import Collection
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path

from betahat.notebooks.code import Statement, comment_out, read_code
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import ALWAYS_DEFINED, Reference
from betahat.repair.pieces import Piece

_NOTE = "Lines that need {}, which the grader does not have, were not run."
_EXTENSION = re.compile(r"%(?:re)?load_ext([\w.]+)")
_SCRIPT = re.compile(r"\b(\w+)\.py\b")
_SIMPLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign)
_MAY_SKIP_A_PART = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension)


class MissingPackages:
    """Follows the names that missing packages leave undefined.

    `pieces` are in run order, and `files` are the paths in the run's folder.
    """

    def __init__(
        self, pieces: list[Piece], reference: Reference, files: Collection[str], notes: Notes
    ) -> None:
        self.pieces, self.reference, self.files, self.notes = pieces, reference, files, notes
        self.defined = set(ALWAYS_DEFINED)
        self.undefined: set[str] = set()  # only lines that are not run would have set these

    def comment_out(self) -> None:
        for piece in self.pieces:
            changes = []
            for statement in piece.code.statements:
                rest = None if piece.is_fixed else self._what_can_run(statement)
                bound = statement.names.binds if rest is None else read_code(rest).names.binds
                self.defined |= bound
                self.undefined |= statement.names.binds - self.defined
                self.undefined -= set(self.undefined) if "*" in self.defined else bound
                if rest is not None:
                    changes.append((statement, rest))
            if changes:
                piece.source = _rewritten(piece.source, changes)

    def _what_can_run(self, statement: Statement) -> str | None:
        """The statement without the parts that must fail, or None if it has no such part."""
        if extension := _EXTENSION.fullmatch(statement.key):
            built_in = extension[1] in ("autoreload", "storemagic")
            return "" if not built_in and self._is_missing(extension[1]) else None
        kept: list[ast.stmt] = []
        for node in statement.nodes:
            if isinstance(node, ast.Import):
                names = [alias for alias in node.names if not self._is_missing(alias.name)]
                if names:
                    kept.append(node if names == node.names else ast.Import(names))
            elif isinstance(node, ast.ImportFrom):
                if node.level or not self._is_missing(node.module or ""):
                    kept.append(node)
            elif not self._reads_undefined(node):
                kept.append(node)
        try:
            return None if kept == statement.nodes else "; ".join(map(ast.unparse, kept))
        except RecursionError:  # a sum of hundreds of terms parses, but cannot be written back
            return None

    def _is_missing(self, module: str) -> bool:
        """Whether it cannot be imported, in which case the student is told."""
        package = module.partition(".")[0]
        if _is_installed(module) or package in self._supplied:
            return False
        self.notes.add(_NOTE, module)
        return True

    @cached_property
    def _supplied(self) -> set[str]:
        """What may be importable though it is not installed, and what the assignment relies on."""
        names = {part.partition(".")[0] for path in self.files for part in path.split("/")}
        for piece in self.pieces:  # as after `%%writefile helper.py`
            names.update(_SCRIPT.findall(piece.source) if piece.kind == "code" else ())
        for slot in self.reference.slots:
            for node in slot.code.body if slot.is_fixed else ():
                if isinstance(node, ast.Import):
                    names.update(alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    names.add((node.module or "").partition(".")[0])
        return names

    def _reads_undefined(self, node: ast.stmt) -> bool:
        """Whether running it is sure to read a name that is not defined."""
        if not self.undefined or not isinstance(node, _SIMPLE):
            return False
        parts = list(ast.walk(node))
        return not any(isinstance(part, _MAY_SKIP_A_PART) for part in parts) and any(
            isinstance(part, ast.Name) and type(part.ctx) is ast.Load and part.id in self.undefined
            for part in parts
        )


def _rewritten(source: str, changes: list[tuple[Statement, str]]) -> str:
    """Each statement commented out, with what is left of it below."""
    typed = source.split("\n")
    lines = comment_out(source, [statement for statement, _ in changes]).split("\n")
    for statement, rest in reversed(changes):
        # IPython takes the first line's indent off a cell, so a comment must keep it.
        first = typed[statement.start]
        indent = first[: len(first) - len(first.lstrip())]
        lines[statement.start] = indent + lines[statement.start]
        if rest:
            lines.insert(statement.stop, indent + rest)
    return "\n".join(lines)


@lru_cache(maxsize=1024)
def _is_installed(module: str) -> bool:
    """Looks for it without importing it."""
    package, *inner = module.split(".")
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):  # `__main__`, for one
        return True
    if spec is None or spec.origin or not inner:
        return spec is not None
    # A namespace such as `google` is shared by packages that are installed one by one.
    folders = spec.submodule_search_locations or []
    return any(next(Path(folder).glob(f"{inner[0]}*"), None) for folder in folders)
