"""A paper on the whole of simple linear regression. Any method is allowed, libraries included.

There is no class plot: the data is screened on its p-value, so the slopes are no random sample.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from betahat import Assignment, Dataset, Drawing, Function, Plot, Table, Vector

from . import line_questions, prediction_questions, slope_questions
from .formulas import Array, LineFit, centred, sum_of_products, two_sided_p
from .line_questions import slip, spread
from .prediction_questions import draw_places, pick_interval_story
from .simulate import draw_line, draw_study
from .slope_questions import ROWS
from .wrong_fits import fit_behind

paper = Assignment("Exam: simple linear regression", exam=True)
prediction_questions.screen_for_tests_and_predictions(paper)


@paper.data
def draw(rng: np.random.Generator, story_rng: np.random.Generator) -> Dataset:
    story = pick_interval_story(story_rng)
    n = int(story_rng.choice(ROWS))
    rejects = bool(story_rng.random() < 0.5)
    slope = story_rng.uniform(*story.slopes)
    # The claim is off by the same for everyone, so that it does not give the decision away.
    claimed = float(f"{slope * story_rng.choice([0.6, 1.4]):.2g}")
    r2 = (0.8, 0.9) if rejects else (0.6, 0.75)
    line = draw_line(replace(story, slopes=(slope, slope)), rng, r2)
    given, request = draw_places(story, story_rng)
    request = f"An earlier report claims that the slope is `claimed_slope` = {claimed:g}. {request}"
    given["claimed_slope"] = claimed
    return draw_study(story, rng, n, line | {"rejects": rejects}, given=given, more_text=request)


@paper.screen
def three_decimals_give_three_figures(beta0_hat: float, beta1_hat: float, r2: float) -> bool:
    return min(abs(beta0_hat), abs(beta1_hat), r2) >= 0.1


@paper.screen
def one_residual_is_plainly_the_largest(residuals: Array) -> bool:
    second, first = np.sort(np.abs(residuals))[-2:]
    return bool(first > 1.1 * second)


# The line

line_questions.ask_coefficients(paper, by_hand=False)


@paper.question(points=2, kind=Plot())
def fitted_plot(x: Array, y: Array, beta0_hat: float, beta1_hat: float) -> Drawing:
    return Drawing(x, y, lines=[(beta0_hat, beta1_hat)])


@paper.question(points=2, kind=Function(probes=[0.0, 50.0, 400.0]))
def x_for(beta0_hat: float, beta1_hat: float) -> Callable[[float], float]:
    return lambda target: (target - beta0_hat) / beta1_hat


x_for.route(lambda x, y, beta1_hat: lambda target: x.mean() + (target - y.mean()) / beta1_hat)


@x_for.mistake()
def predicts_y(beta0_hat: float, beta1_hat: float) -> Callable[[float], float]:
    """This takes an x and gives the height of the line. The question goes the other way."""
    return lambda target: beta0_hat + beta1_hat * target


@x_for.mistake(credit=0.5)
def rearranged_wrongly(beta0_hat: float, beta1_hat: float) -> Callable[[float], float]:
    """Check your algebra and your brackets: putting the result back into the line should give the
    target."""
    return lambda target: target - beta0_hat / beta1_hat


rearranged_wrongly.route(lambda beta0_hat, beta1_hat: lambda at: (at + beta0_hat) / beta1_hat)
rearranged_wrongly.route(lambda beta0_hat, beta1_hat: lambda at: at / beta1_hat - beta0_hat)


@x_for.mistake(credit=0.5)
def regresses_x_on_y(x: Array, y: Array) -> Callable[[float], float]:
    """Regressing x on y gives a different line. Solve the equation of your own line for x."""
    return LineFit(y, x).predict


# How well it fits


@paper.question(points=2, kind=Vector())
def residuals(x: Array, y: Array, beta1_hat: float) -> Array:
    return centred(y) - beta1_hat * centred(x)


residuals.route(lambda x, y, beta0_hat, beta1_hat: y - beta0_hat - beta1_hat * x)
residuals.route(lambda x, y, beta1_hat: fit_behind(beta1_hat, x, y).residuals)


@residuals.mistake(credit=0.5)
def fitted_minus_observed(residuals: Array) -> Array:
    """You subtracted the wrong way round. Points above the line have positive residuals."""
    return -residuals


@residuals.mistake()
def fitted_values_given(y: Array, residuals: Array) -> Array:
    """These are the heights of the line. A residual is the gap between it and an observation."""
    return y - residuals


@residuals.mistake()
def deviations_from_the_mean(y: Array) -> Array:
    """These are measured from the mean of y, not from the line."""
    return centred(y)


def _observation(row: np.intp, x: Array, y: Array, residuals: Array) -> dict[str, float]:
    return {"x": x[row], "y": y[row], "residual": residuals[row]}


@paper.question(
    points=2, kind=Table(["x", "y", "residual"], wanted="a dict, Series or one-row DataFrame")
)
def worst_fit(x: Array, y: Array, residuals: Array) -> dict[str, float]:
    return _observation(np.abs(residuals).argmax(), x, y, residuals)


@worst_fit.mistake(credit=0.5)
def furthest_above(x: Array, y: Array, residuals: Array) -> dict[str, float] | None:
    """This point is the furthest above the line, but one below it is further away. Compare the
    sizes of the residuals, whatever their signs."""
    is_wrong = residuals.max() < -residuals.min()
    return _observation(residuals.argmax(), x, y, residuals) if is_wrong else None


@worst_fit.mistake(credit=0.5)
def residual_without_its_sign(worst_fit: dict[str, float]) -> dict[str, float] | None:
    """This is the right point. Its residual should keep the sign that says which side of the line
    it is on."""
    return worst_fit | {"residual": -worst_fit["residual"]} if worst_fit["residual"] < 0 else None


line_questions.ask_s_e(paper, by_hand=False)
paper.questions["s_e"].route(spread)


@paper.question(points=2)
def r2(residuals: Array, y: Array) -> float:
    # Deviations from the mean, taken for residuals, should give a clean zero.
    return round(1 - np.sum(residuals**2) / sum_of_products(y, y), 12)


r2.route(lambda s_e, y, n: 1 - s_e**2 * (n - 2) / sum_of_products(y, y))
r2.route(lambda beta1_hat, Sxx, y: beta1_hat**2 * Sxx / sum_of_products(y, y))
r2.route(lambda beta1_hat, x, y: beta1_hat * sum_of_products(x, y) / sum_of_products(y, y))
r2.route(lambda Sxx, x, y: sum_of_products(x, y) ** 2 / (Sxx * sum_of_products(y, y)))
r2.route(lambda residuals, y: np.sum((centred(y) - residuals) ** 2) / sum_of_products(y, y))
r2.route(lambda beta1_hat, x, y: fit_behind(beta1_hat, x, y).r2)
line_questions.name_r2_mistakes(paper)

# The claim

slope_questions.ask_se_beta1(paper, by_hand=False)


@paper.question(points=2)
def t_stat(beta1_hat: float, claimed_slope: float, se_beta1: float) -> float:
    return (beta1_hat - claimed_slope) / se_beta1


@t_stat.mistake(credit=0.5)
def tests_against_zero(beta1_hat: float, se_beta1: float) -> float:
    """This is the t that software prints, which tests a slope of zero. Measure the distance from
    the claimed slope instead."""
    return beta1_hat / se_beta1


@t_stat.mistake(credit=0.5)
def sign_reversed(t_stat: float) -> float:
    """The size is right. t should be positive when the estimate is above the claimed value, and
    negative when it is below."""
    return -t_stat


@t_stat.mistake(credit=0.5)
def brackets_missing(beta1_hat: float, claimed_slope: float, se_beta1: float) -> float:
    """Division comes before subtraction. The whole difference is to be divided."""
    return beta1_hat - claimed_slope / se_beta1


@t_stat.mistake(same_slip_as=slip(paper, "standard_error_of_the_slope"))
def divides_by_s_e(beta1_hat: float, claimed_slope: float, s_e: float) -> float:
    """You divided by s_e. A difference between slopes is measured in the slope's standard
    errors."""
    return (beta1_hat - claimed_slope) / s_e


slope_questions.ask_p_value_and_decision(paper, by_hand=False)
p_value = paper.questions["p_value"]
p_value.route(lambda t_stat, beta1_hat, x, y: two_sided_p(t_stat, fit_behind(beta1_hat, x, y).df))


@p_value.mistake(same_slip_as=tests_against_zero)
def p_against_zero(x: Array, y: Array) -> float:
    """This is the p-value that software prints, for a slope of zero. Work from your own t."""
    return LineFit(x, y).p_slope


slope_questions.ask_slope_interval(paper)

# Predicting

prediction_questions.ask_y_new(paper)
prediction_questions.ask_prediction_interval(paper)
prediction_questions.ask_prediction_type(paper)

paper.written("report", points=4)
