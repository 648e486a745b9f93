"""Simple linear regression, step by step, under the textbook's names.

Every sum is centred first, so the results keep their digits when x is near 1e9.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def centred(values: Array) -> Array:
    deviations = values - values.mean()
    # The mean of large numbers is itself rounded; a second pass removes what that left over.
    return deviations - deviations.mean()


def sum_of_products(one: Array, other: Array) -> float:
    """Σ (a − ā)(b − b̄), which gives Sxx, Sxy and SST."""
    return float(centred(one) @ centred(other))


def two_sided_p(t: float, df: float) -> float:
    from scipy.special import stdtr  # slow to import, and least squares alone does not need it

    return float(2 * stdtr(df, -abs(t)))  # the lower tail keeps its digits; 1 − cdf does not


def t_critical(level: float, df: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2))


@dataclass(frozen=True)
class LineFit:
    x: Array
    y: Array

    @property
    def n(self) -> int:
        return len(self.x)

    @property
    def df(self) -> int:
        return self.n - 2

    @cached_property
    def sxx(self) -> float:
        return sum_of_products(self.x, self.x)

    @cached_property
    def sxy(self) -> float:
        return sum_of_products(self.x, self.y)

    @cached_property
    def sst(self) -> float:
        return sum_of_products(self.y, self.y)

    @property
    def slope(self) -> float:
        return self.sxy / self.sxx

    @property
    def intercept(self) -> float:
        return float(self.y.mean() - self.slope * self.x.mean())

    @cached_property
    def residuals(self) -> Array:
        return centred(self.y) - self.slope * centred(self.x)

    @property
    def fitted(self) -> Array:
        return self.y - self.residuals

    @property
    def sse(self) -> float:
        return float(self.residuals @ self.residuals)  # SST − SSReg cancels when the fit is good

    @property
    def ss_reg(self) -> float:
        return self.slope * self.sxy

    @property
    def s2_e(self) -> float:
        return self.sse / self.df

    @property
    def s_e(self) -> float:
        return float(np.sqrt(self.s2_e))

    @property
    def r(self) -> float:
        return float(self.sxy / np.sqrt(self.sxx * self.sst))

    @property
    def r2(self) -> float:
        return self.ss_reg / self.sst

    @property
    def adj_r2(self) -> float:
        return 1 - self.s2_e / (self.sst / (self.n - 1))

    @property
    def se_slope(self) -> float:
        return float(self.s_e / np.sqrt(self.sxx))

    @property
    def se_intercept(self) -> float:
        return self.se_mean(0.0)

    @property
    def t_slope(self) -> float:
        return self.slope / self.se_slope

    @property
    def p_slope(self) -> float:
        return two_sided_p(self.t_slope, self.df)

    def predict(self, at: float) -> float:
        return float(self.y.mean() + self.slope * (at - self.x.mean()))

    def se_mean(self, at: float) -> float:
        """s_e √(1/n + (x₀ − x̄)² / Sxx)"""
        return float(self.s_e * np.sqrt(1 / self.n + (at - self.x.mean()) ** 2 / self.sxx))

    def slope_interval(self, level: float) -> tuple[float, float]:
        return self._interval(self.slope, self.se_slope, level)

    def mean_interval(self, at: float, level: float) -> tuple[float, float]:
        return self._interval(self.predict(at), self.se_mean(at), level)

    def prediction_interval(self, at: float, level: float) -> tuple[float, float]:
        return self._interval(self.predict(at), float(np.hypot(self.s_e, self.se_mean(at))), level)

    def _interval(self, estimate: float, se: float, level: float) -> tuple[float, float]:
        margin = t_critical(level, self.df) * se
        return estimate - margin, estimate + margin
