"""Checking the conditions: Anscombe's quartet, seaborn on the tips, five studies to diagnose."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from betahat import Assignment, Choice, Dataset, Drawing, Plot, Vector

from .common import library, line, stories, studies, variation
from .common.choices import DIAGNOSIS_SPELLINGS
from .common.faults import DIAGNOSES, draw_with_fault
from .common.formulas import Array, LineFit

STORIES = stories.ALL
STUDIES = "abcde"
ROWS = 100
DAYS = ("Thur", "Sat", "Sun")  # Friday has too few bills to show a pattern
GROUPS = {"sex": ("Female", "Male"), "time": ("Dinner", "Lunch")}  # the example has "smoker"

lesson = Assignment(
    "Checking the conditions",
    catalogue=[library, line, variation],
    leave_out=["df_is_n_minus_1"],  # on this many rows, three figures cannot show it
    files=["anscombe.csv", "cars.csv", "tips.csv"],
)


@lesson.data
def draw(rng: Generator, story_rng: Generator) -> Dataset:
    story = studies.pick(STORIES, story_rng)
    given = {"x_label": story.x.label, "y_label": story.y.label}
    given |= {"my_day": str(story_rng.choice(DAYS)), "my_group": str(story_rng.choice([*GROUPS]))}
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


def fit_of(rows: pd.DataFrame, x: str = "total_bill", y: str = "tip") -> LineFit:
    return LineFit(rows[x].to_numpy(dtype=float), rows[y].to_numpy(dtype=float))


@cache
def tips_where(**equal: str) -> pd.DataFrame:
    tips = real_data("tips")
    return tips[(tips[list(equal)] == list(equal.values())).all(axis=1)]


@cache
def tips_fit(**equal: str) -> LineFit:
    return fit_of(tips_where(**equal))


@cache
def set_3_fit(without_x: int | None = None) -> LineFit:
    anscombe = real_data("anscombe")
    return fit_of(anscombe[anscombe["x3"] != without_x], "x3", "y3")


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


@lesson.quantity()
def day_tips(my_day: str) -> pd.DataFrame:
    return tips_where(day=my_day)


@lesson.quantity()
def day_fit(day_tips: pd.DataFrame) -> LineFit:
    return fit_of(day_tips)


@day_fit.slip(credit=0.5, names={"tips_residplot": "residuals_of_every_day"})
def every_day_plotted() -> LineFit:
    """This shows the bills of every day. Keep only the rows whose `day` is `my_day`."""
    return tips_fit()


@day_fit.slip(credit=0.5, names={"tips_residplot": "residuals_of_the_bill"})
def bill_against_tip(day_fit: LineFit) -> LineFit:
    """Your axes are swapped, so the line predicts the bill. The response is the tip."""
    return LineFit(day_fit.y, day_fit.x)


@lesson.question(points=2, kind=Plot())
def tips_regplot(day_fit: LineFit) -> Drawing:
    return with_lines(day_fit, day_fit)


@lesson.question(points=2, kind=Plot())
def tips_residplot(day_fit: LineFit) -> Drawing:
    # seaborn names the response, which is the larger bill if the two were swapped
    response = "tip" if day_fit.y.sum() < day_fit.x.sum() else "total_bill"
    return Drawing(day_fit.x, day_fit.residuals, misleading_labels=[response])


@tips_residplot.mistake()
def tips_for_residuals(day_fit: LineFit) -> Drawing:
    """This shows the tips themselves. `residplot` shows what is left of them after the fit."""
    return Drawing(day_fit.x, day_fit.y)


@lesson.question(points=2, kind=Plot())
def tips_lmplot(my_group: str) -> Drawing:
    return with_lines(tips_fit(), *(tips_fit(**{my_group: group}) for group in GROUPS[my_group]))


@tips_lmplot.mistake(credit=0.5)
def grouped_by_smoker() -> Drawing:
    """These are the groups of the worked example. Give `hue` your own `my_group`."""
    return with_lines(tips_fit(), tips_fit(smoker="Yes"), tips_fit(smoker="No"))


@tips_lmplot.mistake()
def one_line_for_all() -> Drawing:
    """This fits one line to everybody. `hue` gives each group a colour and a line of its own."""
    return with_lines(tips_fit(), tips_fit())


@tips_lmplot.mistake(credit=0.5)
def groups_apart(my_group: str) -> Drawing:
    """This has one group to a plot. With `hue` and no `col`, the lines can be compared in one."""
    group = tips_fit(**{my_group: GROUPS[my_group][0]})
    return with_lines(group, group)


@tips_lmplot.mistake(credit=0.5)
def one_day_only(my_day: str, my_group: str) -> Drawing:
    """This shows the bills of one day. This question is about all the rows of `tips`."""
    largest = tips_where(day=my_day)[my_group].mode()[0]  # the day's other group may be empty
    return with_lines(tips_fit(day=my_day), tips_fit(day=my_day, **{my_group: largest}))


# The tools, on study A

lesson.ask("residuals", points=1)
lesson.ask("residual_plot", points=2)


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
def leverage(x: Array, n: int, x_bar: float, Sxx: float) -> Array:
    return 1 / n + (x - x_bar) ** 2 / Sxx


@leverage.mistake(credit=0.5)
def first_term_left_out(leverage: Array, n: int) -> Array:
    """Every value is too small by the same amount. Even a point at the mean of x has some pull."""
    return leverage - 1 / n


@lesson.question(points=2, kind=Vector())
def cooks_d(residuals: Array, s2_e: float, leverage: Array) -> Array:
    return residuals**2 / (2 * s2_e) * leverage / (1 - leverage) ** 2


@cooks_d.mistake(credit=0.5)
def two_left_out(cooks_d: Array) -> Array:
    """Every value is twice too large. The formula divides by the number of coefficients."""
    return 2 * cooks_d


@cooks_d.mistake(credit=0.5)
def bracket_not_squared(cooks_d: Array, leverage: Array) -> Array:
    """Your values are a little too small. Look at the power of 1 − h."""
    return cooks_d * (1 - leverage)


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


RUBRIC = [
    (0.5, "You describe the pattern, in the plot that shows it."),
    (0.5, "You tie the pattern to the condition that it breaks, or to influence."),
    (1, "You say which results this fault puts in doubt."),
    (1, "You suggest a next step that suits the fault."),
]
lesson.written("advice", points=3, rubric=RUBRIC)
