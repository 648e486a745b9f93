"""The one rule by which an answer's value is written for a reader."""

from typing import Any

LIST_HEAD = 6
LONGEST_TEXT = 400
DEEPEST_VALUE = 3


def value_text(value: Any, depth: int = 0) -> str:
    """A JSON answer on a line or two, with long lists and texts abridged."""
    if isinstance(value, float):
        # Large values keep their units digit, so that 1000000001 and 1000000002 differ.
        digits = 6 if not 1e5 <= abs(value) < 1e15 else len(f"{abs(value):.0f}") + 1
        return f"{value:.{digits}g}"
    if not isinstance(value, list | dict):
        text = str(value)
        return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
    if depth == DEEPEST_VALUE:
        return "…"
    if isinstance(value, dict):
        head = list(value.items())[:LIST_HEAD]
        entries = [f"{value_text(key)}: {value_text(entry, depth + 1)}" for key, entry in head]
    else:
        entries = [value_text(entry, depth + 1) for entry in value[:LIST_HEAD]]
    if len(value) > LIST_HEAD:
        entries.append(f"… {len(value):,} values in all")
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return opening + ", ".join(entries) + closing
