"""Inference for a line: standard errors, the test of the slope, `linregress` and intervals.

There is no class plot: the data is screened on its p-value, so the slopes are no random sample.
"""

from dataclasses import replace

import numpy as np

from betahat import Assignment, Dataset, Interval, Table

from . import line_questions, prediction_questions, slope_questions
from .formulas import Array, LineFit, sum_of_products
from .library_fits import LIBRARY_FITS
from .line_questions import SMALL, slip
from .prediction_questions import draw_places, leverage, pick_interval_story
from .simulate import draw_line, draw_study
from .slope_questions import ROWS, Z_CRITICAL, plus_or_minus

sheet = Assignment("Inference for a line", files=["cars.csv"], library_fits=LIBRARY_FITS)
prediction_questions.screen_for_tests_and_predictions(sheet)


@sheet.data
def draw(rng: np.random.Generator, story_rng: np.random.Generator) -> Dataset:
    story = pick_interval_story(story_rng)
    n = int(story_rng.choice(ROWS))
    rejects = bool(story_rng.random() < 0.5)
    line = draw_line(story, rng, r2=(0.5, 0.65))
    if not rejects:
        # The effect is as real as in any other study, but x varies too little to show it.
        low, high = story.x_range
        story = replace(story, x_range=(low + 0.32 * (high - low), high - 0.32 * (high - low)))
    given, request = draw_places(story, story_rng)
    return draw_study(story, rng, n, line | {"rejects": rejects}, given=given, more_text=request)


@sheet.screen
def three_decimals_give_three_figures(beta0_hat: float, beta1_hat: float, r: float) -> bool:
    return min(abs(beta0_hat), abs(beta1_hat), abs(r)) >= 0.1


line_questions.ask_coefficients(sheet, by_hand=True)
line_questions.ask_s_e(sheet, by_hand=True)

# Standard errors

slope_questions.ask_se_beta1(sheet, by_hand=True)


@sheet.question(points=2, by_hand=True)
def se_beta0(s_e: float, Sxx: float, x: Array, n: int) -> float:
    return s_e * np.sqrt(leverage(x, n, 0.0, Sxx))


se_beta0.route(lambda s_e, Sxx, x: s_e * np.sqrt(np.mean(x**2) / Sxx))
se_beta0.route(lambda se_beta1, x: se_beta1 * np.sqrt(np.mean(x**2)))
se_beta0.route(lambda s_e, se_beta1, x, n: np.sqrt(s_e**2 / n + (x.mean() * se_beta1) ** 2))


@se_beta0.mistake(credit=0.5)
def mean_not_squared(s_e: float, Sxx: float, x: Array, n: int) -> float:
    """Check the top of your second fraction. Sxx is in squared units of x, so it must be too."""
    return s_e * np.sqrt(1 / n + abs(x.mean()) / Sxx)


@se_beta0.mistake(credit=0.5)
def root_missing(s_e: float, Sxx: float, x: Array, n: int) -> float:
    """A square root is missing. The bracket scales a variance, and you want a standard
    deviation."""
    return s_e * leverage(x, n, 0.0, Sxx)


root_missing.route(lambda se_beta0: se_beta0**2)


@se_beta0.mistake(credit=0.5, same_slip_as=slip(sheet, "s_e_not_squared"))
def s_e_under_the_root(s_e: float, Sxx: float, x: Array, n: int) -> float:
    """s_e belongs outside the square root, or squared inside it."""
    return np.sqrt(s_e * leverage(x, n, 0.0, Sxx))


@se_beta0.mistake(same_slip_as=slip(sheet, "standard_error_of_the_intercept"))
def slope_error_for_the_intercept(x: Array, y: Array) -> float:
    """This is the slope's standard error. The intercept's also depends on how far the data is
    from x = 0."""
    return LineFit(x, y).se_slope


# The test


@sheet.question(points=2, by_hand=True)
def t_stat(beta1_hat: float, se_beta1: float) -> float:
    return beta1_hat / se_beta1


@t_stat.mistake(credit=0.5)
def sign_dropped(t_stat: float) -> float | None:
    """The size is right, but t keeps the sign of the slope. The absolute value comes later, in
    the p-value."""
    return -t_stat if t_stat < 0 else None


@t_stat.mistake(same_slip_as=slip(sheet, "standard_error_of_the_slope"))
def divides_by_s_e(beta1_hat: float, s_e: float) -> float:
    """You divided by s_e, the scatter of the observations. t counts how many of its own standard
    errors the slope is from zero."""
    return beta1_hat / s_e


@t_stat.mistake()
def ratio_upside_down(t_stat: float) -> float:
    """Your ratio is upside down. A more precise slope should give a larger t."""
    return 1 / t_stat


@t_stat.mistake()
def t_of_the_intercept(beta0_hat: float, se_beta0: float) -> float:
    """This tests whether the intercept is zero. Which coefficient says that y changes with x?"""
    return beta0_hat / se_beta0


slope_questions.ask_p_value_and_decision(sheet, by_hand=True)

# Correlation, and the same from a library


@sheet.question(points=1, by_hand=True)
def r(x: Array, y: Array, Sxx: float) -> float:
    return sum_of_products(x, y) / np.sqrt(Sxx * sum_of_products(y, y))


r.route(lambda y, beta1_hat, Sxx: beta1_hat * np.sqrt(Sxx / sum_of_products(y, y)))
r.route(lambda t_stat, n: t_stat / np.sqrt(t_stat**2 + n - 2))


@r.mistake(credit=0.5, same_slip_as=sign_dropped)
def correlation_without_its_sign(r: float) -> float | None:
    """A square root is never negative, but r can be. It has the sign of the slope."""
    return -r if r < 0 else None


@r.mistake(credit=0.5)
def r_squared_given(r: float) -> float:
    """This is r², the share of variation accounted for. r itself also shows the direction."""
    return r**2


@r.mistake(credit=0.5, same_slip_as=slip(sheet, "mixed_divisors"))
def correlation_with_mixed_divisors(r: float, n: int) -> float:
    """`np.cov` divides by n − 1 and `np.std` by n. The three sums need no divisor."""
    return r * n / (n - 1)


@r.mistake()
def root_of_the_sums_missing(r: float, y: Array, Sxx: float) -> float:
    """r has no units, and yours has. What must be done to the product of the two sums?"""
    return r / np.sqrt(Sxx * sum_of_products(y, y))


def _linregress(fit: LineFit) -> dict[str, float]:
    return {
        "slope": fit.slope,
        "intercept": fit.intercept,
        "rvalue": fit.r,
        "pvalue": fit.p_slope,
        "stderr": fit.se_slope,
        "intercept_stderr": fit.se_intercept,
    }


OUTPUTS = ("slope", "intercept", "rvalue", "pvalue", "stderr", "intercept_stderr")


@sheet.question(
    points=2,
    kind=Table(OUTPUTS, wanted="the whole result of `linregress`", fitted=True),
    tolerance=SMALL,
)
def result(x: Array, y: Array) -> dict[str, float]:
    return _linregress(LineFit(x, y))


@result.mistake(credit=0.5, same_slip_as=slip(sheet, "x_and_y_swapped"))
def arguments_swapped(x: Array, y: Array) -> dict[str, float]:
    """r and p are right, but this line predicts x from y. `linregress` takes the predictor
    first."""
    return _linregress(LineFit(y, x))


@result.mistake(credit=0.5, same_slip_as=slip(sheet, "column_shaped_x"))
def one_fit_for_each_row(n: int) -> dict[str, Array]:
    """You have n slopes of 0: your x is a column of shape (n, 1), so each row was fitted on its
    own. `linregress` wants flat arrays."""
    return {"slope": np.zeros(int(n))}


@sheet.question(points=1, tolerance=SMALL)
def r2(r: float) -> float:
    return r**2


r2.route(lambda result: result["rvalue"] ** 2)
r2.route(lambda s_e, y, n: 1 - s_e**2 * (n - 2) / sum_of_products(y, y))
line_questions.name_r2_mistakes(sheet)

# Intervals

slope_questions.ask_slope_interval(sheet)
sheet.questions["slope_ci"].route(
    lambda result, t_crit: plus_or_minus(result["slope"], t_crit * result["stderr"])
)
prediction_questions.ask_y_new(sheet)
sheet.questions["y_new"].route(lambda result, x_new: result["intercept"] + result["slope"] * x_new)


@sheet.question(points=1)
def se_mean(s_e: float, Sxx: float, x: Array, n: int, x_new: float) -> float:
    return s_e * np.sqrt(leverage(x, n, x_new, Sxx))


se_mean.route(
    lambda s_e, se_beta1, x, n, x_new: np.sqrt(s_e**2 / n + ((x_new - x.mean()) * se_beta1) ** 2)
)
prediction_questions.name_se_mean_mistakes(sheet)


@sheet.question(points=2, kind=Interval())
def mean_ci(y_new: float, t_crit: float, se_mean: float) -> tuple[float, float]:
    return plus_or_minus(y_new, t_crit * se_mean)


@mean_ci.mistake(credit=0.5, same_slip_as=slip(sheet, "normal_multiplier"))
def mean_with_normal_multiplier(y_new: float, se_mean: float) -> tuple[float, float]:
    """This is too narrow: 1.96 is for a known σ. Use the same multiplier as for the slope."""
    return plus_or_minus(y_new, Z_CRITICAL * se_mean)


@mean_ci.mistake(credit=0.5, same_slip_as=slip(sheet, "new_observation_for_the_mean"))
def interval_for_a_new_observation(
    y_new: float, t_crit: float, s_e: float, se_mean: float
) -> tuple[float, float]:
    """This is the interval for one new observation. The mean of many is known more closely."""
    return plus_or_minus(y_new, t_crit * np.hypot(s_e, se_mean))


@mean_ci.mistake(same_slip_as=slip(sheet, "s_e_for_the_mean"))
def scatter_in_the_margin(y_new: float, t_crit: float, s_e: float) -> tuple[float, float]:
    """Your margin uses s_e, which describes single observations. Use the standard error of the
    fitted mean."""
    return plus_or_minus(y_new, t_crit * s_e)


prediction_questions.ask_prediction_interval(sheet)
sheet.questions["se_pred"].route(lambda s_e, se_mean: np.hypot(s_e, se_mean))
prediction_questions.ask_prediction_type(sheet)

sheet.written("conclusion", points=3)
