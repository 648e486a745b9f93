"""Least squares by hand: the line, its residuals, s_e and R²."""

from numpy.random import Generator

from betahat import Assignment, Dataset, Drawing, Plot

from .common import library, line, prediction, stories, studies, variation
from .common.class_plot import slope_errors
from .common.formulas import Array
from .library_fits import BY_HAND_ALLOWS, LIBRARY_FITS

STORIES = stories.ALL

fit = Assignment(
    "Least squares by hand",
    catalogue=[library, line, variation, prediction],
    files=["cars.csv"],
    library_fits=LIBRARY_FITS,
    by_hand_allows=BY_HAND_ALLOWS,
)
fit.class_plot(slope_errors)
fit.screen(studies.is_possible)
fit.screen(studies.is_clear_of_the_ends)


@fit.data
def draw(rng: Generator, story_rng: Generator) -> Dataset:
    story = studies.pick(STORIES, story_rng)
    n = int(story_rng.integers(16, 23))  # few rows keep n − 1 and n − 2 far enough apart
    x_new = studies.draw_new_x(story, story_rng, inside=story_rng.random() < 0.5)
    request = f"You will be asked to predict `y` at `x_new` = {x_new:g}."
    truth = studies.draw_line(story, rng, r2=(0.55, 0.8))
    return studies.draw_study(story, rng, n, truth, given={"x_new": x_new}, more_text=request)


@fit.screen
def three_decimals_give_three_figures(beta0_hat: float, beta1_hat: float, r2: float) -> bool:
    return abs(beta0_hat) >= 1 and abs(beta1_hat) >= 0.1 and r2 >= 0.3


@fit.quantity()
def x_in_doubt(x_new: float) -> float:
    return x_new


@fit.question(points=2, kind=Plot())
def scatter_plot(x: Array, y: Array) -> Drawing:
    return Drawing(x, y)


fit.ask("x_bar", points=1)
fit.ask("y_bar", points=1)
fit.ask("Sxx", points=1)
fit.ask("Sxy", points=1)
fit.ask("beta1_hat", points=2, by_hand=True)
fit.ask("beta0_hat", points=2, by_hand=True)
fit.ask("y_hat", points=1, by_hand=True)
fit.ask("residuals", points=2, by_hand=True)
fit.ask("residual_plot", points=2)
fit.ask("sse", points=2, by_hand=True)
fit.ask("s2_e", points=1, by_hand=True)
fit.ask("s_e", points=2, by_hand=True)
fit.ask("sst", points=1, by_hand=True)
fit.ask("ss_reg", points=1, by_hand=True)
fit.ask("r2", points=2, by_hand=True).route(lambda ss_reg, sst: ss_reg / sst)
fit.ask("predict", points=2, by_hand=True)
fit.ask("prediction_type", points=1)

RUBRIC = [
    (1, "You give the slope as the change in the mean of y per unit of x, with units."),
    (1, "You give s_e as the typical distance of one observation from the line."),
    (1, "You give R² as the share of the variation in y that the line accounts for."),
]
fit.written("interpretation", points=3, rubric=RUBRIC)
