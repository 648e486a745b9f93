import pytest

from betahat.notebooks.parse import parse_notebook
from betahat.repair.notebook import repair
from tests.repair.samples import ANSWERS, OURS, at, run, saved, worked


def repaired(done, files=()):
    return repair(parse_notebook(saved(done)), OURS, files)


RIGHT = run(repaired(worked(OURS))).values


@pytest.mark.parametrize("where", ["setup", "x_bar"])
@pytest.mark.parametrize(
    "lines",
    [
        "import absent",
        "import json, absent.part as p, os\nos.sep, json.dumps",
        "import absent; import os\nos.sep",
        "from absent import (\n    a,\n    b,\n)",
        "from absent import *",
        "from absent import print\nprint(1)",
        "import absent\nstyle = absent.theme()\nstyle.apply()",
        "import micropip\nawait micropip.install('seaborn')",
        "import piplite\nawait piplite.install(['a', 'b'])",
        "from google.colab import files\nuploaded = files.upload()",
        "%load_ext absent",
    ],
)
def test_a_package_that_no_answer_needs_costs_nothing(where, lines):
    done = worked(OURS)
    cell = done["cells"][at(done, where)]
    cell["source"] = f"{lines}\n{cell['source']}"
    result = repaired(done)
    got = run(result)
    assert (got.values, got.errors) == (RIGHT, [])
    assert any("not run" in note or "another computer" in note for note in result.notes)


def test_an_answer_that_needs_the_package_is_lost_and_the_package_named():
    result = repaired(worked(OURS, s_e="import absent\ns_e = absent.fit(x, y)"))
    assert run(result).values == RIGHT | {"s_e": None}
    assert result.notes == [
        "Lines that need `absent`, which the grader does not have, were not run."
    ]


@pytest.mark.parametrize(
    ("lines", "files"),
    [
        ("import os.path, __main__", []),
        ("import helper", ["helper.py"]),
        ("from tools.fit import line", ["lib/tools/fit.py"]),
        ("open('made.py', 'w').close()\nimport made", []),
        ("try:\n    import absent\nexcept ImportError:\n    absent = None", []),
        ("%load_ext autoreload", []),
    ],
)
def test_what_may_be_importable_is_left_alone(lines, files):
    assert repaired(worked(OURS, s_e=f"{lines}\n{ANSWERS['s_e']}"), files).notes == []


def test_a_line_that_may_not_reach_the_package_still_runs():
    code = "import absent\nn = len(x)\nx_bar = sum(x) / n if n else absent.nan"
    assert run(repaired(worked(OURS, x_bar=code))).values == RIGHT


def test_a_very_long_line_beside_the_import_does_not_stop_the_grading():
    code = "import absent; s_e = " + " + ".join(["1.5"] * 900)
    assert run(repaired(worked(OURS, s_e=code))).values["x_bar"] == RIGHT["x_bar"]
