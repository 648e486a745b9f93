"""Numbers and verdicts as a reader sees them."""

from typing import TYPE_CHECKING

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
