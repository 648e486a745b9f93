"""Groups of wrong answers that stand in one relation to the right value: unnamed mistakes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc

from betahat.reports.item_analysis import Key, is_forgiven, key_of
from betahat.results import StudentResult

EXACT = 1e-6  # how closely unrounded answers with one cause agree
ROUNDED = 5e-3  # the same, for answers rounded to three figures
MOST_PER_QUESTION = 5
ROUND_RATIOS = (-1, 2, 1 / 2, 4, 1 / 4, 10, 1 / 10, 100, 1 / 100, 1000, 1 / 1000)
# Relations are compared on a log scale, with negative amounts moved well clear of positive ones.
_NEGATIVE = 10_000.0
FEWEST = 3
FALSE_ALARM = 1e-3
WIDEST_FLANK = 0.5
FLANK_SIZES = 5

Floats = NDArray[np.float64]
Numbers = tuple[float, ...]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Pattern:
    notebook: str
    question: str
    description: str  # plain text with `code` spans
    students: list[str]
    wrong_answers: int


class _Answer(NamedTuple):
    student: str
    value: Numbers
    right: dict[Key, Numbers]  # the student's right values for every question


class _Relation(NamedTuple):
    kind: str  # "ratio", "difference", or the words for a relation that has no amount
    positions: Floats  # one for each answer; NaN where it cannot hold
    targets: Floats | None


def find_patterns(graded: Sequence[StudentResult]) -> list[Pattern]:
    wrong = defaultdict(list)
    for student in graded:
        answers = [each for each in student.questions if each.verdict == "wrong"]
        answers = [each for each in answers if not is_forgiven(each)]
        right = {key_of(each): _numbers(each.expected) for each in student.questions if answers}
        for answer in answers:
            value = _numbers(answer.value)
            if value and len(value) == len(right[key_of(answer)]):
                wrong[key_of(answer)].append(_Answer(student.id, value, right))
    found = [
        Pattern(*key, description, [answers[at].student for at in members], len(answers))
        for key, answers in wrong.items()
        if len(answers) >= FEWEST
        for description, members in _groups(key, answers)
    ]
    return sorted(found, key=lambda pattern: -len(pattern.students))


def _numbers(value: Any) -> Numbers:
    entries = value if isinstance(value, list) else [value]
    usable = all(type(entry) in (int, float) and abs(entry) < 1e150 for entry in entries)
    return tuple(entries) if usable else ()


def _groups(key: Key, answers: list[_Answer]) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Takes out the largest group, again and again, so that no answer is in two."""
    with np.errstate(all="ignore"):
        relations = list(_relations(key, answers))
    rounded = np.array([all(map(_is_short, answer.value)) for answer in answers])
    # Many students hit on the same short number by chance, so each counts once as evidence.
    unrepeated = np.zeros(len(answers), dtype=bool)
    unrepeated[list({answer.value: at for at, answer in enumerate(answers)}.values())] = True
    left = np.ones(len(answers), dtype=bool)
    for _ in range(MOST_PER_QUESTION):
        group = _largest(
            relations, left & ~rounded, EXACT, left, np.where(rounded, ROUNDED, EXACT)
        ) or _largest(relations, left & unrepeated, ROUNDED, left, ROUNDED)
        if group is None:
            return
        description, members = group
        yield description, np.flatnonzero(members)
        left &= ~members


def _largest(
    relations: list[_Relation], evidence: Mask, reach: float, left: Mask, slack: Floats | float
) -> tuple[str, Mask] | None:
    groups = []
    for kind, positions, targets in relations:
        centre = densest(positions[evidence & np.isfinite(positions)], reach, targets)
        if centre is not None:
            members = left & (np.abs(positions - centre) <= slack)
            # A rival with a free amount must do clearly better than the simpler explanation.
            weight = members.sum() * (0.8 if targets is None else 1)
            groups.append((weight, _describe(kind, centre), members))
    return max(groups, key=lambda group: group[0])[1:] if groups else None


def _relations(key: Key, answers: list[_Answer]) -> Iterator[_Relation]:
    width = max(len(answer.value) for answer in answers)

    def table(rows: list[Numbers]) -> Floats:
        # Repeating a short vector to fill its row changes no ratio or difference.
        return np.array([(row * -(-width // len(row)))[:width] for row in rows], dtype=float)

    def right_values(question: Key) -> Floats:
        pairs = ((answer.right.get(question, ()), answer.value) for answer in answers)
        return table([row if len(row) == len(value) else (math.nan,) for row, value in pairs])

    values, right = table([answer.value for answer in answers]), right_values(key)
    others = dict.fromkeys(other for answer in answers for other in answer.right if other != key)
    candidates = {f"the right value of `{other[1]}`": right_values(other) for other in others} | {
        "the square of the right value": right**2,
        "the square root of the right value": np.sqrt(right),
        "the reciprocal of the right value": 1 / right,
    }
    ratios = _ratios(values, right)
    yield _Relation("ratio", ratios, _position(np.array(ROUND_RATIOS)))
    for words, candidate in candidates.items():
        yield _Relation(words, _ratios(values, candidate), np.zeros(1))
    yield _Relation("the right value without its sign", _ratios(values, abs(right)), np.zeros(1))
    yield _Relation("ratio", ratios, None)
    yield _Relation("difference", _differences(values, right), None)


def _ratios(values: Floats, base: Floats) -> Floats:
    rows, largest = np.arange(len(base)), np.abs(base).argmax(axis=1)
    ratios = values[rows, largest] / base[rows, largest]
    return _position(np.where(_agree(values, ratios[:, None] * base), ratios, np.nan))


def _differences(values: Floats, right: Floats) -> Floats:
    differences = (values - right).mean(axis=1)
    # Every answer near zero is off by about the right value, whatever its cause.
    telling = np.abs(values).max(axis=1) > 0.1 * np.abs(differences)
    holds = telling & _agree(values, right + differences[:, None])
    return _position(np.where(holds, differences, np.nan))


def _agree(values: Floats, predicted: Floats) -> Mask:
    return np.abs(values - predicted).max(axis=1) <= 2 * ROUNDED * np.abs(values).max(axis=1)


def _position(amounts: Floats) -> Floats:
    return np.log(np.abs(amounts)) + _NEGATIVE * (amounts < 0)


def _is_short(number: float) -> bool:
    return math.isclose(number, float(f"{number:.6g}"), rel_tol=1e-12)


def _describe(kind: str, position: float) -> str:
    negative = position > _NEGATIVE / 2
    size = float(f"{math.exp(position - _NEGATIVE * negative):.4g}")
    if kind == "difference":
        return f"the right value {'minus' if negative else 'plus'} {size:g}"
    if kind != "ratio":
        return kind
    if negative and size == 1:
        return "the right value with the opposite sign"
    sign = "−" if negative else ""
    if 0 < size < 1 and math.isclose(1 / size, round(1 / size), rel_tol=5e-4):
        return f"the right value divided by {sign}{round(1 / size)}"
    return f"the right value times {sign}{size:g}"


def densest(points: Floats, reach: float, targets: Floats | None = None) -> float | None:
    """The centre of the fullest window, ± `reach`, that is too full to be chance.

    Windows are tried at the `targets`, or without any at every point.
    """
    points = np.sort(points)
    centres = points if targets is None else targets

    def count(low: Floats, high: Floats) -> NDArray[np.intp]:
        return np.searchsorted(points, high, "right") - np.searchsorted(points, low)

    low, high = centres - reach, centres + reach
    inside = count(low, high)
    # The busiest flank on either side sets the background, so an edge or a hump is no cluster.
    # Near flanks follow a steep background; far ones measure a thin one.
    background = np.full(len(centres), 2 * reach / WIDEST_FLANK)
    for span in np.geomspace(4 * reach, WIDEST_FLANK, FLANK_SIZES):
        busier = np.maximum(count(low - span, low), count(high, high + span))
        background = np.maximum(background, (busier + np.sqrt(busier)) * 2 * reach / span)
    # A window centred on a point gets that point for nothing.
    evidence = inside - 1 if targets is None else inside
    chance = gammainc(np.maximum(evidence, 1), background)  # P(Poisson count ≥ evidence)
    found = (inside >= FEWEST) & (chance * len(centres) < FALSE_ALARM)
    if not found.any():
        return None
    best = centres[np.argmax(np.where(found, inside, 0))]
    if targets is not None:
        return float(best)
    return float(np.median(points[np.abs(points - best) <= reach]))
