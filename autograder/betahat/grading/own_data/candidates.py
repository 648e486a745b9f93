"""Which known quantity is worth trying in place of which part of a student's code."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from betahat.answers.capture import take_reading

Change = tuple[str, str]  # a part, and the name of a quantity
# A typed number may be off by one, as an index or a power is, or by a factor, as a tail area is.
_NUDGES: dict[type, dict[str, Callable[[Any], Any]]] = {
    int: {"one less": lambda number: number - 1, "one more": lambda number: number + 1},
    float: {"half": lambda number: number / 2, "double": lambda number: number * 2},
}
_SMALL_NUMBERS = {str(number) for number in range(5)}
_CONTAINERS = {"Series": pd.Series, "DataFrame": pd.DataFrame, "matrix": np.asmatrix}


class Candidates:
    def __init__(
        self,
        parts: Sequence[str],
        held: Mapping[str, Any],
        quantities: Mapping[str, Any],
        objects: Mapping[str, Any],
        columns: Collection[str],
    ) -> None:
        """`held` has the value of each part that was reached. `columns` names the data."""
        self._parts, self._theirs, self._columns = parts, held, columns
        self._held = {part: _comparable(value) for part, value in held.items()}
        self._known = {
            name: pd.DataFrame(value) if isinstance(value, dict) else np.array(value)
            for name, value in quantities.items()
        } | dict(objects)
        self._sound = [
            part
            for part, value in self._held.items()
            if any(_same(value, quantity) for quantity in self._known.values())
        ]

    def mends(self) -> Iterator[tuple[Change, ...]]:
        """Likeliest first: variables that are named after a quantity, small changes to typed
        numbers, any single change, and the two columns of the data together."""
        # The likelier cause is nothing known, is a variable, and is near the answer.
        parts = list(reversed(self._parts))
        parts.sort(key=lambda part: (part in self._sound, not part.isidentifier()))
        changes = [(part, name) for part in parts for name in self._known]
        changes = [change for change in changes if self._suits(*change)]
        namesakes = [(part, name) for part, name in changes if part == name]
        yield from ((change,) for change in namesakes)
        if namesakes[1:]:
            yield tuple(namesakes)
        for part in filter(_is_typed, self._theirs):
            yield from (((part, nudge),) for nudge in _NUDGES[type(self._theirs[part])])
        yield from ((change,) for change in changes if change not in namesakes)
        of_data = [change for change in changes if change[1] in self._columns]
        for one, other in itertools.combinations(of_data, 2):
            if one[0] != other[0] and one[1] != other[1]:
                yield one, other

    def value(self, part: str, name: str) -> Any:
        """The quantity, in the sort of container that the part had."""
        held = self._theirs.get(part)
        if nudge := _NUDGES.get(type(held), {}).get(name):
            return nudge(held)
        quantity = self._known[name]
        if not isinstance(quantity, np.ndarray):
            return quantity.copy() if isinstance(quantity, pd.DataFrame) else quantity
        is_column = getattr(held, "shape", ())[1:] == (1,) and quantity.ndim == 1
        found = contained(quantity[:, None] if is_column else quantity, type(held).__name__)
        if isinstance(found, pd.Series) and held is not None:
            found.name = held.name
        return found

    def description(self) -> dict[str, list[str]]:
        """What the parts held, as far as marking needs to know."""
        arrays = {p: v for p, v in self._held.items() if isinstance(v, np.ndarray | pd.DataFrame)}
        resized = [
            p for p in arrays if p in self._known and arrays[p].size != np.size(self._known[p])
        ]
        grids = [part for part in resized if _is_evenly_spaced(arrays[part])]
        return {"sound": self._sound, "resized": resized, "grids": grids}

    def _suits(self, part: str, name: str) -> bool:
        if part not in self._held:
            return part.isidentifier()  # a variable that was never set may stand for anything
        held, quantity = self._held[part], self._known[name]
        if type(held) is not type(quantity) or _same(held, quantity) or part in _SMALL_NUMBERS:
            return False
        dimensions = getattr(held, "ndim", 0), getattr(quantity, "ndim", 0)
        # A column may stand where a design matrix should.
        return part == name or dimensions[0] == dimensions[1] or dimensions == (1, 2)


def contained(array: Any, type_name: str | None) -> Any:
    if array.ndim == 0:
        return array[()]
    if type_name in ("list", "tuple"):
        return array.tolist() if type_name == "list" else tuple(array.tolist())
    return _CONTAINERS.get(type_name or "", np.array)(array.copy())


def _is_typed(part: str) -> bool:
    return re.fullmatch(r"[\d.]+", part) is not None


def _comparable(value: Any) -> Any:
    """Numbers in any container as an array, and anything else as it is."""
    if isinstance(value, str | range) or (isinstance(value, pd.DataFrame) and value.shape[1] > 1):
        return value
    reading = take_reading(value, {}) or {}
    if "numbers" not in reading:
        return value
    return np.array(reading["numbers"], dtype=float).reshape(reading["shape"]).squeeze()


def _same(one: Any, other: Any) -> bool:
    if type(one) is not type(other) or not hasattr(one, "shape") or one.shape != other.shape:
        return False
    if isinstance(one, pd.DataFrame):
        return bool((one.to_numpy() == other.to_numpy()).all())
    return bool(np.abs(one - other).max(initial=0) <= 1e-9 * np.abs(other).max(initial=0))


def _is_evenly_spaced(values: Any) -> bool:
    if not isinstance(values, np.ndarray):
        return False
    steps = np.diff(values.ravel())
    return bool(np.allclose(steps, steps[:1]))
