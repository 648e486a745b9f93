"""Runs slices of a student's code in the student's process, and reads the answer that each gives.

A step is a statement's source with the exact values of its typed numbers, or a dict that gives
some names the right value of an earlier answer.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot

from betahat.answers.capture import Reading, take_reading
from betahat.answers.figures import FigureLog, describe_batch
from betahat.grading.own_data.libraries import Libraries
from betahat.grading.own_data.rewriting import Hooks, with_hooks

MAX_TRIALS = 600
MAX_SLOW_TRIALS = 30  # of a plot or a simulation
MAX_TRIAL_NUMBERS = 2000

Steps = Sequence[Any]
Wanted = Mapping[str, Any]  # the answer's variable, its recipe and the figures that it needs
Report = dict[str, Any]


class Replayer:
    def __init__(
        self,
        namespace: dict[str, Any],
        rows: int,
        columns: Sequence[str],
        fits: Mapping[str, str],
        allowed: Sequence[str] | None,
    ) -> None:
        self._namespace, self._empty = namespace, dict(namespace)
        self._columns = columns
        self._libraries = Libraries(rows, fits, allowed)
        self._call_a_library: set[str] = set()
        self._figures = FigureLog()
        self._figures.watch()
        self._compiled: dict[tuple[str, tuple[str, ...]], CodeType] = {}
        self._objects: dict[str, Any] = {}
        self.hooks = Hooks(3, self._libraries.callee)

    def go_on(self, wanted: Wanted, steps: Steps, by_hand: Steps) -> Report:
        """Run on from the last answer. `by_hand` is all that this one rests on, if it must be."""
        report = {"reading": self._play(wanted, steps)}
        if any(step[0] in self._call_a_library for step in by_hand if not isinstance(step, dict)):
            self._libraries.shifting = True
            report["shifted"] = self.alone(wanted, by_hand)["reading"]
            self._libraries.shifting = False
        return report

    def alone(self, wanted: Wanted, steps: Steps) -> Report:
        with self._aside():
            return {"reading": self._play(wanted, steps), "unrounded": self.hooks.has_unrounded}

    def with_trials(
        self, wanted: Wanted, steps: Steps, tried: Steps, parts: list[str], plain: Mapping[str, Any]
    ) -> Report:
        """Replay `steps`, then `tried` with some of its `parts` replaced by known quantities."""
        report = self.alone(wanted, steps)
        if not parts:
            return report
        with self._aside():
            self._play(wanted, tried, parts)
            held = {
                part: _array(self.hooks.held.get(part), part in self.hooks.held) for part in parts
            }
            as_held = dict(self.hooks.held)
        known = {
            n: pd.DataFrame(v) if isinstance(v, dict) else np.array(v) for n, v in plain.items()
        }
        most = MAX_SLOW_TRIALS if wanted["recipe"].keys() & {"plot", "sample"} else MAX_TRIALS
        trials = []
        starts: dict[int, dict[str, Any]] = {}
        for mend in itertools.islice(self._mends(held, known), most):
            values = {part: _like(as_held.get(part), known[name]) for part, name in mend}
            reading = self._trial(wanted, tried, parts, values, starts)
            if reading and len(reading.get("numbers", ())) <= MAX_TRIAL_NUMBERS:
                trials.append((mend, reading))
        arrays = {
            part: v for part, v in held.items() if isinstance(v, np.ndarray) and part in known
        }
        resized = [p for p in held if p in known and np.size(held[p]) != np.size(known[p])]
        return report | {
            "trials": trials,
            "sound": [p for p in held if any(_same(held[p], v) for v in known.values())],
            "resized": resized,
            "grids": [p for p in resized if p in arrays and _is_evenly_spaced(arrays[p])],
        }

    def _mends(self, held: Mapping[str, Any], known: Mapping[str, Any]) -> Iterator[Any]:
        """The replacements worth trying, likeliest first."""

        def suits(part: str, name: str) -> bool:
            value, quantity = held[part], known[name]
            if value is _UNSEEN or part == name:
                return (part.isidentifier() or part == name) and not _same(value, quantity)
            return _sort(value) == _sort(quantity) and not _same(value, quantity)

        namesakes = [(part, part) for part in held if part in known and suits(part, part)]
        yield from ((change,) for change in namesakes)
        if namesakes[1:]:
            yield tuple(namesakes)
        # One that is wrong by itself is a likelier cause than one that is right for something else.
        odd = sorted(held, key=lambda part: any(_same(held[part], v) for v in known.values()))
        changes = [(p, name) for p in odd for name in known if p != name and suits(p, name)]
        of_data = [change for change in [*namesakes, *changes] if change[1] in self._columns]
        yield from ((change,) for change in changes)
        for one, other in itertools.combinations(of_data, 2):
            if one[0] != other[0] and one[1] != other[1]:
                yield one, other

    def _trial(
        self,
        wanted: Wanted,
        steps: Steps,
        parts: Sequence[str],
        values: Mapping[str, Any],
        starts: dict[int, dict[str, Any]],
    ) -> Reading:
        """`starts` keeps the variables as they are before a step, so that no fit is redone."""
        codes = (() if isinstance(s, dict) else _texts(self._compile(s, parts)) for s in steps)
        first = next((at for at, texts in enumerate(codes) if values.keys() & texts), 0)
        first = 0 if wanted["recipe"].get("plot") else first
        with self._aside():
            if first not in starts:
                self._run(steps[:first], parts)
                starts[first] = _copied(self._namespace)
            self._namespace.update(_copied(starts[first]))
            # A function that was defined in an earlier step still looks its variables up here.
            return self._play(wanted, steps[first:], parts, values)

    def _play(
        self,
        wanted: Wanted,
        steps: Steps,
        parts: Sequence[str] = (),
        values: Mapping[str, Any] | None = None,
    ) -> Reading:
        self.hooks = Hooks(wanted["figures"], self._libraries.callee)
        self.hooks.replacements = values or {}
        self._figures.new_batch()
        pyplot.close("all")
        finished = self._run(steps, parts)
        if wanted["recipe"].get("plot"):
            panels = describe_batch(self._figures.batch)
            return {"type": "plot", "batches": [panels]} if panels else None
        if not finished:  # so the variable holds what it started with, at most
            return None
        calls = self._libraries.calls
        with suppress(Exception):
            reading = take_reading(self._namespace.get(wanted["name"]), wanted["recipe"])
            if self._libraries.calls > calls:  # inside a function that was asked for
                self._call_a_library.update(s[0] for s in steps if not isinstance(s, dict))
            return reading
        return None

    def _run(self, steps: Steps, parts: Sequence[str]) -> bool:
        """Whether the last step finished. One that fails does not stop the others."""
        finished = True
        for step in steps:
            calls, finished = self._libraries.calls, False
            with suppress(Exception), np.errstate(all="ignore"):
                if isinstance(step, dict):
                    self._namespace.update(dict.fromkeys(step["names"], self._right(step)))
                else:
                    exec(self._compile(step, parts), self._namespace)
                finished = True
            if self._libraries.calls > calls and not isinstance(step, dict):
                self._call_a_library.add(step[0])
        return finished

    def _compile(self, step: Any, parts: Sequence[str]) -> CodeType:
        source, exact = step
        if (key := (source, tuple(parts))) not in self._compiled:
            try:
                self._compiled[key] = with_hooks(source, parts, exact)
            except SyntaxError:  # such as `return` outside a function, which failed for them too
                self._compiled[key] = with_hooks("", (), {})
        return self._compiled[key]

    def _right(self, put: Mapping[str, Any]) -> Any:
        """The right value, in the sort of container that the student's later code expects."""
        if "code" in put:
            if put["name"] not in self._objects:
                own: dict[str, Any] = {}
                shifting, self._libraries.shifting = self._libraries.shifting, False
                for source in put["code"]:
                    exec(source, own)
                self._libraries.shifting = shifting
                self._objects[put["name"]] = own[put["name"]]
            return self._objects[put["name"]]
        value = np.array(put["value"], dtype=float)
        if put["type"] in ("int", "int64") and value.ndim == 0 and value % 1 == 0:
            return int(value)
        if put["shape"] is None or np.prod(put["shape"]) != value.size:
            return _contained(value, put["type"]) if value.ndim else value[()]
        return _contained(value.reshape(put["shape"]), put["type"])

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """Start from nothing, and leave the namespace as it was."""
        before = dict(self._namespace)
        self._namespace.clear()
        self._namespace.update(self._empty)
        try:
            yield
        finally:
            self._namespace.clear()
            self._namespace.update(before)


_UNSEEN = object()  # a part that was never worked out, or a name that was never set
_CONTAINERS = {"Series": pd.Series, "DataFrame": pd.DataFrame, "matrix": np.asmatrix}


def _contained(array: Any, type_name: str | None) -> Any:
    if array.ndim == 0:
        return array[()]
    if type_name in ("list", "tuple"):
        return array.tolist() if type_name == "list" else tuple(array.tolist())
    return _CONTAINERS.get(type_name or "", np.array)(array)


def _like(held: Any, quantity: Any) -> Any:
    if isinstance(quantity, pd.DataFrame):
        return quantity.copy()
    if quantity.ndim == 0:
        return quantity[()]
    is_column = np.ndim(held) == 2 and np.shape(held)[1] == 1 and quantity.ndim == 1
    contained = _contained(quantity[:, None] if is_column else quantity, type(held).__name__)
    if isinstance(held, pd.Series):
        contained.name = held.name
    return contained


def _array(value: Any, seen: bool = True) -> Any:
    """A value as an array or a table, or None if it is neither."""
    if not seen:
        return _UNSEEN
    if isinstance(value, pd.DataFrame) and value.shape[1] > 1:
        return value
    reading = take_reading(value, {}) if not isinstance(value, str | range) else None
    if not reading or "numbers" not in reading:
        return None
    return np.array(reading["numbers"], dtype=float).reshape(reading["shape"]).squeeze()


def _sort(value: Any) -> str | int | None:
    if isinstance(value, pd.DataFrame):
        return "table"
    return value.ndim if isinstance(value, np.ndarray) else None


def _same(one: Any, other: Any) -> bool:
    if _sort(one) != _sort(other) or one.shape != other.shape:
        return False
    if isinstance(one, pd.DataFrame):
        return bool((one.to_numpy() == other.to_numpy()).all())
    return bool(np.abs(one - other).max(initial=0) <= 1e-9 * np.abs(other).max(initial=0))


def _is_evenly_spaced(array: Any) -> bool:
    steps = np.diff(array.ravel())
    return bool(np.allclose(steps, steps[:1]))


def _copied(namespace: Mapping[str, Any]) -> dict[str, Any]:
    changeable = np.ndarray | list | pd.Series | pd.DataFrame
    return {n: v.copy() if isinstance(v, changeable) else v for n, v in namespace.items()}


def _texts(code: CodeType) -> Collection[Any]:
    """The constants in compiled code, among which are the parts that it can replace."""
    inner = (_texts(c) if isinstance(c, CodeType) else [c] for c in code.co_consts)
    return [text for texts in inner for text in texts if isinstance(text, str)]
