"""Makes the inline backend's picture of a figure with a third of the work.

A kernel draws a figure when its cell ends, again to measure it and a third time to crop it, and
each pass works out the ticks several times over. We draw it once and crop the pixels.
"""

import struct
import zlib
from binascii import b2a_base64
from typing import Any

import matplotlib
import numpy as np
from IPython.core import pylabtools
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg

from betahat.runner.inside.quick_drawing import quick_text, quick_ticks


def draw_figures_once() -> None:
    """Call before the first figure, which is when IPython picks up `print_figure`."""
    usual: Any = pylabtools.print_figure

    def print_figure(figure: Any, fmt: str = "png", **options: Any) -> Any:
        if fmt == "png" and options == {"base64": True, "bbox_inches": "tight"} and _plain(figure):
            with quick_ticks(figure), quick_text():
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
