"""Checks the form of a reading, since the process that made it ran a student's code."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError, model_validator

from betahat.answers.capture import MAX_TEXT, Reading, Recipe

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Path = Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=1)]


class _Panel(BaseModel):
    points: list[Path]
    lines: list[Path]
    bars: list[Annotated[list[tuple[FiniteFloat, FiniteFloat, FiniteFloat]], Field(min_length=1)]]
    xlabel: Text
    ylabel: Text
    legend: NonNegativeInt


class _Reading(BaseModel):
    type: Text
    shape: list[NonNegativeInt] = Field([], max_length=32)
    numbers: list[FiniteFloat | None] = []
    text: Text = ""
    error: Text = ""
    calls: list["_Reading | None"] = []
    fields: dict[str, "_Reading | None"] = {}
    batches: list[Annotated[list[_Panel], Field(min_length=1)]] = []

    @model_validator(mode="after")
    def _numbers_fill_the_shape(self) -> "_Reading":
        given = self.model_fields_set
        if "numbers" in given and (
            "shape" not in given or len(self.numbers) != math.prod(self.shape)
        ):
            raise ValueError("the numbers do not fill the shape")
        return self


def sound_reading(value: Any, recipe: Recipe) -> Reading:
    """The reading, or None if it is not one that this recipe could have produced."""
    if value is None:
        return None
    try:
        reading = _Reading.model_validate(value)
    except ValidationError:
        return None
    given = reading.model_fields_set
    as_asked = (
        list(reading.fields) == list(recipe.get("fields", []))
        and ("calls" not in given or len(reading.calls) == len(recipe.get("probes", [])))
        and bool(reading.batches) == bool(recipe.get("plot"))
    )
    sound: dict[str, Any] = value
    return sound if as_asked else None
