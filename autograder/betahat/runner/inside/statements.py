"""Counts a cell's top-level statements as they finish, and can stop after so many."""

import ast
from bisect import bisect_right
from collections.abc import Callable
from typing import Any


class StatementCounter:
    """Hooks into any IPython shell. Cells run by a magic, as in %%capture, are not counted."""

    def __init__(self, shell: Any, on_progress: Callable[[int], None]) -> None:
        self.finished = 0
        self._on_progress = on_progress
        self._most: int | None = None
        self._awaited = self._cut = False
        self._outermost: Any = None
        self._marks: list[int] = []
        self._transform, shell.transform_ast = shell.transform_ast, self._transform_ast
        self._run_nodes, shell.run_ast_nodes = shell.run_ast_nodes, self._run_ast_nodes
        self._run, shell.run_code = shell.run_code, self._run_code

    def begin(self, most: int | None) -> None:
        self.finished, self._most, self._awaited = 0, most, True

    def _transform_ast(self, module: ast.Module) -> ast.Module:
        if not self._awaited:
            return self._transform(module)
        self._cut = self._most is not None and self._most < len(module.body)
        module.body = module.body[: self._most]
        ends = [(node.end_lineno or 0, node.end_col_offset or 0) for node in module.body]
        module = self._transform(module)
        # What the count becomes after each node. It is of the student's own statements, whatever
        # a transformer adds, so that it holds for a run with other transformers.
        if len(module.body) == len(ends):
            self._marks = list(range(1, len(ends) + 1))
        else:
            starts = [(node.lineno, node.col_offset) for node in module.body[1:]]
            self._marks = [*(bisect_right(ends, start) for start in starts), len(ends)]
        self._marks.reverse()
        return module

    async def _run_ast_nodes(self, nodes: list[ast.stmt], name: str, **options: Any) -> Any:
        if self._awaited:
            self._awaited, self._outermost = False, options["result"]
            if self._cut:
                options["interactivity"] = "none"
        return await self._run_nodes(nodes, name, **options)

    async def _run_code(self, code: Any, result: Any = None, **options: Any) -> Any:
        failed = await self._run(code, result, **options)
        if not failed and result is self._outermost and self._marks:
            finished = max(self.finished, self._marks.pop())
            self._on_progress(finished)
            self.finished = finished
        return failed
