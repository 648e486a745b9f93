"""Using the line at a new x: the mean there, one new observation, and extrapolation."""

import numpy as np

from betahat import Interval, quantity

from .choices import PREDICTION_TYPE
from .formulas import Array, Line, LineFit, Pair, plus_or_minus, t_critical
from .slope import LEVEL


@quantity()
def x_0(x_new: float) -> float:
    return x_new


@x_0.slip(credit=0.5)
def predicts_at_x_other(x_other: float) -> float:
    """This is worked out at `x_other`. This question is about `x_new`."""
    return x_other


@quantity()
def design_row(x_new: float) -> Array:
    return np.array([1, x_new])


@quantity()
def y_new(line: Line, x_0: float) -> float:
    return line(x_0)


@quantity()
def leverage_new(n: int, x_0: float, x_bar: float, Sxx: float) -> float:
    return 1 / n + (x_0 - x_bar) ** 2 / Sxx


@leverage_new.slip(credit=0.5, names={"se_pred": "predicts_as_if_at_the_centre"})
def distance_from_the_centre_ignored(n: int) -> float:
    """This holds only at the mean of x. Away from there, doubt about the slope adds to it."""
    return 1 / n


@quantity()
def se_mean(s_e: float, leverage_new: float) -> float:
    return s_e * np.sqrt(leverage_new)


@se_mean.slip(names={"mean_ci": "scatter_in_the_margin"})
def s_e_for_the_mean(s_e: float) -> float:
    """You used s_e, the scatter of single observations. The fitted mean draws on all n of them, so
    it is known better than that."""
    return s_e


@se_mean.slip(credit=0.5, names={"mean_ci": "interval_for_a_new_observation"})
def new_observation_for_the_mean(s_e: float, se_mean: float) -> float:
    """This includes the scatter of one new observation about the line. The mean has no such
    scatter; only the line's position is in doubt."""
    return np.hypot(s_e, se_mean)


@se_mean.mistake(credit=0.5)
def variance_of_the_mean(se_mean: float) -> float:
    """This is the variance of the fitted mean. A standard error is in the units of y."""
    return se_mean**2


@quantity(kind=Interval())
def mean_ci(y_new: float, multiplier: float, se_mean: float) -> Pair:
    return plus_or_minus(y_new, multiplier * se_mean)


@quantity()
def se_pred(s_e: float, leverage_new: float) -> float:
    return s_e * np.sqrt(1 + leverage_new)


@se_pred.slip(
    credit=0.5,
    same_slip_as=new_observation_for_the_mean,
    names={"prediction_interval": "interval_for_the_mean"},
)
def mean_for_a_new_observation(se_mean: float) -> float:
    """This covers only the doubt about where the line is, as for the mean response. A new
    observation also has an error of its own."""
    return se_mean


@se_pred.mistake()
def line_taken_as_exact(s_e: float) -> float:
    """s_e alone would do if you knew the true line. Yours is an estimate, which adds error."""
    return s_e


@se_pred.mistake(credit=0.5)
def standard_errors_added(s_e: float, se_mean: float) -> float:
    """You added two standard deviations. For independent errors it is the variances that add."""
    return s_e + se_mean


@quantity(kind=Interval())
def prediction_interval(y_new: float, multiplier: float, se_pred: float) -> Pair:
    return plus_or_minus(y_new, multiplier * se_pred)


@quantity()
def x_in_doubt(x_other: float) -> float:
    return x_other


@quantity(kind=PREDICTION_TYPE)
def prediction_type(x: Array, x_in_doubt: float) -> str:
    return "interpolation" if x.min() <= x_in_doubt <= x.max() else "extrapolation"


@prediction_type.mistake()
def range_not_checked(prediction_type: str) -> str:
    """Compare the value that this question names with the smallest and the largest x in your data.
    Has the line been tested there?"""
    return "extrapolation" if prediction_type == "interpolation" else "interpolation"


# The same, read off a library's fit
y_new.route(lambda fit, x_0: fit.predict(x_0))
se_mean.route(lambda fit, x_0: fit.se_mean(x_0))
se_pred.route(lambda fit, x_0: np.hypot(fit.s_e, fit.se_mean(x_0)))


@prediction_interval.route
def from_a_fit(fit: LineFit, x_0: float) -> Pair:
    margin = t_critical(LEVEL, fit.df) * np.hypot(fit.s_e, fit.se_mean(x_0))
    return plus_or_minus(fit.predict(x_0), margin)
