"""Notices when the student's code changes a variable that later answers are worked from."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from betahat.answers.capture import Reading, Recipe, take_reading

MOST_NUMBERS = 10_000  # each change is sent again with every later answer


class Variables:
    """Watches `x`, `y`, `n` and the answers that are random samples."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._first: dict[str, list[float | None]] = {}

    def note_data(self, *_: Any) -> None:
        """Call after each cell. The first to define the data is the setup cell."""
        if "x" not in self._first and (x := self._numbers("x")) and (y := self._numbers("y")):
            self._first |= {"x": x, "y": y, "n": [len(x)]}

    def attach_changes(self, name: str, recipe: Recipe, reading: Reading) -> Reading:
        """The reading of an answer, with `changed` if a watched variable is not as it was."""
        changed = {
            other: {"type": "list", "shape": [len(now)], "numbers": now}
            for other, first in self._first.items()
            if other != name and (now := self._numbers(other)) and now != first
        }
        if recipe.get("sample") and name not in self._first and (sample := self._numbers(name)):
            self._first[name] = sample
        return reading | {"changed": changed} if reading and changed else reading

    def _numbers(self, name: str) -> list[float | None]:
        with suppress(Exception):  # whatever the student keeps there, their answer is still read
            numbers = (take_reading(self._namespace.get(name), {}) or {}).get("numbers", [])
            return numbers if len(numbers) <= MOST_NUMBERS else []
        return []
