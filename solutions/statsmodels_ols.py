"""Regression with statsmodels: finding each textbook quantity in a fitted model."""

from typing import Any

import numpy as np

from betahat import Assignment, Choice, Dataset, Interval, Table, Vector

from . import line_questions, prediction_questions, slope_questions
from .class_plot import slope_errors
from .formulas import Array, LineFit, t_critical
from .line_questions import SMALL, slip
from .prediction_questions import draw_off_centre_x, pick_interval_story
from .simulate import draw_line, draw_study, is_possible
from .slope_questions import LEVEL, plus_or_minus
from .wrong_fits import OriginFit, fit_behind

Model = dict[str, Any]

sheet = Assignment("Regression with statsmodels", files=["cars.csv"])
sheet.screen(is_possible)
sheet.screen(prediction_questions.x_new_is_inside)
sheet.class_plot(slope_errors)

# Each of a colleague's questions, under the standard error that answers it.
QUERIES = {
    "s_e": "How far does a single observation of y typically lie from the line?",
    "se_mean": "How precisely do we know the average of y at that value of x?",
    "se_beta1": "How precisely do we know the change in the average of y per unit of x?",
}


@sheet.data
def draw(rng: np.random.Generator, story_rng: np.random.Generator) -> Dataset:
    story = pick_interval_story(story_rng)
    n = int(story_rng.integers(15, 21))
    x_new = draw_off_centre_x(story, story_rng)
    asked = str(story_rng.choice(list(QUERIES)))
    request = f"You will predict `y` at `x_new` = {x_new:g}. A colleague asks: *{QUERIES[asked]}*"
    truth: dict[str, Any] = {**draw_line(story, rng, r2=(0.55, 0.75)), "asked": asked}
    given = {"x_new": x_new, "question": QUERIES[asked]}
    return draw_study(story, rng, n, truth, given=given, more_text=request)


@sheet.screen
def three_decimals_give_three_figures(beta0_hat: float, beta1_hat: float, adj_r2: float) -> bool:
    return min(abs(beta0_hat), abs(beta1_hat), adj_r2) >= 0.1


# The model


def _attributes(fit: LineFit) -> Model:
    return {
        "fittedvalues": fit.fitted,
        "resid": fit.residuals,
        "rsquared": fit.r2,
        "rsquared_adj": fit.adj_r2,
        "scale": fit.s2_e,
    }


# Not `params`: their order is free, since the constant may be the first column or the last.
ATTRIBUTES = ("fittedvalues", "resid", "rsquared", "rsquared_adj", "scale")


@sheet.question(
    points=3, kind=Table(ATTRIBUTES, wanted="a fitted model, as `.fit()` returns", fitted=True)
)
def model(x: Array, y: Array) -> Model:
    return _attributes(LineFit(x, y))


@model.mistake()
def sides_swapped(x: Array, y: Array) -> Model:
    """This model predicts x from y. The response goes first: to the left of `~` in a formula, and
    as the first argument of `sm.OLS`."""
    return _attributes(LineFit(y, x))


@model.mistake()
def no_constant(x: Array, y: Array) -> Model:
    """This line is forced through the origin. A formula includes the intercept for you, but
    `sm.OLS` has one only if you use `sm.add_constant`."""
    return _attributes(OriginFit(x, y))


@sheet.question(points=1)
def beta1_hat(model: Model, x: Array, y: Array) -> float:
    response_is_y = np.allclose(model["fittedvalues"] + model["resid"], y)
    return LineFit(x if response_is_y else y, model["fittedvalues"]).slope


@sheet.question(points=1)
def beta0_hat(x: Array, y: Array, beta1_hat: float) -> float:
    return y.mean() - beta1_hat * x.mean()


@beta0_hat.mistake(same_slip_as=no_constant)
def only_coefficient(x: Array, y: Array) -> float:
    """This is the slope of a line through the origin. That fit has no intercept to read."""
    return OriginFit(x, y).slope


line_questions.name_coefficient_mistakes(sheet)


@sheet.question(points=1, kind=Vector())
def y_hat(model: Model) -> Array:
    return model["fittedvalues"]


y_hat.route(lambda x, beta0_hat, beta1_hat: beta0_hat + beta1_hat * x)


@y_hat.mistake()
def observed_values_given(y: Array) -> Array:
    """These are the observed values. The fitted ones lie exactly on the line."""
    return y


@y_hat.mistake()
def residuals_given(model: Model) -> Array:
    """These are the residuals. The fitted values are the heights of the line."""
    return model["resid"]


@sheet.question(points=1, kind=Vector())
def residuals(model: Model) -> Array:
    return model["resid"]


residuals.route(lambda y, y_hat: y - y_hat)


@residuals.mistake(credit=0.5)
def fitted_minus_observed(residuals: Array) -> Array:
    """The signs are reversed. A residual is the observed value minus the fitted one."""
    return -residuals


@residuals.mistake(same_slip_as=residuals_given)
def fitted_values_given(model: Model) -> Array:
    """These are the fitted values. The residuals are what the line misses by."""
    return model["fittedvalues"]


@residuals.mistake(credit=0.5)
def scaled_residuals(model: Model) -> Array:
    """These have been divided by s_e, as `resid_pearson` is. Give them in the units of y."""
    return model["resid"] / np.sqrt(model["scale"])


# How well it fits


@sheet.question(points=1)
def r2(model: Model) -> float:
    return model["rsquared"]


r2.route(lambda residuals, y: 1 - np.mean(residuals**2) / y.var())
line_questions.name_r2_mistakes(sheet)


@sheet.question(points=1)
def adj_r2(model: Model) -> float:
    return model["rsquared_adj"]


adj_r2.route(lambda r2, n: 1 - (1 - r2) * (n - 1) / (n - 2))


@adj_r2.mistake(same_slip_as=slip(sheet, "adjusted_r2"))
def not_adjusted(model: Model) -> float:
    """This is plain R². The adjusted one pays for each coefficient, so it is a little smaller."""
    return model["rsquared"]


@sheet.question(points=1)
def s2_e(model: Model) -> float:
    return model["scale"]


s2_e.route(lambda residuals, n: line_questions.spread(residuals, n) ** 2)


@s2_e.mistake(credit=0.5)
def scale_squared(s2_e: float) -> float:
    """You squared `scale`. Despite its name, it is a variance already."""
    return s2_e**2


@s2_e.mistake(credit=0.5)
def root_taken_too_soon(s2_e: float) -> float:
    """This is s_e. The question asks for the variance, before any square root."""
    return np.sqrt(s2_e)


@s2_e.mistake()
def sum_of_squares_given(s2_e: float, n: int) -> float:
    """This is SSE, which statsmodels calls `ssr`. It has yet to be divided by its degrees of
    freedom."""
    return s2_e * (n - 2)


@s2_e.mistake(credit=0.5)
def variance_divides_by_n(s2_e: float, n: int) -> float:
    """This divides SSE by n, as `np.var` does. The model knows its own degrees of freedom."""
    return s2_e * (n - 2) / n


@s2_e.mistake(credit=0.5)
def variance_divides_by_n_minus_1(s2_e: float, n: int) -> float:
    """This divides SSE by n − 1, as `.var()` does in pandas. A line has two parameters."""
    return s2_e * (n - 2) / (n - 1)


@sheet.question(points=2)
def s_e(s2_e: float) -> float:
    return np.sqrt(s2_e)


line_questions.name_s_e_mistakes(sheet)
# Taking `scale` for s_e, and so squaring it for s_e², is one misreading.
next(m for m in s_e.mistakes if m.name == "variance_for_s_e").same_slip_as = scale_squared

# Reading the summary


@sheet.question(points=1, tolerance=SMALL, allow_typed=True)
def se_beta1(beta1_hat: float, x: Array, y: Array) -> float:
    return fit_behind(beta1_hat, x, y).se_slope


se_beta1.route(lambda s_e, x, y: s_e / np.sqrt(LineFit(x, y).sxx))
slope_questions.name_se_beta1_mistakes(sheet)


@sheet.question(points=1, kind=Interval(), tolerance=SMALL, allow_typed=True)
def slope_ci(beta1_hat: float, x: Array, y: Array) -> tuple[float, float]:
    return fit_behind(beta1_hat, x, y).slope_interval(LEVEL)


slope_ci.route(
    lambda beta1_hat, se_beta1, n: plus_or_minus(beta1_hat, t_critical(LEVEL, n - 2) * se_beta1)
)
slope_questions.name_slope_ci_mistakes(sheet)

# Predicting

prediction_questions.ask_y_new(sheet)


@sheet.question(points=1)
def se_mean(beta1_hat: float, x: Array, y: Array, x_new: float) -> float:
    return fit_behind(beta1_hat, x, y).se_mean(x_new)


se_mean.route(lambda s_e, x, y, x_new: s_e * LineFit(x, y).se_mean(x_new) / LineFit(x, y).s_e)
prediction_questions.name_se_mean_mistakes(sheet)


@sheet.question(points=2, kind=Interval())
def prediction_interval(beta1_hat: float, x: Array, y: Array, x_new: float) -> tuple[float, float]:
    return fit_behind(beta1_hat, x, y).prediction_interval(x_new, LEVEL)


@prediction_interval.route
def from_the_formula(y_new: float, s_e: float, se_mean: float, n: int) -> tuple[float, float]:
    return plus_or_minus(y_new, t_critical(LEVEL, n - 2) * np.hypot(s_e, se_mean))


prediction_questions.name_prediction_interval_mistakes(sheet)


@sheet.question(points=1, kind=Choice(list(QUERIES)))
def which_error(asked: str) -> str:
    return asked


@which_error.mistake()
def describes_observations(asked: str) -> str | None:
    """s_e is the scatter of single observations about the line, and more data would not shrink it.
    Is that what your colleague asks about?"""
    return None if asked == "s_e" else "s_e"


@which_error.mistake()
def describes_the_fitted_mean(asked: str) -> str | None:
    """`se_mean` says how well the height of the line is known at one x. Is that what your
    colleague asks about?"""
    return None if asked == "se_mean" else "se_mean"


@which_error.mistake()
def describes_the_slope(asked: str) -> str | None:
    """`se_beta1` says how well the steepness of the line is known. Is that what your colleague
    asks about?"""
    return None if asked == "se_beta1" else "se_beta1"


sheet.written("explanation", points=3)
