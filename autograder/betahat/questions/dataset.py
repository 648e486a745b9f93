"""One student's data, with the story around it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Dataset:
    data: pd.DataFrame  # the first column is x and the second is y
    story: str = ""  # a short name, by which the class report groups students
    text: str = ""  # Markdown that the setup cell shows
    given: Mapping[str, Any] = field(default_factory=dict)  # JSON values that the student is told
    truth: Mapping[str, Any] = field(default_factory=dict)  # JSON values that stay secret
    real: bool = False  # observed rather than simulated, so it is issued even if not screened

    def inputs(self) -> dict[str, Any]:
        """What a formula may name as a parameter, besides earlier questions."""
        x, y = self._x_and_y
        return {**self.truth, **self.given, "data": self.data, "x": x, "y": y, "n": len(x)}

    @cached_property
    def _x_and_y(self) -> list[Any]:
        return [self.data[column].to_numpy(dtype=float) for column in self.data.columns[:2]]

    @cached_property
    def csv(self) -> bytes:
        return self.data.to_csv(index=False, lineterminator="\n").encode()
