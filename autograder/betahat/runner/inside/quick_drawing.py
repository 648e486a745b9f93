"""Spares Matplotlib the work that it repeats within one drawing. No pixel changes.

Most of these methods are private. If a release drops one, figures are slower and no worse.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache, partial
from typing import Any
from unittest.mock import patch

from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

TICK_METHODS = ("_update_ticks", "_get_ticklabel_bboxes", "_update_label_position")


@contextmanager
def quick_text() -> Iterator[None]:
    """Matplotlib sizes its font for each glyph, and lays out each label several times."""
    with ExitStack() as stack:
        for owner, name, remember in (
            (FT2Font, "set_size", lru_cache(maxsize=1)),  # setting the size that was set last
            (fontManager, "_find_fonts_by_props", cache),
            (Text, "_get_layout", _one_layout_each),
        ):
            with suppress(AttributeError, TypeError):  # FT2Font is immutable in Matplotlib 3.9
                stack.enter_context(patch.object(owner, name, remember(getattr(owner, name))))
        yield


def _one_layout_each(lay_out: Callable[[Text, Any], Any]) -> Callable[[Text, Any], Any]:
    remembered = cache(lambda text, renderer, *looks: lay_out(text, renderer))

    def layout(text: Text, renderer: Any) -> Any:
        if type(text) is not Text or text.get_wrap():  # its layout may depend on where it stands
            return lay_out(text, renderer)
        return remembered(text, renderer, text.get_text(), text.get_fontsize(), text.get_rotation())

    return layout


@contextmanager
def quick_ticks(figure: Any) -> Iterator[None]:
    patches = []
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        once = [name for name in TICK_METHODS if hasattr(axis, name)]
        patches += [(axis, name, _first_answer(getattr(axis, name))) for name in once]
        if len(axis.majorTicks) == 1:  # nobody has asked for the ticks, to style them one by one
            patches.append((axis, "get_major_ticks", partial(_cloned_ticks, axis)))
    with ExitStack() as stack:
        for axis, name, method in patches:
            stack.enter_context(patch.object(axis, name, method))
        yield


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
