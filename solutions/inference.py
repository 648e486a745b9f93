"""Inference for a line: standard errors, the test of the slope, `linregress` and intervals.

There is no class plot: the data is screened on its p-value, so the slopes are no random sample.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from betahat import Assignment, Dataset, Table

from .common import library, line, prediction, slope, stories, studies, variation
from .common.formulas import Array, LineFit, two_sided_p
from .library_fits import BY_HAND_ALLOWS, LIBRARY_FITS

STORIES = stories.FOR_INTERVALS
PARTS = ("slope", "intercept", "rvalue", "pvalue", "stderr", "intercept_stderr")

sheet = Assignment(
    "Inference for a line",
    catalogue=[library, line, variation, slope, prediction],
    files=["cars.csv"],
    library_fits=LIBRARY_FITS,
    by_hand_allows=BY_HAND_ALLOWS,
)
for screen in studies.FOR_TESTS_AND_PREDICTIONS:
    sheet.screen(screen)


@sheet.data
def draw(rng: Generator, story_rng: Generator) -> Dataset:
    story = studies.pick(STORIES, story_rng)
    n = int(story_rng.choice(studies.FEW_ROWS))
    rejects = bool(story_rng.random() < 0.5)
    truth = studies.draw_line(story, rng, r2=(0.5, 0.65)) | {"rejects": rejects}
    if not rejects:
        # The effect is as real as in any other study, but x varies too little to show it.
        low, high = story.x_range
        story = replace(story, x_range=(low + 0.32 * (high - low), high - 0.32 * (high - low)))
    given, request = studies.draw_places(story, story_rng)
    return studies.draw_study(story, rng, n, truth, given=given, more_text=request)


sheet.ask("Sxx", points=1)
sheet.ask("beta1_hat", points=1, by_hand=True)
sheet.ask("beta0_hat", points=1, by_hand=True)
sheet.ask("s_e", points=2, by_hand=True)
sheet.ask("se_beta1", points=2, by_hand=True)
sheet.ask("se_beta0", points=2, by_hand=True)
sheet.ask("t_stat", points=2, by_hand=True)
sheet.ask("p_value", points=2, by_hand=True)
sheet.ask("decision", points=1)
sheet.ask("r", points=1, by_hand=True)


@sheet.question(
    points=2,
    kind=Table(PARTS, wanted="the whole result of `linregress`", fitted=True),
    tolerance=slope.SMALL,
)
def result(fit: LineFit) -> dict[str, float]:
    p = two_sided_p(fit.slope / fit.se_slope, fit.df)
    parts = (fit.slope, fit.intercept, fit.r, p, fit.se_slope, fit.se_mean(0))
    return dict(zip(PARTS, parts, strict=True))


@result.mistake(credit=0.5, same_slip_as=line.column_shaped_x)
def one_fit_for_each_row(n: int) -> dict[str, Array]:
    """You have n slopes of 0: your x is a column of shape (n, 1), so each row was fitted on its
    own. `linregress` wants flat arrays."""
    return {"slope": np.zeros(int(n))}


sheet.ask("r2", points=1, tolerance=slope.SMALL).route(lambda r: r**2)
sheet.ask("t_crit", points=1, allow_typed=True)  # it may come from a printed table
sheet.ask("slope_ci", points=2)
sheet.ask("y_new", points=1)
sheet.ask("se_mean", points=1)
sheet.ask("mean_ci", points=2)
sheet.ask("se_pred", points=1)
sheet.ask("prediction_interval", points=2)
sheet.ask("prediction_type", points=1)

RUBRIC = [
    (1, "Your conclusion fits your p-value, and claims no more than a test can show."),
    (1, "You give the slope's interval as plausible changes in the mean per unit of x."),
    (0.5, "You say that one interval is for the mean, and one for a new observation."),
    (0.5, "You explain that a new observation also scatters about the mean."),
]
sheet.written("conclusion", points=3, rubric=RUBRIC)
