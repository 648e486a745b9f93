"""The fitted line, which every later assignment starts from, and the slips made in finding it.

`ask_…` adds questions to an assignment. `name_…` adds mistakes to a question that it already has.
"""

import numpy as np

from betahat import Assignment, Mistake, Tolerance

from .formulas import Array, LineFit, centred, sum_of_products
from .wrong_fits import OriginFit, fit_behind

# For values that can be below 0.1, which software and people show to three decimals.
SMALL = Tolerance(decimals=3)


def slip(sheet: Assignment, name: str) -> Mistake | None:
    """An earlier mistake for `same_slip_as`, if this assignment has it."""
    mistakes = (mistake for question in sheet.automatic for mistake in question.mistakes)
    return next((mistake for mistake in mistakes if mistake.name == name), None)


def ask_coefficients(sheet: Assignment, *, by_hand: bool) -> None:
    """Sxx, beta1_hat and beta0_hat."""

    @sheet.question(points=1)
    def Sxx(x: Array) -> float:
        return sum_of_products(x, x)

    Sxx.route(lambda x, n: x @ x - x.sum() ** 2 / n)
    Sxx.route(lambda x, n: x @ x - n * x.mean() ** 2)
    Sxx.route(lambda x, n: n * x.var())

    @Sxx.mistake(credit=0.5)
    def variance_for_the_sum(Sxx: float, n: int) -> float:
        """You have the variance of x. Sxx adds the squared deviations and divides by nothing."""
        return Sxx / (n - 1)

    variance_for_the_sum.route(lambda Sxx, n: Sxx / n)

    @Sxx.mistake()
    def x_not_centred(x: Array) -> float:
        """You squared the raw values. Take the mean away from each of them first."""
        return np.sum(x**2)

    @sheet.question(points=1, by_hand=by_hand)
    def beta1_hat(x: Array, y: Array, Sxx: float) -> float:
        return sum_of_products(x, y) / Sxx

    @beta1_hat.mistake(credit=0.5)
    def mixed_divisors(beta1_hat: float, n: int) -> float:
        """`np.cov` divides by n − 1 and `np.var` by n, so their ratio is slightly off. Use the
        same divisor above and below the line, or none."""
        return beta1_hat * n / (n - 1)

    @beta1_hat.mistake(same_slip_as=variance_for_the_sum)
    def covariance_over_variance(x: Array, y: Array, Sxx: float, n: int) -> float:
        """You divided a covariance, which is an average, by Sxx, which is a sum. The slope is
        a ratio of two sums."""
        return sum_of_products(x, y) / (n - 1) / Sxx

    @beta1_hat.mistake()
    def correlation_for_the_slope(x: Array, y: Array) -> float:
        """You have the correlation r. A slope has units: those of y, per unit of x."""
        return LineFit(x, y).r

    @beta1_hat.mistake()
    def column_shaped_x(n: int) -> Array:
        """You have n slopes of 0. Given an x of shape (n, 1), `linregress` fits each row on its
        own. Pass it a flat x, such as `x.ravel()`."""
        return np.zeros(int(n))

    @sheet.question(points=1, by_hand=by_hand)
    def beta0_hat(x: Array, y: Array, beta1_hat: float) -> float:
        return y.mean() - beta1_hat * x.mean()

    @beta0_hat.mistake(credit=0.5)
    def plus_for_minus(x: Array, y: Array, beta1_hat: float) -> float:
        """Check a sign: at the mean of x, does your line reach the mean of y?"""
        return y.mean() + beta1_hat * x.mean()

    name_coefficient_mistakes(sheet)

    @beta0_hat.mistake(same_slip_as=slip(sheet, "x_and_y_swapped"))
    def means_swapped(x: Array, y: Array, beta1_hat: float) -> float:
        """The two means have changed places. The slope multiplies the mean of the predictor."""
        return x.mean() - beta1_hat * y.mean()


def name_coefficient_mistakes(sheet: Assignment) -> None:
    slope, intercept = sheet.questions["beta1_hat"], sheet.questions["beta0_hat"]
    intercept.route(lambda x, y, beta1_hat: fit_behind(beta1_hat, x, y).intercept)

    @slope.mistake()
    def x_and_y_swapped(x: Array, y: Array) -> float:
        """This slope predicts x from y. The response and the predictor have changed places."""
        return LineFit(y, x).slope

    @slope.mistake()
    def line_through_the_origin(x: Array, y: Array) -> float:
        """This slope belongs to a line with no intercept. `sm.OLS` fits one of those unless you
        use `sm.add_constant`, and so do sums that are not centred."""
        return OriginFit(x, y).slope

    @slope.mistake()
    def intercept_for_the_slope(x: Array, y: Array) -> float:
        """This is the intercept. `params` lists the intercept first and `polyfit` lists it last;
        picking a coefficient by its name is safer."""
        return LineFit(x, y).intercept

    @intercept.mistake(same_slip_as=intercept_for_the_slope)
    def slope_for_the_intercept(x: Array, y: Array) -> float:
        """This is the slope. `params` lists the slope last and `polyfit` lists it first; picking
        a coefficient by its name is safer."""
        return LineFit(x, y).slope


def ask_s_e(sheet: Assignment, *, by_hand: bool) -> None:
    @sheet.question(points=2, by_hand=by_hand)
    def s_e(x: Array, y: Array, n: int, beta1_hat: float) -> float:
        return spread(centred(y) - beta1_hat * centred(x), n)

    s_e.route(lambda x, y, n, beta0_hat, beta1_hat: spread(y - beta0_hat - beta1_hat * x, n))
    s_e.route(lambda x, y, n, beta1_hat: _from_ss_reg(beta1_hat * sum_of_products(x, y), y, n))
    s_e.route(lambda y, n, beta1_hat, Sxx: _from_ss_reg(beta1_hat**2 * Sxx, y, n))
    s_e.route(lambda x, y, beta1_hat: fit_behind(beta1_hat, x, y).s_e)
    name_s_e_mistakes(sheet)


def spread(residuals: Array, n: int) -> float:
    return float(np.sqrt(residuals @ residuals / (n - 2)))


def _from_ss_reg(ss_reg: float, y: Array, n: int) -> float:
    return float(np.sqrt((sum_of_products(y, y) - ss_reg) / (n - 2)))


def name_s_e_mistakes(sheet: Assignment) -> None:
    question = sheet.questions["s_e"]

    @question.mistake(credit=0.5, same_slip_as=slip(sheet, "variance_divides_by_n"))
    def divides_by_n(s_e: float, n: int) -> float:
        """This divides SSE by n, as `np.std` does. The fitted line has used up some of the
        degrees of freedom."""
        return s_e * np.sqrt((n - 2) / n)

    @question.mistake(credit=0.5, same_slip_as=slip(sheet, "variance_divides_by_n_minus_1"))
    def divides_by_n_minus_1(s_e: float, n: int) -> float:
        """This divides SSE by n − 1, which is right for deviations from a mean. How many
        parameters does a line have?"""
        return s_e * np.sqrt((n - 2) / (n - 1))

    @question.mistake(credit=0.5)
    def variance_for_s_e(s_e: float) -> float:
        """This is s_e², which statsmodels calls `scale`. Its units are those of y, squared."""
        return s_e**2

    @question.mistake()
    def standard_error_of_the_slope(s_e: float, x: Array) -> float:
        """This is the slope's standard error: `stderr` in `linregress`, `std err` in a summary.
        s_e describes the observations, not a coefficient."""
        return s_e / np.sqrt(sum_of_products(x, x))

    @question.mistake()
    def spread_about_the_mean(y: Array) -> float:
        """This is the spread of y about its mean. s_e is its spread about the fitted line."""
        return y.std(ddof=1)

    spread_about_the_mean.route(lambda y: y.std())


def name_r2_mistakes(sheet: Assignment) -> None:
    question = sheet.questions["r2"]

    @question.mistake(credit=0.5)
    def r_not_squared(r2: float, x: Array, y: Array) -> float:
        """This is the correlation r, or `rvalue`. One more step turns it into R²."""
        return np.sign(sum_of_products(x, y)) * np.sqrt(r2)

    @question.mistake(credit=0.5)
    def adjusted_r2(r2: float, n: int) -> float:
        """This is adjusted R², which is a little smaller. The question asks for the plain one."""
        return 1 - (1 - r2) * (n - 1) / (n - 2)

    @question.mistake(credit=0.5)
    def unexplained_share(r2: float) -> float:
        """This is SSE/SST, the share that the line leaves over. R² is the share that it accounts
        for."""
        return 1 - r2

    @question.mistake(credit=0.5)
    def percentage(r2: float) -> float:
        """R² is wanted as a proportion between 0 and 1, not as a percentage."""
        return 100 * r2

    @question.mistake()
    def observed_and_fitted_swapped(r2: float) -> float:
        """This is what `r2_score` gives with its arguments swapped. The observed values come
        first."""
        return 2 - 1 / r2

    @question.mistake(same_slip_as=slip(sheet, "line_through_the_origin"))
    def sst_about_zero(x: Array, y: Array) -> float:
        """This measures the variation of y about zero, not about its mean. `sm.OLS` does so too
        when it is given no constant."""
        return 1 - LineFit(x, y).sse / np.sum(y**2)

    sst_about_zero.route(lambda x, y: OriginFit(x, y).r2)
