"""Draws one student's study from a story, and says which draws are fit to issue."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from betahat import Dataset

from .formulas import Array
from .stories import Story


def pick(stories: Sequence[Story], story_rng: Generator) -> Story:
    return stories[int(story_rng.integers(len(stories)))]


def draw_line(story: Story, rng: Generator, r2: tuple[float, float]) -> dict[str, float]:
    """True parameters, with σ set so that the line explains a share of the variance within `r2`."""
    low, high = story.x_range
    beta1 = rng.uniform(*story.slopes)
    beta0 = rng.uniform(*story.middle_ys) - beta1 * (low + high) / 2
    explained = rng.uniform(*r2)
    sigma = abs(beta1) * (high - low) / np.sqrt(12) * np.sqrt((1 - explained) / explained)
    return {"beta0": float(beta0), "beta1": float(beta1), "sigma": float(sigma)}


def draw_study(
    story: Story,
    rng: Generator,
    n: int,
    line: Mapping[str, float],
    *,
    given: Mapping[str, Any] | None = None,
    more_text: str = "",
) -> Dataset:
    """Y = β0 + β1·x + ε, rounded as it would be measured. Screen it with `is_possible`."""
    x = story.x.measure(rng.uniform(*story.x_range, n))
    y = story.y.measure(line["beta0"] + line["beta1"] * x + rng.normal(0, line["sigma"], n))
    text = (
        f"**Your study: {story.name}.** {story.study.format(n=n)} The data is simulated.\n\n"
        f"- `x`, the predictor, is column `{story.x.column}`: {story.x.label}\n"
        f"- `y`, the response, is column `{story.y.column}`: {story.y.label}\n\n{more_text}"
    )
    return Dataset(
        pd.DataFrame({story.x.column: x, story.y.column: y}),
        story=story.name,
        text=text.strip(),
        given={"x_label": story.x.label, "y_label": story.y.label, **(given or {})},
        truth={**line, "possible_ys": list(story.possible_ys)},
    )


def draw_new_x(story: Story, story_rng: Generator, *, inside: bool) -> float:
    """A value to predict at: well inside the story's range, or well beyond its top."""
    return story.x_at(story_rng.uniform(0.25, 0.75) if inside else story_rng.uniform(1.25, 1.6))


def draw_off_centre_x(story: Story, story_rng: Generator) -> float:
    """Inside the range, and far enough from its middle for (x₀ − x̄)² to matter."""
    return story.x_at(0.5 + story_rng.choice([-1, 1]) * story_rng.uniform(0.22, 0.3))


def draw_places(story: Story, story_rng: Generator) -> tuple[dict[str, Any], str]:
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


def three_decimals_give_three_figures(beta0_hat: float, beta1_hat: float, r: float) -> bool:
    return min(abs(beta0_hat), abs(beta1_hat), abs(r)) >= 0.1


def decision_is_plain(p_value: float, rejects: bool) -> bool:
    """`rejects` comes from `story_rng`, so half the class rejects. No p rounds to 0.000."""
    return 0.0006 < p_value < 0.01 if rejects else p_value > 0.12


def x_new_is_inside(x: Array, x_new: float) -> bool:
    return bool(x.min() < x_new < x.max())


def no_factor_hides_a_slip(x: Array, n: int) -> bool:
    """Rounded x can make two slips exactly equal, which screening would take for algebra."""
    factors = [1, n / (n - 1), (n - 1) / n]
    return not np.isclose([[x.std()], [x.std(ddof=1)], [np.ptp(x) / 2]], factors).any()


def is_clear_of_the_ends(x_in_doubt: float, x: Array) -> bool:
    """So that nobody can doubt whether a prediction there is an extrapolation."""
    return bool(min(abs(x_in_doubt - x.min()), abs(x_in_doubt - x.max())) > 0.1 * np.ptp(x))


def is_possible(y: Array, possible_ys: list[float]) -> bool:
    """Drawing again keeps the errors near normal; clipping would pile values up at the limit."""
    return bool(possible_ys[0] <= y.min() and y.max() <= possible_ys[1])


# From 14 rows on, the t quantiles for n − 1 and n − 2 degrees of freedom are too close to mark.
FEW_ROWS = range(10, 14)
FOR_TESTS_AND_PREDICTIONS = (
    is_possible,
    x_new_is_inside,
    is_clear_of_the_ends,
    decision_is_plain,
    three_decimals_give_three_figures,
    no_factor_hides_a_slip,
)
