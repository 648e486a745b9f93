"""Finds numbers from the student's own data that are typed into their code.

The marker runs the notebook on other data, where such a number is wrong. The self-check has no
other data, so it goes by the numbers in the code.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from betahat.selfcheck.student.findings import FINE, Finding
from betahat.selfcheck.student.sheet import Item, Values

_ADVICE = "Write the calculation in terms of your data and your earlier answers."
_ALL_TYPED = f"This is typed in, and a typed number earns nothing. {_ADVICE}"
_LEVELS = (0.005, 0.025, 0.95, 0.975, 0.99, 0.995, 2.5, 95, 97.5, 99)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class TypedNumbers:
    def __init__(self, items: list[Item], own: Mapping[str, Any]) -> None:
        held: dict[str, Values] = own["values"]
        story = _NUMBER.findall(f"{own['text'].replace(',', '')} {own['given']}")
        self._stated = {*_LEVELS, *map(float, story), *(own["rows"] - k for k in range(4))}
        numbers = {i.name: _few(held[i.name].right) for i in items if i.scope == "value"}
        self._right = numbers
        tabled = [i for i in items if i.may_be_typed and not i.depends_on_data]  # such as t*
        self._allowed = [n for i in tabled for n in numbers.get(i.name, ())]
        self._own = [n for i in items if i.depends_on_data for n in numbers.get(i.name, ())]

    def may_be_rounded(self, literals: Iterable[float]) -> bool:
        return any(_figures(n) >= 3 and n not in self._stated for n in literals)

    def review(self, item: Item, finding: Finding) -> Finding:
        """This comes last, because later answers follow from a value whether or not it is typed."""
        if item.may_be_typed or finding.status not in (*FINE, "unsure", "slip", "wrong"):
            return finding
        literals = sorted(n for n in finding.origin.literals if not self._is_allowed(n))
        own = [*self._right.get(item.name, ()), *(self._own if item.depends_on_data else ())]
        theirs = [n for n in literals if n not in (0, 1, 2) and _among(n, own)]
        plain = [n for n in theirs if _figures(n) >= 3]
        if not finding.origin.computed and (item.depends_on_data or theirs):
            message = _ALL_TYPED
        elif plain and not item.is_plot:
            message = f"`{plain[0]}` comes from your data, and typing it earns nothing. {_ADVICE}"
        else:
            odd = [n for n in literals if _figures(n) > 1 and item.depends_on_data]
            return _doubted(finding, theirs if item.is_plot else theirs or odd)
        if finding.status in ("slip", "wrong"):
            return finding.adding(message)
        return replace(finding, status="typed", message=message)

    def _is_allowed(self, literal: float) -> bool:
        return literal in self._stated or (_figures(literal) > 2 and _among(literal, self._allowed))


def _doubted(finding: Finding, literals: list[float]) -> Finding:
    if not literals or finding.status not in ("right", "unsure"):
        return finding
    doubt = (
        f"`{literals[0]}` is typed into it. That is fine for a number from the story or a printed "
        "table, but one from your data earns nothing: compute it."
    )
    if finding.status == "right":
        finding = replace(finding, status="unsure", message="The value is right, but")
    return finding.adding(doubt)


def _few(right: Any) -> list[float]:
    """The numbers in a right value, if they are few enough to be typed."""
    parts = right.values() if isinstance(right, dict) else [right]
    numeric = [p for p in parts if isinstance(p, float | np.ndarray) and np.size(p) <= 2]
    return [abs(float(number)) for part in numeric for number in np.ravel(part)]


def _figures(literal: float) -> int:
    return len(Decimal(repr(literal)).normalize().as_tuple().digits)


def _among(literal: float, numbers: Iterable[float]) -> bool:
    """Whether it is one of the numbers, rounded to three figures or more."""
    return any(float(f"{n:.{max(_figures(literal), 3)}g}") == literal for n in numbers)
