"""Read numbers written with a decimal point or a decimal comma."""

import math
import re


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping}'’\s]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    digits = rf"(?:{grouped}|{in_lakhs}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+−–]?(?:{digits})(?:[eE][-+]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
DECIMAL_MARKS = tuple(_PATTERNS)


def parse_number(text: str, decimal: str) -> float | None:
    """The value of `text` where `decimal` is the decimal mark, or None if it then has none."""
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    bare = re.sub(rf"[^-+\deE{decimal}]", "", re.sub("[−–]", "-", text))
    value = float(bare.replace(decimal, "."))
    return value if math.isfinite(value) else None


def decimal_mark(text: str) -> str | None:
    """The decimal mark, if this number shows it: 1,5 does, but 15 and 1,500 do not."""
    marks = [mark for mark in DECIMAL_MARKS if parse_number(text, mark) is not None]
    return marks[0] if len(marks) == 1 else None
