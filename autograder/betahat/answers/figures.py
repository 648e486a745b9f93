"""Records what is drawn on Matplotlib axes, whoever draws it and whether or not it is shown."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

Panel = dict[str, Any]

MAX_PANELS = 24
MAX_MARKS = 5000
_DRAWING_METHODS = ("add_collection", "add_line", "add_patch", "set_xlabel", "set_ylabel")


class FigureLog:
    """The axes that were drawn on, in one batch per cell."""

    def __init__(self) -> None:
        self.batch: list[Any] = []
        self._claimed: dict[str, list[list[Any]]] = {}

    def watch(self) -> None:
        from matplotlib.axes import Axes

        for method in _DRAWING_METHODS:
            setattr(Axes, method, _preceded_by(self._note, getattr(Axes, method)))
        Axes.clear = _preceded_by(self._keep_before_clearing, Axes.clear)  # type: ignore[method-assign]

    def new_batch(self, *_: Any) -> None:
        self.batch = []

    def claim(self, name: str) -> list[list[Panel]]:
        """Give the current cell's axes to a question, and describe all that it has been given."""
        batches = self._claimed.setdefault(name, [])
        if self.batch and not any(batch is self.batch for batch in batches):
            batches.append(self.batch)
        return [describe_batch(batch) for batch in batches]

    def _note(self, axes: Any) -> None:
        if not any(seen is axes for seen in self.batch):
            self.batch.append(axes)
            del self.batch[:-MAX_PANELS]

    def _keep_before_clearing(self, axes: Any) -> None:
        # `plt.show(); plt.clf()` wipes the axes before the cell ends.
        for index, seen in enumerate(self.batch):
            if seen is axes:
                self.batch[index] = describe(axes)


def describe_batch(batch: list[Any]) -> list[Panel]:
    return [axes if isinstance(axes, dict) else describe(axes) for axes in batch]


def describe(axes: Any) -> Panel:
    """Groups of points, lines and bars in data coordinates, and the axis labels."""
    from matplotlib.collections import LineCollection, PathCollection
    from matplotlib.patches import Rectangle

    points, lines = [], []
    for line in axes.lines:
        vertices = _in_data_coordinates(line.get_xydata(), line.get_transform(), axes)
        if str(line.get_marker()).strip().lower() not in ("none", ""):
            points.append(vertices)
        if line.get_linestyle() != "None" and line.get_linewidth() > 0:
            lines.append(vertices)
    for collection in axes.collections:
        if isinstance(collection, PathCollection):
            points.append(np.ma.filled(collection.get_offsets(), np.nan))
        elif isinstance(collection, LineCollection):
            lines.extend(collection.get_segments()[:MAX_PANELS])
    bars = [
        (bar.get_x(), bar.get_width(), bar.get_height())
        for bar in axes.patches
        if isinstance(bar, Rectangle)
    ]
    figure = axes.figure.figure if axes.figure else None
    return {
        "points": [rows for group in points[:MAX_MARKS] if (rows := _finite_rows(group))],
        "lines": [rows for line in lines[:MAX_MARKS] if (rows := _finite_rows(line))],
        "bars": _finite_rows(bars),
        "xlabel": (axes.get_xlabel() or (figure and figure.get_supxlabel()) or "")[:200],
        "ylabel": (axes.get_ylabel() or (figure and figure.get_supylabel()) or "")[:200],
    }


def _preceded_by(action: Callable[[Any], None], method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def watched(axes: Any, *args: Any, **kwargs: Any) -> Any:
        action(axes)
        return method(axes, *args, **kwargs)

    return watched


def _in_data_coordinates(vertices: Any, transform: Any, axes: Any) -> Any:
    if transform is axes.transData or not len(vertices):
        return vertices
    # axhline and axline are placed relative to the view, which is only settled when asked for.
    axes.get_xlim()
    return axes.transData.inverted().transform(transform.transform(vertices))


def _finite_rows(rows: Any) -> list[list[float]]:
    array = np.asarray(rows, dtype=float)
    if array.ndim != 2:
        return []
    finite: list[list[float]] = array[np.isfinite(array).all(axis=1)][:MAX_MARKS].tolist()
    return finite
