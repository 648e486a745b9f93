"""A paper on the whole of simple linear regression. Any method is allowed, libraries included.

There is no class plot: the data is screened on its p-value, so the slopes are no random sample.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from betahat import Assignment, Dataset, Drawing, Function, Plot, Table

from .common import library, line, prediction, slope, stories, studies, variation
from .common.formulas import Array, Line, LineFit, two_sided_p

STORIES = stories.FOR_INTERVALS

paper = Assignment(
    "Exam: simple linear regression",
    catalogue=[library, line, variation, slope, prediction],
    leave_out=["sign_dropped"],  # sign_reversed, below, covers it
    exam=True,
)
for screen in studies.FOR_TESTS_AND_PREDICTIONS:
    paper.screen(screen)


@paper.data
def draw(rng: Generator, story_rng: Generator) -> Dataset:
    story = studies.pick(STORIES, story_rng)
    n = int(story_rng.choice(studies.FEW_ROWS))
    rejects = bool(story_rng.random() < 0.5)
    beta1 = story_rng.uniform(*story.slopes)
    # The claim is off by the same for everyone, so that it does not give the decision away.
    claimed = float(f"{beta1 * story_rng.choice([0.6, 1.4]):.2g}")
    r2 = (0.8, 0.9) if rejects else (0.6, 0.75)
    truth = studies.draw_line(replace(story, slopes=(beta1, beta1)), rng, r2) | {"rejects": rejects}
    given, request = studies.draw_places(story, story_rng)
    request = f"An earlier report claims that the slope is `claimed_slope` = {claimed:g}. {request}"
    given["claimed_slope"] = claimed
    return studies.draw_study(story, rng, n, truth, given=given, more_text=request)


paper.screen(lambda r2: r2 >= 0.1)  # so that three decimals give three figures


@paper.screen
def one_residual_is_plainly_the_largest(residuals: Array) -> bool:
    second, first = np.sort(np.abs(residuals))[-2:]
    return bool(first > 1.1 * second)


paper.ask("Sxx", points=1)
paper.ask("beta1_hat", points=1)
paper.ask("beta0_hat", points=1)


@paper.question(points=2, kind=Plot())
def fitted_plot(x: Array, y: Array, beta0_hat: float, beta1_hat: float) -> Drawing:
    return Drawing(x, y, lines=[(beta0_hat, beta1_hat)])


@paper.question(points=2, kind=Function(probes=[0.0, 50.0, 400.0]))
def x_for(beta0_hat: float, beta1_hat: float) -> Line:
    return lambda target: (target - beta0_hat) / beta1_hat


@x_for.mistake()
def predicts_y(line: Line) -> Line:
    """This takes an x and gives the height of the line. The question goes the other way."""
    return line


@x_for.mistake(credit=0.5)
def rearranged_wrongly(beta0_hat: float, beta1_hat: float) -> Line:
    """Check your algebra and brackets: the line should reach the target at the x you return."""
    return lambda target: target - beta0_hat / beta1_hat


rearranged_wrongly.route(lambda beta0_hat, beta1_hat: lambda at: (at + beta0_hat) / beta1_hat)
rearranged_wrongly.route(lambda beta0_hat, beta1_hat: lambda at: at / beta1_hat - beta0_hat)


@x_for.mistake(credit=0.5)
def regresses_x_on_y(x: Array, y: Array) -> Line:
    """Regressing x on y gives a different line. Solve the equation of your own line for x."""
    return LineFit(y, x).predict


paper.ask("residuals", points=2)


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


paper.ask("s_e", points=2)
paper.ask("r2", points=2)
paper.ask("se_beta1", points=2)


@paper.quantity()
def null_slope(claimed_slope: float) -> float:
    return claimed_slope


@null_slope.slip(credit=0.5)
def tests_against_zero() -> float:
    """This is the t that software prints, which tests a slope of zero. Measure the distance from
    the claimed slope instead."""
    return 0.0


t_stat = paper.ask("t_stat", points=2)


@t_stat.mistake(credit=0.5)
def sign_reversed(t_stat: float) -> float:
    """The size is right. t should be positive when the estimate is above the claimed value, and
    negative when it is below."""
    return -t_stat


@t_stat.mistake(credit=0.5)
def brackets_missing(beta1_hat: float, claimed_slope: float, se_beta1: float) -> float:
    """Division comes before subtraction. The whole difference is to be divided."""
    return beta1_hat - claimed_slope / se_beta1


p_value = paper.ask("p_value", points=2)


@p_value.mistake(same_slip_as=tests_against_zero)
def p_against_zero(fit: LineFit) -> float:
    """This is the p-value that software prints, for a slope of zero. Work from your own t."""
    return two_sided_p(fit.slope / fit.se_slope, fit.df)


paper.ask("decision", points=1)
paper.ask("t_crit", points=1, allow_typed=True)  # it may come from a printed table
paper.ask("slope_ci", points=2)
paper.ask("y_new", points=1)
paper.ask("se_pred", points=1)
paper.ask("prediction_interval", points=2)
paper.ask("prediction_type", points=1)

RUBRIC = [
    (0.5, "You give the slope as the change in the mean of y per unit of x, with units."),
    (0.5, "You give the interval as a range of plausible values for the slope."),
    (1, "What you say of the claim fits your test, and does not call the claim proved."),
    (1, "You say whether the study can show a cause, from how x was chosen."),
    (1, "You judge the prediction by whether `x_other` lies within the data."),
]
paper.written("report", points=4, rubric=RUBRIC)
