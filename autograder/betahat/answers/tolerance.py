"""How close is close enough. One object drives both the marking and the line in the prompt."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# A value that rounds exactly on the bound must not fall outside it by floating-point error.
_BOUND_INCLUDED = 1 + 1e-9
# Zero has no significant figures; this covers the floating-point dust of a sum that cancels.
_DUST = 1e-9
_MOST_PLACES = 12


@dataclass(frozen=True)
class Tolerance:
    """Accepts a value rounded to `figures` significant figures, or within either other bound.

    With `decimals`, a small value may also be rounded to that many places or more, unless that
    leaves zero. A p-value of 0.00312 may then be given as 0.003, while 0.00298 is still wrong.
    """

    figures: int = 3
    absolute: float = 0.0
    relative: float = 0.0
    decimals: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.figures <= 12 or self.absolute < 0 or self.relative < 0:
            raise ValueError("a tolerance has 1 to 12 figures and no negative bound")

    def allowance(self, expected: ArrayLike) -> float:
        """The largest error accepted. A vector is scaled by its largest entry."""
        size = _largest(expected)
        if size == 0:
            return max(self.absolute, _DUST)
        half_unit = 0.5 * 10.0 ** (math.floor(math.log10(size)) - self.figures + 1)
        return max(half_unit, self.absolute, self.relative * size) * _BOUND_INCLUDED

    def accepts(self, value: ArrayLike, expected: ArrayLike, slack: float = 1.0) -> bool:
        """`slack` multiplies the allowance: above 1 to ask "near?", below 1 to ask "exactly?"."""
        if isinstance(value, float) and isinstance(expected, float):
            error = abs(float(value) - float(expected))
        elif np.shape(value) == np.shape(expected) and np.size(value):
            error = _largest(np.subtract(value, expected))
        else:
            return False
        if not math.isfinite(error):
            return False
        if error <= slack * self.allowance(expected):
            return True
        return (
            slack >= 1
            and self.decimals is not None
            and self._is_rounded(value, error, self.decimals)
        )

    def _is_rounded(self, value: ArrayLike, error: float, decimals: int) -> bool:
        if not _largest(value):
            return False
        for places in range(decimals, _MOST_PLACES):
            if error > 0.5 * 10.0**-places * _BOUND_INCLUDED:
                break
            if np.allclose(value, np.asarray(value).round(places), rtol=1e-12, atol=0):
                return True
        return False

    def statement(self) -> str:
        bounds = [f"right to {self.figures} significant figures"]
        if self.decimals is not None:
            bounds[0] += f" (or {self.decimals} decimal places, unless that gives 0)"
        if self.absolute:
            bounds.append(f"within {self.absolute:g}")
        if self.relative:
            bounds.append(f"within {100 * self.relative:g}%")
        return ", or ".join(bounds)


def _largest(values: ArrayLike) -> float:
    # Most answers are one number, and NumPy takes ten times as long over that.
    return abs(values) if isinstance(values, float) else float(np.abs(values).max())
