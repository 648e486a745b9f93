"""The names that a syntax tree reads, assigns and calls."""

import ast
from dataclasses import dataclass, field
from typing import Any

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
        return inner.needs - inner.on_call.keys()

    def _change(self, node: ast.expr) -> None:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            self.changes.add(node.id)


def sole_value(body: list[ast.stmt]) -> str | None:
    """The expression for the one value that a cell yields, or None if it has none or several.

    A cell yields what it prints or ends with, or else the variables that it sets and leaves unused.
    """
    shown: list[ast.expr] = []
    unused: dict[str, None] = {}
    for node in body:
        names = Names()
        names.visit(node)
        unused = {name: None for name in unused if name not in names.needs}
        value = node.value if isinstance(node, ast.Expr | ast.Assign) else None
        if isinstance(value, ast.Call) and getattr(value.func, "id", "") in ("print", "display"):
            shown += value.args
        elif isinstance(node, ast.Expr) and node is body[-1] and "check" not in names.calls:
            shown.append(node.value)
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.FunctionDef):
            unused |= dict.fromkeys(names.binds)
        else:  # the variables of a loop are not its result
            unused |= dict.fromkeys(names.changes | (names.binds & names.reads))
    values = {ast.unparse(value) for part in shown for value in _without_words(part)}
    values = values or set(unused) or {ast.unparse(part) for part in shown}
    return values.pop() if len(values) == 1 else None


def _without_words(shown: ast.expr) -> list[ast.expr]:
    """The values in one argument of `print`, less the text around them."""
    if isinstance(shown, ast.JoinedStr):
        return [part.value for part in shown.values if isinstance(part, ast.FormattedValue)]
    return [] if isinstance(shown, ast.Constant) and isinstance(shown.value, str) else [shown]
