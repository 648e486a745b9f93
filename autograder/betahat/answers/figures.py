"""Records what is drawn on Matplotlib axes, whoever draws it and whether or not it is shown."""

import functools
import itertools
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
    """Groups of points, lines and bars in data coordinates, the axis labels and the legend."""
    from matplotlib.collections import LineCollection, PathCollection, PolyCollection

    points, lines = [], []
    outlines = [patch.get_path() for patch in _visible(axes.patches) if _is_outline(patch)]
    for line in _visible(axes.lines):
        vertices = _in_data_coordinates(line.get_xydata(), line.get_transform(), axes)
        if line.get_drawstyle() != "default":
            outlines.append(line.get_path())
        if line.get_linestyle() != "None" and line.get_linewidth() > 0 and len(vertices) > 1:
            lines.append(vertices)
        elif str(line.get_marker()).strip().lower() not in ("none", ""):
            points.append(vertices)
    for collection in _visible(axes.collections):
        if isinstance(collection, PathCollection):
            points.append(np.ma.filled(collection.get_offsets(), np.nan))
        elif isinstance(collection, LineCollection):
            lines.extend(collection.get_segments()[:MAX_PANELS])
        elif isinstance(collection, PolyCollection):
            outlines.extend(collection.get_paths()[:1])
    bars = [*map(_bars, axes.containers), *map(_bars_under, outlines[:MAX_PANELS])]
    groups = {"points": points, "lines": lines, "bars": bars}
    return {
        kind: [rows for group in marks[:MAX_MARKS] if (rows := _finite_rows(group))]
        for kind, marks in groups.items()
    } | {"xlabel": _label(axes, "x"), "ylabel": _label(axes, "y"), "legend": _legend(axes)}


def _legend(axes: Any) -> int:
    """How many things the legend names. One legend may serve the whole figure."""
    legends = [axes.get_legend(), *(axes.figure.legends if axes.figure else ())]
    return sum(len(legend.get_texts()) for legend in legends if legend and legend.get_visible())


def _visible(artists: Any) -> list[Any]:
    return [artist for artist in artists if artist.get_visible()]


def _is_outline(patch: Any) -> bool:
    from matplotlib.patches import Polygon, StepPatch

    return isinstance(patch, Polygon | StepPatch)


def _bars(container: Any) -> list[tuple[float, float, float]]:
    """(centre, width, height) of each bar of one call, whether they stand or lie."""
    bars = _visible(getattr(container, "patches", ()))
    if getattr(container, "orientation", None) == "horizontal":
        return [(bar.get_center()[1], bar.get_height(), bar.get_width()) for bar in bars]
    return [(bar.get_center()[0], bar.get_width(), bar.get_height()) for bar in bars]


def _bars_under(outline: Any) -> list[tuple[float, float, float]]:
    """The bars of a histogram that was drawn as a staircase."""
    vertices = outline.vertices[:MAX_MARKS].tolist()
    heights: dict[tuple[float, float], float] = {}
    for (x0, y0), (x1, y1) in itertools.pairwise(vertices):
        if y0 == y1 and x0 != x1:
            # A filled outline passes each bin twice: along its top, and back along the floor.
            span = (min(x0, x1), max(x0, x1))
            heights[span] = max(y0, heights.get(span, y0))
    return [((left + right) / 2, right - left, top) for (left, right), top in heights.items()]


def _label(axes: Any, axis: str) -> str:
    """In a grid of plots, one label may serve all that share an axis, or the whole figure."""
    sharing = getattr(axes, f"get_shared_{axis}_axes")().get_siblings(axes)
    labels = [getattr(each, f"get_{axis}label")() for each in (axes, *sharing)]
    if axes.figure:
        # A student's Matplotlib may be older than 3.8, which added `get_supxlabel`.
        titles = (getattr(f, f"_sup{axis}label", None) for f in (axes.figure, axes.figure.figure))
        labels += [title.get_text() for title in titles if title]
    return str(next(filter(str.strip, labels), ""))[:200]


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
