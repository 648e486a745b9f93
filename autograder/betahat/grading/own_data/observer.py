"""The grader's eyes inside a student's own run. It reads, and changes nothing."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from betahat.answers.capture import Reading, Recipe, read_answer
from betahat.answers.figures import FigureLog


class Observer:
    def __init__(self, shell: Any) -> None:
        self._namespace: dict[str, Any] = shell.user_ns
        self._figures = FigureLog()
        self._figures.watch()
        shell.events.register("pre_run_cell", self._figures.new_batch)

    def read(self, name: str, recipe: Recipe) -> Reading:
        return read_answer(self._namespace, name, recipe, self._figures)

    def numbers(self, names: Iterable[str]) -> dict[str, float]:
        """Those of the variables that hold one number, for feedback to quote."""
        held = {name: self._namespace.get(name) for name in names}
        real = int | float | np.integer | np.floating
        return {n: float(v) for n, v in held.items() if isinstance(v, real) and math.isfinite(v)}
