"""Using the line at a new x: the mean there, one new observation, and extrapolation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from betahat import Assignment, Interval

from .choices import PREDICTION_TYPE
from .formulas import Array, sum_of_products, t_critical
from .line_questions import slip
from .simulate import draw_new_x, is_clear_of_the_ends, is_possible
from .slope_questions import LEVEL, Z_CRITICAL, decision_is_plain, plus_or_minus
from .stories import STORIES, Story
from .wrong_fits import fit_behind

# Near 1,000, three figures cannot tell an interval built on t from one built on 1.96.
INTERVAL_STORIES = tuple(story for story in STORIES if story.middle_ys[1] < 1000)


def pick_interval_story(story_rng: np.random.Generator) -> Story:
    return INTERVAL_STORIES[story_rng.integers(len(INTERVAL_STORIES))]


def draw_off_centre_x(story: Story, story_rng: np.random.Generator) -> float:
    """Inside the range, and far enough from its middle for (x₀ − x̄)² to matter."""
    low, high = story.x_range
    position = 0.5 + story_rng.choice([-1, 1]) * story_rng.uniform(0.22, 0.3)
    return float(round(low + position * (high - low), story.x.decimals))


def draw_places(story: Story, story_rng: np.random.Generator) -> tuple[dict[str, Any], str]:
    """x_new and x_other, as given values and in words."""
    x_new = x_other = draw_off_centre_x(story, story_rng)
    inside = story_rng.random() < 0.5
    while x_other == x_new:
        x_other = draw_new_x(story, story_rng, inside=inside)
    text = (
        f"You will predict `y` at `x_new` = {x_new:g}. "
        f"A colleague would also like a prediction at `x_other` = {x_other:g}."
    )
    return {"x_new": x_new, "x_other": x_other}, text


def screen_for_tests_and_predictions(sheet: Assignment) -> None:
    for screen in (is_possible, decision_is_plain, x_new_is_inside, x_other_is_not_borderline):
        sheet.screen(screen)


def x_new_is_inside(x: Array, x_new: float) -> bool:
    return bool(x.min() < x_new < x.max())


def x_other_is_not_borderline(x: Array, x_other: float) -> bool:
    return is_clear_of_the_ends(x_other, x)


def leverage(x: Array, n: int, at: float, sxx: float) -> float:
    return 1 / n + (at - x.mean()) ** 2 / sxx


def ask_y_new(sheet: Assignment) -> None:
    @sheet.question(points=1)
    def y_new(x: Array, y: Array, beta1_hat: float, x_new: float) -> float:
        return y.mean() + beta1_hat * (x_new - x.mean())

    y_new.route(lambda beta0_hat, beta1_hat, x_new: beta0_hat + beta1_hat * x_new)
    y_new.route(lambda x, y, beta1_hat, x_new: fit_behind(beta1_hat, x, y).predict(x_new))

    @y_new.mistake(same_slip_as=slip(sheet, "intercept_for_the_slope"))
    def coefficients_swapped(beta0_hat: float, beta1_hat: float, x_new: float) -> float:
        """You multiplied `x_new` by the intercept. Check the order of the two coefficients."""
        return beta1_hat + beta0_hat * x_new

    @y_new.mistake()
    def intercept_left_out(beta1_hat: float, x_new: float) -> float:
        """This is only how far the line moves between 0 and `x_new`. Where does it start?"""
        return beta1_hat * x_new


def allow_for_x_other(sheet: Assignment) -> None:
    """With two places to predict at, working at the wrong one throughout is one slip."""

    @sheet.questions["y_new"].mistake(credit=0.5)
    def predicts_at_x_other(beta0_hat: float, beta1_hat: float, x_other: float) -> float:
        """This is the prediction at `x_other`. This question is about `x_new`."""
        return beta0_hat + beta1_hat * x_other

    def at_x_other(own_scatter: int) -> Callable[..., float | None]:
        def standard_error(
            y_new: float,
            beta0_hat: float,
            beta1_hat: float,
            s_e: float,
            Sxx: float,
            x: Array,
            n: int,
            x_new: float,
            x_other: float,
        ) -> float | None:
            predicted_at = (y_new - beta0_hat) / beta1_hat
            if abs(predicted_at - x_other) > 0.25 * abs(x_new - x_other):
                return None
            return s_e * np.sqrt(own_scatter + leverage(x, n, x_other, Sxx))

        return standard_error

    for name, own_scatter in {"se_mean": 0, "se_pred": 1}.items():
        if name in sheet.questions:
            sheet.questions[name].route(at_x_other(own_scatter))


def name_se_mean_mistakes(sheet: Assignment) -> None:
    question = sheet.questions["se_mean"]

    @question.mistake()
    def s_e_for_the_mean(s_e: float) -> float:
        """This is s_e, the scatter of single observations. The fitted mean draws on all n of them,
        so it is known better than that."""
        return s_e

    @question.mistake(credit=0.5)
    def distance_from_the_centre_ignored(s_e: float, n: int) -> float:
        """This holds only at the mean of x. Away from there, doubt about the slope adds to it."""
        return s_e / np.sqrt(n)

    @question.mistake(credit=0.5)
    def new_observation_for_the_mean(s_e: float, se_mean: float) -> float:
        """This includes the scatter of one new observation about the line. The mean has no such
        scatter; only the line's position is in doubt."""
        return np.hypot(s_e, se_mean)

    @question.mistake(credit=0.5)
    def variance_of_the_mean(se_mean: float) -> float:
        """This is the variance of the fitted mean. A standard error is in the units of y."""
        return se_mean**2


def ask_prediction_interval(sheet: Assignment) -> None:
    """se_pred and prediction_interval."""

    @sheet.question(points=1)
    def se_pred(s_e: float, Sxx: float, x: Array, n: int, x_new: float) -> float:
        return s_e * np.sqrt(1 + leverage(x, n, x_new, Sxx))

    @se_pred.route
    def from_a_library(x: Array, y: Array, beta1_hat: float, x_new: float) -> float:
        fit = fit_behind(beta1_hat, x, y)
        return np.hypot(fit.s_e, fit.se_mean(x_new))

    @se_pred.mistake(credit=0.5, same_slip_as=slip(sheet, "new_observation_for_the_mean"))
    def mean_for_a_new_observation(s_e: float, Sxx: float, x: Array, n: int, x_new: float) -> float:
        """This covers only the doubt about where the line is. A new observation also has an error
        of its own."""
        return s_e * np.sqrt(leverage(x, n, x_new, Sxx))

    @se_pred.mistake()
    def line_taken_as_exact(s_e: float) -> float:
        """s_e alone would do if you knew the true line. Yours is only an estimate, which adds to
        the error."""
        return s_e

    @se_pred.mistake(credit=0.5, same_slip_as=slip(sheet, "distance_from_the_centre_ignored"))
    def predicts_as_if_at_the_centre(s_e: float, n: int) -> float:
        """A term is missing. The further `x_new` is from the mean of x, the less sure you are."""
        return s_e * np.sqrt(1 + 1 / n)

    @se_pred.mistake(credit=0.5)
    def standard_errors_added(s_e: float, Sxx: float, x: Array, n: int, x_new: float) -> float:
        """You added two standard deviations. For independent errors it is the variances that
        add."""
        return s_e * (1 + np.sqrt(leverage(x, n, x_new, Sxx)))

    @sheet.question(points=2, kind=Interval())
    def prediction_interval(y_new: float, t_crit: float, se_pred: float) -> tuple[float, float]:
        return plus_or_minus(y_new, t_crit * se_pred)

    prediction_interval.route(
        lambda x, y, beta1_hat, x_new: fit_behind(beta1_hat, x, y).prediction_interval(x_new, LEVEL)
    )
    name_prediction_interval_mistakes(sheet)
    allow_for_x_other(sheet)


def name_prediction_interval_mistakes(sheet: Assignment) -> None:
    question = sheet.questions["prediction_interval"]

    def around(y_new: float, multiplier: float, s_e: float, variances: float) -> Any:
        return plus_or_minus(y_new, multiplier * s_e * np.sqrt(variances))

    @question.mistake(credit=0.5, same_slip_as=slip(sheet, "new_observation_for_the_mean"))
    def interval_for_the_mean(y_new: float, s_e: float, x: Array, n: int, x_new: float) -> Any:
        """This is the interval for the mean response. One new observation also scatters about that
        mean, so its interval is wider."""
        multiplier = t_critical(LEVEL, n - 2)
        return around(y_new, multiplier, s_e, leverage(x, n, x_new, sum_of_products(x, x)))

    interval_for_the_mean.route(
        lambda x, y, beta1_hat, x_new: fit_behind(beta1_hat, x, y).mean_interval(x_new, LEVEL)
    )

    @question.mistake(credit=0.5, same_slip_as=slip(sheet, "normal_multiplier"))
    def predicts_with_normal_multiplier(
        y_new: float, s_e: float, x: Array, n: int, x_new: float
    ) -> Any:
        """This is too narrow: 1.96 treats s_e as if it were σ itself. Take the multiplier from
        the t distribution."""
        return around(y_new, Z_CRITICAL, s_e, 1 + leverage(x, n, x_new, sum_of_products(x, x)))


def ask_prediction_type(sheet: Assignment) -> None:
    kinds = PREDICTION_TYPE.options

    @sheet.question(points=1, kind=PREDICTION_TYPE)
    def prediction_type(x: Array, x_other: float) -> str:
        return kinds[0] if x.min() <= x_other <= x.max() else kinds[1]

    @prediction_type.mistake()
    def range_not_checked(prediction_type: str) -> str:
        """Find the smallest and the largest x that were observed, and see where `x_other` (not
        `x_new`) lies."""
        return kinds[1 - kinds.index(prediction_type)]
