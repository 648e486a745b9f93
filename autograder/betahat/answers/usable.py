"""Whether later work can be built on an answer, be it right or wrong."""

from typing import Any

from betahat.answers.capture import Reading
from betahat.answers.kinds import Kind, Malformed


def is_usable(kind: Kind, reading: Reading, right: Any) -> bool:
    try:
        return reading is not None and not kind.degenerate(kind.read(reading, right), right)
    except Malformed:
        return False
