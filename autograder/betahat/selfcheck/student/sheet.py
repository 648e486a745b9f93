"""What the self-check knows about an assignment and one student's data, and how that is stored.

It is stored as one line of text, so that no value shows by accident. This is not secrecy. It is
JSON rather than pickle, because the student's NumPy may be older than ours.
"""

import base64
import hashlib
import json
import zlib
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal

import numpy as np

from betahat.answers.kinds import Choice, Interval, Kind, Number, Vector, Written
from betahat.answers.plots import Drawing, Plot
from betahat.answers.tables import Function, Table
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
    """One question."""

    name: str
    scope: Scope
    kind: Kind | None  # None for a kind of the instructor's own, whose code stays with them
    recipe: dict[str, Any]
    tolerance: Tolerance
    may_be_typed: bool
    depends_on_data: bool
    by_hand: bool
    rests_on: list[str]  # earlier answers that some right method uses, however indirectly
    slips: list[Slip]
    follows_through: bool  # right work on an earlier slip keeps all its marks

    @property
    def is_plot(self) -> bool:
        return bool(self.recipe.get("plot"))


@dataclass(frozen=True)
class Original:
    """One cell of the notebook as it was handed out."""

    id: str
    name: str  # nbgrader's grade_id, which for an answer is its question
    fingerprint: str


@dataclass(frozen=True)
class Sheet:
    items: list[Item]
    cells: list[Original]
    exam: bool


@dataclass(frozen=True)
class Values:
    """What one question's answer may be, on one student's data."""

    right: Any  # zeros of the right shape, unless the scope is "value"
    also_right: list[Any]  # from routes that end elsewhere, such as counting rows from 0
    mistaken: list[tuple[int, Any]]  # an index into the item's slips, and what that slip gives
    misshapen: list[tuple[int, tuple[int, ...]]]  # the same, for slips that their shape gives away
    columns: list[Any]  # of the data, if the answer has rows that could be sorted by them


def fingerprint(source: str) -> str:
    """The same for sources that differ only in blank lines or in spaces at the end of a line."""
    lines = filter(None, map(str.rstrip, source.splitlines()))
    return hashlib.sha256(repr(list(lines)).encode()).hexdigest()[:12]


_KINDS = (Choice, Function, Interval, Number, Plot, Table, Vector, Written)
_PARTS = (Drawing, Tolerance, Item, Original, Sheet, Slip, Values)
_RECORDS = {record.__name__: record for record in (*_KINDS, *_PARTS)}


def can_pack(kind: object) -> bool:
    return type(kind) in _KINDS


def pack(value: Any) -> str:
    text = json.dumps(_plain(value), separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode(), level=1)).decode()


def unpack(text: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(text)), object_hook=_restored)


def _plain(value: Any) -> Any:
    """Each JSON object has one key, which names the type of what it holds."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, dict):
        return {"dict": [[key, _plain(part)] for key, part in value.items()]}
    if is_dataclass(value):
        return {type(value).__name__: [_plain(getattr(value, f.name)) for f in fields(value)]}
    parts = [_plain(part) for part in value]
    return {"tuple": parts} if isinstance(value, tuple) else parts


def _restored(tagged: dict[str, Any]) -> Any:
    ((tag, parts),) = tagged.items()
    containers: dict[str, Any] = {"array": np.array, "dict": dict, "tuple": tuple}
    return containers[tag](parts) if tag in containers else _RECORDS[tag](*parts)
