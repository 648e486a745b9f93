"""Spots answers that were typed in, from the code that ran. It speaks only when it is sure."""

import ast
from collections.abc import Collection

# Calls whose result is as fixed as their arguments.
_PURE = frozenset(
    {"abs", "array", "asarray", "DataFrame", "dict", "float", "float64", "int", "len", "list"}
    | {"mean", "round", "Series", "sqrt", "sum", "tuple"}
)
_LIBRARIES = frozenset({"np", "numpy", "pd", "pandas", "math"})


class TypedNames:
    """The variables whose latest value came from nothing but literals."""

    def __init__(self, answers: Collection[str]) -> None:
        self._answers = answers
        self._typed: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._typed

    def follow(self, source: str) -> None:
        try:
            for statement in ast.parse(source).body:
                typed = self._typed_by(statement)
                self._typed = self._typed - _touched(statement) | typed
        except (SyntaxError, ValueError, RecursionError):
            pass  # the student has seen that error already

    def _typed_by(self, statement: ast.stmt) -> set[str]:
        if isinstance(statement, ast.Assign) and self._is_fixed(statement.value, set()):
            targets = [part for t in statement.targets for part in getattr(t, "elts", [t])]
            return {target.id for target in targets if isinstance(target, ast.Name)}
        if isinstance(statement, ast.FunctionDef) and isinstance(statement.body[0], ast.Return):
            result = statement.body[0].value
            if result and self._is_fixed(result, {a.arg for a in statement.args.args}):
                return {statement.name}
        return set()

    def _is_fixed(self, node: ast.AST, arguments: set[str]) -> bool:
        if isinstance(node, ast.Name):
            # Work built on a typed answer keeps its marks: that slip costs once.
            return node.id in arguments or (node.id in self._typed and node.id not in self._answers)
        if isinstance(node, ast.Lambda):
            return self._is_fixed(node.body, arguments | {a.arg for a in node.args.args})
        parts = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call):
            called = node.func
            if getattr(called, "attr", getattr(called, "id", "")) not in _PURE:
                return False
            if isinstance(called, ast.Name) or _root(called) in _LIBRARIES:
                parts.remove(called)
        return all(self._is_fixed(part, arguments) for part in parts)


def _touched(statement: ast.stmt) -> set[str]:
    """Names that a statement may assign or change in place, as `sse += e` or `fits.append(v)`."""
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            names.add(_root(node))
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "mean") not in _PURE:
            names.add(_root(node.func))
    return names


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")
