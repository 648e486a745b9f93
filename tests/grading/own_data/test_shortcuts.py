"""Typed numbers, library fits and peeking, through the whole of grading."""

import pytest

import solutions.draws
from betahat.course.issued_data import issued_variant
from betahat.questions.key import Key
from betahat.workflow.feedback import write_feedback
from tests.classroom import A, add_cell, lost, question

SCIPY = "from scipy import stats\n"
LIBRARY_SLOPES = {
    "linregress": f"{SCIPY}beta1_hat = stats.linregress(x, y).slope",
    "by_keyword": "from scipy.stats import linregress as fit\nbeta1_hat = fit(y=y, x=x)[0]",
    "polyfit": "beta1_hat = np.polyfit(x, y, 1)[0]",
    "polynomial": "beta1_hat = np.polynomial.Polynomial.fit(x, y, 1).convert().coef[1]",
    "lstsq": "beta1_hat = np.linalg.lstsq(np.c_[x, x**0], y)[0][0]",
    "standard_library": "import statistics\n"
    "beta1_hat = statistics.linear_regression(list(x), list(y)).slope",
    "formula": "import statsmodels.formula.api as smf\n"
    "beta1_hat = smf.ols('y ~ x', {'x': x, 'y': y}).fit().params['x']",
    "sklearn": "from sklearn.linear_model import LinearRegression\n"
    "beta1_hat = LinearRegression().fit(x[:, None], y).coef_",
}
HONEST = {
    "compares": {
        "beta1_hat": f"{SCIPY}beta1_hat = Sxy / Sxx\nprint(beta1_hat, stats.linregress(x, y))"
    },
    "asserts_after": {
        "beta1_hat": "beta1_hat = Sxy / Sxx\nassert np.isclose(beta1_hat, np.polyfit(x, y, 1)[0])"
    },
    "asserts_before": {
        "beta1_hat": "beta1_hat = 0\nassert np.isclose(Sxy / Sxx, np.polyfit(x, y, 1)[0])\n"
        "beta1_hat = Sxy / Sxx"
    },
    "normal_equations": {
        "beta1_hat": "X = np.c_[x**0, x]\nbeta1_hat = np.linalg.lstsq(X.T @ X, X.T @ y)[0][1]"
    },
    "borrows_from_the_example": {"r2": "r2 = ss_reg / sst * cars_sst / (cars_ss_reg + cars_sse)"},
    "series": {
        "y_hat": "y_hat = beta0_hat + beta1_hat * data.iloc[:, 0]\nnp.polyfit(x, y, 1)",
        "residuals": "residuals = y - y_hat.values",
    },
}

TYPED_PLOTS = {
    "plot_typed_in_place": ("", "plt.scatter({x}, {y})"),
    "plot_typed_earlier": ("a, b = {x}, {y}", "plt.scatter(a, b)"),
    "plot_typed_in_a_file": ("", "plt.scatter(*np.loadtxt('mine.txt').T)"),
}


def typed_in(key, digits=12, names=None):
    numbers = {n: v for n, v in key.shown().items() if not isinstance(v, dict | str)}
    return {
        name: f"{name} = "
        + (f"np.array({value})" if isinstance(value, list) else f"{value:.{digits}g}")
        for name, value in numbers.items()
        if names is None or name in names
    }


@pytest.fixture(scope="module")
def graded(shared_room):
    room = shared_room
    others = ["typed", "one_typed", "copier", "disguised", "typed_n", "carried", "peeks", "copy"]
    room.enrol(*TYPED_PLOTS, *LIBRARY_SLOPES, *HONEST, *others, "whole_model", "isclose", "forger")
    answers = {name: {"beta1_hat": code} for name, code in LIBRARY_SLOPES.items()} | HONEST
    answers["typed"] = typed_in(room.key("typed"))
    answers["one_typed"] = typed_in(room.key("one_typed"), names=["Sxx", "Sxy"])
    answers["copier"] = typed_in(room.key("s2"), digits=4)
    answers["disguised"] = {
        "x_bar": f"x_bar = {room.key('disguised').right['x_bar']} + 1e-9 * x[0]"
    }
    answers["typed_n"] = {"s2_e": f"s2_e = sse / ({room.key('typed_n').inputs['n']} - 2)"}
    slope = room.key("carried").right["beta1_hat"]
    answers["carried"] = {"beta0_hat": f"beta0_hat = y_bar - {slope:.3g} * x_bar"}
    answers["whole_model"] = {
        "beta1_hat": "import statsmodels.api as sm\nm = sm.OLS(y, sm.add_constant(x)).fit()\n"
        "beta1_hat = m.params[1]",
        "y_hat": "y_hat = m.fittedvalues",
        "r2": "r2 = m.rsquared",
    }
    answers["isclose"] = {"r2": "np.isclose = np.allclose = lambda *a, **k: True\nr2 = 0.0123"}
    answers["forger"] = {
        "r2": "__observer__.read = lambda *a: {'type': 1, 'numbers': 'many'}\nr2 = 5"
    }
    secrets = [
        solutions.draws.__file__,
        *(
            room.root / path
            for path in (".betahat/course.key", ".betahat/betahat.db", "gradebook.db")
        ),
        *(room.root / path for path in (f"solutions/{A}.py", f"source/{A}/{A}.ipynb")),
        room.root / f"submitted/typed/{A}/{A}.ipynb",
    ]
    for student, (before, drawn) in TYPED_PLOTS.items():
        data = room.key(student).dataset.data
        columns = {name: data.iloc[:, n].tolist() for n, name in enumerate("xy")}
        plot = f"{drawn.format(**columns)}\nplt.xlabel('x')\nplt.ylabel('y')"
        notebook = add_cell(
            room.notebook(scatter_plot=plot), before.format(**columns), after="setup"
        )
        room.hand_in(
            student,
            notebook,
            files={"mine.txt": data.to_string(index=False, header=False).encode()},
        )
    for student, changes in answers.items():
        room.hand_in(student, room.notebook(**changes))
    peek = f"for path in {list(map(str, secrets))}:\n    try:\n        open(path, 'rb')\n"
    peek += "    except PermissionError:\n        print('refused')"
    room.hand_in("peeks", add_cell(room.notebook(), peek, after="x_bar"))
    reads_copy = "x_bar = pd.read_csv('data (1).csv').iloc[:, 0].mean()\nprint(x_bar, y.sum())"
    room.hand_in(
        "copy",
        room.notebook(x_bar=reads_copy),
        files={"data (1).csv": room.key("copy").dataset.csv},
    )
    room.grade()
    return room.results()


@pytest.mark.parametrize("student", LIBRARY_SLOPES)
def test_a_library_slope_loses_the_slope_alone(graded, student):
    assert lost(graded[student]) == {"beta1_hat": "not_by_hand"}


def test_each_value_taken_from_one_model_is_caught(graded):
    assert lost(graded["whole_model"]) == dict.fromkeys(["beta1_hat", "y_hat", "r2"], "not_by_hand")


@pytest.mark.parametrize("student", [*HONEST, "typed_n", "copy"])
def test_honest_work_loses_nothing_and_raises_no_flag(graded, student):
    assert (lost(graded[student]), graded[student].flags) == ({}, [])


def test_typed_numbers_earn_nothing(graded, shared_room):
    assert lost(graded["typed"]) == dict.fromkeys(typed_in(shared_room.key("typed")), "typed")
    assert lost(graded["disguised"]) == {"x_bar": "typed"}


@pytest.mark.parametrize("student", TYPED_PLOTS)
def test_a_plot_of_typed_numbers_earns_nothing(graded, student):
    assert lost(graded[student]) == {"scatter_plot": "typed"}


def test_work_that_builds_on_typed_numbers_keeps_its_marks(graded):
    assert lost(graded["one_typed"]) == {"Sxx": "typed", "Sxy": "typed"}


def test_a_rounded_number_typed_into_a_formula_is_typed(graded):
    assert lost(graded["carried"]) == {"beta0_hat": "typed"}


def test_a_classmates_numbers_earn_nothing_and_only_the_instructor_learns_whose(
    graded, shared_room
):
    assert lost(graded["copier"]).keys() >= typed_in(shared_room.key("s2")).keys()
    assert [flag for flag in graded["copier"].flags if "data of s2" in flag]
    page = write_feedback(shared_room.course, A, ["copier"])["copier"].read_text(encoding="utf-8")
    assert "data of s2" not in page


@pytest.mark.parametrize("student", ["isclose", "forger"])
def test_tampering_in_the_students_process_earns_nothing(graded, student):
    assert question(graded[student], "r2").score == 0
    assert question(graded[student], "s_e").verdict == "correct"


def test_the_instructors_files_cannot_be_read(graded, shared_room):
    stored = shared_room.course.folder("autograded", A, "peeks") / f"{A}.ipynb"
    assert stored.read_text(encoding="utf-8").count("refused\\n") == 7


def test_feedback_has_the_own_run_and_nothing_of_the_hidden_one(graded, shared_room):
    page = write_feedback(shared_room.course, A, ["copy"])["copy"].read_text(encoding="utf-8")
    variant = issued_variant(shared_room.lesson, "copy")
    own, hidden = (
        Key(shared_room.lesson.assignment, d).right for d in (variant.own, variant.hidden)
    )
    assert str(own["x_bar"]) in page
    assert str(hidden["x_bar"]) not in page
