"""A plot of a simulated sample with its two lines, which may be of a sample drawn afresh."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat import Drawing, Flaw, Tolerance

from .draws import Normal, PlotOfDraws
from .formulas import LineFit


@dataclass(frozen=True)
class SampleDrawing(Drawing):
    """Its `lines` are the true line, then the fitted one."""

    model: Normal | None = None


@dataclass(frozen=True)
class SamplePlot(PlotOfDraws):
    """The plot holds its own sample, so any sample from the model can be marked from it."""

    def expect(self, result: Any) -> Any:
        return SampleDrawing(**vars(super().expect(result)), model=getattr(result, "model", None))

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        shows = super().matches
        return any(shows(value, each, tolerance, slack) for each in _right_plots(value, expected))

    def flaw(self, value: Any, expected: Any, tolerance: Tolerance) -> Flaw | None:
        for drawing in _right_plots(value, expected):
            if flaw := super().flaw(value, drawing, tolerance):
                return flaw
        return None


def _right_plots(panels: Any, expected: SampleDrawing) -> Iterator[Drawing]:
    yield expected
    if expected.model is None:
        return
    for points in (np.array(group) for panel in panels for group in panel["points"]):
        x, y = points.T
        if np.array_equal(x, expected.x) and expected.model.objection(y) is None:
            fit = LineFit(x, y)
            yield Drawing(x, y, [expected.lines[0], (fit.intercept, fit.slope)], expected.histogram)
