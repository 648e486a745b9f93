import base64
import io

import numpy as np
import pytest
from PIL import Image

from betahat.runner import Runner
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
        "axes.set_aspect(1e-7); figure.colorbar(axes.collections[0])",
        "axes.annotate('here', (2, 1e7), (2, 2e7), arrowprops={}); axes.tick_params(labelsize=7)",
    ],
)
def test_a_figure_is_matplotlibs_own_picture_cut_to_the_inline_size(shared_runner, source):
    shown, whole, tight = draw(shared_runner, source)
    assert np.allclose(shown.shape, tight.shape, atol=12)
    assert np.array_equal(without_margin(shown), without_margin(whole))


@pytest.mark.parametrize(
    "source",
    [
        "axes.legend(loc=(1.2, 0))",
        "axes.text(2, 5e7, 'far')",
        "axes.set_ylabel('far', labelpad=200)",
        "axes.set_title('far', y=1.5, loc='left')",
        "axes.set_yticks([2e7], ['a very long label indeed'])",
        "axes.inset_axes([1.5, 0, 0.3, 0.3])",
        "figure.add_axes([1.2, 0.1, 0.3, 0.3])",
        "figure.suptitle('far', y=1.2)",
    ],
)
def test_what_sticks_out_is_kept(shared_runner, source):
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


def test_a_figure_is_drawn_once(shared_runner):
    source = SETUP + "draws = []\nfigure.canvas.mpl_connect('draw_event', draws.append);"
    (result,) = run(shared_runner, Cell(f"%matplotlib inline\n{source}", {"draws": "len(draws)"}))
    assert (pictures(result), result.values) == (1, {"draws": 1})


def pictures(result):
    assert result.error is None
    assert all("data" in output for output in result.outputs), result.outputs
    return sum("image/png" in output["data"] for output in result.outputs)


@pytest.mark.parametrize("close", [False, True])
@pytest.mark.parametrize(
    "choice",
    [
        "%matplotlib widget",
        "%matplotlib notebook",
        "%matplotlib qt",
        "import matplotlib; matplotlib.use('Agg')",
        "import matplotlib; matplotlib.use(backend='TkAgg', force=True)",
        "import matplotlib.pyplot as plt; plt.switch_backend('pdf')",
    ],
)
def test_plots_show_under_any_backend(shared_runner, choice, close):
    check_plots_show(shared_runner, choice, close)


@pytest.mark.parametrize("choice", ["%matplotlib qt", "import matplotlib; matplotlib.use('TkAgg')"])
def test_plots_show_when_matplotlib_was_not_preloaded(choice):
    with Runner() as runner:
        check_plots_show(runner, choice, close=False)


def check_plots_show(runner, choice, close):
    cells = [
        choice,
        "import matplotlib.pyplot as plt\nplt.plot([1, 2]);",
        Cell("1", {"open": "len(plt.get_fignums())"}),
        "plt.plot([2, 1])\nplt.show()",
        "plt.figure()\nplt.hist([1])\nplt.show()\nplt.close()",
        "%matplotlib inline\nplt.close('all')\nplt.plot([1, 2]);",
    ]
    results = run(runner, *cells, close_figures=close)
    assert list(map(pictures, results)) == [0, 1, 0, 1, 1, 1]
    # A test cell in a plain course may look at the figure that an earlier cell drew.
    assert results[2].values == {"open": 0 if close else 1}
