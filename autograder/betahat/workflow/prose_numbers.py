"""Finds the numbers in a student's prose, and says which of their own values each one is."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

MOST_NUMBERS = 200  # in one answer; the rest are left as text
NO_MATCH = "matches none of theirs"
TOLD = "in the question"
P_VALUE = "their p-value"
P_BELOW, P_NOT_BELOW = f"{P_VALUE} is below this", f"{P_VALUE} is not below this"
_NUMBER = re.compile(
    r"""
    (?P<bound>\b[pP](?:.value)?\ ?(?:is\ )?(?:<|≤|\\leq?\b|less\ than|below)[\s=$]{0,3})?
    (?<![\w^.])(?<![_^]\{)(?<!\^-)(?<!\^\{-)  # R^2, beta_{1} and H0 hold no number
    (?P<number>
      (?P<sign>(?<![%)\-–])[-−–])?
      (?P<digits>\d{1,15}(?:,\d{3}(?!\d)){1,4}(?:\.\d{1,20})?|\d{1,15}(?:[.,]\d{1,20})?|\.\d{1,20})
      (?:(?:[eE]|\ ?(?:[x×*·]|\\times|\\cdot)\ ?10\^[{(]?)(?P<power>[-−+]?\d{1,2})[})]?)?
      (?P<percent>\ ?(?:\\?%|per\ ?cent\b))?
    )(?!\d)
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^[ \t]*\(?(\d{1,2})[.)](?=\s)", re.MULTILINE)
_SQUARED = re.compile(r"(?<=[Rr]\*\*)2")


@dataclass(frozen=True)
class Passage:
    text: str
    finding: str = ""  # what the number is; empty for the words between numbers

    @property
    def matches(self) -> bool:
        return self.finding not in ("", NO_MATCH, P_NOT_BELOW, TOLD)

    @property
    def differs(self) -> bool:
        return self.finding in (NO_MATCH, P_NOT_BELOW)


def check_numbers(prose: str, values: Mapping[str, float], told: str = "") -> list[Passage]:
    """The whole text, in passages. `values` are by label, and `told` is the story and prompt."""
    given = {value for match in _NUMBER.finditer(told) for value, _ in _readings(match)}
    no_quantity = {match.start(1) for match in _LIST_NUMBER.finditer(prose)}
    no_quantity |= {match.start() for match in _SQUARED.finditer(prose)}
    finite = {label: value for label, value in values.items() if math.isfinite(value)}
    passages, done = [], 0
    for match, _ in zip(_NUMBER.finditer(prose), range(MOST_NUMBERS), strict=False):
        start, end = match.span("number")
        # "For 1 more degree" and "differs from 0" quote no result.
        if start in no_quantity or match["number"] in ("0", "1"):
            continue
        passages += [
            Passage(prose[done:start]),
            Passage(match["number"], _find(match, finite, given)),
        ]
        done = end
    return [passage for passage in (*passages, Passage(prose[done:])) if passage.text]


def _find(match: re.Match[str], values: Mapping[str, float], given: set[float]) -> str:
    readings = list(_readings(match))
    if match["bound"] and P_VALUE in values:
        return P_BELOW if values[P_VALUE] <= min(readings)[0] else P_NOT_BELOW
    for sign, suffix in ((1, ""), (-1, ", with the other sign" if match["sign"] else ", unsigned")):
        errors = {
            label: abs(sign * value - written)
            for label, value in values.items()
            for written, step in readings
            if _rounds_to(sign * value, written, step)
        }
        if errors:
            return " or ".join(sorted(errors, key=errors.__getitem__)[:2]) + suffix
    return TOLD if any(written in given for written, _ in readings) else NO_MATCH


def _readings(match: re.Match[str]) -> Iterator[tuple[float, float]]:
    """Each value that it may stand for, with the size of its last figure."""
    digits = match["digits"]
    spellings = set()
    if "," not in digits or re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        spellings.add(digits.replace(",", ""))
    if digits.count(",") == 1 and "." not in digits:  # a decimal comma
        spellings.add(digits.replace(",", "."))
    scale = (-1 if match["sign"] else 1) * 10.0 ** int((match["power"] or "0").replace("−", "-"))
    for spelling in sorted(spellings):
        whole, _, decimals = spelling.partition(".")
        # 3600 may have two figures. 100 is not taken for anything from 50 to 150.
        zeros = min(len(whole) - len(whole.rstrip("0")), max(0, len(whole) - 2))
        step = 10.0 ** (-len(decimals) if decimals else zeros)
        for divisor in (1, 100) if match["percent"] else (1,):
            yield float(spelling) * scale / divisor, step * abs(scale) / divisor


def _rounds_to(value: float, written: float, step: float) -> bool:
    """Rounded, or cut short after two figures or more. A bare 0 would fit anything small."""
    if written == 0:
        return abs(value) < step / 2 <= 0.005
    cut_short = (
        abs(written) >= 9.99 * step and 0 <= (value - written) * math.copysign(1, written) < step
    )
    return abs(value - written) <= step * 0.500001 or cut_short
