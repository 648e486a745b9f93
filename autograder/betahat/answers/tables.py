"""The kinds of answer that have several named parts: functions and tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from betahat.answers.capture import Recipe, as_arguments, take_reading
from betahat.answers.kinds import Kind, Malformed, read_array, read_calls, read_like
from betahat.answers.tolerance import Tolerance


class Record(Kind):
    """Several named parts, each a number or a vector with its own scale."""

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return all(
            part in value and tolerance.accepts(value[part], expected[part], slack)
            for part in expected
        )

    def degenerate(self, value: Any, right: Any) -> bool:
        return all(Kind().degenerate(value[part], right[part]) for part in right)

    def show(self, value: Any) -> Any:
        return {part: Kind().show(numbers) for part, numbers in value.items()}


@dataclass(frozen=True)
class Function(Record):
    """Called on each probe: one argument, or a tuple of them. A list is passed as an array."""

    probes: Sequence[Any]

    def recipe(self) -> Recipe:
        return {"probes": [list(p) if isinstance(p, tuple) else [p] for p in self.probes]}

    def read(self, reading: dict[str, Any], right: Any) -> Any:
        value = {}
        for label, call in zip(self._labels(), read_calls(reading), strict=True):
            if "error" in call:
                raise Malformed(f"Called with ({label}), your function raised `{call['error']}`.")
            try:
                value[label] = read_like(call, right[label])
            except Malformed as problem:
                raise Malformed(f"Look at what it returns for ({label}). {problem}") from None
        return value

    def expect(self, result: Any) -> Any:
        calls = (result(*as_arguments(probe)) for probe in self.recipe()["probes"])
        return dict(zip(self._labels(), map(Kind().expect, calls), strict=True))

    def statement(self, tolerance: Tolerance) -> str:
        return f"a function whose results are {tolerance.statement()}"

    def _labels(self) -> list[str]:
        return [", ".join(map(str, probe)) for probe in self.recipe()["probes"]]


@dataclass(frozen=True)
class Table(Record):
    """A DataFrame, Series or dict with these keys, or a fitted model with these attributes.

    The formula returns the same sort of thing. Later formulas receive a dict of the fields.
    A mistake may return only the fields that give it away.
    """

    fields: Sequence[str]
    wanted: str = "a table"
    fitted: bool = False  # a library's result, which nobody rounds, so no accuracy is stated

    def recipe(self) -> Recipe:
        return {"fields": list(self.fields)}

    def read(self, reading: dict[str, Any], right: Any) -> Any:
        value = {}
        for name in self.fields:
            if reading["fields"][name] is None:
                came = f"a `{reading['type']}` with no `{name}`"
                raise Malformed(f"This should be {self.wanted}, but it is {came}.")
            try:
                value[name] = read_like(reading["fields"][name], right[name])
            except Malformed as problem:
                if problem.value is None:
                    raise Malformed(f"Look at its `{name}`. {problem}") from None
                value[name] = problem.value  # one coefficient for two is a mistake to be named
        return value

    def expect(self, result: Any) -> Any:
        reading = take_reading(result, self.recipe()) or {}
        return {
            name: read_array(part, math.prod(part["shape"]), "numbers")
            for name, part in reading["fields"].items()
            if part is not None
        }

    def statement(self, tolerance: Tolerance) -> str:
        return self.wanted if self.fitted else f"{self.wanted}, {tolerance.statement()}"
