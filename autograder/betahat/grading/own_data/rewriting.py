"""Compiles a student's statement with hooks, through which a replay watches and changes it."""

import ast
import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType
from typing import Any

import numpy as np

from betahat.answers.tolerance import Tolerance
from betahat.notebooks.flow import part_text

_ROUNDERS = ("round", "around", "round_", "format")


def with_hooks(source: str, parts: Collection[str], exact: Mapping[float, float]) -> CodeType:
    """Each of `parts` can be replaced, rounding can be undone, and each callee is looked at.

    The typed numbers in `exact` are replaced outright.
    """
    try:
        tree = _Rewriter(parts, exact).visit(ast.parse(source))
        return compile(ast.fix_missing_locations(tree), "<replay>", "exec")
    except RecursionError:  # a long sum of typed numbers
        return compile(source, "<replay>", "exec")


class _Rewriter(ast.NodeTransformer):
    def __init__(self, parts: Collection[str], exact: Mapping[float, float]) -> None:
        self._parts, self._exact = parts, exact

    def visit(self, node: Any) -> Any:
        part = part_text(node) if self._parts else ""
        if isinstance(node, ast.Constant) and type(node.value) is float:
            if node.value in self._exact:
                exact = ast.Constant(self._exact[node.value])
                node = _hook("unrounded", _function(node), exact)
        elif not isinstance(node, ast.pattern):
            node = self._unrounding(self.generic_visit(node))
        if part not in self._parts:
            return node
        text = ast.Constant(part)
        # The part is not worked out when it is replaced, since that may be what fails.
        return ast.IfExp(_hook("replaces", text), _hook("value", text), _hook("saw", text, node))

    def _unrounding(self, node: Any) -> Any:
        if rounded := _rounded_in(node):
            holder, field = rounded
            value = holder[field] if isinstance(holder, list) else getattr(holder, field)
            name = ast.Name("__value__", ast.Load())
            if isinstance(holder, list):
                holder[field] = name
            else:
                setattr(holder, field, name)
            return _hook("unrounded", _function(node), value)
        if isinstance(node, ast.Call):
            node.func = _hook("callee", node.func)
        return node


def _rounded_in(node: ast.AST) -> tuple[Any, Any] | None:
    """Where the value stands in an expression that rounds or formats one."""
    if isinstance(node, ast.JoinedStr) and len(node.values) == 1:
        (only,) = node.values
        return (only, "value") if getattr(only, "format_spec", None) else None
    if isinstance(node, ast.BinOp) and isinstance(getattr(node.left, "value", None), str):
        return node, "right"
    if not isinstance(node, ast.Call) or any(isinstance(a, ast.Starred) for a in node.args):
        return None
    called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    if called not in _ROUNDERS:
        return None
    owner = getattr(node.func, "value", None)
    if owner and called != "format" and getattr(owner, "id", "") not in ("np", "numpy"):
        return node.func, "value"
    return (node.args, 0) if node.args else None


def _function(body: ast.expr) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [ast.arg("__value__")], None, [], [], None, []), body)


def _hook(name: str, *arguments: ast.expr) -> ast.Call:
    hooks = ast.Attribute(ast.Name("__replayer__", ast.Load()), "hooks", ast.Load())
    return ast.Call(ast.Attribute(hooks, name, ast.Load()), list(arguments), [])


@dataclass(frozen=True)
class Replacements:
    values: Mapping[str, Any]  # by part
    most_passes: float = math.inf  # through the parts, after which a loop is taken to be endless


class Hooks:
    """What the compiled statements call, and what they have seen since this was made."""

    def __init__(
        self, figures: int, callee: Callable[[Any], Any], replacements: Replacements | None = None
    ) -> None:
        self._replacements = replacements or Replacements({})
        self.held: dict[str, Any] = {}
        self.has_unrounded = False
        self.passes = 0
        self.callee = callee
        self._tolerance = Tolerance(max(figures, 3))

    def replaces(self, part: str) -> bool:
        self.passes += 1
        if self.passes > self._replacements.most_passes:
            raise RuntimeError("a replacement has made a loop endless")
        return part in self._replacements.values

    def value(self, part: str) -> Any:
        return self._replacements.values[part]

    def saw(self, part: str, value: Any) -> Any:
        self.held[part] = value
        return value

    def unrounded(self, rounding: Callable[[Any], Any], value: Any) -> Any:
        """The value as it was, if `rounding` keeps enough figures of it."""
        rounded = rounding(value)
        with suppress(TypeError, ValueError):
            before, after = np.asarray(value, dtype=float), np.asarray(rounded, dtype=float)
            if (before != after).any() and self._tolerance.accepts(after, before):
                self.has_unrounded = True
                return repr(float(before)) if isinstance(rounded, str) else value
        return rounded
