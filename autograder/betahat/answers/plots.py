"""The plot kind: a plot is marked by what it draws, not by the calls that drew it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from betahat.answers.capture import Recipe
from betahat.answers.figures import Panel
from betahat.answers.kinds import Flaw, Kind, Malformed
from betahat.answers.tolerance import Tolerance

_POINTS_COMPARED = 300
_SHORTEST_LINE = 0.1  # as a share of the width of the points
_FEWEST_BARS = 3

SWAPPED = Flaw(
    "swapped_axes",
    "Your axes are swapped. In a plot of one thing against another, the first goes up the side.",
    0.5,
    specific=True,
)
UNLABELLED = Flaw(
    "unlabelled_axes",
    "The right things are drawn, but a reader cannot tell what they are. Label both axes.",
    0.5,
    specific=True,
)
MISLABELLED = Flaw(
    "misleading_label",
    "The right things are drawn, but an axis still has the label that the question asks you to "
    "change.",
    0.5,
    specific=True,
)
NO_LEGEND = Flaw(
    "no_legend",
    "The right things are drawn, but a reader cannot tell the lines apart. Give each a `label`, "
    "and add a legend.",
    0.5,
    specific=True,
)
JOINED = Flaw(
    "joined_points",
    "The observations are joined up, or drawn as bars. Draw each as a point, with `scatter`.",
    0.5,
    specific=True,
)
MISSING_LINE = Flaw(
    "missing_line",
    "The points are right, but a line that was asked for is missing or in the wrong place.",
    0.5,
    specific=True,
)


@dataclass(frozen=True)
class Drawing:
    """What a plot must show. It may show more."""

    x: Any = ()  # row numbers 0, 1, 2, ... may also be drawn counting from 1
    y: Any = ()
    lines: Sequence[tuple[float, float]] = ()  # (intercept, slope)
    histogram: Any = ()  # the values that the bars count, in any bins
    joined: bool = False  # the points are a sequence, so a line through them or bars will do too
    legend: bool = False  # it must name at least as many things as there are lines
    misleading_labels: Sequence[str] = ()  # neither axis may be left with one of these


@dataclass(frozen=True)
class Plot(Kind):
    """The formula returns a Drawing."""

    def recipe(self) -> Recipe:
        return {"plot": True}

    def read(self, reading: dict[str, Any], right: Any) -> Any:
        batches = reading["batches"]
        panels = [panel for batch in batches for panel in batch]
        if not any(panel["points"] or panel["lines"] or panel["bars"] for panel in panels):
            raise Malformed("This should be a plot, but its axes are empty.")
        # Pyplot starts a new figure in each cell, so a split cell leaves one plot in pieces.
        return [*panels, _overlay([batch[-1] for batch in batches])] if batches[1:] else panels

    def expect(self, result: Any) -> Any:
        x, y, histogram = (
            np.ravel(v).astype(float) for v in (result.x, result.y, result.histogram)
        )
        if x.size != y.size:
            raise ValueError("a Drawing needs as many x values as y values")
        lines = [(float(intercept), float(slope)) for intercept, slope in result.lines]
        return Drawing(
            x, y, lines, histogram, result.joined, result.legend, result.misleading_labels
        )

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        panels = _showing(value, expected, tolerance, slack)
        return any(_flaw_in_words(panel, expected) is None for panel in panels)

    def resembles(self, one: Any, other: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return all(map(tolerance.accepts, _parts(one, other), _parts(other, one), [slack] * 5))

    def alike(self, one: Any, other: Any, tolerance: Tolerance) -> bool:
        return bool(one == other)

    def flaw(self, value: Any, expected: Any, tolerance: Tolerance) -> Flaw | None:
        for panel in _showing(value, expected, tolerance):
            return _flaw_in_words(panel, expected)
        points_only = replace(expected, lines=())
        attempts = [
            (SWAPPED, replace(points_only, x=expected.y, y=expected.x)),
            (MISSING_LINE, points_only),
            (JOINED, replace(points_only, joined=True)),
        ]
        for flaw, drawing in attempts if expected.x.size else ():
            if any(_showing(value, drawing, tolerance)):
                return flaw
        return None

    def degenerate(self, value: Any, right: Any) -> bool:
        return True

    def show(self, value: Any) -> Any:
        return None

    def statement(self, tolerance: Tolerance) -> str:
        return "a plot with both axes labelled, marked by what it draws"


def _flaw_in_words(panel: Panel, drawing: Drawing) -> Flaw | None:
    labels = {panel[axis].strip().lower() for axis in ("xlabel", "ylabel")}
    if "" in labels:
        return UNLABELLED
    if labels & {label.lower() for label in drawing.misleading_labels}:
        return MISLABELLED
    return NO_LEGEND if drawing.legend and panel["legend"] < max(len(drawing.lines), 1) else None


def _parts(drawing: Drawing, other: Drawing) -> Iterator[Any]:
    for part in ("x", "y", "lines", "histogram"):
        if len(getattr(drawing, part)) or len(getattr(other, part)):
            yield getattr(drawing, part)


def _overlay(panels: list[Panel]) -> Panel:
    marks = {kind: [m for p in panels for m in p[kind]] for kind in ("points", "lines", "bars")}
    return marks | {part: max(p[part] for p in panels) for part in ("xlabel", "ylabel", "legend")}


def _showing(
    panels: list[Panel], drawing: Drawing, tolerance: Tolerance, slack: float = 1
) -> Iterator[Panel]:
    for panel in panels:
        if (
            _has_points(panel, drawing, tolerance, slack)
            and _has_lines(panel, drawing, tolerance, slack)
            and _has_histogram(panel, drawing.histogram)
        ):
            yield panel


def _has_points(panel: Panel, drawing: Drawing, tolerance: Tolerance, slack: float) -> bool:
    if not drawing.x.size:
        return True
    groups = panel["points"]
    if drawing.joined:
        groups = [*groups, *panel["lines"], *(np.array(bars)[:, ::2] for bars in panel["bars"])]
    drawn = np.array([point for group in groups for point in group]).reshape(-1, 2)
    step = -(-drawing.x.size // _POINTS_COMPARED)

    def near(wanted: Any, axis: int) -> Any:
        return np.abs(wanted[::step, None] - drawn[:, axis]) <= slack * tolerance.allowance(wanted)

    starts = (0, 1) if np.array_equal(drawing.x, np.arange(drawing.x.size)) else (0,)
    return any(
        (near(drawing.x + start, 0) & near(drawing.y, 1)).any(axis=1).all() for start in starts
    )


def _has_lines(panel: Panel, drawing: Drawing, tolerance: Tolerance, slack: float) -> bool:
    shortest = _SHORTEST_LINE * np.ptp(drawing.x) if drawing.x.size else 0
    used: set[int] = set()
    for intercept, slope in drawing.lines:
        found = set()
        for index, vertices in enumerate(panel["lines"]):
            x, y = np.array(vertices).T
            wanted = intercept + slope * x
            # The heights may have been rounded, and so may the coefficients that gave them.
            allowance = tolerance.allowance(np.concatenate([wanted, drawing.y]))
            allowances = (
                allowance + tolerance.allowance(intercept) + tolerance.allowance(slope) * abs(x)
            )
            if np.ptp(x) > shortest and (np.abs(y - wanted) <= slack * allowances).all():
                found.add(index)
        if not found:
            return False
        used |= found
    return len(used) >= len(drawing.lines)  # one line cannot stand for two that lie close


def _has_histogram(panel: Panel, values: Any) -> bool:
    if not values.size:
        return True
    ordered = np.sort(values)
    for bars in panel["bars"]:
        centres, widths, heights = np.array(sorted(bars)).T
        if len(bars) < _FEWEST_BARS or widths.min() <= 0:
            continue
        # Bars may be drawn narrower than their bins, or centred on their bins' left edges.
        widths *= (centres[1] - centres[0]) / widths[:2].mean()
        for lefts in (centres - widths / 2, centres):
            edges = np.append(lefts, lefts[-1] + widths[-1])
            if _counts(heights, edges, ordered) or _counts(heights * widths, edges, ordered):
                return True
    return False


def _counts(sizes: Any, edges: Any, ordered: Any) -> bool:
    """Whether `sizes` are in proportion to the number of values in each bin."""
    # A value on the edge of two bins may have been counted in either.
    hair = 1e-6 * np.ptp(edges)
    before, after = np.searchsorted(ordered, edges - hair), np.searchsorted(ordered, edges + hair)
    fewest, most = before[1:] - after[:-1], after[1:] - before[:-1]
    total = after[-1] - before[0]
    if total < 0.9 * ordered.size or sizes.sum() <= 0:
        return False
    shown = sizes * total / sizes.sum()
    return bool(((fewest - 0.25 <= shown) & (shown <= most + 0.25)).all())
