"""Draws one student's study from a story."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from betahat import Dataset

from .formulas import Array
from .stories import STORIES, Story


def pick_story(story_rng: np.random.Generator) -> Story:
    return STORIES[story_rng.integers(len(STORIES))]


def draw_line(story: Story, rng: np.random.Generator, r2: tuple[float, float]) -> dict[str, float]:
    """True parameters, with σ set so that the line explains a share of the variance within `r2`."""
    low, high = story.x_range
    beta1 = rng.uniform(*story.slopes)
    beta0 = rng.uniform(*story.middle_ys) - beta1 * (low + high) / 2
    explained = rng.uniform(*r2)
    sigma = abs(beta1) * (high - low) / np.sqrt(12) * np.sqrt((1 - explained) / explained)
    return {"beta0": float(beta0), "beta1": float(beta1), "sigma": float(sigma)}


def draw_study(
    story: Story,
    rng: np.random.Generator,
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


def draw_new_x(story: Story, story_rng: np.random.Generator, *, inside: bool) -> float:
    """A value to predict at: well inside the story's range, or well beyond its top."""
    low, high = story.x_range
    position = story_rng.uniform(0.25, 0.75) if inside else story_rng.uniform(1.25, 1.6)
    return float(round(low + position * (high - low), story.x.decimals))


def is_clear_of_the_ends(at: float, x: Array) -> bool:
    """So that nobody can doubt whether a prediction there is an extrapolation."""
    return bool(min(abs(at - x.min()), abs(at - x.max())) > 0.1 * np.ptp(x))


def is_possible(y: Array, possible_ys: list[float]) -> bool:
    """Drawing again keeps the errors near normal; clipping would pile values up at the limit."""
    return bool(possible_ys[0] <= y.min() and y.max() <= possible_ys[1])
