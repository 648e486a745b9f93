"""The two wrong lines that a library fits without complaint.

Everything that a student then reads off such a fit is wrong too, and it is all one slip.
"""

from functools import cached_property

import numpy as np

from .formulas import Array, LineFit


class OriginFit(LineFit):
    """Y = β1·x + ε, as `sm.OLS` fits without a constant. No sum is centred."""

    @property
    def df(self) -> int:
        return self.n - 1

    @cached_property
    def sxx(self) -> float:
        return float(self.x @ self.x)

    @cached_property
    def sxy(self) -> float:
        return float(self.x @ self.y)

    @cached_property
    def sst(self) -> float:
        return float(self.y @ self.y)

    @property
    def intercept(self) -> float:
        return 0.0

    @cached_property
    def residuals(self) -> Array:
        return self.y - self.slope * self.x

    @property
    def adj_r2(self) -> float:
        return 1 - self.s2_e / (self.sst / self.n)

    def predict(self, at: float) -> float:
        return self.slope * at

    def se_mean(self, at: float) -> float:
        return abs(at) * self.se_slope


def fit_behind(slope: float, x: Array, y: Array) -> LineFit:
    """The fit that this slope was read from: the right one, unless it is plainly a wrong one."""
    right = LineFit(x, y)
    nearest = min(right, LineFit(y, x), OriginFit(x, y), key=lambda fit: abs(fit.slope - slope))
    return nearest if np.isclose(nearest.slope, slope, rtol=5e-3, atol=5e-4) else right
