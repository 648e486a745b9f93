"""Handouts in a real kernel in which betahat cannot be imported."""

import re

import pytest

from tests.selfcheck.handouts import (
    ASSIGNMENTS,
    answered,
    code_of,
    key_for,
    model_notebook,
    run_in_kernel,
    text_of,
    verdicts,
    write_handout,
)

LABELS = "plt.xlabel('a'); plt.ylabel('b')"
# One student's sitting: each step is some cells, and its last cell is looked at.
STEPS = {
    "example_only": ["plt.plot(x, y, 'o'); " + LABELS + " # provided", "check('scatter_plot')"],
    "loose_slip": [f"plt.scatter(y, x); {LABELS}", "check('scatter_plot')"],
    "loose_plot": [f"plt.scatter(x, y); {LABELS}", "check('scatter_plot', 'residual_plot')"],
    "right_then_swapped": [f"plt.scatter(y, x); {LABELS}", "check('scatter_plot')"],
    "unlabelled": ["# Answer: scatter_plot\nplt.scatter(x, y)", "check('scatter_plot')"],
    "split_plot": [LABELS, "check('scatter_plot')"],
    "edited_plot": ["# Answer: scatter_plot\nplt.scatter(x, x)", "check('scatter_plot')"],
    "heading_deleted": ["plt.scatter(x, y, c='red')", LABELS + " # 2", "check('scatter_plot')"],
    "same_cell": [f"# Answer: scatter_plot\nplt.scatter(x, y); {LABELS}; check('scatter_plot')"],
    "sorted": [
        "y_hat = np.sort(np.polyval(np.polyfit(x, y, 1), x))",
        "check('y_hat')",
    ],
    "every_pair": [
        "del y_hat",
        "residuals = y - np.polyval(np.polyfit(x, y, 1), x)[:, None]",
        "check('residuals')",
    ],
    "slip": [
        "# Answer: x_bar\nx_bar = x.sum()",
        "# Answer: Sxx\nSxx = np.sum((x - x_bar) ** 2)",
        "check('x_bar', 'Sxx')",
    ],
    "from_zero": [
        "# Answer: sse\nsse = 0 * x[0]",
        "# Answer: s2_e\ns2_e = sse / (len(x) - 2)",
        "check('s2_e')",
    ],
    "mended_elsewhere": ["x_bar = x.mean()", "check('x_bar')"],
    "reused": ["# Answer: x_bar\nx_bar = x.mean()", "x_bar = 0", "check('x_bar')"],
    "stale": ["check('Sxx')"],
    "typed": ["# Answer: y_bar\ny_bar = {y_bar}", "check('y_bar')"],
    "other_case": ["SST = y.var() * len(y)", "check('sst')"],
    "markup": ["Sxy = '<img src=x onerror=alert(1)>'", "check('Sxy')"],
    "noisy_function": ["def predict(at):\n    print('called')", "check('predict')"],
    "failed": ["# Answer: r2\nr2 = ss_reg / sst", "check('r2')"],
    "unknown": ["check('sxx')"],
    "unquoted": ["check(x_bar)"],
}


@pytest.fixture(scope="module")
def sitting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    notebook = model_notebook("least_squares")
    setup = code_of(notebook)[0]
    example = {"cell_type": "code", "metadata": {}, "source": STEPS["example_only"][0]}
    write_handout(folder, "least_squares", notebook={"cells": [*notebook["cells"], example]})
    y_bar = f"{key_for('least_squares').right['y_bar']:.4g}"
    cells = [cell.replace("{y_bar}", y_bar) for step in STEPS.values() for cell in step]
    first, second, *outputs = run_in_kernel(folder, [setup, setup, *cells], allow_errors=True)
    seen = {"setup": first, "setup_again": second}
    for name, step in STEPS.items():
        seen[name], outputs = outputs[len(step) - 1], outputs[len(step) :]
    return seen


@pytest.mark.parametrize(
    ("step", "expected", "words"),
    [
        ("example_only", {"scatter_plot": "Not answered"}, "Nothing is drawn"),
        ("loose_slip", {"scatter_plot": "Not right"}, "swapped"),
        ("loose_plot", {"scatter_plot": "Right", "residual_plot": "Not answered"}, "Start its"),
        ("right_then_swapped", {"scatter_plot": "Right"}, "1 right"),
        ("unlabelled", {"scatter_plot": "Not right"}, "Label both axes"),
        ("split_plot", {"scatter_plot": "Right"}, "1 right"),
        ("edited_plot", {"scatter_plot": "Not right"}, "not the right answer"),
        ("heading_deleted", {"scatter_plot": "Right"}, "1 right"),
        ("same_cell", {"scatter_plot": "Right"}, "1 right"),
        ("slip", {"x_bar": "Not right", "Sxx": "Look earlier"}, "build on `x_bar`"),
        ("from_zero", {"s2_e": "Look earlier"}, "at risk too"),
        ("mended_elsewhere", {"x_bar": "Right"}, "Move that code into the answer cell"),
        ("reused", {"x_bar": "Right"}, "another cell has since changed"),
        ("stale", {"Sxx": "Run again"}, "since you changed `x_bar`"),
        ("typed", {"y_bar": "Typed in"}, "earns nothing"),
        ("other_case", {"sst": "Right"}, "1 right"),
        ("sorted", {"y_hat": "Cannot tell"}, "in another order"),
        ("markup", {"Sxy": "Wrong form"}, "This should be one number"),
        ("every_pair", {"residuals": "Wrong form"}, "column"),
        ("noisy_function", {"predict": "Wrong form"}, "Does it `return`"),
        ("failed", {"r2": "Not answered"}, "stopped with `NameError`"),
        ("unknown", {}, 'Did you mean "Sxx"?'),
        ("unquoted", {}, "name in quotes"),
    ],
)
def test_what_the_student_is_told(sitting, step, expected, words):
    assert verdicts(sitting[step]) == expected
    assert words in text_of(sitting[step])


def test_the_setup_cell_shows_the_story_each_time(sitting):
    story = key_for("least_squares").dataset.text
    assert sitting["setup"][0].data["text/markdown"] == story
    assert sitting["setup_again"][0] == sitting["setup"][0]


def test_the_students_text_stays_text(sitting):
    page = sitting["markup"][0].data["text/html"]
    assert "&lt;img" in page
    assert "<img" not in page


def test_a_function_is_called_quietly(sitting):
    assert "called" not in text_of(sitting["noisy_function"])


def test_a_wrong_answer_is_told_no_number(sitting):
    assert not re.search(r"\d\d|\d\.\d", text_of(sitting["slip"]))


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_blank_sheet_then_the_model_answers(name, tmp_path):
    write_handout(tmp_path, name)
    model, assignment = model_notebook(name), key_for(name).assignment
    blank = [*code_of(answered(model, blank=True)), "check()"]
    outputs = run_in_kernel(tmp_path, [*blank, *code_of(model), "check()"])

    untouched, worked = verdicts(outputs[len(blank) - 1]), verdicts(outputs[-1])
    assert list(untouched) == list(worked) == list(assignment.questions)
    assert {untouched[question.name] for question in assignment.automatic} == {"Not answered"}
    assert set(worked.values()) - {"Not checked"} == {
        "Form is fine" if assignment.exam else "Right"
    }


def test_follow_through_is_promised_only_where_the_grader_gives_it(sitting):
    assert "not counted twice" not in text_of(sitting["from_zero"])


@pytest.mark.parametrize("name", ["diagnostics", "simulation", "exam"])
def test_right_plots_are_found_without_their_headings(name, tmp_path):
    write_handout(tmp_path, name)
    model = code_of(model_notebook(name))
    bare = [re.sub(r"# Answer: \w+", "", source) for source in model]
    found = verdicts(run_in_kernel(tmp_path, [*bare, "check()"])[-1])
    assert any("plot" in question for question in found)
    assert set(found.values()) <= {"Right", "Not checked", "Form is fine"}, found


def test_a_right_figure_in_a_later_answer_does_not_vouch_for_a_wrong_one(tmp_path):
    write_handout(tmp_path, "least_squares")
    plot = "plt.scatter({}); plt.xlabel('along'); plt.ylabel('up')"
    cells = [
        f"# Answer: scatter_plot\n{plot.format('y, x')}",
        f"# Answer: x_bar\nx_bar = x.mean()\n{plot.format('x, y')}",
    ]
    setup = code_of(model_notebook("least_squares"))[0]
    checked = run_in_kernel(tmp_path, [setup, *cells, "check('scatter_plot')"])[-1]
    assert verdicts(checked) == {"scatter_plot": "Not right"}
