"""A student who overwrites `x`, `y` or `n` has made one slip, however many answers use it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed, read_like
from betahat.errors import AuthorError
from betahat.questions.key import Key

CREDIT = 0.5


def as_changed(key: Key, changed: Mapping[str, Reading]) -> Iterator[tuple[frozenset[str], Key]]:
    """The names that may have been used as the student left them, and the key that this gives."""
    values = {}
    for name in changed.keys() & {"x", "y", "n"}:
        with suppress(Malformed):
            value = read_like(changed[name], key.inputs[name])
            if name == "n" or _comes_from_the_data(value, key):
                values[name] = value
    everything = frozenset(values)
    for names in filter(None, dict.fromkeys([everything - {"n"}, everything & {"n"}, everything])):
        try:
            other = Key(key.assignment, key.dataset, changed={n: values[n] for n in names})
        except AuthorError:  # the formulas need not cope with these values
            continue
        yield names, other


def hint(names: frozenset[str]) -> str:
    listed = " and ".join(f"`{name}`" for name in sorted(names))
    return (
        f"Your own code had changed {listed} by the time this was worked out. "
        "Keep `x` and `y` for your data and `n` for its number of rows, and give anything else "
        "a name of its own."
    )


def _comes_from_the_data(values: Any, key: Key) -> bool:
    """Swapped, shifted, rescaled or sorted. A classmate's data pasted in must earn nothing."""
    with np.errstate(all="ignore"):
        return any(
            abs(np.corrcoef(values, column)[0, 1]) > 1 - 1e-9
            or np.array_equal(np.sort(values), np.sort(column))
            for column in (key.inputs["x"], key.inputs["y"])
        )
