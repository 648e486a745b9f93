"""A fitted line as a library reports it, and Student's t."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Pair = tuple[float, float]
Line = Callable[[Any], Any]  # from x to the height of a line there
Total = Callable[[Array], float]


class LineFit:
    """Least squares. Without a `constant` the line goes through the origin, as in `sm.OLS`."""

    def __init__(self, x: Array, y: Array, constant: bool = True) -> None:
        self.x, self.y, self.constant = x, y, constant
        self.x_bar, y_bar = constant * x.mean(), constant * y.mean()
        dx, dy = x - self.x_bar, y - y_bar  # centred sums keep their digits when x is near 1e9
        self.sxx, sst = dx @ dx, dy @ dy
        self.slope = dx @ dy / self.sxx
        self.intercept = y_bar - self.slope * self.x_bar
        self.residuals = dy - self.slope * dx
        self.fitted = y - self.residuals
        self.df = len(x) - 1 - constant
        self.s2_e = self.residuals @ self.residuals / self.df
        self.s_e = np.sqrt(self.s2_e)
        self.se_slope = self.s_e / np.sqrt(self.sxx)
        self.r = self.slope * np.sqrt(self.sxx / sst)
        self.adj_r2 = 1 - self.s2_e / (sst / (self.df + 1))

    def predict(self, at: float) -> float:
        return self.intercept + self.slope * at

    def se_mean(self, at: float) -> float:
        return self.s_e * np.sqrt(self.constant / len(self.x) + (at - self.x_bar) ** 2 / self.sxx)


def two_sided_p(t: float, df: float) -> float:
    from scipy.special import stdtr  # slow to import, and least squares alone does not need it

    return 2 * stdtr(df, -abs(t))  # the lower tail keeps its digits; 1 − cdf does not


def t_critical(level: float, df: float) -> float:
    from scipy.special import stdtrit

    return stdtrit(df, (1 + level) / 2)


def plus_or_minus(estimate: float, margin: float) -> Pair:
    return estimate - margin, estimate + margin
