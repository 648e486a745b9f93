"""Finds the classmate whose data a set of typed numbers fits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

# A class's right values for one question are taken to span at least this much of their size.
SPREAD = 0.5
# How often an honest student who typed wrong numbers may be expected to match someone by luck.
CHANCE_OF_ONE_NUMBER = 1e-4
CHANCE_OF_SEVERAL = 1e-2
MAX_DIGITS = 9
MAX_DENOMINATOR = 10_000


class ClassIndex:
    """Every student's right numbers, sorted, so that a search does not grow with the class."""

    def __init__(self, right_values: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
        self.size = 0
        columns: dict[str, list[tuple[float, str]]] = defaultdict(list)
        for student, values in right_values:
            self.size += 1
            for name, value in values.items():
                if isinstance(value, float):
                    columns[name].append((value, student))
        self._columns = {}
        for name, column in columns.items():
            numbers, students = zip(*sorted(column), strict=True)
            self._columns[name] = (np.array(numbers), students)

    def flags(self, student: str, typed: Mapping[str, float]) -> list[str]:
        fits: dict[str, dict[str, float]] = defaultdict(dict)
        for name, number in typed.items():
            if name in self._columns and number and math.isfinite(number):
                numbers, students = self._columns[name]
                reach = _half_unit_typed(number) * (1 + 1e-6)
                first, last = np.searchsorted(numbers, [number - reach, number + reach])
                for classmate in students[first:last]:
                    fits[classmate][name] = max(2 * reach, _grid(number)) / (SPREAD * abs(number))
        fits.pop(student, None)
        most = max(map(len, fits.values()), default=0)
        return [
            f"Typed numbers fit the data of {classmate}: {', '.join(chances)}."
            for classmate, chances in sorted(fits.items())
            if len(chances) == most and self._beyond_luck(list(chances.values()), len(typed))
        ]

    def _beyond_luck(self, chances: list[float], typed: int) -> bool:
        lucky_matches = (self.size - 1) * math.comb(typed, len(chances)) * math.prod(chances)
        return lucky_matches < (CHANCE_OF_SEVERAL if chances[1:] else CHANCE_OF_ONE_NUMBER)


def _half_unit_typed(number: float) -> float:
    """Half a unit of the last digit given, taking at least three digits to be meant."""
    typed = Decimal(f"{number:.{MAX_DIGITS}g}").normalize()
    return float(0.5 * 10.0 ** (typed.adjusted() - max(3, len(typed.as_tuple().digits)) + 1))


def _grid(number: float) -> float:
    """A mean of rounded data has many digits, yet it can take only a few values."""
    simple = Fraction(number).limit_denominator(MAX_DENOMINATOR)
    return 1 / simple.denominator if math.isclose(simple, number, rel_tol=1e-11) else 0.0
