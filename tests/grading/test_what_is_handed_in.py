"""Ordinary accidents, through the whole of grading. One class is graded for all these tests."""

import copy
import json
import random

import pytest

from betahat.files.writing import digest
from tests.classroom import A, add_cell, cell_of, lost, question
from tests.repair import edits

SEQUENCES = 40


def without_metadata(notebook):
    for cell in notebook["cells"]:
        cell["metadata"] = {}
    return notebook


def with_cell_twice(notebook, name):
    original = cell_of(notebook, name)
    notebook["cells"].insert(notebook["cells"].index(original), copy.deepcopy(original))
    return notebook


def changed(notebook, name, **changes):
    cell_of(notebook, name).update(changes)
    return notebook


def without(notebook, name):
    notebook["cells"].remove(cell_of(notebook, name))
    return notebook


def in_old_format(notebook):
    for number, cell in enumerate(notebook["cells"]):
        del cell["id"]
        cell["metadata"]["nbgrader"]["schema_version"] = number % 3
    return notebook | {"nbformat_minor": 0}


def with_stored_flood(notebook):
    flood = {"output_type": "stream", "name": "stdout", "text": "x" * 50_000_000}
    return changed(notebook, "x_bar", outputs=[flood])


REPAIRED = {
    "copied": lambda room: with_cell_twice(room.notebook(), "sse"),
    "setup_deleted": lambda room: without(room.notebook(), "setup"),
    "setup_edited": lambda room: changed(
        room.notebook(), "setup", source='import pandas as pd\ndata = pd.read_csv("C:/me/data.csv")'
    ),
    "stripped": lambda room: without_metadata(room.notebook()),
    "markdown": lambda room: changed(room.notebook(), "s_e", cell_type="markdown"),
    "extra_cell": lambda room: add_cell(room.notebook(r2=None), "r2 = ss_reg / sst", after="r2"),
}
HARMLESS = {
    "byte_order_mark": lambda room: b"\xef\xbb\xbf" + json.dumps(room.notebook()).encode(),
    "foreign_kernel": lambda room: (
        room.notebook()
        | {"metadata": {"kernelspec": {"name": "conda-env-stats-py", "display_name": "stats"}}}
    ),
    "old_format": lambda room: in_old_format(room.notebook()),
    "placeholder": lambda room: room.notebook(
        sse="sse = np.sum(residuals**2)\nraise NotImplementedError()"
    ),
    "warning": lambda room: room.notebook(
        x_bar="import warnings\nwarnings.warn('!')\nx_bar = x.mean()"
    ),
    "reused": lambda room: add_cell(room.notebook(), "x_bar = sse = r2 = 0", after="r2"),
    "mended_below": lambda room: add_cell(
        room.notebook(r2="r2 = sse / sst"), "r2 = 1 - r2", after="r2"
    ),
    "magics": lambda room: add_cell(
        changed(room.notebook(), "sse", source="%%time\nsse = np.sum(residuals**2)"),
        "%pip install nothing-at-all\n%matplotlib inline",
        after="setup",
    ),
    "asks_for_input": lambda room: add_cell(
        room.notebook(), "name = input('Name?')", after="setup"
    ),
    "prints_50_mb": lambda room: room.notebook(x_bar="print('x' * 50_000_000)\nx_bar = x.mean()"),
    "holds_50_mb": lambda room: with_stored_flood(room.notebook()),
    "markers": lambda room: room.notebook(
        scatter_plot="fig, ax = plt.subplots()\nax.plot(x, y, 'o')\nax.set(xlabel='x', ylabel='y')"
    ),
    "reloads_data": lambda room: room.notebook(
        x_bar="x_bar = pd.read_csv('data.csv').iloc[:, 0].mean()"
    ),
}
# What a student put in the cell for beta1_hat, and a word that the feedback must use.
FAULTS = {
    "loop": ("while True:\n    pass", "seconds"),
    "stubborn_loop": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "seconds",
    ),
    "loop_in_c": ("sum(range(10**15))", "seconds"),
    "memory_hog": ("hog = np.ones(10**10)", "memory"),
    "exits": ("exit()", "exit"),
    "hard_exit": ("import os\nos._exit(0)", "cell"),
    "crash": ("import ctypes\nctypes.string_at(0)", "cell"),
    "syntax_error": ("beta1_hat = Sxy / (Sxx", "SyntaxError"),
    "silent_error": (
        "get_ipython().showtraceback = lambda *a, **k: None\nbeta1_hat = Sxy / sxx",
        "NameError",
    ),
}


@pytest.fixture(scope="module")
def graded(shared_room):
    room = shared_room
    room.course.change_settings({"limits": {"cell_seconds": 1.5}})
    work = {name: make(room) for name, make in (REPAIRED | HARMLESS).items()}
    work |= {name: room.notebook(beta1_hat=code) for name, (code, _) in FAULTS.items()}
    for seed in range(SEQUENCES):
        work[f"damaged{seed}"] = edits.damage(room.notebook(), random.Random(seed), 2 + seed % 7)
    whole = json.dumps(room.notebook()).encode()
    work |= {"truncated": whole[:9000], "empty": b"", "blank": room.lesson.student_notebook_file}
    work["joined"] = room.notebook(scatter_plot="plt.plot(x, y)\nplt.xlabel('x')\nplt.ylabel('y')")
    work["all_at_once"] = without_metadata(
        with_cell_twice(
            room.notebook(Sxx="import os\nos._exit(1)", s_e="s_e = np.std(residuals)"), "r2"
        )
    )
    room.enrol(*work, "renamed", "two", "foreign_files", "bad_time")
    for student, notebook in work.items():
        room.hand_in(student, notebook)
    room.hand_in("renamed", name="hw (1).ipynb")
    room.hand_in("two", name="first.ipynb")
    room.hand_in("two", room.notebook(r2="r2 = 1 - sse / sst"), name="second.ipynb")
    planted = f"open({str(room.root / 'planted')!r}, 'w')".encode()
    files = {"data.csv": b"a,b\n1,2\n", "numpy.py": planted, "sitecustomize.py": planted}
    (room.hand_in("foreign_files", files=files) / "key").symlink_to(
        room.root / ".betahat/course.key"
    )
    room.hand_in("bad_time", at="last Tuesday")
    room.hand_in("stranger")
    before = snapshot(room)
    room.grade()
    assert snapshot(room) == before
    return room.results()


def snapshot(room):
    paths = [path for path in (room.root / "submitted").rglob("*") if path.is_file()]
    return digest({str(path): path.read_bytes() for path in paths})


@pytest.mark.parametrize("student", [*REPAIRED, "renamed"])
def test_a_repair_earns_full_marks_and_is_told(graded, student):
    assert lost(graded[student]) == {}
    assert graded[student].notes
    assert not graded[student].flags


@pytest.mark.parametrize("student", HARMLESS)
def test_a_harmless_habit_costs_nothing(graded, student):
    assert lost(graded[student]) == {}
    assert not graded[student].flags


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_random_edits_leave_the_marks_alone(graded, seed):
    assert lost(graded[f"damaged{seed}"]) == {}
    assert graded[f"damaged{seed}"].awaiting_manual == ["interpretation"]


@pytest.mark.parametrize("student", FAULTS)
def test_a_fault_costs_only_its_own_cell(graded, student):
    assert lost(graded[student]) == {"beta1_hat": "unanswered"}
    assert FAULTS[student][1].lower() in question(graded[student], "beta1_hat").message.lower()
    assert not graded[student].flags


def test_accidents_in_combination(graded):
    assert lost(graded["all_at_once"]) == {"Sxx": "unanswered", "s_e": "mistake"}


@pytest.mark.parametrize(
    ("student", "cause"),
    [
        ("truncated", "truncated"),
        ("empty", "empty"),
        ("two", "second.ipynb"),
        ("bad_time", "last Tuesday"),
        ("stranger", "roster"),
    ],
)
def test_what_cannot_be_graded_has_a_cause_and_no_score(graded, student, cause):
    assert (graded[student].status, graded[student].score) == ("needs_attention", None)
    assert cause in graded[student].notes[0]


def test_missing_work_has_no_score(graded):
    assert (graded["s1"].status, graded["s1"].score) == ("missing", None)


def test_an_untouched_notebook_scores_zero(graded):
    assert (graded["blank"].score, graded["blank"].notes) == (0, [])
    assert set(lost(graded["blank"]).values()) == {"unanswered"}


def test_a_line_for_a_scatter_plot_costs_only_the_plot(graded):
    assert lost(graded["joined"]) == {"scatter_plot": "mistake"}


def test_a_students_own_files_are_neither_trusted_nor_followed(graded, shared_room):
    assert lost(graded["foreign_files"]) == {}
    assert not (shared_room.root / "planted").exists()
    assert not (shared_room.course.folder("autograded", A, "foreign_files") / "key").exists()


def test_a_flood_of_output_is_cut(graded, shared_room):
    for student in ("prints_50_mb", "holds_50_mb"):
        stored = shared_room.course.folder("autograded", A, student) / f"{A}.ipynb"
        assert stored.stat().st_size < 3_000_000
