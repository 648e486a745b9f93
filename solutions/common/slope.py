"""Inference about the coefficients: standard errors, the test of the slope, and its interval."""

import numpy as np

from betahat import Interval, Tolerance, quantity

from .choices import DECISION
from .formulas import Pair, plus_or_minus, t_critical, two_sided_p
from .variation import correlation_without_its_sign, standard_error_of_the_slope

ALPHA = 0.05
LEVEL = 0.95
# For values that can be below 0.1, which software and people show to three decimals.
SMALL = Tolerance(decimals=3)


@quantity(tolerance=SMALL)
def se_beta1(s_e: float, Sxx: float) -> float:
    return s_e / np.sqrt(Sxx)


@se_beta1.slip(
    same_slip_as=standard_error_of_the_slope,
    names={"t_stat": "divides_by_s_e", "slope_ci": "s_e_in_the_margin"},
)
def s_e_for_the_standard_error(s_e: float) -> float:
    """You used s_e, the scatter of the observations. The slope has a standard error of its own,
    which also depends on how spread out x is."""
    return s_e


@se_beta1.mistake(credit=0.5)
def divides_by_sd_of_x(se_beta1: float, n: int) -> float:
    """You divided by the standard deviation of x, which does not grow with more data. A standard
    error should shrink as data is added: use the sum Sxx."""
    return se_beta1 * np.sqrt(n - 1)


divides_by_sd_of_x.route(lambda se_beta1, n: se_beta1 * np.sqrt(n))


@se_beta1.mistake(credit=0.5)
def s_e_not_squared(s_e: float, Sxx: float) -> float:
    """Your square root covers s_e as well. Under the root it would have to be s_e²."""
    return np.sqrt(s_e / Sxx)


@se_beta1.mistake(credit=0.5)
def root_of_sxx_missing(s_e: float, Sxx: float) -> float:
    """Sxx is in squared units of x, and a slope is per single unit. What is missing?"""
    return s_e / Sxx


@se_beta1.mistake(credit=0.5)
def variance_of_the_slope(se_beta1: float) -> float:
    """This is the slope's estimated variance. A standard error is a standard deviation."""
    return se_beta1**2


@quantity()
def se_beta0(s_e: float, n: int, x_bar: float, Sxx: float) -> float:
    return s_e * np.sqrt(1 / n + x_bar**2 / Sxx)


@se_beta0.mistake(credit=0.5)
def mean_not_squared(s_e: float, n: int, x_bar: float, Sxx: float) -> float:
    """Check the top of your second fraction. Sxx is in squared units of x, so it must be too."""
    return s_e * np.sqrt(1 / n + abs(x_bar) / Sxx)


@se_beta0.mistake(credit=0.5)
def root_missing(se_beta0: float, s_e: float) -> float:
    """A square root is missing. The bracket scales a variance, not a standard deviation."""
    return se_beta0**2 / s_e


root_missing.route(lambda se_beta0: se_beta0**2)


@se_beta0.mistake(credit=0.5, same_slip_as=s_e_not_squared)
def s_e_under_the_root(se_beta0: float, s_e: float) -> float:
    """s_e belongs outside the square root, or squared inside it."""
    return se_beta0 / np.sqrt(s_e)


@quantity()
def null_slope() -> float:
    return 0.0


@quantity()
def t_stat(beta1_hat: float, null_slope: float, se_beta1: float) -> float:
    return (beta1_hat - null_slope) / se_beta1


@t_stat.mistake(credit=0.5, same_slip_as=correlation_without_its_sign)
def sign_dropped(t_stat: float) -> float | None:
    """The size is right, but t keeps its sign. The absolute value comes later, in the p-value."""
    return -t_stat if t_stat < 0 else None


@t_stat.mistake()
def ratio_upside_down(t_stat: float) -> float:
    """Your ratio is upside down. A more precise slope should give a larger t."""
    return 1 / t_stat


@quantity(tolerance=SMALL)
def p_value(t_stat: float, df: float) -> float:
    return two_sided_p(t_stat, df)


@p_value.mistake(credit=0.5)
def one_tail(p_value: float) -> float:
    """This is the area of one tail. A t as far out on the other side counts as much against H0."""
    return p_value / 2


@p_value.mistake(credit=0.5)
def normal_for_t(t_stat: float) -> float:
    """This comes from the normal distribution, which would be right if σ were known. You estimated
    σ, so the tails are heavier."""
    return two_sided_p(t_stat, np.inf)


@p_value.mistake(credit=0.5)
def wrong_tail_doubled(p_value: float) -> float:
    """A probability cannot exceed 1: you doubled the larger side of the distribution. Look at the
    sign of your t, and take the area beyond `abs(t_stat)`."""
    return 2 - p_value


@p_value.mistake()
def area_outside_the_tails(p_value: float) -> float:
    """This is the area that a tail leaves over, as `cdf` gives. The p-value is in the two tails."""
    return 1 - p_value / 2


area_outside_the_tails.route(lambda p_value: 1 - p_value)


@p_value.mistake()
def rounded_to_zero(p_value: float) -> float | None:
    """A p-value is never exactly 0. If you rounded it, keep more digits."""
    return 0.0 if p_value > 1e-9 else None  # below that, 0 would match every other mistake


@quantity(kind=DECISION)
def decision(p_value: float) -> str:
    return "reject" if p_value < ALPHA else "do not reject"


@decision.mistake()
def comparison_reversed(decision: str) -> str:
    """The p-value is the chance of a t at least as extreme as yours if H0 is true. Which casts
    doubt on H0, a small chance or a large one?"""
    return "do not reject" if decision == "reject" else "reject"


@quantity()
def t_crit(df: float) -> float:
    return t_critical(LEVEL, df)


@t_crit.slip(
    credit=0.5,
    same_slip_as=normal_for_t,
    names={
        "t_crit": "normal_quantile",
        "slope_ci": "normal_multiplier",
        "mean_ci": "mean_with_normal_multiplier",
        "prediction_interval": "predicts_with_normal_multiplier",
    },
    credits={"t_crit": 0},
)
def normal_multiplier() -> float:
    """1.96 is the multiplier for a known σ, or a very large sample. Yours is small and σ is
    estimated, so the multiplier comes from the t distribution."""
    return t_critical(LEVEL, np.inf)


normal_multiplier.route(lambda: 2.0)


@t_crit.slip(credit=0.5, same_slip_as=one_tail)
def one_sided_quantile(df: float) -> float:
    """This leaves all 5% in one tail. An interval can miss on either side, so the two share it."""
    return t_critical(2 * LEVEL - 1, df)


@t_crit.mistake(credit=0.5)
def lower_quantile(t_crit: float) -> float:
    """This is the cut-off of the lower tail. The multiplier is the positive one."""
    return -t_crit


@quantity()
def multiplier(t_crit: float) -> float:
    return t_crit  # as every interval uses it


@multiplier.slip()
def multiplier_left_out() -> float:
    """This reaches one standard error each way, which catches the true value only about two times
    in three. How many are needed for 95%?"""
    return 1.0


@quantity(kind=Interval())
def slope_ci(beta1_hat: float, multiplier: float, se_beta1: float) -> Pair:
    return plus_or_minus(beta1_hat, multiplier * se_beta1)


# Worked afresh from SSE, where a slip in the degrees of freedom can be made again
se_beta1.route(lambda sse, df, Sxx: np.sqrt(sse / df / Sxx))
# The same, read off a library's fit
se_beta1.route(lambda table: table.se_slope)
se_beta0.route(lambda table: table.se_intercept)
t_stat.route(lambda table, null_slope: (table.slope - null_slope) / table.se_slope)
p_value.route(lambda fit, t_stat: two_sided_p(t_stat, fit.df))
t_crit.route(lambda fit: t_critical(LEVEL, fit.df))
slope_ci.route(
    lambda fit, table: plus_or_minus(table.slope, t_critical(LEVEL, fit.df) * table.se_slope)
)
