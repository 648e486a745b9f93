"""A student who overwrites `x`, `y` or `n` has made one slip, however many answers use it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed, read_like
from betahat.errors import AuthorError
from betahat.marking.judgement import Judgement
from betahat.questions.key import Key
from betahat.questions.question import Question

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


def with_warning(question: Question, plain: Judgement, changed: Mapping[str, Reading]) -> Judgement:
    """Data that was replaced by something else cannot be followed, but is the likely cause."""
    names = frozenset(changed.keys() & {"x", "y"} & set(question.formulas[0].parameters))
    if plain.verdict == "wrong" and names and not plain.message:
        return replace(plain, message=_hint(names))
    return plain


def first_change(plain: Judgement, names: frozenset[str], credit: float) -> Judgement:
    message = f"{plain.message} {_hint(names)}".strip()
    if plain.verdict == "mistake":
        return replace(plain, message=message, changed=names)
    name = f"changed_{'_and_'.join(sorted(names))}"
    return Judgement("mistake", credit, message, plain.value, mistake=name, changed=names)


def _hint(names: frozenset[str]) -> str:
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
