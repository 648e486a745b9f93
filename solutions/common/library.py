"""A library's fit, and the ways to get the wrong one or to read the wrong row of it.

A question that can be read off a fit has a route from here, by which these slips reach it.
"""

from typing import NamedTuple

import numpy as np

from betahat import quantity

from .formulas import Array, LineFit


class Coefficients(NamedTuple):
    intercept: float
    slope: float
    se_intercept: float
    se_slope: float


@quantity()
def design(x: Array) -> Array:
    return np.column_stack([np.ones(len(x)), x])  # as `sm.add_constant` makes it


@quantity()
def covariance(x: Array, y: Array, design: Array) -> Array:
    return LineFit(x, y).s2_e * np.linalg.inv(design.T @ design)  # of the two coefficients


@quantity()
def fit(x: Array, y: Array) -> LineFit:
    return LineFit(x, y)


@fit.slip(names={"model": "sides_swapped", "result": "arguments_swapped"}, credits={"result": 0.5})
def x_and_y_swapped(x: Array, y: Array) -> LineFit:
    """This belongs to a line that predicts x from y. `linregress` and `polyfit` take the predictor
    first; `sm.OLS` and a formula take the response first."""
    return LineFit(y, x)


@fit.slip(names={"model": "no_constant", "r2": "r2_without_a_constant"})
def line_through_the_origin(x: Array, y: Array) -> LineFit:
    """This belongs to a line forced through the origin, and our model has an intercept. `sm.OLS`
    leaves it out unless you use `sm.add_constant`, and so do sums that are not centred."""
    return LineFit(x, y, constant=False)


@quantity()
def table(fit: LineFit) -> Coefficients:
    return Coefficients(fit.intercept, fit.slope, fit.se_mean(0), fit.se_slope)


@table.slip(
    names={
        "beta1_hat": "intercept_for_the_slope",
        "beta0_hat": "slope_for_the_intercept",
        "se_beta1": "standard_error_of_the_intercept",
        "se_beta0": "slope_error_for_the_intercept",
        "t_stat": "t_of_the_intercept",
        "slope_ci": "interval_for_the_intercept",
    }
)
def rows_swapped(table: Coefficients) -> Coefficients:
    """This belongs to the other coefficient. `params` and a summary list the intercept first, and
    `polyfit` lists the slope first; picking a coefficient by its name is safer."""
    return Coefficients(table.slope, table.intercept, table.se_slope, table.se_intercept)
