"""Checking the conditions: Anscombe's quartet, seaborn on the tips, five studies to diagnose."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from betahat import Assignment, Choice, Dataset, Drawing, Plot, Vector

from .choices import DIAGNOSIS_SPELLINGS
from .faults import DIAGNOSES, cooks_distances, draw_with_fault, leverages
from .formulas import Array, LineFit
from .residual_plots import add_wrong_horizontal_axes
from .simulate import pick_story

STUDIES = "abcde"
ROWS = 100
DAYS = ("Thur", "Sat", "Sun")  # Friday has too few bills to show a pattern
GROUPINGS = ("sex", "time")  # the worked example has "smoker"

lesson = Assignment("Checking the conditions", files=["anscombe.csv", "cars.csv", "tips.csv"])


@lesson.data
def draw(rng: np.random.Generator, story_rng: np.random.Generator) -> Dataset:
    story = pick_story(story_rng)
    given = {"x_label": story.x.label, "y_label": story.y.label}
    given |= {"my_day": str(story_rng.choice(DAYS)), "my_group": str(story_rng.choice(GROUPINGS))}
    # Drawn independently, so that four diagnoses say nothing about the fifth; and from story_rng,
    # so that screening cannot favour the faults that pass it most easily.
    faults = {study: str(story_rng.choice(DIAGNOSES)) for study in STUDIES}
    columns: dict[str, Array] = {}
    for study, fault in faults.items():
        fit = draw_with_fault(story, rng, ROWS, fault)
        columns |= {f"x_{study}": fit.x, f"y_{study}": fit.y}
    text = (
        f"**Your studies: {story.name}.** {story.study.format(n=ROWS)} The study was carried out "
        "five times, A to E, and each time the rows were written down in the order in which they "
        "were collected. The data is simulated.\n\n"
        f"- Columns `x_a` to `x_e` hold the predictor: {story.x.label}\n"
        f"- Columns `y_a` to `y_e` hold the response: {story.y.label}\n"
        "- `x` and `y` are those of study A.\n\n"
        f'For the tips data, `my_day` is `"{given["my_day"]}"` and `my_group` is '
        f'`"{given["my_group"]}"`.'
    )
    return Dataset(pd.DataFrame(columns), story.name, text, given, truth={"faults": faults})


@cache
def real_data(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).parents[1] / "data" / f"{name}.csv")


def fit_of(rows: pd.DataFrame, x: str, y: str) -> LineFit:
    return LineFit(rows[x].to_numpy(dtype=float), rows[y].to_numpy(dtype=float))


@cache
def tips_fit(column: str = "", value: str = "") -> LineFit:
    """Tip on bill, for all the rows or for those with this value in this column."""
    tips = real_data("tips")
    return fit_of(tips[tips[column] == value] if column else tips, "total_bill", "tip")


@cache
def set_3_fit(without_x: int | None = None) -> LineFit:
    anscombe = real_data("anscombe")
    return fit_of(anscombe[anscombe["x3"] != without_x], "x3", "y3")


@cache
def largest_group_fit(day: str, column: str) -> LineFit:
    rows = real_data("tips").query("day == @day")
    return fit_of(rows[rows[column] == rows[column].mode()[0]], "total_bill", "tip")


def with_lines(points: LineFit, *fits: LineFit) -> Drawing:
    return Drawing(points.x, points.y, lines=[(fit.intercept, fit.slope) for fit in fits])


# Anscombe's quartet


@lesson.question(points=2)
def slope_without_outlier() -> float:
    return set_3_fit(without_x=13).slope


@slope_without_outlier.mistake()
def outlier_kept() -> float:
    """This is the slope of all eleven points. Leave the outlier out of both x and y."""
    return set_3_fit().slope


@slope_without_outlier.mistake()
def last_point_dropped() -> float:
    """You left out the point furthest to the right. The outlier is the one far above the rest."""
    return set_3_fit(without_x=14).slope


@slope_without_outlier.mistake()
def intercept_for_the_slope() -> float:
    """This is the intercept. `np.polyfit` gives the slope first."""
    return set_3_fit(without_x=13).intercept


# Seaborn on the tips


@lesson.question(points=2, kind=Plot())
def tips_regplot(my_day: str) -> Drawing:
    return with_lines(tips_fit("day", my_day), tips_fit("day", my_day))


@tips_regplot.mistake(credit=0.5)
def every_day_plotted() -> Drawing:
    """This shows the bills of every day. Keep only the rows whose `day` is `my_day`."""
    return with_lines(tips_fit(), tips_fit())


@cache
def bill_on_tip(day: str) -> LineFit:
    return LineFit(tips_fit("day", day).y, tips_fit("day", day).x)


@tips_regplot.mistake(credit=0.5)
def bill_against_tip(my_day: str) -> Drawing:
    """Your axes are swapped, so this line predicts the bill. The response, the tip, goes up the
    side."""
    return with_lines(bill_on_tip(my_day), bill_on_tip(my_day))


@lesson.question(points=2, kind=Plot())
def tips_residplot(my_day: str) -> Drawing:
    return Drawing(tips_fit("day", my_day).x, tips_fit("day", my_day).residuals)


@tips_residplot.mistake(credit=0.5, same_slip_as=every_day_plotted)
def residuals_of_every_day() -> Drawing:
    """This shows the residuals of every day. Keep only the rows whose `day` is `my_day`."""
    return Drawing(tips_fit().x, tips_fit().residuals)


@tips_residplot.mistake(credit=0.5, same_slip_as=bill_against_tip)
def residuals_of_the_bill(my_day: str) -> Drawing:
    """These are the residuals of a line that predicts the bill. The response is the tip."""
    return Drawing(bill_on_tip(my_day).x, bill_on_tip(my_day).residuals)


@tips_residplot.mistake()
def tips_for_residuals(my_day: str) -> Drawing:
    """This shows the tips themselves. `residplot` shows what is left of them after the fit."""
    return Drawing(tips_fit("day", my_day).x, tips_fit("day", my_day).y)


@lesson.question(points=2, kind=Plot())
def tips_lmplot(my_group: str) -> Drawing:
    groups = real_data("tips")[my_group].unique()
    return with_lines(tips_fit(), *(tips_fit(my_group, group) for group in groups))


@tips_lmplot.mistake(credit=0.5)
def grouped_by_smoker() -> Drawing:
    """These are the groups of the worked example. Give `hue` your own `my_group`."""
    return with_lines(tips_fit(), tips_fit("smoker", "Yes"), tips_fit("smoker", "No"))


@tips_lmplot.mistake()
def one_line_for_all() -> Drawing:
    """This fits one line to everybody. `hue` gives each group a colour and a line of its own."""
    return with_lines(tips_fit(), tips_fit())


@tips_lmplot.mistake(credit=0.5)
def groups_apart(my_group: str) -> Drawing:
    """This has one group to a plot. With `hue` and no `col`, the lines can be compared in one."""
    group = tips_fit(my_group, real_data("tips")[my_group].iloc[0])
    return with_lines(group, group)


@tips_lmplot.mistake(credit=0.5)
def one_day_only(my_day: str, my_group: str) -> Drawing:
    """This shows the bills of one day. This question is about all the rows of `tips`."""
    # The day's other group may be empty.
    return with_lines(tips_fit("day", my_day), largest_group_fit(my_day, my_group))


# The tools, on study A


@lesson.question(points=1, kind=Vector())
def residuals(x: Array, y: Array) -> Array:
    return LineFit(x, y).residuals


@residuals.mistake(credit=0.5)
def fitted_minus_observed(residuals: Array) -> Array:
    """Every sign is reversed. A point above the line should have a positive residual."""
    return -residuals


@residuals.mistake()
def fitted_values_given(x: Array, y: Array) -> Array:
    """These are the fitted values. A residual is what is left of an observation after the fit."""
    return LineFit(x, y).fitted


@residuals.mistake()
def coefficients_swapped(x: Array, y: Array) -> Array:
    """The two coefficients have changed places. `np.polyfit` gives the slope first."""
    fit = LineFit(x, y)
    return y - (fit.slope + fit.intercept * x)


@lesson.question(points=2, kind=Plot())
def residual_plot(x: Array, y: Array, residuals: Array) -> Drawing:
    return Drawing(LineFit(x, y).fitted, residuals)


residual_plot.route(lambda y, residuals: Drawing(y - residuals, residuals))
add_wrong_horizontal_axes(residual_plot)


@lesson.question(points=2, kind=Plot())
def order_plot(residuals: Array, n: int) -> Drawing:
    return Drawing(np.arange(n), residuals, joined=True)


@order_plot.mistake()
def responses_in_order(y: Array, n: int) -> Drawing:
    """This plots y itself, where the effect of x hides any pattern. Plot the residuals."""
    return Drawing(np.arange(n), y, joined=True)


@lesson.question(points=2, kind=Plot())
def residual_histogram(residuals: Array) -> Drawing:
    return Drawing(histogram=residuals)


@residual_histogram.mistake()
def histogram_of_y(y: Array) -> Drawing:
    """This is a histogram of y. It is the errors that should be normal; y need not be."""
    return Drawing(histogram=y)


@lesson.question(points=1, kind=Vector())
def leverage(x: Array) -> Array:
    return leverages(x)


@leverage.mistake(credit=0.5)
def first_term_left_out(leverage: Array, n: int) -> Array:
    """Every value is too small by the same amount. Even a point at the mean of x has some pull."""
    return leverage - 1 / n


@leverage.mistake()
def variance_for_sxx(x: Array, n: int) -> Array:
    """You divided by the variance of x. Sxx is the sum of the squared deviations."""
    return 1 / n + (x - x.mean()) ** 2 / x.var()


variance_for_sxx.route(lambda x, n: 1 / n + (x - x.mean()) ** 2 / x.var(ddof=1))


@lesson.question(points=2, kind=Vector())
def cooks_d(residuals: Array, leverage: Array) -> Array:
    return cooks_distances(residuals, leverage)


@cooks_d.mistake(credit=0.5)
def two_left_out(cooks_d: Array) -> Array:
    """Every value is twice too large. The formula divides by the number of coefficients."""
    return 2 * cooks_d


@cooks_d.mistake(credit=0.5)
def bracket_not_squared(cooks_d: Array, leverage: Array) -> Array:
    """Your values are a little too small. Look at the power of 1 − h."""
    return cooks_d * (1 - leverage)


@cooks_d.mistake(credit=0.5)
def variance_divides_by_n(cooks_d: Array, n: int) -> Array:
    """Your s_e² divides by n, as `np.var` does. The fit used up two degrees of freedom."""
    return cooks_d * n / (n - 2)


# The diagnoses

# Each hint says what the student's own choice would look like, and so gives no answer away.
HINTS = {
    "curve": "A curve shows as one arch or bowl in the residuals against the fitted values. Does "
    "the middle of your band really bend?",
    "unequal variance": "Unequal variance shows as a funnel in the residuals against the fitted "
    "values. Is one end of your band really several times as tall as the other?",
    "dependence": "Dependence shows as slow waves in the residuals in order, with long runs on "
    "one side of zero. Do your residuals really stay close to their neighbours?",
    "skew": "Skew bends the whole Q–Q plot one way, like a bow. One stray point, or two ends that "
    "turn opposite ways, is something else. Look at the other three plots first.",
    "influential point": "An influential point has a Cook's distance above 1. Some point always "
    "has the largest, so read the scale of that plot.",
    "none": "One of the four plots shows a plain fault. Compare each with the gallery.",
}


def named(name: str, body: Callable[..., Any], hint: str = "") -> Callable[..., Any]:
    body.__name__, body.__doc__ = name, hint
    return body


def ask_for_diagnosis(study: str) -> None:
    def chooses(option: str) -> Callable[..., str | None]:
        return lambda faults: None if faults[study] == option else option

    formula = named(f"diagnosis_{study}", lambda faults: faults[study])
    question = lesson.question(points=2, kind=Choice(DIAGNOSES, DIAGNOSIS_SPELLINGS))(formula)
    for option, hint in HINTS.items():
        question.mistake()(named(f"sees_{option.replace(' ', '_')}", chooses(option), hint))


for study in STUDIES:
    ask_for_diagnosis(study)

lesson.written("advice", points=3)
