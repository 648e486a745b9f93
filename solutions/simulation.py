"""Simulating from a known line, to see the sampling distribution of the slope."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from betahat import Assignment, Dataset, Drawing, Vector

from .common import stories, studies
from .common.class_plot import slope_errors
from .common.formulas import Array, LineFit
from .draws import Draws, Normal, NumberFromDraws, PlotOfDraws, SampleDrawing, SamplePlot, Simulator

STORIES = stories.ALL
ROWS = 80
# With these and 80 rows, one sample tells σ from σ², √σ and 1, and shows a missing intercept.
SMALLEST_SIGMA = 10
SMALLEST_SHIFT = 2  # in standard deviations

TRIAL = (np.arange(1000) % 21 / 2, 90.0, -7.0, 16.0)  # the arguments that `simulate` is tried on

Mean = Callable[[Array, float, float], Array]
Spread = Callable[[float], float]
Model = Callable[[Array, float, float, float], Normal]
Estimates = Callable[[Array], Normal]

lesson = Assignment("Simulating from a known line")
lesson.screen(studies.is_possible)
lesson.class_plot(slope_errors)


@lesson.data
def draw(rng: Generator, story_rng: Generator) -> Dataset:
    story, line = draw_known_line(story_rng)
    model = (
        "In this notebook you know the truth behind your study: "
        "`beta0` = {beta0:g}, `beta1` = {beta1:g} and `sigma` = {sigma:g}."
    )
    return studies.draw_study(story, rng, ROWS, line, given=line, more_text=model.format(**line))


def draw_known_line(story_rng: Generator) -> tuple[stories.Story, dict[str, float]]:
    while True:
        story = studies.pick(STORIES, story_rng)
        exact = studies.draw_line(story, story_rng, r2=(0.5, 0.8))
        line = {name: float(f"{value:.3g}") for name, value in exact.items()}
        line["sigma"] = sigma = float(round(line["sigma"]))
        ends = line["beta0"] + line["beta1"] * np.array(story.x_range)
        extremes = np.append(ends - 2 * sigma, ends + 2 * sigma)
        telling = sigma >= SMALLEST_SIGMA and abs(line["beta0"]) >= SMALLEST_SHIFT * sigma
        if telling and studies.is_possible(extremes, list(story.possible_ys)):
            return story, line


# The model. A slip in it is made again wherever the model is used, and costs only once.


@lesson.quantity()
def model(mean: Mean, spread: Spread) -> Model:
    return lambda x, beta0, beta1, sigma: Normal(mean(x, beta0, beta1), spread(sigma), x)


@model.slip()
def errors_alone() -> Model:
    """These are the errors alone. A response is its true mean plus its error."""
    return lambda x, beta0, beta1, sigma: Normal(0 * x, sigma, x)


@lesson.quantity()
def mean() -> Mean:
    return lambda x, beta0, beta1: beta0 + beta1 * x


@mean.slip()
def coefficients_swapped() -> Mean:
    """The two coefficients have changed places. Which of them multiplies x?"""
    return lambda x, beta0, beta1: beta1 + beta0 * x


@mean.slip()
def intercept_left_out() -> Mean:
    """Every value is off by the same amount. A line has two coefficients, and you used one."""
    return lambda x, beta0, beta1: beta1 * x


@mean.slip()
def slope_subtracted() -> Mean:
    """Your line slopes the wrong way. `beta1` carries its own sign, so its term is added."""
    return lambda x, beta0, beta1: beta0 - beta1 * x


@mean.slip()
def line_of_the_example() -> Mean:
    """This is the line of the worked example. Use your own `beta0` and `beta1`."""
    return lambda x, beta0, beta1: 5 - 2 * x


@lesson.quantity()
def spread() -> Spread:
    return lambda sigma: sigma


@spread.slip(credit=0.5)
def variance_for_sigma() -> Spread:
    """Your errors have standard deviation σ². Textbooks write N(0, σ²), but Python's generators
    take the standard deviation, σ itself."""
    return np.square


@spread.slip(credit=0.5)
def root_of_sigma() -> Spread:
    """Your errors have standard deviation √σ. `sigma` is one already, and needs no square root."""
    return np.sqrt


@spread.slip(credit=0.5)
def sigma_left_out() -> Spread:
    """Your errors have the generator's default standard deviation, 1. Where is `sigma`?"""
    return lambda sigma: 1


# One sample


@lesson.question(points=1, kind=Vector())
def true_means(mean: Mean, x: Array, beta0: float, beta1: float) -> Array:
    return mean(x, beta0, beta1)


@lesson.quantity()
def law(x: Array, y: Array, true_means: Array, sigma: float) -> Normal:
    return Normal(true_means, sigma, x, unlike=y)


@lesson.question(points=3, kind=Draws())
def y_sim(law: Normal, spread: Spread) -> Normal:
    return replace(law, sd=spread(law.sd))


@y_sim.route
def afresh(model: Model, x: Array, y: Array, beta0: float, beta1: float, sigma: float) -> Normal:
    return replace(model(x, beta0, beta1, sigma), unlike=y)


@y_sim.mistake()
def errors_added_to_y(x: Array, y: Array, true_means: Array, sigma: float) -> Normal:
    """You added errors to `y`, which has errors in it already. Start from the true means."""
    return Normal(y, sigma, x, unlike=true_means)


@lesson.quantity()
def estimates(x: Array, y_sim: Array) -> Array:
    return np.polyfit(x, y_sim, 1)


@estimates.slip(names={"beta0_hat": "intercept_of_y"})
def slope_of_y(x: Array, y: Array) -> Array:
    """This is from the line for `y`, the sample that you were given. Fit the line to `y_sim`."""
    return np.polyfit(x, y, 1)


@estimates.slip(names={"beta0_hat": "true_intercept_given"})
def true_slope_given(beta0: float, beta1: float) -> Array:
    """This is the true value. Estimate it from `x` and `y_sim`, as if you did not know it."""
    return np.array([beta1, beta0])


@estimates.slip(names={"beta0_hat": "slope_for_the_intercept"})
def intercept_for_the_slope(estimates: Array) -> Array:
    """This is the other coefficient. `np.polyfit` gives the slope first, then the intercept."""
    return estimates[::-1]


@estimates.slip(names={"beta0_hat": "intercept_with_x_and_y_swapped"})
def x_and_y_swapped(x: Array, y_sim: Array) -> Array:
    """This is from the line that predicts x from y. The predictor goes first in `np.polyfit`."""
    return np.polyfit(y_sim, x, 1)


@lesson.question(points=1, kind=NumberFromDraws())
def beta1_hat(estimates: Array) -> float:
    return estimates[0]


@lesson.question(points=1, kind=NumberFromDraws())
def beta0_hat(estimates: Array) -> float:
    return estimates[1]


beta0_hat.route(lambda x, y_sim, beta1_hat: y_sim.mean() - beta1_hat * x.mean())


@lesson.question(points=3, kind=SamplePlot())
def lines_plot(x: Array, y_sim: Array, law: Normal, beta0_hat: float, beta1_hat: float) -> Drawing:
    true = LineFit(x, law.means)
    lines = [(true.intercept, true.slope), (beta0_hat, beta1_hat)]
    return SampleDrawing(x, y_sim, lines, legend=True, model=law)


@lines_plot.mistake(credit=0.5, same_slip_as=slope_of_y)
def plot_of_y(x: Array, y: Array, beta0: float, beta1: float) -> Drawing:
    """These points are `y`, the sample that you were given. Plot your own `y_sim`."""
    fit = LineFit(x, y)
    return Drawing(x, y, lines=[(beta0, beta1), (fit.intercept, fit.slope)])


plot_of_y.route(
    lambda x, y, beta0, beta1, beta0_hat, beta1_hat: Drawing(
        x, y, lines=[(beta0, beta1), (beta0_hat, beta1_hat)]
    )
)


# Many samples


@lesson.question(points=3, kind=Simulator(TRIAL))
def simulate(model: Model) -> Model:
    return model


@simulate.mistake(credit=0.5)
def arguments_ignored(model: Model, beta0: float, beta1: float) -> Model:
    """Your function draws about your study's line whatever line it is given. Use its arguments."""
    return lambda x, _beta0, _beta1, sigma: model(x, beta0, beta1, sigma)


arguments_ignored.route(
    lambda model, beta0, beta1, sigma: lambda x, *_: model(x, beta0, beta1, sigma)
)


@lesson.quantity()
def repeats() -> int:
    return 1000


@lesson.quantity()
def slopes_at(model: Model, repeats: int, beta0: float, beta1: float, sigma: float) -> Estimates:
    def distribution(x: Array) -> Normal:
        """β̂1 is exactly normal, with mean β1 and standard deviation σ / √Sxx."""
        law = model(x, beta0, beta1, sigma)
        true = LineFit(x, law.means)
        return Normal(np.full(repeats, true.slope), law.sd / np.sqrt(true.sxx))

    return distribution


@slopes_at.slip(
    credit=0.5, same_slip_as=intercept_for_the_slope, names={"slopes_4n": "intercepts_kept_again"}
)
def intercepts_kept(slopes_at: Estimates, repeats: int, beta0: float) -> Estimates:
    """These are the intercepts. `np.polyfit` gives the slope first."""
    return lambda x: Normal(np.full(repeats, beta0), slopes_at(x).sd * np.sqrt(np.mean(x**2)))


@lesson.question(points=3, kind=Draws())
def slopes(slopes_at: Estimates, x: Array) -> Normal:
    return slopes_at(x)


@lesson.question(points=2, kind=PlotOfDraws())
def slopes_histogram(slopes: Array) -> Drawing:
    return Drawing(histogram=slopes)


@lesson.question(points=1, kind=NumberFromDraws())
def bias(slopes: Array, beta1: float) -> float:
    return slopes.mean() - beta1


@bias.mistake(credit=0.5)
def true_minus_mean(bias: float) -> float:
    """The sign is reversed. An estimate that runs too high has a positive bias."""
    return -bias


@bias.mistake(credit=0.5)
def mean_of_the_slopes(slopes: Array) -> float:
    """This is the mean of your slopes. How far is it from the true slope?"""
    return slopes.mean()


@lesson.question(points=1, kind=NumberFromDraws())
def sd_simulated(slopes: Array) -> float:
    return slopes.std(ddof=1)


sd_simulated.route(lambda slopes: slopes.std())


@sd_simulated.mistake(credit=0.5)
def variance_of_the_slopes(slopes: Array) -> float:
    """This is the variance of your slopes. The question asks for their standard deviation."""
    return slopes.var(ddof=1)


variance_of_the_slopes.route(lambda slopes: slopes.var())


@sd_simulated.mistake()
def error_of_the_mean(slopes: Array) -> float:
    """This says how precise the mean of all your slopes is. The question asks how much a single
    slope varies, so there is no dividing by the root of their number."""
    return np.sqrt(slopes.var(ddof=1) / len(slopes))


error_of_the_mean.route(lambda slopes: np.sqrt(slopes.var() / len(slopes)))


# What theory says


@lesson.quantity()
def Sxx(x: Array) -> float:
    return np.sum((x - x.mean()) ** 2)


@lesson.question(points=2)
def sd_theory(sigma: float, Sxx: float) -> float:
    return sigma / np.sqrt(Sxx)


@sd_theory.mistake(credit=0.5)
def variance_of_the_slope(sd_theory: float) -> float:
    """This is the variance of the slope. Take its square root."""
    return sd_theory**2


@sd_theory.mistake()
def root_of_sxx_left_out(sigma: float, Sxx: float) -> float:
    """You divided by Sxx itself. Check the units: the result is in units of y per unit of x."""
    return sigma / Sxx


@sd_theory.mistake()
def sd_of_x_for_root_sxx(x: Array, sigma: float) -> float:
    """You divided by the standard deviation of x. Sxx is a sum, so it grows with the sample."""
    return sigma / x.std()


sd_of_x_for_root_sxx.route(lambda x, sigma: sigma / x.std(ddof=1))


@lesson.question(points=2, kind=Draws())
def slopes_4n(slopes_at: Estimates, x: Array) -> Normal:
    return slopes_at(np.tile(x, 4))


@slopes_4n.mistake()
def sample_size_unchanged(slopes_at: Estimates, x: Array) -> Normal:
    """These slopes vary as much as before. Each sample should have four times as many points;
    more repeats of the same study do not make any one slope more precise."""
    return slopes_at(x)


@slopes_4n.mistake()
def x_multiplied_by_4(slopes_at: Estimates, x: Array) -> Normal:
    """`4 * x` multiplies each value of an array by four. `np.tile` repeats them."""
    return slopes_at(4 * x)


@lesson.question(points=2)
def z_study(x: Array, y: Array, beta1: float, sd_theory: float) -> float:
    return (LineFit(x, y).slope - beta1) / sd_theory


@z_study.mistake(credit=0.5, same_slip_as=true_minus_mean)
def true_minus_estimate(z_study: float) -> float:
    """The sign is reversed. An estimate above the true slope should give a positive number."""
    return -z_study


@z_study.mistake()
def divided_by_sigma(x: Array, y: Array, beta1: float, sigma: float) -> float:
    """You divided by σ, the scatter of one observation. Use the scatter of the slope."""
    return (LineFit(x, y).slope - beta1) / sigma


RUBRIC = [
    (1, "You explain that one estimate misses because of the errors in its sample."),
    (1, "You explain that bias is about the average, and that your slopes show none."),
    (1, "You say that four times the data halves the standard deviation."),
]
lesson.written("explanation", points=3, rubric=RUBRIC)
