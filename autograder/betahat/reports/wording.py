"""Numbers, answers and verdicts as a reader sees them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `betahat --help` imports this module
    from betahat.results import Verdict

VERDICT_WORDS: dict["Verdict", str] = {
    "correct": "Correct",
    "follow_through": "Right method",
    "mistake": "A common slip",
    "wrong": "Not correct",
    "unanswered": "No answer",
    "malformed": "Wrong kind of answer",
    "typed": "Typed in, not computed",
    "not_by_hand": "Not done by hand",
    "manual": "Marked by your instructor",
    "partial": "Partly correct",
    "void": "Question withdrawn",
}
LIST_HEAD = 6
LONGEST_TEXT = 400
DEEPEST_VALUE = 3


def points(amount: float) -> str:
    return f"{round(amount, 2) + 0.0:.10g}"


def counted(amount: float, noun: str) -> str:
    figure = f"{amount:,}" if isinstance(amount, int) else points(amount)
    return f"{figure} {noun}{'' if figure == '1' else 's'}"


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def signed(number: float) -> str:
    return f"{round(number, 2) + 0.0:.2f}".replace("-", "−")


def duration(seconds: float) -> str:
    """The two largest units, as in "2 days 3 hours"."""
    days, minutes = divmod(max(1, round(seconds / 60)), 24 * 60)
    parts = [(days, "day"), (minutes // 60, "hour"), (minutes % 60, "minute")]
    return " ".join([counted(amount, unit) for amount, unit in parts if amount][:2])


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
