"""The variation in y: how much the line leaves over (s_e), and how much it accounts for (R²)."""

import numpy as np

from betahat import quantity

from .formulas import Array, Total
from .line import column_minus_row, mixed_divisors, x_not_centred


@quantity()
def df(n: int) -> float:
    return n - 2


@df.slip(
    credit=0.5,
    names={
        "s2_e": "variance_divides_by_n_minus_1",
        "s_e": "divides_by_n_minus_1",
        "se_beta1": "se_on_n_minus_1",
        "p_value": "n_minus_1_degrees_of_freedom",
        "t_crit": "quantile_on_n_minus_1",
    },
)
def df_is_n_minus_1(n: int) -> float:
    """This uses n − 1 degrees of freedom, which is right for deviations from a mean. How many
    parameters did you estimate for the line?"""
    return n - 1


@df.slip(
    credit=0.5,
    names={
        "s2_e": "variance_divides_by_n",
        "s_e": "divides_by_n",
        "se_beta1": "se_on_n",
        "cooks_d": "variance_divides_by_n",
    },
)
def df_is_n(n: int) -> float:
    """This uses n, as `np.var` and `np.std` do. The line has used up some degrees of freedom."""
    return n


@quantity()
def sse(total: Total, residuals: Array) -> float:
    return total(residuals**2)


@sse.mistake()
def square_of_the_sum(residuals: Array) -> float:
    """You added the residuals before squaring, and they cancel. Square each one, then add."""
    return round(np.sum(residuals) ** 2, 9)


@sse.mistake(same_slip_as=column_minus_row)
def sum_over_all_pairs(y: Array, y_hat: Array) -> float:
    """This adds n × n squares: subtracting shapes (n, 1) and (n,) pairs every value with every
    other. Flatten the column with `.ravel()` first."""
    return np.sum((y - y_hat[:, None]) ** 2)


@quantity()
def s2_e(sse: float, df: float) -> float:
    return sse / df


@s2_e.mistake(credit=0.5)
def root_taken_too_soon(s2_e: float) -> float:
    """This is s_e, in the units of y. The question asks for the variance, in squared units."""
    return np.sqrt(s2_e)


@s2_e.mistake(credit=0.5)
def scale_squared(s2_e: float) -> float:
    """You squared a variance. Despite its name, `scale` in statsmodels is one already."""
    return s2_e**2


@s2_e.mistake()
def sum_of_squares_given(sse: float) -> float:
    """This is SSE (`ssr` in statsmodels). It has yet to be divided by its degrees of freedom."""
    return sse


@quantity()
def s_e(s2_e: float) -> float:
    return np.sqrt(s2_e)


@s_e.mistake(credit=0.5, same_slip_as=scale_squared)
def variance_for_s_e(s2_e: float) -> float:
    """This is s_e², which statsmodels calls `scale`. s_e should be in the units of y."""
    return s2_e


@s_e.mistake()
def standard_error_of_the_slope(s_e: float, Sxx: float) -> float:
    """This is the slope's standard error: `stderr` in `linregress`, `std err` in a summary. s_e
    describes the observations, not a coefficient."""
    return s_e / np.sqrt(Sxx)


@s_e.mistake()
def spread_about_the_mean(y: Array) -> float:
    """This is the spread of y about its mean. s_e is its spread about the fitted line."""
    return y.std(ddof=1)


spread_about_the_mean.route(lambda y: y.std())


@quantity()
def sst(total: Total, y: Array, y_bar: float) -> float:
    return total((y - y_bar) ** 2)


@sst.slip(same_slip_as=x_not_centred, names={"r2": "sst_about_zero"})
def y_not_centred(y: Array) -> float:
    """Your total variation is measured about zero. It should be measured about the mean of y."""
    return np.sum(y**2)


@quantity()
def ss_reg(total: Total, y_hat: Array, y_bar: float) -> float:
    return total((y_hat - y_bar) ** 2)


@ss_reg.mistake()
def residual_sum_given(sse: float) -> float:
    """This is SSE (`ssr` in statsmodels), which the line leaves over. SSReg is the other part."""
    return sse


@quantity()
def r(Sxy: float, Sxx: float, sst: float) -> float:
    return Sxy / np.sqrt(Sxx * sst)


@r.mistake(credit=0.5)
def correlation_without_its_sign(r: float) -> float | None:
    """A square root is never negative, but r can be. It has the sign of the slope."""
    return -r if r < 0 else None


@r.mistake(credit=0.5)
def r_squared_given(r: float) -> float:
    """This is r², the share of variation accounted for. r itself also shows the direction."""
    return r**2


@r.mistake(credit=0.5, same_slip_as=mixed_divisors)
def correlation_with_mixed_divisors(r: float, n: int) -> float:
    """`np.cov` divides by n − 1 and `np.std` by n. The three sums need no divisor."""
    return r * n / (n - 1)


@r.mistake()
def root_of_the_sums_missing(Sxy: float, Sxx: float, sst: float) -> float:
    """r has no units, and yours has. What must be done to the product of the two sums?"""
    return Sxy / (Sxx * sst)


@quantity()
def r2(sse: float, sst: float) -> float:
    return 1 - sse / sst


@r2.mistake(credit=0.5)
def r_not_squared(r2: float, Sxy: float) -> float:
    """This is the correlation r, which `linregress` calls `rvalue`. How is R² related to it?"""
    return np.sign(Sxy) * np.sqrt(r2)


r_not_squared.route(lambda r2: np.sqrt(r2))


@r2.mistake(credit=0.5)
def adjusted_r2(r2: float, n: int) -> float:
    """This is adjusted R², which is a little smaller. The question asks for the plain one."""
    return 1 - (1 - r2) * (n - 1) / (n - 2)


@r2.mistake(credit=0.5)
def unexplained_share(r2: float) -> float:
    """This is SSE/SST, the share that the line leaves over. R² is the share that it explains."""
    return 1 - r2


@r2.mistake(credit=0.5)
def percentage(r2: float) -> float:
    """This is a percentage. Give R² as a proportion, between 0 and 1."""
    return 100 * r2


@r2.mistake()
def observed_and_fitted_swapped(r2: float) -> float:
    """You compared SSE with the spread of the fitted values, as `r2_score` does when its arguments
    are swapped. Compare it with the spread of the observed values."""
    return 2 - 1 / r2


@quantity()
def adj_r2(r2: float, n: int) -> float:
    return 1 - (1 - r2) * (n - 1) / (n - 2)


@adj_r2.mistake(same_slip_as=adjusted_r2)
def not_adjusted(r2: float) -> float:
    """This is plain R². The adjusted one pays for each coefficient, so it is a little smaller."""
    return r2


# Worked afresh from SSE, where a slip in the degrees of freedom can be made again
s_e.route(lambda sse, df: np.sqrt(sse / df))
# The same, read off a library's fit
s2_e.route(lambda fit: fit.s2_e)
s_e.route(lambda fit: fit.s_e)
r2.route(lambda fit: fit.r**2)
adj_r2.route(lambda fit: fit.adj_r2)
