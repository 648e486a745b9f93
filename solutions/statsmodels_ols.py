"""Regression with statsmodels: finding each textbook quantity in a fitted model."""

from typing import Any

from numpy.random import Generator

from betahat import Assignment, Choice, Dataset, Table

from .common import library, line, prediction, slope, stories, studies, variation
from .common.class_plot import slope_errors
from .common.formulas import LineFit

STORIES = stories.FOR_INTERVALS
# Not `params`: their order is free, since the constant may be the first column or the last.
ATTRIBUTES = ("fittedvalues", "resid", "rsquared", "rsquared_adj", "scale")
# Each of a colleague's questions, under the standard error that answers it.
QUERIES = {
    "s_e": "How far does a single observation of y typically lie from the line?",
    "se_mean": "How precisely do we know the average of y at that value of x?",
    "se_beta1": "How precisely do we know the change in the average of y per unit of x?",
}

sheet = Assignment(
    "Regression with statsmodels",
    catalogue=[library, line, variation, slope, prediction],
    leave_out=["predicts_at_x_other"],
    files=["cars.csv"],
)
sheet.class_plot(slope_errors)
sheet.screen(studies.is_possible)
sheet.screen(studies.x_new_is_inside)


@sheet.data
def draw(rng: Generator, story_rng: Generator) -> Dataset:
    story = studies.pick(STORIES, story_rng)
    n = int(story_rng.integers(15, 21))
    x_new = studies.draw_off_centre_x(story, story_rng)
    asked = str(story_rng.choice(list(QUERIES)))
    request = f"You will predict `y` at `x_new` = {x_new:g}. A colleague asks: *{QUERIES[asked]}*"
    truth: dict[str, Any] = {**studies.draw_line(story, rng, r2=(0.55, 0.75)), "asked": asked}
    given = {"x_new": x_new, "question": QUERIES[asked]}
    return studies.draw_study(story, rng, n, truth, given=given, more_text=request)


@sheet.screen
def three_decimals_give_three_figures(beta0_hat: float, beta1_hat: float, adj_r2: float) -> bool:
    return min(abs(beta0_hat), abs(beta1_hat), adj_r2) >= 0.1


@sheet.question(
    points=3, kind=Table(ATTRIBUTES, "a fitted model, as `.fit()` returns", fitted=True)
)
def model(fit: LineFit) -> dict[str, Any]:
    values = (fit.fitted, fit.residuals, fit.r**2, fit.adj_r2, fit.s2_e)
    return dict(zip(ATTRIBUTES, values, strict=True))


sheet.ask("beta1_hat", points=1)
sheet.ask("beta0_hat", points=1)
sheet.ask("y_hat", points=1)
sheet.ask("residuals", points=1)
sheet.ask("r2", points=1)
sheet.ask("adj_r2", points=1)
sheet.ask("s2_e", points=1)
sheet.ask("s_e", points=2)
sheet.ask("se_beta1", points=1, allow_typed=True)
sheet.ask("slope_ci", points=1, allow_typed=True, tolerance=slope.SMALL)
sheet.ask("y_new", points=1)
sheet.ask("se_mean", points=1)
sheet.ask("prediction_interval", points=2)


@sheet.question(points=1, kind=Choice(list(QUERIES)))
def which_error(asked: str) -> str:
    return asked


@which_error.mistake()
def describes_observations(asked: str) -> str | None:
    """s_e is the scatter of single observations about the line, and more data would not shrink it.
    Is that what your colleague asks about?"""
    return None if asked == "s_e" else "s_e"


@which_error.mistake()
def describes_the_fitted_mean(asked: str) -> str | None:
    """`se_mean` says how well the height of the line is known at one x. Is that what your
    colleague asks about?"""
    return None if asked == "se_mean" else "se_mean"


@which_error.mistake()
def describes_the_slope(asked: str) -> str | None:
    """`se_beta1` says how well the steepness of the line is known. Is that what your colleague
    asks about?"""
    return None if asked == "se_beta1" else "se_beta1"


RUBRIC = [
    (1, "You say that `scale` is a variance, and that s_e is its square root."),
    (1, "You say that s_e describes single observations, not the fitted mean."),
    (0.5, "You say that with more data s_e settles at σ."),
    (0.5, "You say that it is the standard errors of the estimates that shrink."),
]
sheet.written("explanation", points=3, rubric=RUBRIC)
