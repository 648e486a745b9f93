"""Turns whatever a student's variable holds into plain JSON data, called a reading.

A reading is None for no answer. Otherwise it has the value's `type` and one of: `shape` with
`numbers` (None where not finite), `text`, `fields`, `calls`, `error` or `batches` (of a plot).
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from betahat.answers.figures import FigureLog

Reading = dict[str, Any] | None
Recipe = Mapping[str, Any]

MAX_NUMBERS = 100_000
MAX_TEXT = 200


def take_reading(value: Any, recipe: Recipe) -> Reading:
    if value is None or value is Ellipsis:
        return None
    reading: dict[str, Any] = {"type": type(value).__name__}
    if "probes" in recipe and callable(value):
        return reading | {"calls": [_call(value, probe) for probe in recipe["probes"]]}
    if "fields" in recipe:
        return reading | {"fields": {name: _field(value, name) for name in recipe["fields"]}}
    if isinstance(value, str | bool | np.bool_):
        reading["text"] = str(value)[:MAX_TEXT]
        with suppress(ValueError):  # a number that was formatted, as by f"{s_e:.4f}"
            return reading | _numbers(float(reading["text"]))
        return reading
    return reading | _numbers(value)


def read_answer(
    namespace: Mapping[str, Any], name: str, recipe: Recipe, figures: FigureLog
) -> Reading:
    if recipe.get("plot"):
        batches = figures.claim(name)
        return {"type": "plot", "batches": batches} if batches else None
    return take_reading(namespace.get(spelling_of(name, namespace)), recipe)


def spelling_of(name: str, namespace: Mapping[str, Any]) -> str:
    """The student's variable for a question: `SSE` will do for `sse`, and `xbar` for `x_bar`."""
    if namespace.get(name) is not None or len(name) == 1:  # `X` is not `x`
        return name
    alike = [
        other
        for other in namespace
        if other != name and other[:1] != "_" and _folded(other) == _folded(name)
    ]
    return alike[0] if len(alike) == 1 else name


def _folded(name: str) -> str:
    """A short name keeps its underscore: `se` is more likely a standard error than `s_e`."""
    return name.lower().replace("_", "") if len(name) > 3 else name.lower()


def as_arguments(probe: list[Any]) -> list[Any]:
    return [np.array(item, dtype=float) if isinstance(item, list) else item for item in probe]


def _numbers(value: Any) -> dict[str, Any]:
    try:
        if isinstance(value, range | list | tuple) and len(value) > MAX_NUMBERS:
            return {"shape": [len(value)]}
        array = np.asarray(value)
        if array.dtype.kind in "SU" and array.size == 1:
            return {"text": str(array.item())[:MAX_TEXT]}
        if array.dtype.kind not in "iufO":
            return {}
        if array.size > MAX_NUMBERS:
            return {"shape": list(array.shape)}
        numbers = array.astype(float).ravel().tolist()
    except (TypeError, ValueError, OverflowError):
        return {}
    return {
        "shape": list(array.shape),
        "numbers": [number if math.isfinite(number) else None for number in numbers],
    }


def _call(function: Any, probe: list[Any]) -> Reading:
    try:
        return take_reading(function(*as_arguments(probe)), {})
    except Exception as error:
        return {"type": "error", "error": f"{type(error).__name__}: {error}"[:MAX_TEXT]}


def _field(value: Any, name: str) -> Reading:
    """A column or key of a table, in any letter case, or an attribute of a fitted model."""
    if hasattr(value, "keys") and not isinstance(value, type):
        for key in value.keys():  # noqa: SIM118 - iterating a Series gives values, not keys
            if str(key).strip().lower() == name.lower():
                return take_reading(value[key], {})
        return None
    return take_reading(getattr(value, name, None), {})
