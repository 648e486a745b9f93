"""Values as one line of text, so that they do not show by accident. This is not secrecy.

It is JSON rather than pickle, because the student's NumPy may be older than ours.
"""

import base64
import json
import zlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from betahat.answers.kinds import Choice, Interval, Number, Vector, Written
from betahat.answers.plots import Drawing, Plot
from betahat.answers.records import Function, Table
from betahat.answers.tolerance import Tolerance
from betahat.selfcheck.student.sheet import Item, Sheet, Slip, Values

_KINDS = (Choice, Function, Interval, Number, Plot, Table, Vector, Written)
_RECORDS = {
    record.__name__: record for record in (*_KINDS, Drawing, Tolerance, Item, Sheet, Slip, Values)
}


def can_pack(kind: object) -> bool:
    return type(kind) in _KINDS


def pack(value: Any) -> str:
    text = json.dumps(_plain(value), separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode())).decode()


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
