"""What a student is told, in a real kernel in which betahat cannot be imported."""

import functools
import re

import pytest

from tests.selfcheck.handouts import (
    ASSIGNMENTS,
    key_for,
    model_notebook,
    text_of,
    verdicts,
    write_handout,
)
from tests.selfcheck.sitting import Sitting, blank_notebook

A = "least_squares"
LABELS = "plt.xlabel('a'); plt.ylabel('b')"
SCATTER = f"plt.scatter(x, y); {LABELS}"
FIT = "np.polyval(np.polyfit(x, y, 1), x)"
SXX = "Sxx = np.sum((x - x_bar) ** 2)"


@pytest.fixture(scope="module")
def sit(kernel, tmp_path_factory):
    """Starts a sitting at a blank notebook whose first cell has been run."""

    @functools.cache
    def handout(name):
        folder = tmp_path_factory.mktemp(name)
        write_handout(folder, name, blank_notebook(name))
        return folder

    def sit(name=A, **options):
        sitting = Sitting(kernel, handout(name), name, blank_notebook(name), **options)
        sitting.run("setup")
        return sitting

    return sit


@pytest.fixture(params=["lab", "colab"])
def anywhere(sit, request):
    return sit(colab=request.param == "colab")


def told(sitting, name, verdict, words=""):
    found, text = sitting.check(name)
    assert found == {name: verdict}, text
    assert words in text
    return text


@pytest.mark.parametrize(
    ("name", "code", "verdict", "words"),
    [
        ("x_bar", "x_bar = x.mean()", "Right", ""),
        ("x_bar", "x_bar = x.mean()\nprint(oops)", "Right", ""),
        ("x_bar", "x_bar = sum(x) / {n}", "Right", ""),
        ("x_bar", "x_bar = 0\nfor v in x:\n    x_bar += v / len(x)", "Right", ""),
        ("x_bar", "total = 0\nfor v in x:\n    total += v\nx_bar = total / len(x)", "Right", ""),
        ("x_bar", "print('mean', x.mean())", "Right", "its one value was read"),
        ("x_bar", "m = x.sum()", "Not right", "its one value was read"),
        ("x_bar", "print(x.mean(), y.mean())", "Not answered", "Give your answer that name"),
        ("x_bar", "x_bar = x.mean(", "Error", "SyntaxError"),
        ("x_bar", "x_bar = 0\nfor v in x:\n    x_bar += w", "Error", "NameError"),
        ("x_bar", "x_bar = '<img src=x>'", "Wrong form", "This should be one number"),
        ("sst", "SST = y.var() * len(y)", "Right", ""),
        ("sst", "sst = float(f'{{y.var() * len(y):.2g}}')", "Not right", "rounded too far"),
        (
            "sst",
            "m = round(y.mean(), -1) + 1\nsst = sum(y**2) - len(y) * m**2",
            "Cannot tell",
            "round",
        ),
        ("y_bar", "y_bar = round(y.sum(), 1)", "Not right", ""),
        ("y_bar", "y_bar = {y_bar}", "Typed in", "earns nothing"),
        ("y_bar", "m = {y_bar}\ny_bar = np.array([m]).mean()", "Typed in", "earns nothing"),
        ("y_hat", "y_hat = {beta0_hat} + {beta1_hat} * x", "Typed in", "comes from your data"),
        ("y_bar", "y_bar = {total} / len(y)", "Cannot tell", "The value is right, but"),
        ("predict", "predict = lambda at: {beta0_hat} + {beta1_hat} * at", "Typed in", ""),
        ("predict", "def predict(at):\n    print('called')", "Wrong form", "Does it `return`"),
        ("y_hat", f"y_hat = {FIT}[np.argsort(x)]", "Right", ""),
        ("residuals", f"residuals = y - {FIT}[:, None]", "Wrong form", "column"),
        ("scatter_plot", SCATTER, "Right", ""),
        ("scatter_plot", "plt.scatter(x, y)", "Not right", "Label both axes"),
        ("scatter_plot", f"plt.scatter(y, x); {LABELS}", "Not right", "swapped"),
    ],
)
def test_one_answer(sit, name, code, verdict, words):
    key, sitting = key_for(A), sit()
    numbers = {q: f"{value:.7g}" for q, value in key.right.items() if isinstance(value, float)}
    code = code.format(n=key.inputs["n"], total=f"{key.inputs['y'].sum():.7g}", **numbers)
    sitting.answer(**{name: code})
    assert "called" not in told(sitting, name, verdict, words)
    assert "<img" not in sitting.outputs[0]["data"]["text/html"]


@pytest.mark.parametrize(
    ("edit", "verdict", "words"),
    [("x_bar = x.maen()", "Error", "AttributeError"), ("", "Not answered", "No value yet")],
)
@pytest.mark.parametrize("name", [A, "exam"])
def test_a_right_answer_that_is_then_broken_or_emptied(sit, name, edit, verdict, words):
    question = "x_bar" if name == A else "Sxx"
    for colab in (False, True):
        sitting = sit(name, colab=colab)
        sitting.answer(**{question: f"{question} = x.mean()"})
        told(sitting, question, "Right" if name == A else "Form is fine")
        sitting.answer(**{question: edit.replace("x_bar", question)})
        told(sitting, question, verdict, words)


@pytest.mark.parametrize(("edit", "verdict"), [("", "Not answered"), ("x_bar = 1", "Run again")])
def test_an_edit_that_is_saved_but_never_reaches_the_kernel(sit, edit, verdict):
    sitting = sit()
    sitting.answer(x_bar="x_bar = x.mean()", Sxx=SXX)
    sitting.edit("x_bar", edit)
    sitting.save()
    told(sitting, "x_bar", verdict)
    assert sitting.check("Sxx")[0]["Sxx"] in ("Look earlier", "Run again")


def test_a_right_plot_in_a_far_cell_does_not_mend_a_wrong_one(sit):
    for sitting in (sit(colab=colab) for colab in (True, False)):
        sitting.answer(scatter_plot=f"plt.scatter(y, x); {LABELS}")
        sitting.add(SCATTER, after="r2")
        told(sitting, "scatter_plot", "Cannot tell", "Move that code into the answer cell")
    sitting.save()
    assert "swapped" in told(sitting, "scatter_plot", "Not right", "Another cell has it right")


@pytest.mark.parametrize(
    ("name", "first", "then"),
    [
        ("scatter_plot", "plt.scatter(x, y)", LABELS),
        ("x_bar", "x_bar = x.sum()", "x_bar /= len(x)"),
    ],
)
def test_a_cell_just_below_counts_once_its_place_is_known(sit, name, first, then):
    sitting = sit()
    sitting.answer(**{name: first})
    sitting.add(then, after=name)
    told(sitting, name, "Cannot tell")
    sitting.save()
    told(sitting, name, "Right")


def test_data_that_was_changed_by_a_line_since_deleted(anywhere):
    anywhere.answer(Sxy="x = np.sort(x)[::-1]")
    anywhere.answer(Sxy="Sxy = np.sum((x - x.mean()) * y)")
    told(anywhere, "Sxy", "Run again", "`x` had been changed when this cell ran. Run the first")
    anywhere.run("setup", "Sxy")
    told(anywhere, "Sxy", "Right")


def test_data_that_is_changed_by_a_cell_since_deleted(sit):
    sitting = sit()
    added = sitting.add("x = x * 2", after="setup")
    sitting.answer(x_bar="x_bar = x.mean()")
    told(sitting, "x_bar", "Not right", "`x`, which your code changes")
    sitting.delete(added)
    told(sitting, "x_bar", "Run again", "`x` had been changed")


def test_a_cell_that_changes_the_data_from_an_unknown_place(sit):
    sitting = sit()
    sitting.answer(x_bar="x_bar = x.mean()")
    sitting.add("x = x * 2", after="r2")
    told(sitting, "x_bar", "Cannot tell", "if it stands above")
    sitting.save()
    told(sitting, "x_bar", "Right")


def test_a_right_step_between_two_slips_leaves_the_second_its_hint(anywhere):
    anywhere.answer(
        residuals=f"residuals = {FIT} - y",
        sse="sse = np.sum(residuals**2)",
        s2_e="s2_e = sse / (len(x) - 1)",
    )
    told(anywhere, "sse", "Right")
    key = key_for(A)
    made = key.mistaken(key.assignment.questions["s2_e"])
    wanted = key.right["sse"] / (key.inputs["n"] - 1)
    hint = next(mistake.hint for mistake, value in made if value == pytest.approx(wanted))
    told(anywhere, "s2_e", "Not right", hint[:30])


def test_work_on_a_slip_then_on_its_correction(anywhere):
    anywhere.answer(x_bar="x_bar = x.sum()", Sxx=SXX)
    assert not re.search(r"\d\d|\d\.\d", told(anywhere, "Sxx", "Look earlier", "builds on `x_bar`"))
    anywhere.answer(x_bar="x_bar = x.mean()")
    told(anywhere, "Sxx", "Run again", "`x_bar` has changed")
    anywhere.run("Sxx")
    told(anywhere, "Sxx", "Right")


def test_a_cell_that_fails_for_want_of_an_earlier_answer_is_not_blamed(anywhere):
    anywhere.answer(Sxx=SXX, predict="def predict(at):\n    return beta1_hat * at\npredict(1)")
    told(anywhere, "Sxx", "Look earlier", "builds on `x_bar`")
    told(anywhere, "predict", "Look earlier", "builds on `beta1_hat`")


def test_a_cell_that_needs_an_answer_which_has_no_name_is_not_blamed(sit):
    sitting = sit()
    sitting.answer(x_bar="print(x.mean())", Sxx=SXX)
    told(sitting, "Sxx", "Look earlier", "Give your answer to `x_bar` that name")


def test_a_slip_in_a_helper_is_blamed_once(anywhere):
    anywhere.answer(Sxx="dx = x - 1\nSxx = dx @ dx", Sxy="Sxy = dx @ y")
    told(anywhere, "Sxx", "Not right")
    told(anywhere, "Sxy", "Look earlier", "uses `dx`, as `Sxx` does")


def test_a_name_from_the_worked_example_is_pointed_out(anywhere):
    anywhere.run("example_sums")
    anywhere.answer(beta1_hat="beta1_hat = np.sum((x - x.mean()) * y) / cars_Sxx")
    told(anywhere, "beta1_hat", "Not right", "`cars_Sxx` from a worked example")


def test_a_helper_whose_line_was_deleted(anywhere):
    anywhere.answer(x_bar="m = len(x)\nx_bar = x.sum() / m")
    anywhere.answer(x_bar="x_bar = x.sum() / m")
    told(anywhere, "x_bar", "Run again", "`m`, which no cell above it sets now")


def test_a_helper_in_a_cell_that_is_added_above(anywhere):
    anywhere.answer(sst="sst = y.var() * len(y)")
    anywhere.add("def mean(v):\n    return sum(v) / len(v)", after="setup")
    anywhere.answer(x_bar="x_bar = mean(x)")
    told(anywhere, "x_bar", "Right")


def test_a_cell_that_adds_a_column_can_be_run_twice(anywhere):
    code = "data['dx'] = x - x.mean()\nSxx = (data['dx'] ** 2).sum()"
    anywhere.answer(Sxx=code, Sxy="Sxy = (data.dx * y).sum()")
    anywhere.run("Sxx")
    assert anywhere.check("Sxx", "Sxy")[0] == {"Sxx": "Right", "Sxy": "Right"}
    anywhere.answer(Sxx="Sxx = x.var() * len(x)")
    told(anywhere, "Sxy", "Run again", "no cell above it sets")


def test_a_timed_answer_can_be_run_twice(anywhere):
    anywhere.answer(x_bar="%time x_bar = x.mean()")
    anywhere.run("x_bar")
    told(anywhere, "x_bar", "Right")


def test_a_name_that_is_used_again_further_down_changes_nothing(anywhere):
    anywhere.answer(x_bar="x_bar = x.mean()", sst="x_bar = 0")
    told(anywhere, "x_bar", "Right")


def test_an_answer_that_is_set_in_another_cell(anywhere):
    anywhere.add("x_bar = x.mean()", after="r2")
    told(anywhere, "x_bar", "Right", "Move that code")


def test_a_check_in_the_answers_own_cell(anywhere):
    anywhere.edit("x_bar", "# Answer: x_bar\nx_bar = x.mean()\ncheck('x_bar')")
    assert verdicts(anywhere.run("x_bar")) == {"x_bar": "Right"}


def test_an_exam_plot_needs_its_labels(sit):
    sitting = sit("exam")
    name = next(q.name for q in key_for("exam").assignment.automatic if q.is_plot)
    sitting.answer(**{name: "plt.scatter(x, y)"})
    told(sitting, name, "Wrong form", "Label both axes")
    sitting.answer(**{name: f"plt.scatter(y, y); {LABELS}"})
    told(sitting, name, "Form is fine")


def test_an_untouched_written_answer_gets_a_reminder(sit):
    told(sit(colab=True), "interpretation", "Not checked", "Remember to write")
    sitting = sit()
    told(sitting, "interpretation", "Not answered", "Write this answer")
    sitting.edit("interpretation", "It goes up.")
    sitting.save()
    told(sitting, "interpretation", "Not checked", "instructor reads")


@pytest.mark.parametrize(("name", "words"), [("sxx", 'Did you mean "Sxx"?'), (1, "name in quotes")])
def test_a_name_that_is_no_question(sit, name, words):
    assert words in sit().check(name)[1]


def test_the_setup_cell_shows_the_story_each_time(sit):
    assert " ".join(key_for(A).dataset.text.split()) in text_of(sit().run("setup"))


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_blank_sheet_then_the_model_answers(sit, name):
    sitting, assignment = sit(name, colab=ASSIGNMENTS.index(name) % 2), key_for(name).assignment
    untouched, _ = sitting.check()
    assert list(untouched) == list(assignment.questions)
    assert {untouched[question.name] for question in assignment.automatic} == {"Not answered"}
    sitting.notebook = model_notebook(name)
    sitting.save()
    sitting.run_all()
    worked, text = sitting.check()
    wanted = "Form is fine" if assignment.exam else "Right"
    assert set(worked.values()) - {"Not checked"} == {wanted}, text
