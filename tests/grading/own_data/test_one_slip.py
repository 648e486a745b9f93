"""Beginners' notebooks, through the whole of grading: trouble in one cell costs that cell alone."""

import pytest

from tests.classroom import add_cell, cell_of, lost, question

SXX = "np.sum((x - x_bar) ** 2)"
POLYFIT = "beta1_hat = np.polyfit(x, y, 1)[0]"
# What is in the answer cell, and the verdict on it.
SLIPS = {
    "blank": ("Sxx", None, "unanswered"),
    "two_printed": ("Sxx", f"print({SXX}, x_bar)", "unanswered"),
    "zero_slope": ("beta1_hat", "beta1_hat = 0", "wrong"),
    "never_called": ("x_bar", "x_bar = x.mean", "malformed"),
    "not_summed": ("Sxx", "Sxx = (x - x_bar) ** 2", "malformed"),
    "whole_matrix": ("Sxy", "Sxy = np.cov(x, y) * (len(x) - 1)", "malformed"),
    "sum_fails": ("Sxx", "Sxx = 0\nfor v in x:\n    Sxx += (v - mean) ** 2", "unanswered"),
    "caret": ("sst", "sst = np.sum((y - y_bar) ^ 2)", "unanswered"),
    "list_fails": ("y_hat", "y_hat = []\nfor v in x:\n    y_hat.append(a + b * v)", "unanswered"),
    "one_short": ("y_hat", "y_hat = beta0_hat + beta1_hat * x[1:]", "malformed"),
    "Sxx_cancels": ("Sxx", "Sxx = np.sum(x - x_bar) ** 2", "mistake"),
    "Sxy_cancels": ("Sxy", "Sxy = np.sum(x - x_bar) * np.sum(y - y_bar)", "mistake"),
    "sse_cancels": ("sse", "sse = np.sum(residuals) ** 2", "mistake"),
}
RIGHT = {
    "sorted": {"x_bar": "order = np.argsort(-x)\nx, y = x[order], y[order]\nx_bar = x.mean()"},
    "spelling": {
        "sse": "SSE = np.sum(residuals**2)",
        "s2_e": "s2e = SSE / (len(x) - 2)",
        "s_e": "s_e = s2e**0.5\nnp.polyfit(x, y, 1)",
    },
    "x_in_a_loop": {"Sxx": "Sxx = 0\nfor x in data.iloc[:, 0]:\n    Sxx += (x - x_bar) ** 2"},
    "only_printed": {"Sxx": f"print({SXX})"},
    "print_assigned": {"Sxx": f"Sxx = print({SXX})"},
    "uses_an_example": {"sst": "sst = np.sum((y - y_bar) ** 2) + 0 * cars_sst"},
    "example_in_a_magic": {"sst": "%timeit -n1 -r1 cars_sse\nsst = np.sum((y - y_bar) ** 2)"},
    "example_in_a_string": {"sst": "sst = np.sum((y - y_bar) ** 2) + eval('0 * cars_slope')"},
    "x_meant_as_a_grid": {
        "ss_reg": "ss_reg = sst - sse\nx = np.array([ss_reg, sst])",
        "r2": "r2 = x[0] / x[1]\nx = data.iloc[:, 0]",
    },
    "one_loop_for_two": {
        "Sxx": "Sxx = 0",
        "Sxy": "Sxy = 0\nfor u, v in zip(x - x_bar, y - y_bar):\n  Sxx += u * u\n  Sxy += u * v",
    },
}
# What overwrites x, y or n, and the one question that it costs.
OVERWRITTEN = {
    "swapped": ("x_bar", {"x_bar": "x, y = y, x\nx_bar = x.mean()"}),
    "centred_in_place": ("y_hat", {"beta1_hat": "x = x - x_bar\nbeta1_hat = x @ y / Sxx"}),
    "y_centred": ("residuals", {"beta1_hat": "y = y - y_bar\nbeta1_hat = x @ y / Sxx"}),
    "x_sorted_alone": ("Sxy", {"Sxx": f"x = np.sort(x)\nSxx = {SXX}"}),
    "n_of_the_example": (
        "Sxx",
        {
            "Sxx": "n = len(speed)\nSxx = x @ x - n * x_bar**2",
            "Sxy": "Sxy = x @ y - n * x_bar * y_bar",
            "sst": "sst = y @ y - n * y_bar**2",
            "s2_e": "s2_e = sse / (n - 2)",
        },
    ),
}
# An extra cell under the intercept.
AFTERTHOUGHTS = {
    "x_for_a_plot": "x = np.linspace(0, 9)\ny = beta0_hat + beta1_hat * x\nplt.plot(x, y)",
    "compares_under_the_same_names": "beta1_hat, beta0_hat = np.polyfit(x, y, 1)",
}
# An extra cell under a slope that was taken from a library.
SECOND_TRIES = {"redone": "beta1_hat = Sxy / Sxx", "rounded": "beta1_hat = round(beta1_hat, 5)"}


def in_one_cell(room, **answers):
    notebook = room.notebook(**answers)
    names = [q.name for q in room.lesson.assignment.automatic]
    work = "\n".join(cell_of(notebook, name)["source"].partition("\n")[2] for name in names)
    return room.notebook(**dict.fromkeys(names) | {names[0]: work})


@pytest.fixture(scope="module")
def graded(shared_room):
    room = shared_room
    work = {student: room.notebook(**{name: code}) for student, (name, code, _) in SLIPS.items()}
    work |= {student: room.notebook(**answers) for student, answers in RIGHT.items()}
    work |= {student: room.notebook(**answers) for student, (_, answers) in OVERWRITTEN.items()}
    for student, code in AFTERTHOUGHTS.items():
        work[student] = add_cell(room.notebook(), code, after="beta0_hat")
    for student, code in SECOND_TRIES.items():
        work[student] = add_cell(room.notebook(beta1_hat=POLYFIT), code, after="beta1_hat")
    work["one_cell"] = in_one_cell(room)
    work["one_cell_library"] = in_one_cell(room, beta1_hat=POLYFIT)
    work["one_cell_fails"] = in_one_cell(room, Sxy="Sxy = np.sum(dx * dy)")
    work["blank_then_wrong"] = room.notebook(Sxx=None, beta1_hat="beta1_hat = Sxx / Sxy")
    work["other_data_left_in"] = room.notebook(s_e="s_e = s2_e**0.5\ny = dist")
    for place in ("setup", "scatter_plot"):
        work[f"rows_dropped_{place}"] = add_cell(
            room.notebook(), "x, y = x[2:], y[2:]", after=place
        )
    work["averages"] = room.notebook(Sxx="Sxx = np.var(x, ddof=1)", Sxy="Sxy = np.cov(x, y)[0, 1]")
    room.enrol(*work, "pasted")
    x, y = (room.key("pasted").inputs[name].tolist() for name in "xy")
    work["pasted"] = room.notebook(x_bar=f"x, y = np.array({[x, y]})\nx_bar = x.mean()")
    for student, notebook in work.items():
        room.hand_in(student, notebook)
    room.grade()
    return room.results()


@pytest.mark.parametrize("student", SLIPS)
def test_an_answer_that_cannot_be_built_on_costs_only_itself(graded, student):
    name, _, verdict = SLIPS[student]
    assert (lost(graded[student]), graded[student].flags) == ({name: verdict}, [])


@pytest.mark.parametrize("student", [*RIGHT, *AFTERTHOUGHTS, "redone", "one_cell"])
def test_right_work_earns_full_marks(graded, student):
    assert (lost(graded[student]), graded[student].flags) == ({}, [])


@pytest.mark.parametrize(
    ("student", "expected"),
    [
        ("rounded", {"beta1_hat": "not_by_hand"}),
        ("one_cell_library", {"beta1_hat": "not_by_hand"}),
        ("one_cell_fails", {"Sxy": "unanswered"}),
        ("blank_then_wrong", {"Sxx": "unanswered", "beta1_hat": "mistake"}),
        ("other_data_left_in", {"sst": "wrong"}),
        ("averages", {"Sxx": "mistake"}),
        ("pasted", {"x_bar": "typed"}),
    ],
)
def test_only_what_is_at_fault_is_marked_down(graded, student, expected):
    assert lost(graded[student]) == expected


@pytest.mark.parametrize("student", OVERWRITTEN)
def test_overwriting_the_data_costs_once_and_the_hint_says_so(graded, student):
    name, _ = OVERWRITTEN[student]
    assert (lost(graded[student]), graded[student].flags) == ({name: "mistake"}, [])
    cause = "`speed`" if student == "n_of_the_example" else "Your own code had changed `"
    assert cause in question(graded[student], name).message


@pytest.mark.parametrize(("place", "name"), [("setup", "scatter_plot"), ("scatter_plot", "x_bar")])
def test_working_on_part_of_the_data_costs_once(graded, place, name):
    result = graded[f"rows_dropped_{place}"]
    assert (lost(result), result.flags) == ({name: "wrong"}, [])
    assert "Your own code had changed `x`" in question(result, name).message


def test_the_start_of_a_failed_loop_gets_the_error_and_no_hint(graded):
    assert question(graded["sum_fails"], "Sxx").message == (
        "The cell stopped with `NameError: name 'mean' is not defined`."
    )


def test_a_caret_is_explained(graded):
    assert "a power is written `**`" in question(graded["caret"], "sst").message


def test_an_answer_without_its_name_gets_a_note(graded):
    assert "You did not set `Sxx`" in graded["only_printed"].notes[0]
