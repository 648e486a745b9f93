"""Which known quantity is worth trying in place of which part of a student's code."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from betahat.answers.capture import Reading, take_reading

Change = tuple[str, str]  # a part, and the name of a quantity
# A typed number may be off by one, as an index or a power is, or by a factor, or be another
# tail area.
_NUDGES: dict[type, dict[str, Callable[[Any], Any]]] = {
    int: {"one less": lambda number: number - 1, "one more": lambda number: number + 1},
    float: {
        "half": lambda number: number / 2,
        "double": lambda number: number * 2,
        "one minus": lambda number: 1 - number,
    },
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

    def mends(self, proven: Collection[tuple[Change, ...]]) -> Iterator[tuple[Change, ...]]:
        """What to try, starting with what has mended an earlier answer."""
        first = [mend for mend in dict.fromkeys(proven) if all(self._can(*c) for c in mend)]
        yield from first
        yield from (mend for mend in self._guesses() if mend not in first)

    def _can(self, part: str, name: str) -> bool:
        nudges = _NUDGES.get(type(self._theirs.get(part)), {})
        return part in self._parts and (name in self._known or name in nudges)

    def _guesses(self) -> Iterator[tuple[Change, ...]]:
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
        if isinstance(quantity, pd.DataFrame):
            return quantity.copy()
        if not isinstance(quantity, np.ndarray):
            return quantity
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
        unknown = [p for p in arrays if p not in self._sound and p not in _SMALL_NUMBERS]
        return {"sound": self._sound, "unknown": unknown, "resized": resized, "grids": grids}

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
    if type_name == "Series" and array.ndim > 1:
        type_name = "DataFrame"
    return _CONTAINERS.get(type_name or "", np.array)(array.copy())


def is_reading_of(reading: Reading, quantity: Any) -> bool:
    numbers = np.array((reading or {}).get("numbers", ()), dtype=float)
    return not isinstance(quantity, dict) and _same(numbers, np.ravel(quantity))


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
