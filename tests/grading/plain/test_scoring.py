import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.utils import determine_grade

from betahat.grading.plain.scoring import (
    CellOutcome,
    credit,
    read_outcome,
    separate_warnings,
    stating_score,
)
from betahat.grading.preload import installed_imports
from tests.grading.plain.plain_course import checks

ERROR = {"output_type": "error", "ename": "AssertionError", "evalue": "", "traceback": []}
FIGURE = {"output_type": "display_data", "data": {"text/plain": "0"}, "metadata": {}}


def result(text):
    return {"output_type": "execute_result", "data": {"text/plain": text}, "metadata": {}}


def stream(name, text="text\n"):
    return {"output_type": "stream", "name": name, "text": text}


def nbgraders_score(outputs):
    cell = checks("t", 2)
    cell.outputs = nbformat.from_dict(list(outputs))
    return determine_grade(cell)[0]


UNDISPUTED = st.one_of(
    st.sampled_from([ERROR, FIGURE, stream("stdout"), stream("stderr")]),
    st.sampled_from(["True", "np.True_", "'done'", "''", "[0]", "0", "1", "2"]).map(result),
    st.floats(0, 1.999).map(repr).map(result),
)
DISPUTED = {
    "np.float64(0.5)": 0.5,
    "np.float64(0.0)": 0,
    "np.int64(1)": 1,
    "np.float64(nan)": 0,
    "False": 0,
    "np.False_": 0,
    "nan": 0,
    "-1": 0,
    "'0.5'": 0.5,
    "2.0000000000000004": 2,
    "1.9999999999999998": 2,
    "inf": 2,
}


@given(st.lists(UNDISPUTED, max_size=4))
def test_the_rule_is_nbgraders(outputs):
    assert credit(read_outcome(outputs), 2).score == nbgraders_score(outputs)


@pytest.mark.parametrize(("text", "score"), DISPUTED.items())
def test_results_that_nbgrader_misreads(text, score):
    assert credit(read_outcome([result(text)]), 2).score == score


def test_only_a_result_well_out_of_range_is_doubted():
    texts = ["-1", "nan", "7", "2.0000000000000004", "0", "False"]
    assert [t for t in texts if credit(read_outcome([result(t)]), 2).doubt] == texts[:3]


@given(
    st.lists(UNDISPUTED | st.sampled_from(list(DISPUTED)).map(result), max_size=4),
    st.sampled_from([None, CellOutcome("stopped", "crashed"), CellOutcome("error", "KeyError: 1")]),
)
def test_nbgrader_reads_our_score_from_the_stored_outputs(outputs, ending):
    outcome = ending or read_outcome(outputs)
    assert nbgraders_score(stating_score(outputs, outcome, 2)) == credit(outcome, 2).score


def test_a_warning_is_forgiven_but_other_stderr_beside_it_is_not():
    mixed = [stream("stderr", "\x1ea.py:1: UserWarning: two\nlines\n\x1fwrong answer\n")]
    assert list(separate_warnings(mixed, forgive=True)) == [
        stream("stdout", "a.py:1: UserWarning: two\nlines\n"),
        stream("stderr", "wrong answer\n"),
    ]
    assert list(separate_warnings(mixed, forgive=False, ignore="^a.py")) == []


def test_only_installed_modules_that_the_course_does_not_shadow_are_preloaded():
    source = (
        "%matplotlib inline\nimport numpy as np, os, helpers\nimport seaborn, numpy.nothing\n"
        "from scipy import (stats,\n  optimize as opt)\nfrom pandas import read_csv  # , io\n"
        "from . import mine"
    )
    expected = ["numpy", "pandas", "scipy", "scipy.optimize", "scipy.stats"]
    assert installed_imports([source], ["helpers.py", "seaborn/__init__.py"]) == expected
