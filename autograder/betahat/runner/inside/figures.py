"""Makes the inline backend's picture of a figure with a third of the work.

A kernel draws a figure when its cell ends, again to measure it and a third time to crop it, and
each pass works out the ticks several times over. We draw it once and crop the pixels.
"""

import struct
import zlib
from binascii import b2a_base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from IPython.core import pylabtools
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg

TICK_METHODS = ("_update_ticks", "_get_ticklabel_bboxes", "_update_label_position")


def draw_figures_once() -> None:
    """Call before the first figure, which is when IPython picks up `print_figure`."""
    usual: Any = pylabtools.print_figure

    def print_figure(figure: Any, fmt: str = "png", **options: Any) -> Any:
        if fmt == "png" and options == {"base64": True, "bbox_inches": "tight"} and _plain(figure):
            with _quick_ticks(figure):
                figure.canvas.draw()
                box = figure.get_tightbbox(figure.canvas.get_renderer())
            padded = box.padded(matplotlib.rcParams["savefig.pad_inches"])
            if all(figure.bbox_inches.contains(*corner) for corner in box.get_points()):
                return b2a_base64(_png(_crop(figure, padded), figure.dpi), newline=False).decode()
            options["bbox_inches"] = padded  # something sticks out, so it takes a larger canvas
        return usual(figure, fmt, **options)

    vars(pylabtools)["print_figure"] = print_figure
    vars(pyplot)["draw_all"] = lambda force=False: None  # for windows, of which there are none


def _plain(figure: Any) -> bool:
    """Layout engines, projections and insets settle their geometry only while being drawn."""
    engine = figure.get_layout_engine()
    return (
        bool(figure.axes)
        and type(figure.canvas) is FigureCanvasAgg
        and (engine is None or type(engine).__name__ == "PlaceHolderLayoutEngine")
        and not figure.subfigs
        and figure.get_frameon()
        and all(
            type(axes) is Axes
            and axes.get_axes_locator() is None
            and axes.get_aspect() == "auto"
            and not (axes.child_axes or axes.tables or axes.artists)
            for axes in figure.axes
        )
    )


def _crop(figure: Any, box: Any) -> Any:
    """The canvas inside `box`, which is in inches. Its margin may reach past the canvas."""
    pixels = np.asarray(figure.canvas.buffer_rgba()).view(np.uint32)[..., 0]
    width, height = (box.size * figure.dpi + 1e-8).astype(int)
    left = round(box.x0 * figure.dpi)
    top = len(pixels) - round(box.y0 * figure.dpi) - height
    kept = pixels[max(top, 0) : top + height, max(left, 0) : left + width]
    if kept.shape == (height, width):
        return kept
    colour = np.round(255 * np.array(figure.get_facecolor())).astype(np.uint8)
    page = np.full((height, width), colour.view(np.uint32)[0])
    page[max(-top, 0) :, max(-left, 0) :][: kept.shape[0], : kept.shape[1]] = kept
    return page


@contextmanager
def _quick_ticks(figure: Any) -> Iterator[None]:
    """Private methods of Axis. If a release drops one, figures are slower and no worse."""
    patches = []
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        once = [name for name in TICK_METHODS if hasattr(axis, name)]
        patches += [(axis, name, _first_answer(getattr(axis, name))) for name in once]
        if len(axis.majorTicks) == 1:  # nobody has asked for the ticks, to style them one by one
            patches.append((axis, "get_major_ticks", partial(_cloned_ticks, axis)))
    for axis, name, method in patches:
        setattr(axis, name, method)
    try:
        yield
    finally:
        for axis, name, _ in patches:
            delattr(axis, name)


def _cloned_ticks(axis: Any, numticks: int | None = None) -> Any:
    """Matplotlib builds each tick afresh and then styles it like the first: a quarter of a draw."""
    while len(axis.majorTicks) < (numticks or 0):
        tick = _shallow_copy(axis.majorTicks[0])
        for part in ("tick1line", "tick2line", "gridline", "label1", "label2"):
            setattr(tick, part, _shallow_copy(getattr(tick, part)))
        for label in (tick.label1, tick.label2):
            label.set_fontproperties(label.get_fontproperties())  # which makes a copy
        axis.majorTicks.append(tick)
    return type(axis).get_major_ticks(axis, numticks)


def _shallow_copy(artist: Any) -> Any:
    twin = object.__new__(type(artist))  # copy.copy would drop what pickling cannot take
    vars(twin).update(vars(artist))
    return twin


def _first_answer(method: Callable[..., Any]) -> Callable[..., Any]:
    answers: list[Any] = []

    def answer(*arguments: Any, **options: Any) -> Any:
        if not answers:
            answers.append(method(*arguments, **options))
        return answers[0]

    return answer


def _png(pixels: Any, dpi: float) -> bytes:
    """Pillow tries every row filter on every row, which takes longer than the drawing."""
    height, width = pixels.shape
    rows = np.zeros((height, 1 + 4 * width), np.uint8)  # each starts with its filter: none
    rows[:, 1:] = pixels.view(np.uint8)
    per_metre = round(dpi / 0.0254)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),  # 8-bit RGBA
        b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1),
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
