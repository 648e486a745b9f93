"""Simulating from a known line, to see the sampling distribution of the slope."""

from collections.abc import Callable
from typing import Any

import numpy as np

from betahat import Assignment, Dataset, Drawing, Mistake, Question, Vector

from .class_plot import slope_errors
from .draws import Draws, Normal, NumberFromDraws, PlotOfDraws, Simulator
from .formulas import Array, LineFit, sum_of_products
from .sample_plot import SampleDrawing, SamplePlot
from .simulate import draw_line, draw_study, is_possible, pick_story
from .stories import Story

ROWS = 80
REPEATS = 1000
# With these and 80 rows, one sample tells σ from σ², √σ and 1, and shows a missing intercept.
SMALLEST_SIGMA = 10
SMALLEST_SHIFT = 2  # in standard deviations

TRIAL_X = np.arange(1000) % 21 / 2
TRIAL_SIGMA = 16.0

Model = Callable[[Array, float, float, float], Normal]

lesson = Assignment("Simulating from a known line")
lesson.screen(is_possible)
lesson.class_plot(slope_errors)


@lesson.data
def draw(rng: np.random.Generator, story_rng: np.random.Generator) -> Dataset:
    story, line = draw_known_line(story_rng)
    model = (
        "In this notebook you know the truth behind your study: "
        "`beta0` = {beta0:g}, `beta1` = {beta1:g} and `sigma` = {sigma:g}."
    )
    return draw_study(story, rng, ROWS, line, given=line, more_text=model.format(**line))


def draw_known_line(story_rng: np.random.Generator) -> tuple[Story, dict[str, float]]:
    while True:
        story = pick_story(story_rng)
        exact = draw_line(story, story_rng, r2=(0.5, 0.8))
        line = {name: float(f"{value:.3g}") for name, value in exact.items()}
        line["sigma"] = sigma = float(round(line["sigma"]))
        ends = line["beta0"] + line["beta1"] * np.array(story.x_range)
        if (
            sigma >= SMALLEST_SIGMA
            and abs(line["beta0"]) >= SMALLEST_SHIFT * sigma
            and is_possible(np.append(ends - 2 * sigma, ends + 2 * sigma), list(story.possible_ys))
        ):
            return story, line


def responses(x: Array, beta0: float, beta1: float, sigma: float) -> Normal:
    return Normal(beta0 + beta1 * x, sigma, x)


def fitted_slopes(x: Array, beta1: float, sigma: float) -> Normal:
    """β̂1 is exactly normal, with mean β1 and standard deviation σ / √Sxx."""
    return Normal(np.full(REPEATS, beta1), sigma / np.sqrt(sum_of_products(x, x)))


def fitted_intercepts(x: Array, beta0: float, sigma: float) -> Normal:
    return fitted_slopes(x, beta0, sigma * np.sqrt(np.mean(x**2)))


# One sample


@lesson.question(points=1, kind=Vector())
def true_means(x: Array, beta0: float, beta1: float) -> Array:
    return beta0 + beta1 * x


@true_means.mistake()
def coefficients_swapped(x: Array, beta0: float, beta1: float) -> Array:
    """The two coefficients have changed places. Which of them multiplies x?"""
    return beta1 + beta0 * x


@true_means.mistake()
def intercept_left_out(x: Array, beta1: float) -> Array:
    """Every value is off by the same amount. A line has two coefficients, and you used one."""
    return beta1 * x


@true_means.mistake()
def slope_subtracted(x: Array, beta0: float, beta1: float) -> Array:
    """Your line slopes the wrong way. `beta1` carries its own sign, so its term is added."""
    return beta0 - beta1 * x


@true_means.mistake()
def line_of_the_example(x: Array) -> Array:
    """This is the line of the worked example. Use your own `beta0` and `beta1`."""
    return 5 - 2 * x


@lesson.question(points=3, kind=Draws())
def y_sim(x: Array, y: Array, true_means: Array, sigma: float) -> Normal:
    return Normal(true_means, sigma, x, unlike=y)


@y_sim.mistake(credit=0.5)
def variance_for_sigma(x: Array, true_means: Array, sigma: float) -> Normal:
    """Your errors have standard deviation σ². Textbooks write N(0, σ²), but Python's generators
    take the standard deviation, σ itself."""
    return Normal(true_means, sigma**2, x)


@y_sim.mistake(credit=0.5)
def root_of_sigma(x: Array, true_means: Array, sigma: float) -> Normal:
    """Your errors have standard deviation √σ. `sigma` is a standard deviation already, so it
    needs no square root."""
    return Normal(true_means, np.sqrt(sigma), x)


@y_sim.mistake(credit=0.5)
def sigma_left_out(x: Array, true_means: Array) -> Normal:
    """Your errors have standard deviation 1, which is the generator's default. Where does `sigma`
    come in?"""
    return Normal(true_means, 1, x)


@y_sim.mistake()
def errors_alone(x: Array, sigma: float) -> Normal:
    """These are the errors alone. A response is its true mean plus its error."""
    return Normal(np.zeros(len(x)), sigma, x)


@y_sim.mistake()
def errors_added_to_y(x: Array, y: Array, true_means: Array, sigma: float) -> Normal:
    """You added errors to `y`, which has errors in it already. Start from the true means."""
    return Normal(y, sigma, x, unlike=true_means)


@lesson.question(points=1, kind=NumberFromDraws())
def beta1_hat(x: Array, y_sim: Array) -> float:
    return LineFit(x, y_sim).slope


@beta1_hat.mistake()
def slope_of_y(x: Array, y: Array) -> float:
    """This is the slope for `y`, the sample that you were given. Fit the line to `y_sim`."""
    return LineFit(x, y).slope


@beta1_hat.mistake()
def true_slope_given(beta1: float) -> float:
    """This is the true slope. Estimate it from `x` and `y_sim`, as if you did not know it."""
    return beta1


@beta1_hat.mistake()
def intercept_for_the_slope(x: Array, y_sim: Array) -> float:
    """This is the intercept. `np.polyfit` gives the slope first."""
    return LineFit(x, y_sim).intercept


@beta1_hat.mistake()
def x_and_y_swapped(x: Array, y_sim: Array) -> float:
    """This is the slope for predicting x from y. The predictor goes first in `np.polyfit`."""
    return LineFit(y_sim, x).slope


@lesson.question(points=1, kind=NumberFromDraws())
def beta0_hat(x: Array, y_sim: Array, beta1_hat: float) -> float:
    return y_sim.mean() - beta1_hat * x.mean()


@beta0_hat.mistake(same_slip_as=slope_of_y)
def intercept_of_y(x: Array, y: Array) -> float:
    """This is the intercept for `y`, the sample that you were given. Fit the line to `y_sim`."""
    return LineFit(x, y).intercept


@beta0_hat.mistake()
def true_intercept_given(beta0: float) -> float:
    """This is the true intercept. Estimate it from `x` and `y_sim`, as if you did not know it."""
    return beta0


@beta0_hat.mistake(same_slip_as=intercept_for_the_slope)
def slope_for_the_intercept(x: Array, y_sim: Array) -> float:
    """This is the slope. `np.polyfit` gives the intercept second."""
    return LineFit(x, y_sim).slope


@beta0_hat.mistake(same_slip_as=x_and_y_swapped)
def intercept_with_x_and_y_swapped(x: Array, y_sim: Array) -> float:
    """This is the intercept for predicting x from y. The predictor goes first in `np.polyfit`."""
    return LineFit(y_sim, x).intercept


@lesson.question(points=3, kind=SamplePlot())
def lines_plot(
    x: Array,
    y: Array,
    y_sim: Array,
    true_means: Array,
    sigma: float,
    beta0_hat: float,
    beta1_hat: float,
) -> Drawing:
    true = LineFit(x, true_means)
    lines = [(true.intercept, true.slope), (beta0_hat, beta1_hat)]
    return SampleDrawing(x, y_sim, lines, model=Normal(true_means, sigma, x, unlike=y))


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


@lesson.question(points=3, kind=Simulator((TRIAL_X, 90.0, -7.0, TRIAL_SIGMA)))
def simulate() -> Model:
    return responses


@simulate.mistake(credit=0.5)
def arguments_ignored(beta0: float, beta1: float) -> Model:
    """Your function draws about your study's line whatever line it is given. Use its arguments."""
    return lambda x, _beta0, _beta1, sigma: responses(x, beta0, beta1, sigma)


arguments_ignored.route(lambda beta0, beta1, sigma: lambda x, *_: responses(x, beta0, beta1, sigma))


@lesson.question(points=3, kind=Draws())
def slopes(x: Array, beta1: float, sigma: float) -> Normal:
    return fitted_slopes(x, beta1, sigma)


@slopes.mistake(credit=0.5, same_slip_as=intercept_for_the_slope)
def intercepts_kept(x: Array, beta0: float, sigma: float) -> Normal:
    """These are the intercepts. `np.polyfit` gives the slope first."""
    return fitted_intercepts(x, beta0, sigma)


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
def variance_of_the_slopes(sd_simulated: float) -> float:
    """This is the variance of your slopes. The question asks for their standard deviation."""
    return sd_simulated**2


@sd_simulated.mistake()
def error_of_the_mean(sd_simulated: float, slopes: Array) -> float:
    """This says how precise the mean of all your slopes is. The question asks how much a single
    slope varies, so there is no dividing by the root of their number."""
    return sd_simulated / np.sqrt(len(slopes))


# What theory says


@lesson.question(points=2)
def sd_theory(x: Array, sigma: float) -> float:
    return sigma / np.sqrt(sum_of_products(x, x))


@sd_theory.mistake(credit=0.5)
def variance_of_the_slope(sd_theory: float) -> float:
    """This is the variance of the slope. Take its square root."""
    return sd_theory**2


@sd_theory.mistake()
def root_of_sxx_left_out(x: Array, sigma: float) -> float:
    """You divided by Sxx itself. Check the units: the result is in units of y per unit of x."""
    return sigma / sum_of_products(x, x)


@sd_theory.mistake()
def sd_of_x_for_root_sxx(x: Array, sigma: float) -> float:
    """You divided by the standard deviation of x. Sxx is a sum, so it grows with the sample."""
    return sigma / x.std()


sd_of_x_for_root_sxx.route(lambda x, sigma: sigma / x.std(ddof=1))


@lesson.question(points=2, kind=Draws())
def slopes_4n(x: Array, beta1: float, sigma: float) -> Normal:
    return fitted_slopes(np.tile(x, 4), beta1, sigma)


@slopes_4n.mistake()
def sample_size_unchanged(x: Array, beta1: float, sigma: float) -> Normal:
    """These slopes vary as much as before. Each sample should have four times as many points;
    more repeats of the same study do not make any one slope more precise."""
    return fitted_slopes(x, beta1, sigma)


@slopes_4n.mistake()
def x_multiplied_by_4(x: Array, beta1: float, sigma: float) -> Normal:
    """`4 * x` multiplies each value of an array by four. `np.tile` repeats them."""
    return fitted_slopes(4 * x, beta1, sigma)


@slopes_4n.mistake(credit=0.5, same_slip_as=intercept_for_the_slope)
def intercepts_kept_again(x: Array, beta0: float, sigma: float) -> Normal:
    """These are the intercepts. `np.polyfit` gives the slope first."""
    return fitted_intercepts(np.tile(x, 4), beta0, sigma)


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


lesson.written("explanation", points=3)


# A slip in the model is made again wherever the model is used, and should cost only once.


def recurs(slip: Mistake, wrong_model: Model, *, moves_slopes: bool = True) -> None:
    def in_the_function() -> Model:
        return wrong_model

    def in_the_slopes(copies: int) -> Callable[..., Normal]:
        def formula(x: Array, beta0: float, beta1: float, sigma: float) -> Normal:
            drawn = wrong_model(x, beta0, beta1, sigma)
            return fitted_slopes(np.tile(x, copies), LineFit(x, drawn.means).slope, drawn.sd)

        return formula

    places: list[tuple[Question, Callable[..., Any]]] = [(simulate, in_the_function)]
    if moves_slopes:
        places += [(slopes, in_the_slopes(1)), (slopes_4n, in_the_slopes(4))]
    for question, formula in places:
        formula.__name__, formula.__doc__ = slip.name, slip.hint
        question.mistake(credit=slip.credit, same_slip_as=slip)(formula)


recurs(coefficients_swapped, lambda x, beta0, beta1, sigma: responses(x, beta1, beta0, sigma))
recurs(
    intercept_left_out,
    lambda x, beta0, beta1, sigma: responses(x, 0, beta1, sigma),
    moves_slopes=False,
)
recurs(slope_subtracted, lambda x, beta0, beta1, sigma: responses(x, beta0, -beta1, sigma))
recurs(line_of_the_example, lambda x, beta0, beta1, sigma: responses(x, 5, -2, sigma))
recurs(errors_alone, lambda x, beta0, beta1, sigma: responses(x, 0, 0, sigma))
recurs(variance_for_sigma, lambda x, beta0, beta1, sigma: responses(x, beta0, beta1, sigma**2))
recurs(root_of_sigma, lambda x, beta0, beta1, sigma: responses(x, beta0, beta1, sigma**0.5))
recurs(sigma_left_out, lambda x, beta0, beta1, sigma: responses(x, beta0, beta1, 1))


def slopes_from(simulate: Array, x: Array, beta1: float, sigma: float) -> Normal | None:
    """Slopes from a function whose scatter is wrong in some way that has no name."""
    ratio = LineFit(TRIAL_X, simulate).s_e / TRIAL_SIGMA
    return None if 0.85 < ratio < 1.15 else fitted_slopes(x, beta1, ratio * sigma)


slopes.route(slopes_from)
slopes_4n.route(
    lambda simulate, x, beta1, sigma: slopes_from(simulate, np.tile(x, 4), beta1, sigma)
)
