"""Turns figures into pictures, and stands in for the Matplotlib backends that need a screen.

The module is itself such a backend: `FigureCanvas` is the name that Matplotlib looks for.
"""

import base64
import io
import zlib
from typing import Any

import numpy as np
from IPython import get_ipython
from IPython.core.pylabtools import print_figure
from IPython.display import display
from matplotlib import get_backend, rcParams
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image


def register_png_formatter() -> None:
    """Have IPython show figures with `to_png`, until a notebook chooses a format of its own."""
    get_ipython().display_formatter.formatters["image/png"].for_type(Figure, to_png)


def to_png(figure: Figure) -> str | None:
    """Draw the figure once, trim its margins and give it as a PNG in base64.

    IPython draws it twice, to measure it and to crop it. That is left for what does not fit.
    """
    if figure.axes and isinstance(figure.canvas, FigureCanvasAgg):
        figure.canvas.draw()
        pixels = np.asarray(figure.canvas.buffer_rgba())
        colours = pixels.view(np.uint32)[..., 0]
        ink = colours != colours[0, 0]
        touches_edge = ink[[0, -1]].any() or ink[:, [0, -1]].any()
        if ink.any() and not touches_edge and _all_on_canvas(figure):
            margin = round(rcParams["savefig.pad_inches"] * figure.dpi)
            trimmed = pixels[_span(ink.any(axis=1), margin), _span(ink.any(axis=0), margin)]
            file = io.BytesIO()
            Image.fromarray(trimmed).save(
                file, "png", dpi=(figure.dpi,) * 2, compress_level=1, compress_type=zlib.Z_RLE
            )
            return base64.b64encode(file.getvalue()).decode()
    return print_figure(figure, base64=True)


def _all_on_canvas(figure: Figure) -> bool:
    """Whether all but the ticks lie on the canvas. Measuring those costs a third of a draw."""
    parts = [part for part in figure.get_default_bbox_extra_artists() if part not in figure.axes]
    for axes in figure.axes:  # that list leaves out labels and titles
        parts += [axes.xaxis.label, axes.yaxis.label]
        parts += [part for part in axes.get_children() if isinstance(part, Text)]
    boxes = [*(part.get_tightbbox() for part in parts), *(axes.bbox for axes in figure.axes)]
    return all(
        figure.bbox.count_contains(box.get_points()) == 2
        for box in boxes
        if box is not None and (box.width or box.height) and np.isfinite(box.get_points()).all()
    )


def _span(inked: Any, margin: int) -> slice:
    first, last = np.flatnonzero(inked)[[0, -1]]
    return slice(max(first - margin, 0), last + 1 + margin)


class FigureManager(FigureManagerBase):
    """Shows its figure in the cell's output whenever it has changed, and leaves it open."""

    _shown = False

    def show(self) -> None:
        figure = self.canvas.figure
        if (figure.stale or not self._shown) and figure.axes:
            display(figure)
            self._shown, figure.stale = True, False


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager

    def draw_idle(self, *arguments: Any, **options: Any) -> None:
        """There is no window to refresh."""


def show_open_figures() -> None:
    """Show the figures that a cell has changed, if this backend is the one in use."""
    if get_backend() == f"module://{__name__}":
        FigureManager.pyplot_show(block=False)
