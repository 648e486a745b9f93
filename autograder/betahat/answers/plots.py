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

SWAPPED = Flaw(
    "swapped_axes",
    "Your axes are swapped. In a plot of one thing against another, the first goes up the side.",
    0.5,
)
UNLABELLED = Flaw(
    "unlabelled_axes",
    "The right things are drawn, but a reader cannot tell what they are. Label both axes.",
    0.5,
)
JOINED = Flaw(
    "joined_points",
    "The observations are joined up by a line. Draw each one as a point, with `scatter`.",
    0.5,
)
MISSING_LINE = Flaw(
    "missing_line",
    "The points are right, but a line that was asked for is missing or in the wrong place.",
    0.5,
)


@dataclass(frozen=True)
class Drawing:
    """What a plot must show. It may show more."""

    x: Any = ()
    y: Any = ()
    lines: Sequence[tuple[float, float]] = ()  # (intercept, slope)
    histogram: Any = ()  # the values that the bars count, in any bins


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
        return Drawing(x, y, [(float(a), float(b)) for a, b in result.lines], histogram)

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return any(
            panel["xlabel"].strip() and panel["ylabel"].strip()
            for panel in _showing(value, expected, tolerance, slack)
        )

    def resembles(self, one: Any, other: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return all(map(tolerance.accepts, _parts(one, other), _parts(other, one), [slack] * 5))

    def alike(self, one: Any, other: Any, tolerance: Tolerance) -> bool:
        return bool(one == other)

    def flaw(self, value: Any, expected: Any, tolerance: Tolerance) -> Flaw | None:
        points_only = replace(expected, lines=())
        as_points = [panel | {"points": panel["lines"]} for panel in value]
        attempts = [(UNLABELLED, value, expected)]
        if expected.x.size:
            attempts += [
                (SWAPPED, value, replace(points_only, x=expected.y, y=expected.x)),
                (MISSING_LINE, value, points_only),
                (JOINED, as_points, points_only),
            ]
        for flaw, panels, drawing in attempts:
            if any(_showing(panels, drawing, tolerance)):
                return flaw
        return None

    def degenerate(self, value: Any, right: Any) -> bool:
        return True

    def show(self, value: Any) -> Any:
        return None

    def statement(self, tolerance: Tolerance) -> str:
        return "a plot with both axes labelled, marked by what it draws"


def _parts(drawing: Drawing, other: Drawing) -> Iterator[Any]:
    for part in ("x", "y", "lines", "histogram"):
        if len(getattr(drawing, part)) or len(getattr(other, part)):
            yield getattr(drawing, part)


def _overlay(panels: list[Panel]) -> Panel:
    marks = {kind: [m for p in panels for m in p[kind]] for kind in ("points", "lines", "bars")}
    return marks | {axis: max(p[axis] for p in panels) for axis in ("xlabel", "ylabel")}


def _showing(
    panels: list[Panel], drawing: Drawing, tolerance: Tolerance, slack: float = 1
) -> Iterator[Panel]:
    for panel in panels:
        if (
            _has_points(panel, drawing, tolerance, slack)
            and all(_has_line(panel, line, drawing, tolerance, slack) for line in drawing.lines)
            and _has_histogram(panel, drawing.histogram)
        ):
            yield panel


def _has_points(panel: Panel, drawing: Drawing, tolerance: Tolerance, slack: float) -> bool:
    if not drawing.x.size:
        return True
    drawn = np.array([point for group in panel["points"] for point in group]).reshape(-1, 2)
    step = -(-drawing.x.size // _POINTS_COMPARED)
    near_x, near_y = (
        np.abs(wanted[::step, None] - drawn[:, axis]) <= slack * tolerance.allowance(wanted)
        for axis, wanted in enumerate((drawing.x, drawing.y))
    )
    return bool((near_x & near_y).any(axis=1).all())


def _has_line(
    panel: Panel, line: tuple[float, float], drawing: Drawing, tolerance: Tolerance, slack: float
) -> bool:
    intercept, slope = line
    for vertices in panel["lines"]:
        x, y = np.array(vertices).T
        wanted = intercept + slope * x
        # The points set the scale too: a line at zero has none of its own.
        allowance = slack * tolerance.allowance(np.concatenate([wanted, drawing.y]))
        if np.ptp(x) > 0 and np.abs(y - wanted).max() <= allowance:
            return True
    return False


def _has_histogram(panel: Panel, values: Any) -> bool:
    """Bars whose heights are in proportion to the number of values under each."""
    if not values.size:
        return True
    if len(panel["bars"]) < 3:
        return False
    left, width, height = np.array(sorted(panel["bars"])).T
    centres = left + width / 2  # bars may be drawn narrower than their bins
    half_bin = np.median(np.diff(centres)) / 2
    counts = np.array([np.sum(np.abs(values - centre) <= half_bin) for centre in centres])
    if counts.sum() < 0.9 * values.size or height.sum() <= 0:
        return False
    # A value on the edge of two bins may have been counted in either.
    misplaced = np.abs(counts / counts.sum() - height / height.sum()).sum()
    return bool(misplaced <= max(0.05, 4 / values.size))
