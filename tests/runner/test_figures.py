import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.runner.running import Cell, run

SETUP = """
import base64, io, matplotlib.pyplot as plt
def saved(**options):
    file = io.BytesIO()
    figure.savefig(file, format="png", **options)
    return base64.b64encode(file.getvalue()).decode()
figure, axes = plt.subplots()
axes.scatter([1, 2, 3], [2e7, 1e7, 3e7], label="points")
"""


def pixels(encoded):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGBA"))


def without_margin(image):
    rows, columns = np.nonzero((image != image[0, 0]).any(axis=2))
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def draw(runner, source):
    asked = {"whole": "saved()", "tight": "saved(bbox_inches='tight')"}
    (result,) = run(runner, Cell(f"{SETUP}{source};", asked))
    (output,) = result.outputs
    return pixels(output["data"]["image/png"]), *(pixels(result.values[key]) for key in asked)


@pytest.mark.parametrize(
    "source",
    [
        "axes.set(xlabel='x', ylabel='y', title='title'); axes.legend()",
        "figure.set_facecolor('pink'); figure.tight_layout(pad=0.3)",
        "axes.twinx().plot([1, 2]); axes.set_xscale('log'); figure.suptitle('both')",
        "axes.set_title('two\\nlines', size=15); axes.set_ylabel('y', size=7, family='serif')",
        "axes.set_xlabel('$\\\\hat y_i^2$ in cm'); axes.set_ylabel('tilted', rotation=60)",
        "axes.text(2.5, 2e7, 'a few words to wrap ' * 3, wrap=True, bbox={'color': 'pink'})",
        "axes.annotate('here', (2, 1e7), (2, 2e7), arrowprops={}); axes.tick_params(labelsize=7)",
    ],
)
def test_a_figure_is_matplotlibs_own_picture_cut_to_the_inline_size(shared_runner, source):
    shown, whole, tight = draw(shared_runner, source)
    assert shown.shape == tight.shape
    assert np.array_equal(without_margin(shown), without_margin(whole))


@pytest.mark.parametrize(
    "source",
    [
        "axes.grid(ls=':'); axes.tick_params(labelrotation=30, colors='red', top=True, length=9)",
        "axes.minorticks_on(); axes.yaxis.tick_right()",
        "axes.get_xticklabels()[2].set_color('green')",
    ],
)
def test_ticks_are_those_that_matplotlib_would_have_made(shared_runner, source):
    restyle = "axes.get_yticklabels()[3].set(fontsize=20, color='blue')"
    asked = {"whole": "saved()"}
    cells = [f"{SETUP}{source}; plt.close()", restyle, f"{SETUP}{source};", restyle]
    stock, stock_restyled, ours, ours_restyled = run(
        shared_runner, *(Cell(c, asked) for c in cells)
    )
    assert ours.outputs
    assert np.array_equal(pixels(ours.values["whole"]), pixels(stock.values["whole"]))
    assert ours_restyled.values == stock_restyled.values != stock.values


@pytest.mark.parametrize(
    "source", ["axes.legend(loc=(1.2, 0))", "axes.text(2, 5e7, 'far')", "axes.set_aspect(1e-7)"]
)
def test_what_sticks_out_or_moves_while_drawn_is_kept(shared_runner, source):
    shown, _, tight = draw(shared_runner, source)
    assert np.array_equal(shown, tight)


def test_without_outputs_nothing_is_drawn_or_formatted_and_figures_still_close(shared_runner):
    source = SETUP + (
        "work = []\nfigure.canvas.mpl_connect('draw_event', work.append)\n"
        "class Loud:\n    def __repr__(self): work.append(1)\nprint(1)\ndisplay(Loud())\nLoud()"
    )
    asked = {"seen": "[len(work), plt.get_fignums()]"}
    (result,) = run(shared_runner, Cell(source, asked, keep_outputs=False))
    assert (result.outputs, result.values) == ([], {"seen": [0, []]})
