"""The one rule by which a value is matched, in grading and in the self-check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from betahat.answers.kinds import Flaw, Kind
from betahat.answers.tolerance import Tolerance

WRONG = "This is not the right answer for your data. Go through the steps in the question again."
ROUNDED_TOO_FAR = "rounded_too_far"
EXACTLY = 1e-3  # as a fraction of the tolerance


@dataclass(frozen=True)
class Match:
    outcome: Literal["right", "mistake", "flaw", "wrong"]
    value: Any  # with its rows in the order of the data
    index: int = 0  # which of the right values, or of the mistaken ones
    exact: bool = False  # to many more digits than the tolerance asks for, so not by luck
    flaw: Flaw | None = None


def match(
    kind: Kind,
    tolerance: Tolerance,
    value: Any,
    rights: Sequence[Any],
    mistaken: Sequence[Any] = (),
    columns: Sequence[Any] = (),
) -> Match:
    """What `value` is: right, one of the mistaken values, flawed or wrong, tried in that order.

    `value` comes from `kind.read`. One number for each row may follow the data sorted by any of
    `columns`. Of two values that fit, one that fits exactly is taken, and otherwise the first.
    """
    groups: list[tuple[Literal["right", "mistake"], Sequence[Any]]]
    groups = [("right", rights), ("mistake", mistaken)]
    for outcome, expected in groups:
        fits = [
            Match(outcome, ordered, index, kind.matches(ordered, one, tolerance, EXACTLY))
            for index, one in enumerate(expected)
            for ordered in _row_orders(value, one, columns)
            if kind.matches(ordered, one, tolerance)
        ]
        if fits:
            return max(fits, key=lambda fit: fit.exact)
    for index, right in enumerate(rights):
        if flaw := kind.flaw(value, right, tolerance) or _rounded_too_far(value, right, tolerance):
            return Match("flaw", value, index, exact=True, flaw=flaw)
    return Match("wrong", value)


def _row_orders(value: Any, expected: Any, columns: Sequence[Any]) -> Iterator[Any]:
    """The value as it stands, then put back in order as if the data had been sorted first."""
    yield value
    for column in columns:
        for sorted_by in (column, -column):
            if (ordered := _unsorted(value, expected, sorted_by)) is not value:
                yield ordered


def _unsorted(value: Any, expected: Any, sorted_by: Any) -> Any:
    if isinstance(value, dict) and isinstance(expected, dict):
        return {part: _unsorted(value[part], expected.get(part), sorted_by) for part in value}
    if not all(isinstance(v, np.ndarray) and v.shape == sorted_by.shape for v in (value, expected)):
        return value
    # Rows that tie may stand in any order, so pair those up by size.
    rows = np.lexsort((expected, sorted_by))
    ordered = np.empty_like(value)
    ordered[rows] = value[np.lexsort((value, sorted_by[rows]))]
    return ordered


def _rounded_too_far(value: Any, right: Any, tolerance: Tolerance) -> Flaw | None:
    numbers = all(isinstance(v, float | np.ndarray) for v in (value, right))
    if not numbers or np.shape(value) != np.shape(right):
        return None
    near = np.abs(value - right).max() <= 0.1 * np.abs(right).max()
    coarse = (np.round(right, places) for places in range(-3, 7))
    if near and any(np.allclose(value, rounded, rtol=1e-12, atol=0) for rounded in coarse):
        hint = f"This is rounded too far. It should be {tolerance.statement()}."
        return Flaw(ROUNDED_TOO_FAR, hint, 0, specific=True)
    return None
