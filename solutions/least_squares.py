"""Least squares by hand: the line, its residuals, s_e and R²."""

from collections.abc import Callable

import numpy as np

from betahat import Assignment, Dataset, Drawing, Function, Plot, Vector

from .choices import PREDICTION_TYPE
from .class_plot import slope_errors
from .formulas import Array, LineFit, sum_of_products
from .library_fits import LIBRARY_FITS
from .residual_plots import add_wrong_horizontal_axes
from .simulate import (
    draw_line,
    draw_new_x,
    draw_study,
    is_clear_of_the_ends,
    is_possible,
    pick_story,
)

fit = Assignment("Least squares by hand", files=["cars.csv"], library_fits=LIBRARY_FITS)
fit.screen(is_possible)
fit.class_plot(slope_errors)


@fit.data
def draw(rng: np.random.Generator, story_rng: np.random.Generator) -> Dataset:
    story = pick_story(story_rng)
    n = int(story_rng.integers(16, 23))  # few rows keep n − 1 and n − 2 far enough apart
    x_new = draw_new_x(story, story_rng, inside=story_rng.random() < 0.5)
    request = f"You will be asked to predict `y` at `x_new` = {x_new:g}."
    line = draw_line(story, rng, r2=(0.55, 0.8))
    return draw_study(story, rng, n, line, given={"x_new": x_new}, more_text=request)


@fit.screen
def three_decimals_give_three_figures(beta0_hat: float, beta1_hat: float, r2: float) -> bool:
    return abs(beta0_hat) >= 1 and abs(beta1_hat) >= 0.1 and r2 >= 0.3


@fit.screen
def x_new_is_not_borderline(x: Array, x_new: float) -> bool:
    return is_clear_of_the_ends(x_new, x)


# The data and its sums


@fit.question(points=2, kind=Plot())
def scatter_plot(x: Array, y: Array) -> Drawing:
    return Drawing(x, y)


@fit.question(points=1)
def x_bar(x: Array) -> float:
    return x.mean()


@x_bar.mistake()
def total_of_x(x: Array) -> float:
    """This is the total of the values. What turns a total into a mean?"""
    return x.sum()


@x_bar.mistake()
def mean_of_the_response(y: Array) -> float:
    """This is the mean of the response. Which variable is the predictor?"""
    return y.mean()


@fit.question(points=1)
def y_bar(y: Array) -> float:
    return y.mean()


@y_bar.mistake()
def total_of_y(y: Array) -> float:
    """This is the total of the values. What turns a total into a mean?"""
    return y.sum()


@y_bar.mistake(same_slip_as=mean_of_the_response)
def mean_of_the_predictor(x: Array) -> float:
    """This is the mean of the predictor. Which variable is the response?"""
    return x.mean()


@fit.question(points=1)
def Sxx(x: Array, x_bar: float) -> float:
    return np.sum((x - x_bar) ** 2)


Sxx.route(lambda x, n, x_bar: np.sum(x**2) - n * x_bar**2)
Sxx.route(lambda x, n: np.sum(x**2) - np.sum(x) ** 2 / n)
Sxx.route(lambda x, x_bar: np.sum((x - x_bar) * x))


@Sxx.mistake(credit=0.5)
def variance_for_the_sum(Sxx: float, n: int) -> float:
    """This is the variance of x, which is an average. Sxx is the sum, before any dividing."""
    return Sxx / (n - 1)


variance_for_the_sum.route(lambda Sxx, n: Sxx / n)


@Sxx.mistake()
def square_inside_the_bracket(x: Array, x_bar: float) -> float:
    """Look at where your square sits. Subtract the mean first, then square the whole deviation."""
    return np.sum(x - x_bar**2)


square_inside_the_bracket.route(lambda x, x_bar: np.sum(x**2 - x_bar))


@Sxx.mistake()
def square_of_the_total(x: Array, x_bar: float) -> float:
    """You added the deviations before squaring, and they cancel. Square each one, then add."""
    return round(np.sum(x - x_bar) ** 2, 9)


@Sxx.mistake()
def x_not_centred(x: Array) -> float:
    """These are squares of the raw values. Sxx measures spread about the mean, not about zero."""
    return np.sum(x**2)


@fit.question(points=1)
def Sxy(x: Array, y: Array, x_bar: float, y_bar: float) -> float:
    return np.sum((x - x_bar) * (y - y_bar))


Sxy.route(lambda x, y, n, x_bar, y_bar: np.sum(x * y) - n * x_bar * y_bar)
Sxy.route(lambda x, y, x_bar: np.sum((x - x_bar) * y))
Sxy.route(lambda x, y, y_bar: np.sum(x * (y - y_bar)))


@Sxy.mistake(credit=0.5, same_slip_as=variance_for_the_sum)
def covariance_for_the_sum(Sxy: float, n: int) -> float:
    """This is the covariance, which is an average. Sxy is the sum, before any dividing."""
    return Sxy / (n - 1)


covariance_for_the_sum.route(lambda Sxy, n: Sxy / n)


@Sxy.mistake()
def product_of_the_totals(x: Array, y: Array, x_bar: float, y_bar: float) -> float:
    """You added each set of deviations first, and they cancel. Multiply pair by pair, then add."""
    return round(np.sum(x - x_bar) * np.sum(y - y_bar), 9)


@Sxy.mistake()
def brackets_missing(x: Array, y: Array, x_bar: float, y_bar: float) -> float:
    """Multiplication comes before subtraction. Each deviation needs brackets of its own."""
    return np.sum(x - x_bar * y - y_bar)


@Sxy.mistake()
def products_not_centred(x: Array, y: Array) -> float:
    """These are products of the raw values. Subtract each variable's mean before you multiply."""
    return np.sum(x * y)


# The line


@fit.question(points=2, by_hand=True)
def beta1_hat(Sxy: float, Sxx: float) -> float:
    return Sxy / Sxx


@beta1_hat.mistake(credit=0.5)
def mixed_divisors(beta1_hat: float, n: int) -> float:
    """Your top and bottom are averaged differently: `np.cov` divides by n − 1 and `np.var` by n.
    The two sums need no divisor at all."""
    return beta1_hat * n / (n - 1)


mixed_divisors.route(lambda beta1_hat, n: beta1_hat * (n - 1) / n)


@beta1_hat.mistake()
def x_and_y_swapped(Sxy: float, y: Array) -> float:
    """This is the slope for predicting x from y. Whose spread belongs in the denominator?"""
    return Sxy / sum_of_products(y, y)


@beta1_hat.mistake()
def ratio_upside_down(Sxy: float, Sxx: float) -> float:
    """Your ratio is upside down. Check the units: a slope is in units of y per unit of x."""
    return Sxx / Sxy


@beta1_hat.mistake()
def line_through_the_origin(x: Array, y: Array) -> float:
    """This is the slope of a line forced through the origin, as `sm.OLS` fits without a constant.
    Our model has an intercept, so its sums are centred."""
    return np.sum(x * y) / np.sum(x**2)


@beta1_hat.mistake()
def correlation_for_the_slope(x: Array, y: Array) -> float:
    """This is the correlation r, which has no units. The slope says how far y moves per unit
    of x."""
    return LineFit(x, y).r


@beta1_hat.mistake()
def intercept_for_the_slope(x: Array, y: Array) -> float:
    """This is the intercept. Libraries disagree on order: `polyfit` gives the slope first, and
    `params` gives it second."""
    return LineFit(x, y).intercept


@beta1_hat.mistake()
def slope_on_rescaled_x(x: Array, y: Array) -> float:
    """`Polynomial.fit` rescales x to run from −1 to 1, and this is the slope on that scale. The
    formula in the question works in the units of x."""
    return LineFit(x, y).slope * np.ptp(x) / 2


@fit.question(points=2, by_hand=True)
def beta0_hat(y_bar: float, beta1_hat: float, x_bar: float) -> float:
    return y_bar - beta1_hat * x_bar


@beta0_hat.mistake(credit=0.5)
def plus_for_minus(y_bar: float, beta1_hat: float, x_bar: float) -> float:
    """Check a sign. The line passes through the point of means: write that down as an equation
    and solve it for the intercept."""
    return y_bar + beta1_hat * x_bar


@beta0_hat.mistake(same_slip_as=x_and_y_swapped)
def means_swapped(y_bar: float, beta1_hat: float, x_bar: float) -> float:
    """The two means have changed places. The intercept is in the units of y, so which mean
    should the slope multiply?"""
    return x_bar - beta1_hat * y_bar


@beta0_hat.mistake(same_slip_as=intercept_for_the_slope)
def slope_for_the_intercept(x: Array, y: Array) -> float:
    """This is the slope. Libraries disagree on order: `polyfit` gives the intercept second, and
    `params` gives it first."""
    return LineFit(x, y).slope


@beta0_hat.mistake(same_slip_as=slope_on_rescaled_x)
def intercept_on_rescaled_x(x: Array, y: Array) -> float:
    """`Polynomial.fit` rescales x, so this is the height of the line in the middle of your data.
    The intercept is its height where x is zero."""
    return LineFit(x, y).predict((x.min() + x.max()) / 2)


@fit.question(points=1, kind=Vector(), by_hand=True)
def y_hat(x: Array, x_bar: float, y_bar: float, beta1_hat: float) -> Array:
    return y_bar + beta1_hat * (x - x_bar)  # β̂0 + β̂1·x, in the form that keeps its digits


y_hat.route(lambda x, beta0_hat, beta1_hat: beta0_hat + beta1_hat * x)


@y_hat.mistake()
def coefficients_swapped(x: Array, beta0_hat: float, beta1_hat: float) -> Array:
    """The two coefficients have changed places. Which of them multiplies x?"""
    return beta1_hat + beta0_hat * x


@y_hat.mistake()
def intercept_left_out(x: Array, beta1_hat: float) -> Array:
    """Every value is off by the same amount. A line has two coefficients, and you used one."""
    return beta1_hat * x


# Residuals and the scatter about the line


@fit.question(points=2, kind=Vector(), by_hand=True)
def residuals(y: Array, y_hat: Array) -> Array:
    return y - y_hat


@residuals.mistake(credit=0.5)
def fitted_minus_observed(y: Array, y_hat: Array) -> Array:
    """Every sign is reversed. A point above the line should have a positive residual."""
    return y_hat - y


@residuals.mistake()
def fitted_values_given(y_hat: Array) -> Array:
    """These are the fitted values. A residual is what is left of an observation after the fit."""
    return y_hat


@residuals.mistake()
def deviations_from_the_mean(y: Array, y_bar: float) -> Array:
    """These are distances from the mean of y. A residual is measured from the fitted line."""
    return y - y_bar


@residuals.mistake(credit=0.5)
def column_minus_row(y: Array, y_hat: Array) -> Array:
    """This has shape (n, n), and n values are wanted. Subtracting shapes (n, 1) and (n,) pairs
    every value with every other. Flatten the column with `.ravel()` first."""
    return y - y_hat[:, None]


column_minus_row.route(lambda y, y_hat: y[:, None] - y_hat)


@fit.question(points=2, kind=Plot())
def residual_plot(y_hat: Array, residuals: Array) -> Drawing:
    return Drawing(y_hat, residuals)


# `sns.residplot(x=y_hat, y=...)` fits a line of its own and draws what that leaves.
residual_plot.route(lambda y_hat, y: Drawing(y_hat, LineFit(y_hat, y).residuals))
add_wrong_horizontal_axes(residual_plot)


@fit.question(points=2, by_hand=True)
def sse(residuals: Array) -> float:
    return np.sum(residuals**2)


sse.route(lambda x, y, beta0_hat, beta1_hat: np.sum((y - beta0_hat - beta1_hat * x) ** 2))
sse.route(lambda y, y_bar, beta1_hat, Sxy: np.sum((y - y_bar) ** 2) - beta1_hat * Sxy)
sse.route(lambda y, y_bar, beta1_hat, Sxx: np.sum((y - y_bar) ** 2) - beta1_hat**2 * Sxx)
sse.route(lambda y, y_bar, y_hat: np.sum((y - y_bar) ** 2) - np.sum((y_hat - y_bar) ** 2))
sse.route(lambda x, y, beta0_hat, beta1_hat: y @ y - beta0_hat * y.sum() - beta1_hat * (x @ y))


@sse.mistake(credit=0.5)
def mean_of_squares(residuals: Array) -> float:
    """This is the mean of the squared residuals. SSE is their sum; the dividing comes later."""
    return float(np.mean(residuals**2))


@sse.mistake()
def square_of_the_sum(residuals: Array) -> float:
    """You added the residuals before squaring, and they cancel. Square each one, then add."""
    return round(np.sum(residuals) ** 2, 9)


@sse.mistake(same_slip_as=column_minus_row)
def sum_over_all_pairs(y: Array, y_hat: Array) -> float:
    """This adds n × n squares: subtracting shapes (n, 1) and (n,) pairs every value with every
    other. Flatten the column with `.ravel()` first."""
    return np.sum((y - y_hat[:, None]) ** 2)


@fit.question(points=1, by_hand=True)
def s2_e(sse: float, n: int) -> float:
    return sse / (n - 2)


s2_e.route(lambda residuals: np.var(residuals, ddof=2))


@s2_e.mistake(credit=0.5)
def variance_divides_by_n(sse: float, n: int) -> float:
    """You divided by n, as `np.var` does. Fitting the line used up some degrees of freedom."""
    return sse / n


@s2_e.mistake(credit=0.5)
def variance_divides_by_n_minus_1(sse: float, n: int) -> float:
    """You estimated two parameters. How many degrees of freedom are left?"""
    return sse / (n - 1)


@s2_e.mistake(credit=0.5)
def root_taken_too_soon(s2_e: float) -> float:
    """This is s_e, in the units of y. The question asks for the variance, in squared units."""
    return np.sqrt(s2_e)


@fit.question(points=2, by_hand=True)
def s_e(s2_e: float) -> float:
    return np.sqrt(s2_e)


@s_e.mistake(credit=0.5)
def divides_by_n(sse: float, n: int) -> float:
    """You divided by n, as `np.std` does. Fitting the line used up some degrees of freedom."""
    return np.sqrt(sse / n)


divides_by_n.route(lambda residuals: np.std(residuals))


@s_e.mistake(credit=0.5)
def divides_by_n_minus_1(sse: float, n: int) -> float:
    """You estimated two parameters. How many degrees of freedom are left?"""
    return np.sqrt(sse / (n - 1))


divides_by_n_minus_1.route(lambda residuals: np.std(residuals, ddof=1))


@s_e.mistake()
def standard_error_of_the_slope(s_e: float, Sxx: float) -> float:
    """This is the standard error of the slope, which `linregress` calls `stderr`. s_e is the
    scatter of the observations about the line."""
    return s_e / np.sqrt(Sxx)


@s_e.mistake(credit=0.5)
def variance_for_s_e(s2_e: float) -> float:
    """This is s_e², which statsmodels calls `scale`. s_e should be in the units of y."""
    return s2_e


# How much the line explains


@fit.question(points=1, by_hand=True)
def sst(y: Array, y_bar: float) -> float:
    return np.sum((y - y_bar) ** 2)


sst.route(lambda y, n, y_bar: np.sum(y**2) - n * y_bar**2)
sst.route(lambda sse, y_hat, y_bar: sse + np.sum((y_hat - y_bar) ** 2))


@sst.mistake(credit=0.5, same_slip_as=variance_for_the_sum)
def variance_of_y(sst: float, n: int) -> float:
    """This is the variance of y, which is an average. SST is the sum, before any dividing."""
    return sst / (n - 1)


variance_of_y.route(lambda sst, n: sst / n)


@sst.mistake()
def y_not_centred(y: Array) -> float:
    """These are squares of the raw values. SST measures spread about the mean, not about zero."""
    return np.sum(y**2)


@fit.question(points=1, by_hand=True)
def ss_reg(y_hat: Array, y_bar: float) -> float:
    return np.sum((y_hat - y_bar) ** 2)


ss_reg.route(lambda sst, sse: sst - sse)
ss_reg.route(lambda beta1_hat, Sxy: beta1_hat * Sxy)
ss_reg.route(lambda beta1_hat, Sxx: beta1_hat**2 * Sxx)
ss_reg.route(lambda y_hat: sum_of_products(y_hat, y_hat))


@ss_reg.mistake()
def residual_sum_given(sse: float) -> float:
    """This is SSE, the part that the line leaves over (statsmodels calls it `ssr`). SSReg is the
    part that the line accounts for."""
    return sse


@fit.question(points=2, by_hand=True)
def r2(ss_reg: float, sst: float) -> float:
    return ss_reg / sst


r2.route(lambda sse, sst: 1 - sse / sst)
r2.route(lambda Sxy, Sxx, sst: Sxy**2 / (Sxx * sst))
r2.route(lambda beta1_hat, x, y: (beta1_hat * np.std(x) / np.std(y)) ** 2)
r2.route(lambda y, y_hat: LineFit(y_hat, y).r2)
r2.route(lambda ss_reg, sse: ss_reg / (ss_reg + sse))


@r2.mistake(credit=0.5)
def r_not_squared(r2: float) -> float:
    """This is the correlation r, which `linregress` calls `rvalue`. How is R² related to it?"""
    return np.sqrt(r2)


r_not_squared.route(lambda r2, Sxy: np.sign(Sxy) * np.sqrt(r2))


@r2.mistake(credit=0.5)
def adjusted_r2(r2: float, n: int) -> float:
    """This is adjusted R², which divides each sum by its degrees of freedom. Plain R² compares the
    sums themselves."""
    return 1 - (1 - r2) * (n - 1) / (n - 2)


@r2.mistake(credit=0.5)
def unexplained_share(sse: float, sst: float) -> float:
    """This is the share of the variation that the line does not explain. R² is the other share."""
    return sse / sst


@r2.mistake(credit=0.5)
def percentage(r2: float) -> float:
    """This is a percentage. Give R² as a proportion, between 0 and 1."""
    return 100 * r2


@r2.mistake()
def observed_and_fitted_swapped(sse: float, ss_reg: float) -> float:
    """You compared SSE with the spread of the fitted values, as `r2_score` does when its arguments
    are swapped. Compare it with the spread of the observed values."""
    return 1 - sse / ss_reg


@r2.mistake()
def sst_about_zero(sse: float, y: Array) -> float:
    """Your total variation is measured about zero. It should be measured about the mean of y."""
    return 1 - sse / np.sum(y**2)


@r2.mistake(same_slip_as=line_through_the_origin)
def r2_without_a_constant(x: Array, y: Array) -> float:
    """This is the R² of a line forced through the origin, as `sm.OLS` reports without a constant.
    Our model has an intercept."""
    return float((x @ y) ** 2 / ((x @ x) * (y @ y)))


# Using the line


@fit.question(points=2, kind=Function(probes=[0.0, 2.5, 40.0, 1000.0]), by_hand=True)
def predict(x_bar: float, y_bar: float, beta1_hat: float) -> Callable[[float], float]:
    return lambda at: y_bar + beta1_hat * (at - x_bar)


predict.route(lambda beta0_hat, beta1_hat: lambda at: beta0_hat + beta1_hat * at)


@predict.mistake(same_slip_as=coefficients_swapped)
def predicts_with_coefficients_swapped(
    beta0_hat: float, beta1_hat: float
) -> Callable[[float], float]:
    """The two coefficients have changed places. Which of them multiplies the new x?"""
    return lambda at: beta1_hat + beta0_hat * at


@predict.mistake(same_slip_as=intercept_left_out)
def predicts_without_the_intercept(beta1_hat: float) -> Callable[[float], float]:
    """Every prediction is off by the same amount. A line has two coefficients, and you used one."""
    return lambda at: beta1_hat * at


@fit.question(points=1, kind=PREDICTION_TYPE)
def prediction_type(x: Array, x_new: float) -> str:
    return "interpolation" if x.min() <= x_new <= x.max() else "extrapolation"


@prediction_type.mistake()
def range_not_checked(prediction_type: str) -> str:
    """Compare `x_new` with the smallest and the largest x in your data. Has the line been tested
    where you are using it?"""
    return "extrapolation" if prediction_type == "interpolation" else "interpolation"


fit.written("interpretation", points=3)
