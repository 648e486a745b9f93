"""The kinds of answer: how each is read, compared and described to the student."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from betahat.answers.capture import Reading, Recipe
from betahat.answers.tolerance import Tolerance

_IN_WORDS = {
    "ndarray": "an array",
    "function": "a function",
    "method": "a method that was never called, with `()`",
    "builtin_function_or_method": "a method that was never called, with `()`",
}


class Malformed(Exception):
    """The answer has the wrong type or shape. `value` holds its numbers, if it has any."""

    def __init__(self, message: str, value: Any = None) -> None:
        super().__init__(message)
        self.value = value


@dataclass(frozen=True)
class Flaw:
    """A mistake that a kind recognises by itself, such as swapped axes."""

    name: str
    hint: str
    credit: float
    specific: bool = False  # it has one cause, so a student who repeats it is charged once


class Kind:
    """Subclass this for a new kind of question. The defaults suit numbers and arrays."""

    # False where typing the answer is the way to give it.
    computed: ClassVar[bool] = True

    def recipe(self) -> Recipe:
        """How the student's process is to read the variable."""
        return {}

    @property
    def is_object(self) -> bool:
        """Whether the answer is a function, a table or a model, which numbers cannot rebuild."""
        return not self.recipe().keys().isdisjoint({"probes", "fields"})

    def read(self, reading: dict[str, Any], right: Any) -> Any:
        """The student's value, or raise Malformed. `right` is there for its shape."""
        raise NotImplementedError

    def expect(self, result: Any) -> Any:
        """What a formula returned, in the form that `matches` takes."""
        if isinstance(result, np.float64):
            return result
        array = np.asarray(result, dtype=float)
        return array.reshape(-1)[0] if array.size == 1 else array

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return tolerance.accepts(value, expected, slack)

    def resembles(self, one: Any, other: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        """Like `matches`, between two expected values."""
        return self.matches(one, other, tolerance, slack)

    def alike(self, one: Any, other: Any, tolerance: Tolerance) -> bool:
        """Like `matches`, between two values that were read."""
        return self.matches(one, other, tolerance)

    def flaw(self, value: Any, expected: Any, tolerance: Tolerance) -> Flaw | None:
        return None

    def as_input(self, value: Any) -> Any:
        """A read or expected value, as a later formula receives it."""
        return value

    def degenerate(self, value: Any, right: Any) -> bool:
        """True where any method would give the same from it, so nothing can follow through."""
        array = np.asarray(value, dtype=float)
        if array.size == 0 or not np.isfinite(array).all():
            return True
        dust = 1e-9 * float(np.abs(self.as_input(right)).max())
        return float(np.ptp(array) if array.size > 1 else np.abs(array).max()) <= dust

    def show(self, value: Any) -> Any:
        """A read or expected value as plain JSON, or None if it has no useful plain form."""
        array = np.asarray(value, dtype=float)
        if array.ndim > 1 or array.size > 1000:
            return None
        return array.tolist() if np.isfinite(array).all() else str(array)[:200]

    def statement(self, tolerance: Tolerance) -> str:
        """What the prompt tells the student about the form and accuracy wanted."""
        raise NotImplementedError


def describe_reading(reading: dict[str, Any]) -> str:
    shape = tuple(reading.get("shape", ()))
    if "text" in reading:
        return f"the {'text' if reading['type'] == 'str' else 'value'} `{reading['text']}`"
    if "numbers" in reading and not shape:
        return "one number"
    what = _IN_WORDS.get(reading["type"], f"a `{reading['type']}`")
    if len(shape) == 1:
        return f"{what} of length {shape[0]}"
    return what + (f" of shape {shape}" if shape else "")


def read_array(reading: Reading, size: int, wanted: str) -> Any:
    """`size` numbers in a row, a column or any container; one number comes back as a scalar."""
    if reading is None:
        raise Malformed(f"This should be {wanted}, but it is `None`.")
    problem = f"This should be {wanted}, but it is {describe_reading(reading)}."
    if "numbers" not in reading:
        raise Malformed(problem)
    array = np.array(reading["numbers"], dtype=float).reshape(reading["shape"]).squeeze()
    if array.size != size or array.ndim > 1:
        raise Malformed(problem, array[()])
    if not np.isfinite(array).all():
        raise Malformed(f"This should be {wanted}, but it holds NaN or infinity.")
    return array[()]


def read_calls(reading: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """What a function gave for each probe: a reading, which may be of an `error`."""
    if "calls" not in reading:
        raise Malformed(f"This should be a function, but it is {describe_reading(reading)}.")
    for call in reading["calls"]:
        if call is None:
            raise Malformed("Your function gave `None`. Does it `return` its result?")
        yield call


def read_like(reading: Reading, right: Any) -> Any:
    size = np.size(right)
    return read_array(reading, size, "one number" if size == 1 else f"{size} numbers")


@dataclass(frozen=True)
class Number(Kind):
    def read(self, reading: dict[str, Any], right: Any) -> Any:
        return read_array(reading, 1, "one number")

    def statement(self, tolerance: Tolerance) -> str:
        return f"one number, {tolerance.statement()}"


@dataclass(frozen=True)
class Vector(Kind):
    def read(self, reading: dict[str, Any], right: Any) -> Any:
        return read_like(reading, right)

    def statement(self, tolerance: Tolerance) -> str:
        return f"an array or list, {tolerance.statement()} at the scale of its largest entry"


@dataclass(frozen=True)
class Interval(Kind):
    def read(self, reading: dict[str, Any], right: Any) -> Any:
        return np.sort(read_array(reading, 2, "a pair (lower, upper)"))

    def expect(self, result: Any) -> Any:
        return np.sort(np.asarray(result, dtype=float).ravel())

    def statement(self, tolerance: Tolerance) -> str:
        return f"a pair (lower, upper), {tolerance.statement()} at the scale of the larger end"


@dataclass(frozen=True)
class Choice(Kind):
    """One of `options`, as text. The formula returns the right one for the student's data.

    `spellings` maps an option to other words for it, which are accepted but not listed. Students'
    files hold them, so give them for wrong options as well as for right ones.
    """

    options: Sequence[str]
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    computed: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for option, others in self.spellings.items():
            if option not in self.options or isinstance(others, str):
                raise ValueError(f"spellings must map options to lists, and {option!r} does not")
        for words, option in self._wordings():
            if self._meanings[words] != option:
                raise ValueError(f"{option!r} and {self._meanings[words]!r} share a spelling")

    def _wordings(self) -> list[tuple[str, str]]:
        return [
            (_folded(words), option)
            for option in self.options
            for words in (option, *self.spellings.get(option, ()))
        ]

    @cached_property
    def _meanings(self) -> dict[str, str]:
        return dict(self._wordings())

    def read(self, reading: dict[str, Any], right: Any) -> Any:
        if "text" in reading and (option := self._meanings.get(_folded(reading["text"]))):
            return option
        came = describe_reading(reading)
        advice = "" if "text" in reading else " Put your choice in quotes."
        raise Malformed(f"This should be one of {self._listed()}, but it is {came}.{advice}")

    def expect(self, result: Any) -> Any:
        if str(result) not in self.options:
            raise ValueError(f"{result!r} is not one of the options {self._listed()}")
        return str(result)

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return bool(value == expected)

    def degenerate(self, value: Any, right: Any) -> bool:
        return False

    def show(self, value: Any) -> Any:
        return value

    def statement(self, tolerance: Tolerance) -> str:
        return f"one of {self._listed()}"

    def _listed(self) -> str:
        return ", ".join(f'`"{option}"`' for option in self.options)


def _folded(text: str) -> str:
    """Without case, spacing, quotes or a full stop. A hyphen goes only where it joins words."""
    plain = unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")  # H₀ becomes h0
    return re.sub(r"""[\s_'’"`]|(?<=[a-z])-(?=[a-z])""", "", plain)


@dataclass(frozen=True)
class Written(Kind):
    """Prose in a Markdown cell, marked by a person in Formgrader."""

    computed: ClassVar[bool] = False

    def statement(self, tolerance: Tolerance) -> str:
        return "in your own words, marked by your instructor"
