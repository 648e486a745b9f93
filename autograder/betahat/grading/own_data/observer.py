"""The grader's eyes inside a student's run. It reads answers, and in the runs that look for
shortcuts it also changes what later cells and library fits see."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import wrapt

from betahat.answers.capture import Reading, Recipe, read_answer, spelling_of
from betahat.answers.figures import FigureLog
from betahat.answers.kinds import Vector, is_usable
from betahat.grading.own_data.variables import Variables


class Observer:
    def __init__(self, shell: Any) -> None:
        self._namespace: dict[str, Any] = shell.user_ns
        self._figures = FigureLog()
        self._figures.watch()
        shell.events.register("pre_run_cell", self._figures.new_batch)
        self._variables = Variables(self._namespace)
        shell.events.register("post_run_cell", self._variables.note_data)
        self.library_fits = 0
        self._columns: dict[str, Any] = {}

    def read(self, name: str, recipe: Recipe) -> Reading:
        reading = read_answer(self._namespace, name, recipe, self._figures)
        return self._variables.attach_changes(name, recipe, reading)

    def read_and_nudge(self, name: str, recipe: Recipe, before: Reading, factor: float) -> Reading:
        """On hidden data: move an answer that stood still, so that work built on it moves too."""
        reading = self.read(name, recipe)
        was, now = _array(before), _array(reading)
        rtol = 0 if recipe.get("random") else 1e-6  # a random answer may land close by luck
        if was is not None and (now is None or _same(now, was, rtol)):
            self._assign(name, was * factor)
        return reading

    def read_and_restore(self, name: str, recipe: Recipe, before: Reading) -> Reading:
        """With fits shifted: put an answer back, so that work built on it stands still."""
        reading = self.read(name, recipe)
        was, now = _array(before), _array(reading)
        if was is not None and (now is None or not _same(now, was, rtol=1e-9)):
            self._assign(name, was)
        return reading

    def stand_in(self, name: str, numbers: Any, always: bool) -> None:
        """Supply an answer that is missing or unusable, so that later cells can be marked."""
        right = np.array(numbers)[()]
        if always or not is_usable(Vector(), self.read(name, {}), right):
            self._namespace.update(dict.fromkeys([name, spelling_of(name, self._namespace)], right))

    def keep_data(self, rows: int) -> None:
        """Put `x` or `y` back after its name was used for a loop or for the grid of a plot."""
        for name in ("x", "y"):
            value = self._namespace.get(name)
            if value is not None and np.shape(value)[:1] == (rows,):
                self._columns[name] = value
            elif name in self._columns:
                self._namespace[name] = self._columns[name]

    def watch_fits(self, fits: Mapping[str, str], rows: int, shift: bool) -> None:
        """`fits` maps "module:function" to the name of the argument that holds the response."""
        for target, response in fits.items():
            module_name, attribute = target.split(":")
            wrapper = self._fit_wrapper(response, rows, shift)
            wrap = partial(wrapt.wrap_function_wrapper, name=attribute, wrapper=wrapper)
            wrapt.register_post_import_hook(wrap, module_name)

    def _fit_wrapper(self, response: str, rows: int, shift: bool) -> Callable[..., Any]:
        def fit(function: Any, _: Any, args: Any, kwargs: Any) -> Any:
            call = inspect.signature(function).bind(*args, **kwargs)
            values = call.arguments.get(response)
            # Any other length is not the student's data: a worked example, or a 2 by 2 system.
            if values is not None and np.shape(values)[:1] == (rows,):
                self.library_fits += 1
                if shift:
                    array = np.asarray(values, dtype=float)
                    wiggle = np.cos(np.arange(array.size) ** 2).reshape(array.shape)
                    call.arguments[response] = _like(values, 1.3 * array + array.std() * wiggle)
            return function(*call.args, **call.kwargs)

        return fit

    def _assign(self, name: str, numbers: Any) -> None:
        name = spelling_of(name, self._namespace)
        current = self._namespace.get(name)
        same_shape = current is not None and np.shape(current) == numbers.shape
        self._namespace[name] = _like(current, numbers) if same_shape else numbers[()]


def _array(reading: Reading) -> Any:
    if reading is None or "numbers" not in reading:
        return None
    return np.array(reading["numbers"], dtype=float).reshape(reading["shape"])


def _same(one: Any, other: Any, rtol: float) -> bool:
    return one.shape == other.shape and bool(np.allclose(one, other, rtol=rtol, atol=0))


def _like(container: Any, numbers: Any) -> Any:
    """`numbers` in the type that the student's later code expects."""
    if hasattr(container, "index") and hasattr(container, "to_numpy"):
        return container * 0.0 + numbers
    if isinstance(container, list | tuple):
        return numbers.tolist()
    if isinstance(container, np.matrix):
        return np.asmatrix(numbers)
    return numbers[()]
