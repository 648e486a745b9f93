"""What the self-check knows about an assignment and about one student's data."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

from betahat.answers.kinds import Kind
from betahat.answers.tolerance import Tolerance

# How far a question can be checked. Only for "value" does the file hold what is right.
Scope = Literal["value", "format", "choice", "written", "withdrawn"]


@dataclass(frozen=True)
class Slip:
    name: str
    hint: str
    repeats: list[tuple[str, str]]  # (question, slip) where it may have cost its marks already


@dataclass(frozen=True)
class Item:
    name: str
    scope: Scope
    kind: Kind | None  # None for a kind of the instructor's own, whose code stays with them
    recipe: dict[str, Any]
    tolerance: Tolerance
    must_move: bool
    by_hand: bool
    rests_on: list[str]  # earlier answers that some right method uses, however indirectly
    slips: list[Slip]
    wrong_hint: str  # for a value that no slip explains
    follows_through: bool  # right work on an earlier slip keeps all its marks

    @property
    def is_plot(self) -> bool:
        return bool(self.recipe.get("plot"))


@dataclass(frozen=True)
class Sheet:
    items: list[Item]
    provided_cells: list[str]  # fingerprints of the code that came with the notebook
    exam: bool


@dataclass(frozen=True)
class Values:
    right: Any  # zeros of the right shape, unless the scope is "value"
    also_right: list[Any]  # from routes that end elsewhere, such as counting rows from 0
    rounded: list[Any]  # what right methods give when their inputs are rounded on the way
    mistaken: list[tuple[int, Any]]  # an index into the item's slips, and what that slip gives
    misshapen: list[tuple[int, tuple[int, ...]]]  # the same, for slips that their shape gives away


def fingerprint(source: str) -> str:
    return hashlib.sha256("".join(source.split()).encode()).hexdigest()[:12]
