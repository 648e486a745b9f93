"""Two small assignments, one of each sort, with a right notebook for each."""

import copy
import json
from types import SimpleNamespace

import nbformat
from nbgrader.utils import compute_checksum

from betahat.notebooks.parse import parse_notebook
from betahat.notebooks.reference import Reference
from betahat.repair.notebook import repair

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
SETUP = """\
import math
from course import plt, read_csv

data = read_csv("data.csv")
x = data["speed"]
y = data["dist"]"""
WRITTEN = "Each extra mph adds about four feet.\n\nThat holds only while x < 25, as $b_1$ shows."
ANSWERS = {
    "scatter_plot": 'plt.scatter(x, y)\nplt.xlabel("speed")\nplt.ylabel("dist")',
    "x_bar": "n = len(x)\nx_bar = sum(x) / n",
    "y_bar": "total = 0\nfor value in y:\n    total += value\ny_bar = total / n\nterms = []",
    # Running this one twice doubles it.
    "Sxx": "for value in x:\n    terms.append((value - x_bar) ** 2)\nSxx = sum(terms)",
    "slope": "pairs = list(zip(x, y))\nd = sum(\n    (a - x_bar) * (b - y_bar) for a, b in pairs\n)\nslope = d / Sxx",  # noqa: E501
    "meaning": WRITTEN,
    "predict": "def predict(at):\n    shift = at - x_bar\n    return y_bar + slope * shift",
    "residuals": "residuals = [b - predict(a) for a, b in zip(x, y)]",
    "residual_plot": 'plt.scatter(x, residuals)\nplt.axhline(0)\nplt.ylabel("residual")',
    "s_e": "d = len(x) - 2\ns_e = sum(e * e for e in residuals) / d\ns_e = math.sqrt(s_e)",
}
PLAIN_ANSWERS = {
    "mean": "def mean(values):\n    total = sum(values)\n    return total / len(values)",
    "centred": "middle = mean(sample)\ncentred = [v - middle for v in sample]",
    "why": WRITTEN,
    "spread": "squares = [v * v for v in centred]\nspread = mean(squares)",
}
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def cell(source, kind="code", name=None, **flags):
    made = {"cell_type": kind, "metadata": {}, "source": source}
    if kind == "code":
        made |= {"outputs": [], "execution_count": None}
    if name:
        tags = {"schema_version": 3, "grade_id": name, "cell_type": kind, "task": False}
        made["metadata"]["nbgrader"] = tags | dict.fromkeys(("grade", "solution", "locked"), False)
        made["metadata"]["nbgrader"] |= flags
        sign(made)
    return made


def sign(made):
    made["metadata"]["nbgrader"]["checksum"] = compute_checksum(nbformat.from_dict(made))


def notebook(cells):
    cells = [made | {"id": f"id{index}"} for index, made in enumerate(cells)]
    return {"cells": cells, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}


def _question(name, prompt, kind="code"):
    blank = f"# Answer: {name}\n# YOUR CODE HERE" if kind == "code" else "YOUR ANSWER HERE"
    return [
        cell(f"### Question\n\n{prompt}\n\n*2 points*", "markdown", f"{name}_prompt", locked=True),
        cell(blank, kind, name, solution=True, grade=True, points=2),
    ]


OURS = Reference(
    notebook(
        [
            cell("# Least squares\n\nFit a line to your own data.", "markdown", "top", locked=True),
            cell(SETUP, "code", "setup", locked=True),
            *_question("scatter_plot", "Draw a scatter plot with labelled axes."),
            *_question("x_bar", "Store the mean of the speeds in `x_bar`."),
            cell('check("x_bar")', "code", "x_bar_check", locked=True),
            *_question("y_bar", "Store the mean of the distances in `y_bar`."),
            *_question("Sxx", "Store the sum of squares about the mean in `Sxx`."),
            cell(
                "A worked example on three points:\n\n$$\nd = 3\n$$", "markdown", "w", locked=True
            ),
            cell("toy = [1, 2, 4]\nn = len(toy)\nprint(sum(toy) / n)", "code", "toy", locked=True),
            *_question("slope", "Work out the least squares `slope` by hand."),
            *_question("meaning", "What does the slope say about stopping?", "markdown"),
            *_question("predict", "Write a function `predict` of the speed."),
            *_question("residuals", "Store observed minus fitted in `residuals`."),
            *_question("residual_plot", "Plot the residuals against the speeds."),
            *_question("s_e", "Store the residual standard error in `s_e`."),
            cell('check("s_e")', "code", "s_e_check", locked=True),
        ]
    ),
    "lab",
    answers_are_variables=True,
)


def _test(name, visible, hidden):
    source = f"{visible}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    return cell(source, "code", name, grade=True, locked=True, points=1)


PLAIN = Reference(
    notebook(
        [
            cell("# Problem set one\n\nFill in every cell that asks for it.", "markdown"),
            cell("import math\nsample = [1, 2, 6]"),
            cell("Write a function that gives the mean of a list.", "markdown"),
            cell(
                "def mean(values):\n    " + STUB.replace("\n", "\n    "), name="mean", solution=True
            ),
            _test("test_mean", "assert mean([1, 3]) == 2", "passed.append(mean([5]) == 5)"),
            cell("Subtract the mean from each value of the sample.", "markdown"),
            cell(STUB, name="centred", solution=True),
            _test("test_centred", "assert len(centred) == 3", "passed.append(centred[0] == -2)"),
            cell("Why do the centred values sum to zero?", "markdown"),
            cell("YOUR ANSWER HERE", "markdown", "why", solution=True, grade=True, points=1),
            cell("Now find the mean square of the centred values.", "markdown"),
            cell(STUB, name="spread", solution=True),
            _test(
                "test_spread", "assert spread > 0", "passed.append(math.isclose(spread, 14 / 3))"
            ),
            cell(
                "Show your work to a neighbour.", "markdown", "t", task=True, locked=True, points=1
            ),
        ]
    ),
    "ps1",
    answers_are_variables=False,
)


def name_of(made):
    return made["metadata"].get("nbgrader", {}).get("grade_id")


def blank(reference):
    """The notebook as students get it."""
    given = copy.deepcopy(reference.notebook)
    for made in given["cells"]:
        if "### BEGIN" in made["source"]:
            made["source"] = made["source"].partition("\n### BEGIN")[0]
            sign(made)
    return given


def worked(reference, *, markers=True, **changes):
    answers = (ANSWERS if reference is OURS else PLAIN_ANSWERS) | changes
    done = blank(reference)
    for made in done["cells"]:
        if (name := name_of(made)) in answers and answers[name] is not None:
            marked = markers and made["source"].startswith("# Answer")
            made["source"] = f"# Answer: {name}\n" * marked + answers[name]
    return done


def at(done, name):
    return [name_of(made) for made in done["cells"]].index(name)


def saved(done):
    return json.dumps(done, indent=1).encode()


def repaired(done, reference=OURS):
    return repair(parse_notebook(saved(done)), reference)


class Canvas:
    """Stands for pyplot, whose figure ends with the cell."""

    def __init__(self):
        self.drawn = []

    def __getattr__(self, name):
        return lambda *arguments: self.drawn.append((name, repr(arguments)))


def run(result):
    """Execute a repaired notebook. Gives each answer as read at its place, and the tests passed."""
    canvas, passed, values = Canvas(), [], {}
    tables = {"data.csv": {"speed": [4, 7, 8, 12, 20], "dist": [2, 13, 16, 24, 64]}}
    course = SimpleNamespace(plt=canvas, read_csv=lambda path: copy.deepcopy(tables[path]))
    builtins = __builtins__ | {
        "__import__": lambda name, *rest: course if name == "course" else __import__(name, *rest)
    }
    space = {"__builtins__": builtins, "check": len, "passed": passed}
    errors, later = [], {}
    for index, made in enumerate(result.notebook["cells"]):
        canvas.drawn = []
        try:
            exec(made["source"] if made["cell_type"] == "code" else "", space)
        except Exception as error:
            errors.append(type(error).__name__)
        for name, place in result.answers.items():
            if name.endswith("_plot") and index in place.cells:
                values[name] = values.get(name, set()) | set(canvas.drawn)
            elif index == place.cells[-1]:
                values[name] = _read(name, made, space)
            elif index > place.cells[-1] and (index,) == place.extras[-1:]:
                later[name] = _read(name, made, space)
    return SimpleNamespace(values=values, later=later, passed=passed, errors=errors)


def _read(name, made, space):
    if made["cell_type"] == "markdown":
        return {line for line in WRITTEN.split("\n\n") if line in made["source"]}
    value = space.get(name)
    try:
        return value(10 if name == "predict" else [1, 2]) if callable(value) else copy.copy(value)
    except Exception as error:
        return repr(error)
