"""Inference about the slope: its standard error, the test and the interval."""

import math
from statistics import NormalDist

import numpy as np

from betahat import Assignment, Interval

from .choices import DECISION
from .formulas import Array, LineFit, t_critical, two_sided_p
from .line_questions import SMALL, slip
from .wrong_fits import fit_behind

ALPHA = 0.05
LEVEL = 0.95
Z_CRITICAL = NormalDist().inv_cdf((1 + LEVEL) / 2)
# From 14 rows on, the t quantiles for n − 1 and n − 2 degrees of freedom are too close to mark.
ROWS = range(10, 14)


def plus_or_minus(estimate: float, margin: float) -> tuple[float, float]:
    return estimate - margin, estimate + margin


def decision_is_plain(p_value: float, rejects: bool) -> bool:
    """`rejects` comes from `story_rng`, so half the class rejects. No p rounds to 0.000."""
    return 0.0006 < p_value < 0.01 if rejects else p_value > 0.12


def ask_se_beta1(sheet: Assignment, *, by_hand: bool) -> None:
    @sheet.question(points=2, tolerance=SMALL, by_hand=by_hand)
    def se_beta1(s_e: float, Sxx: float) -> float:
        return s_e / np.sqrt(Sxx)

    se_beta1.route(lambda x, y, beta1_hat: fit_behind(beta1_hat, x, y).se_slope)
    name_se_beta1_mistakes(sheet)

    @se_beta1.mistake(credit=0.5)
    def divides_by_sd_of_x(se_beta1: float, n: int) -> float:
        """You divided by the standard deviation of x, which does not grow with more data. A
        standard error should shrink as data is added: use the sum Sxx."""
        return se_beta1 * np.sqrt(n - 1)

    divides_by_sd_of_x.route(lambda se_beta1, n: se_beta1 * np.sqrt(n))

    @sheet.screen
    def dividing_by_sd_of_x_shows(x: Array) -> bool:
        # Rounded data can have an sd of exactly 1, which screening would take for algebra.
        return not np.isclose([x.std(), x.std(ddof=1)], 1).any()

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

    @se_beta1.mistake(credit=0.5, same_slip_as=slip(sheet, "divides_by_n_minus_1"))
    def se_on_n_minus_1(se_beta1: float, n: int) -> float:
        """The s_e inside this divides SSE by n − 1. How many parameters did you estimate?"""
        return se_beta1 * np.sqrt((n - 2) / (n - 1))

    @se_beta1.mistake(credit=0.5, same_slip_as=slip(sheet, "divides_by_n"))
    def se_on_n(se_beta1: float, n: int) -> float:
        """The s_e inside this divides SSE by n, as `np.std` does. Count the degrees of freedom."""
        return se_beta1 * np.sqrt((n - 2) / n)


def name_se_beta1_mistakes(sheet: Assignment) -> None:
    question = sheet.questions["se_beta1"]

    @question.mistake(same_slip_as=slip(sheet, "intercept_for_the_slope"))
    def standard_error_of_the_intercept(x: Array, y: Array) -> float:
        """This is the intercept's standard error. Each coefficient has one of its own."""
        return LineFit(x, y).se_intercept

    @question.mistake(same_slip_as=slip(sheet, "standard_error_of_the_slope"))
    def s_e_for_the_standard_error(x: Array, y: Array) -> float:
        """This is s_e, the scatter of the observations. How much the slope would vary from sample
        to sample also depends on how spread out x is."""
        return LineFit(x, y).s_e


def ask_p_value_and_decision(sheet: Assignment, *, by_hand: bool) -> None:
    """They follow a question called t_stat."""

    @sheet.question(points=2, tolerance=SMALL, by_hand=by_hand)
    def p_value(t_stat: float, n: int) -> float:
        return two_sided_p(t_stat, n - 2)

    @p_value.route
    def one_minus_the_cdf(t_stat: float, n: int) -> float:
        from scipy.special import stdtr

        # A slip can make t huge, and this right method then loses some or all of its digits.
        return 2 * (1 - stdtr(n - 2, abs(t_stat)))

    @p_value.mistake(credit=0.5)
    def one_tail(p_value: float) -> float:
        """This is the area of one tail. A t as far out on the other side would count just as much
        against H0."""
        return p_value / 2

    @p_value.mistake(credit=0.5, same_slip_as=slip(sheet, "divides_by_n_minus_1"))
    def n_minus_1_degrees_of_freedom(t_stat: float, n: int) -> float:
        """You used n − 1 degrees of freedom, as in a test of one mean. The t distribution takes
        its degrees of freedom from s_e."""
        return two_sided_p(t_stat, n - 1)

    @p_value.mistake(credit=0.5)
    def normal_for_t(t_stat: float) -> float:
        """This comes from the normal distribution, which would be right if σ were known. You
        estimated σ, so the tails are heavier."""
        return math.erfc(abs(t_stat) / math.sqrt(2))

    @p_value.mistake(credit=0.5)
    def wrong_tail_doubled(p_value: float) -> float:
        """A probability cannot exceed 1: you doubled the larger side of the distribution. Look at
        the sign of your t, and take the area beyond `abs(t_stat)`."""
        return 2 - p_value

    @p_value.mistake()
    def area_outside_the_tails(p_value: float) -> float:
        """This is the area that a tail leaves over, as `cdf` gives for a positive t. The p-value
        is the area in the two tails."""
        return 1 - p_value / 2

    area_outside_the_tails.route(lambda p_value: 1 - p_value)

    @p_value.mistake()
    def rounded_to_zero(p_value: float) -> float | None:
        """A p-value is never exactly 0. If you rounded it, keep more digits."""
        return 0.0 if p_value > 1e-9 else None  # below that, 0 would match every other mistake

    @sheet.question(points=1, kind=DECISION)
    def decision(p_value: float) -> str:
        return "reject" if p_value < ALPHA else "do not reject"

    @decision.mistake()
    def comparison_reversed(decision: str) -> str:
        """The p-value is the chance of a t at least as extreme as yours if H0 is true. Which casts
        doubt on H0, a small chance or a large one?"""
        return "do not reject" if decision == "reject" else "reject"


def ask_slope_interval(sheet: Assignment) -> None:
    """t_crit and slope_ci."""

    @sheet.question(points=1, allow_typed=True)  # it may come from a printed table
    def t_crit(n: int) -> float:
        return t_critical(LEVEL, n - 2)

    t_crit.route(lambda x, y, beta1_hat: t_critical(LEVEL, fit_behind(beta1_hat, x, y).df))

    @t_crit.mistake(same_slip_as=slip(sheet, "normal_for_t"))
    def normal_quantile() -> float:
        """This is the multiplier for a known σ, or a very large sample. Yours is small, and the
        t distribution allows for that."""
        return Z_CRITICAL

    normal_quantile.route(lambda: 2.0)

    @t_crit.mistake(credit=0.5, same_slip_as=slip(sheet, "one_tail"))
    def one_sided_quantile(n: int) -> float:
        """This leaves all 5% in one tail. An interval can miss on either side, so the 5% is shared
        between two."""
        return t_critical(2 * LEVEL - 1, n - 2)

    @t_crit.mistake(credit=0.5, same_slip_as=slip(sheet, "divides_by_n_minus_1"))
    def quantile_on_n_minus_1(n: int) -> float:
        """Count the degrees of freedom again: they are the same as those of s_e."""
        return t_critical(LEVEL, n - 1)

    quantile_on_n_minus_1.route(lambda n: t_critical(LEVEL, n))

    @t_crit.mistake(credit=0.5)
    def lower_quantile(t_crit: float) -> float:
        """This is the cut-off of the lower tail. The multiplier is the positive one."""
        return -t_crit

    @sheet.question(points=2, kind=Interval())
    def slope_ci(beta1_hat: float, t_crit: float, se_beta1: float) -> tuple[float, float]:
        return plus_or_minus(beta1_hat, t_crit * se_beta1)

    slope_ci.route(lambda x, y, beta1_hat: fit_behind(beta1_hat, x, y).slope_interval(LEVEL))
    name_slope_ci_mistakes(sheet)

    @slope_ci.mistake()
    def multiplier_left_out(beta1_hat: float, se_beta1: float) -> tuple[float, float]:
        """This reaches one standard error each way, which catches the true slope only about two
        times in three. How many are needed for 95%?"""
        return plus_or_minus(beta1_hat, se_beta1)

    @slope_ci.mistake(same_slip_as=slip(sheet, "standard_error_of_the_slope"))
    def s_e_in_the_margin(beta1_hat: float, t_crit: float, s_e: float) -> tuple[float, float]:
        """Your margin uses s_e, the scatter of the observations. An interval for the slope needs
        the slope's own standard error."""
        return plus_or_minus(beta1_hat, t_crit * s_e)


def name_slope_ci_mistakes(sheet: Assignment) -> None:
    question = sheet.questions["slope_ci"]

    @question.mistake(credit=0.5, same_slip_as=slip(sheet, "normal_for_t"))
    def normal_multiplier(beta1_hat: float, se_beta1: float) -> tuple[float, float]:
        """This is too narrow: 1.96 comes from the normal distribution. With σ estimated, the
        multiplier comes from t."""
        return plus_or_minus(beta1_hat, Z_CRITICAL * se_beta1)

    @question.mistake(same_slip_as=slip(sheet, "intercept_for_the_slope"))
    def interval_for_the_intercept(x: Array, y: Array) -> tuple[float, float]:
        """This is the intercept's interval, the first row of the table. Yours should be centred on
        the slope."""
        return LineFit(x, y).mean_interval(0.0, LEVEL)
