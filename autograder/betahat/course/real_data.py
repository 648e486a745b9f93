"""An instructor's own CSV as an assignment's data, whole or sampled for each student."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from betahat.errors import BetahatError
from betahat.lms.data_files import read_data
from betahat.questions.dataset import Dataset

MIN_ROWS = 3
MAX_SAMPLES = 100


def read_xy(path: Path, x: str, y: str, others: Sequence[str] = ()) -> pd.DataFrame:
    data = read_data(path, [x, y], others)
    if len(data) < MIN_ROWS:
        raise BetahatError(f"{path.name} has {len(data)} rows of data; {MIN_ROWS} are the least.")
    for column in data.columns[:2]:
        if data[column].nunique() == 1:
            raise BetahatError(
                f"In {path.name}, column {column!r} is {data[column].iloc[0]:g} in every row. "
                "It has to vary."
            )
    return data


def csv_data(
    path: Path,
    *,
    x: str,
    y: str,
    others: Sequence[str] = (),
    sample: int | None = None,
    text: str = "",
) -> Callable[[np.random.Generator], Dataset]:
    """A function to pass to `Assignment.data`. With `sample`, each student gets that many rows."""

    @cache  # read only when drawing: marking works from the data that was issued
    def table() -> pd.DataFrame:
        data = read_xy(Path(path), x, y, others)
        if sample is not None and not MIN_ROWS <= sample <= len(data):
            raise BetahatError(f"A sample of {sample} rows cannot be drawn from {len(data)}.")
        return data

    def draw(rng: np.random.Generator) -> Dataset:
        for _ in range(MAX_SAMPLES):
            rows = table() if sample is None else table().sample(sample, random_state=rng)
            if rows.iloc[:, :2].nunique().min() > 1:
                return Dataset(rows.sort_index().reset_index(drop=True), text=text, real=True)
        raise BetahatError(f"Samples of {sample} rows hardly ever vary in both {x!r} and {y!r}.")

    return draw
