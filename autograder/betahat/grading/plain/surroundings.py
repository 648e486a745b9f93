"""Errors that may say more about where a notebook is run than about the work in it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_ERROR = re.compile(
    r"(ModuleNotFound|Import|Permission|FileNotFound|OS|URL|Connection|Lookup|Memory)Error:"
)
_MISSING_NAME = re.compile(r"'([^']+)'|(\S+) not found")


def surroundings_errors(errors: Iterable[str | None]) -> dict[str, str]:
    """The first of each type, by that type."""
    found: dict[str, str] = {}
    for error in errors:
        if error and (match := _ERROR.match(error)):
            found.setdefault(match[1], error)
    return found


def is_students_to_supply(error: str | None, submissions: Sequence[Path]) -> bool:
    """Whether the module or file that is missing is one that some student has handed in."""
    names = [quoted or bare for quoted, bare in _MISSING_NAME.findall(error or "")]
    inside = [name for name in names if not Path(name).anchor and ".." not in name]
    paths = [path for name in inside for path in (name, f"{name.split('.')[0]}.py")]
    return any(os.path.lexists(folder / path) for folder in submissions for path in paths)
