"""The least-squares line: means, sums, coefficients, fitted values and residuals."""

import numpy as np

from betahat import Drawing, Function, Plot, Vector, quantity

from .formulas import Array, Line, LineFit, Total
from .library import line_through_the_origin, rows_swapped, x_and_y_swapped


@quantity()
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


@quantity()
def y_bar(y: Array) -> float:
    return y.mean()


@y_bar.mistake(same_slip_as=total_of_x)
def total_of_y(y: Array) -> float:
    """This is the total of the values. What turns a total into a mean?"""
    return y.sum()


@y_bar.mistake(same_slip_as=mean_of_the_response)
def mean_of_the_predictor(x: Array) -> float:
    """This is the mean of the predictor. Which variable is the response?"""
    return x.mean()


@quantity()
def total() -> Total:
    return np.sum  # the Σ in every sum of squares or products


@total.slip(
    credit=0.5,
    names={
        "Sxx": "variance_for_the_sum",
        "Sxy": "covariance_for_the_sum",
        "beta1_hat": "covariance_over_variance",
        "sse": "mean_of_squares",
        "sst": "variance_of_y",
        "leverage": "variance_for_sxx",
    },
    credits={"beta1_hat": 0, "leverage": 0},
)
def average_for_the_sum() -> Total:
    """You have an average where the formula has a sum. `np.mean`, `np.var` and `np.cov` all
    divide; a sum of squares or products is the total, before any dividing."""
    return np.mean


average_for_the_sum.route(lambda n: lambda terms: np.sum(terms) / (n - 1))


@quantity()
def Sxx(total: Total, x: Array, x_bar: float) -> float:
    return total((x - x_bar) ** 2)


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


@quantity()
def Sxy(total: Total, x: Array, y: Array, x_bar: float, y_bar: float) -> float:
    return total((x - x_bar) * (y - y_bar))


@Sxy.mistake()
def product_of_the_totals(x: Array, y: Array, x_bar: float, y_bar: float) -> float:
    """You added each set of deviations first, and they cancel. Multiply pair by pair, then add."""
    return round(np.sum(x - x_bar) * np.sum(y - y_bar), 9)


@Sxy.mistake()
def brackets_missing(x: Array, y: Array, x_bar: float, y_bar: float) -> float:
    """Multiplication comes before subtraction. Each deviation needs brackets of its own."""
    return np.sum(x - x_bar * y - y_bar)


@Sxy.mistake(same_slip_as=x_not_centred)
def products_not_centred(x: Array, y: Array) -> float:
    """These are products of the raw values. Subtract each variable's mean before you multiply."""
    return np.sum(x * y)


@quantity()
def beta1_hat(Sxy: float, Sxx: float) -> float:
    return Sxy / Sxx


@beta1_hat.mistake(credit=0.5)
def mixed_divisors(beta1_hat: float, n: int) -> float:
    """`np.cov` divides by n − 1 and `np.var` by n. The two sums need no divisor at all."""
    return beta1_hat * n / (n - 1)


mixed_divisors.route(lambda beta1_hat, n: beta1_hat * (n - 1) / n)


@beta1_hat.mistake()
def ratio_upside_down(Sxy: float, Sxx: float) -> float:
    """Your ratio is upside down. Check the units: a slope is in units of y per unit of x."""
    return Sxx / Sxy


@beta1_hat.mistake()
def correlation_for_the_slope(x: Array, y: Array) -> float:
    """This is the correlation r. A slope has units: those of y, per unit of x."""
    return LineFit(x, y).r


@beta1_hat.mistake()
def slope_on_rescaled_x(x: Array, beta1_hat: float) -> float:
    """`Polynomial.fit` rescales x to run from −1 to 1, and this is the slope on that scale."""
    return beta1_hat * np.ptp(x) / 2


@beta1_hat.mistake()
def column_shaped_x(n: int) -> Array:
    """You have n slopes of 0. Given an x of shape (n, 1), `linregress` fits each row on its own.
    Pass it a flat x, such as `x.ravel()`."""
    return np.zeros(int(n))


@quantity()
def beta0_hat(y_bar: float, beta1_hat: float, x_bar: float) -> float:
    return y_bar - beta1_hat * x_bar


@beta0_hat.mistake(credit=0.5)
def plus_for_minus(y_bar: float, beta1_hat: float, x_bar: float) -> float:
    """Check a sign: at the mean of x, does your line reach the mean of y?"""
    return y_bar + beta1_hat * x_bar


@beta0_hat.mistake(same_slip_as=x_and_y_swapped)
def means_swapped(y_bar: float, beta1_hat: float, x_bar: float) -> float:
    """The two means have changed places. The slope multiplies the mean of the predictor."""
    return x_bar - beta1_hat * y_bar


@beta0_hat.mistake(same_slip_as=line_through_the_origin)
def only_coefficient(x: Array, y: Array) -> float:
    """This is the slope of a line through the origin. That fit has no intercept to read."""
    return LineFit(x, y, constant=False).slope


@beta0_hat.mistake(same_slip_as=slope_on_rescaled_x)
def intercept_on_rescaled_x(x: Array, y: Array) -> float:
    """`Polynomial.fit` rescales x, so this is the height of the line in the middle of your data.
    The intercept is its height where x is zero."""
    return LineFit(x, y).predict((x.min() + x.max()) / 2)


@quantity()
def line(beta0_hat: float, beta1_hat: float) -> Line:
    return lambda at: beta0_hat + beta1_hat * at


@line.slip(same_slip_as=rows_swapped, names={"predict": "predicts_with_coefficients_swapped"})
def coefficients_swapped(beta0_hat: float, beta1_hat: float) -> Line:
    """The two coefficients have changed places. Which of them multiplies x?"""
    return lambda at: beta1_hat + beta0_hat * at


@line.slip(names={"predict": "predicts_without_the_intercept"})
def intercept_left_out(beta1_hat: float) -> Line:
    """A line has two coefficients, and you used one. Where does yours start, at x = 0?"""
    return lambda at: beta1_hat * at


@quantity(kind=Function([0.0, 2.5, 40.0, 1000.0]))
def predict(line: Line) -> Line:
    return line


@quantity(kind=Vector())
def y_hat(line: Line, x: Array) -> Array:
    return line(x)


@y_hat.mistake()
def observed_values_given(y: Array) -> Array:
    """These are the observed values. The fitted ones lie exactly on the line."""
    return y


@y_hat.mistake()
def residuals_given(residuals: Array) -> Array:
    """These are the residuals. The fitted values are the heights of the line."""
    return residuals


@quantity(kind=Vector())
def residuals(y: Array, y_hat: Array) -> Array:
    return y - y_hat


@residuals.mistake(credit=0.5)
def fitted_minus_observed(residuals: Array) -> Array:
    """Every sign is reversed. A point above the line should have a positive residual."""
    return -residuals


@residuals.mistake(same_slip_as=residuals_given)
def fitted_values_given(y_hat: Array) -> Array:
    """These are the fitted values. A residual is what is left of an observation after the fit."""
    return y_hat


@residuals.mistake()
def deviations_from_the_mean(y: Array, y_bar: float) -> Array:
    """These are distances from the mean of y. A residual is measured from the fitted line."""
    return y - y_bar


@residuals.mistake(credit=0.5)
def scaled_residuals(residuals: Array) -> Array:
    """These have been divided by s_e, as `resid_pearson` is. Give them in the units of y."""
    return residuals / np.sqrt(np.sum(residuals**2) / (len(residuals) - 2))


@residuals.mistake(credit=0.5)
def column_minus_row(y: Array, y_hat: Array) -> Array:
    """This has shape (n, n), and n values are wanted. Subtracting shapes (n, 1) and (n,) pairs
    every value with every other. Flatten the column with `.ravel()` first."""
    return y - y_hat[:, None]


column_minus_row.route(lambda y, y_hat: y[:, None] - y_hat)


@quantity(kind=Plot())
def residual_plot(y_hat: Array, residuals: Array) -> Drawing:
    return Drawing(y_hat, residuals)


@residual_plot.mistake(credit=0.5)
def against_x(x: Array, residuals: Array) -> Drawing:
    """This plots the residuals against x. It shows the same pattern here, but the question asks
    for the fitted values, which still works with several predictors."""
    return Drawing(x, residuals)


@residual_plot.mistake()
def against_observed(y: Array, residuals: Array) -> Drawing:
    """This plots the residuals against the observed y, which shows a trend even when the model is
    right. Put the fitted values along the bottom."""
    return Drawing(y, residuals)


# The same, read off a library's fit
beta1_hat.route(lambda table: table.slope)
beta0_hat.route(lambda table: table.intercept)
y_hat.route(lambda fit: fit.fitted)
residuals.route(lambda fit: fit.residuals)
