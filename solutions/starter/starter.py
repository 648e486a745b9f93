"""A new assignment: its data and its questions. The notebook of the same name is in source/."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from betahat import Assignment, Choice, Dataset
from solutions.library_fits import BY_HAND_ALLOWS, LIBRARY_FITS

Array = NDArray[np.float64]

lesson = Assignment("A new assignment", library_fits=LIBRARY_FITS, by_hand_allows=BY_HAND_ALLOWS)


@lesson.data
def draw(rng: np.random.Generator, story_rng: np.random.Generator) -> Dataset:
    n = story_rng.integers(15, 21)
    slope = rng.choice([-1, 1]) * rng.uniform(1.5, 3.0)
    dose = rng.uniform(1, 10, n).round(1)
    height = (60 + slope * dose + rng.normal(0, 4, n)).round(1)
    return Dataset(
        pd.DataFrame({"dose_ml": dose, "height_cm": height}),
        text=f"{n} simulated seedlings were given `x` ml of a new feed and grew to `y` cm.",
    )


# The function's name is the student's variable, and the id of its cell in the notebook.
@lesson.question(points=1)
def x_bar(x: Array) -> float:
    return x.mean()


# A parameter that names an earlier question lets a slip there follow through.
@lesson.question(points=2, by_hand=True)
def slope(x: Array, y: Array, x_bar: float) -> float:
    return np.sum((x - x_bar) * (y - np.mean(y))) / np.sum((x - x_bar) ** 2)


# The docstring of a mistake is the hint that the student reads.
@slope.mistake(credit=0.5)
def mixed_divisors(slope: float, n: int) -> float:
    """`np.cov` divides by n − 1 and `np.var` by n. The two sums need no divisor at all."""
    return slope * n / (n - 1)


@lesson.question(points=1, kind=Choice(["taller", "shorter"]))
def direction(slope: float) -> str:
    return "taller" if slope > 0 else "shorter"


RUBRIC = [
    (1, "You give the slope as the change in mean height per ml of feed."),
    (1, "You give its direction and its units."),
]
lesson.written("meaning", points=2, rubric=RUBRIC)
