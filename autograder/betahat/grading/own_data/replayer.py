"""Runs slices of a student's code in the student's process, and reads the answer that each gives.

A step is a statement, as `NotebookReplays` writes one, or a dict that gives some names the right
value of an earlier answer.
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
from betahat.grading.own_data.candidates import Candidates, Change, contained, is_reading_of
from betahat.grading.own_data.libraries import Libraries
from betahat.grading.own_data.models import in_their_form, right_fits
from betahat.grading.own_data.rewriting import Hooks, Replacements, with_hooks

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
        self._objects: dict[tuple[str, bool], Any] = {}
        self._fits: dict[str, Any] = {}
        self._trials: dict[str, list[tuple[tuple[Change, ...], Reading]]] = {}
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
            report = {"reading": self._play(wanted, steps), "unrounded": self.hooks.has_unrounded}
        if any(isinstance(step, dict) and "theirs" in step for step in steps):
            with self._aside():  # the right model may be of another sort than their code reads
                recast = [s | {"recast": True} if isinstance(s, dict) else s for s in steps]
                report["recast"] = self._play(wanted, recast)
        return report

    def with_trials(
        self,
        wanted: Wanted,
        steps: Steps,
        tried: Steps,
        parts: list[str],
        quantities: Mapping[str, Any],
        objects: Steps,
        functions: Mapping[str, str],
    ) -> Report:
        """Replay `steps`, then `tried` with some of its `parts` replaced by known quantities."""
        report = self.alone(wanted, steps)
        with self._aside():
            self._play(wanted, tried, parts)
        if not self._fits:
            with suppress(Exception):  # an assignment's data need not allow a fit
                x, y = np.array(quantities["x"]), np.array(quantities["y"])
                self._fits = right_fits(x, y, list(quantities.get("data", "xy"))[:2])
        right = {put["name"]: self._right(put) for put in objects} | self._fits
        candidates = Candidates(parts, self.hooks.held, quantities, right, self._columns)
        most_passes = 10 * (self.hooks.passes + len(parts)) + 10 * MAX_TRIAL_NUMBERS
        most = MAX_SLOW_TRIALS if wanted["recipe"].keys() & {"plot", "sample"} else MAX_TRIALS
        # An earlier answer's right value is known by now, and so is what mended that answer.
        proven = [
            mend
            for name in self._trials
            for mend, reading in self._trials[name]
            if name in quantities and is_reading_of(reading, quantities[name])
        ]
        trials = self._trials[wanted["question"]] = []
        starts: dict[int, dict[str, Any]] = {}
        for mend in itertools.islice(candidates.mends(proven), most):
            values = {part: candidates.value(part, name) for part, name in mend}
            reading = self._trial(wanted, tried, parts, Replacements(values, most_passes), starts)
            if reading and len(reading.get("numbers", ())) <= MAX_TRIAL_NUMBERS:
                trials.append((mend, reading))
        idle = [
            name
            for name, source in functions.items()
            if self._marks_without(wanted, steps, name, source) == _marks(report["reading"]) != []
        ]
        return report | {"trials": trials, "idle": idle} | candidates.description()

    def _marks_without(self, wanted: Wanted, steps: Steps, function: str, source: str) -> list[Any]:
        """What a plot draws if the function, which `source` defines, does nothing."""
        stub: Any = (f"def {function}(*_, **__): pass", {}, False)
        without = [stub if not isinstance(s, dict) and s[0] == source else s for s in steps]
        return _marks(self.alone(wanted, without)["reading"])

    def _trial(
        self,
        wanted: Wanted,
        steps: Steps,
        parts: Sequence[str],
        replacements: Replacements,
        starts: dict[int, dict[str, Any]],
    ) -> Reading:
        """`starts` keeps the variables as they are before a step, so that no fit is redone."""
        codes = (() if isinstance(s, dict) else _texts(self._compile(s, parts)) for s in steps)
        first = next(
            (at for at, texts in enumerate(codes) if replacements.values.keys() & texts), 0
        )
        first = 0 if wanted["recipe"].get("plot") else first
        with self._aside():
            if first not in starts:
                self.hooks = Hooks(wanted["figures"], self._libraries.callee)
                self._run(steps[:first], parts)
                starts[first] = _copied(self._namespace)
            self._namespace.update(_copied(starts[first]))
            return self._play(wanted, steps[first:], parts, replacements)

    def _play(
        self,
        wanted: Wanted,
        steps: Steps,
        parts: Sequence[str] = (),
        replacements: Replacements | None = None,
    ) -> Reading:
        self.hooks = Hooks(wanted["figures"], self._libraries.callee, replacements)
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
        source, exact, is_theirs = step
        parts = parts if is_theirs else ()
        if (key := (source, tuple(parts))) not in self._compiled:
            try:
                self._compiled[key] = with_hooks(source, parts, exact)
            except SyntaxError:  # such as `return` outside a function, which failed for them too
                self._compiled[key] = with_hooks("", (), {})
        return self._compiled[key]

    def _right(self, put: Mapping[str, Any]) -> Any:
        """The right value, in the sort of container that the student's later code expects."""
        if "code" in put:
            if (key := (put["name"], "recast" in put)) not in self._objects:
                shifting, self._libraries.shifting = self._libraries.shifting, False
                try:
                    self._objects[key] = self._right_object(put)
                finally:
                    self._libraries.shifting = shifting
            return self._objects[key]
        value = np.array(put["value"], dtype=float)
        if put["type"] in ("int", "int64") and value.ndim == 0 and value % 1 == 0:
            return int(value)
        if put["shape"] is None or np.prod(put["shape"]) != value.size:
            return contained(value, put["type"]) if value.ndim else value[()]
        return contained(value.reshape(put["shape"]), put["type"])

    def _right_object(self, put: Mapping[str, Any]) -> Any:
        own: dict[str, Any] = {}
        for source in put["code"]:
            exec(source, own)
        if "recast" not in put or "theirs" not in put:
            return own[put["name"]]
        name, steps = put["theirs"]
        with self._aside():
            self._run(steps, ())
            return in_their_form(own[put["name"]], self._namespace.get(name))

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


def _marks(reading: Reading) -> list[Any]:
    panels = (panel for batch in (reading or {}).get("batches", ()) for panel in batch)
    return [mark for p in panels for kind in ("points", "lines", "bars") for mark in p[kind]]


def _copied(namespace: Mapping[str, Any]) -> dict[str, Any]:
    changeable = np.ndarray | list | pd.Series | pd.DataFrame
    return {n: v.copy() if isinstance(v, changeable) else v for n, v in namespace.items()}


def _texts(code: CodeType) -> Collection[Any]:
    """The constants in compiled code, among which are the parts that it can replace."""
    inner = (_texts(c) if isinstance(c, CodeType) else [c] for c in code.co_consts)
    return [text for texts in inner for text in texts if isinstance(text, str)]
