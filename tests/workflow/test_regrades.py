"""Grading again: what is skipped, what is marked from stored values, and what is kept."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from nbgrader.api import Gradebook

from betahat.errors import BetahatError
from betahat.workflow import adjust
from betahat.workflow.feedback import write_feedback
from tests.classroom import AUTOMATIC_POINTS, A, cell_of, lost, question

MODULE = f"solutions/{A}.py"
SOURCE = f"source/{A}/{A}.ipynb"
S_E = 'fit.ask("s_e", points=2, by_hand=True)'
CATALOGUE = "solutions/common/variation.py"


@pytest.fixture
def graded(room):
    room.hand_in("s1")
    room.hand_in("s2", room.notebook(s_e="s_e = np.sqrt(sse / (len(x) - 1))"))
    room.hand_in("s3", room.notebook(r2="r2 = 1.01 * ss_reg / sst"))
    assert room.grade().efforts == {"ran": 3}
    return room


def mark_by_hand(room, student, name, score, comment):
    """As Formgrader does it."""
    with Gradebook(room.course.nbgrader.db_url) as book:
        grade = book.find_grade(name, A, A, student)
        grade.manual_score, grade.needs_manual_grade = score, False
        book.find_comment(name, A, A, student).manual_comment = comment
        book.db.commit()


def nbgrader_totals(room):
    subprocess.run([sys.executable, "-m", "nbgrader", "export"], cwd=room.root, check=True)
    with (room.root / "grades.csv").open() as file:
        return {
            r["student_id"]: (float(r["score"]), float(r["max_score"]))
            for r in csv.DictReader(file)
        }


def page(room, student):
    return write_feedback(room.course, A, [student])[student].read_text(encoding="utf-8")


def test_only_what_changed_is_run_again(graded):
    assert graded.grade().efforts == {"unchanged": 3}
    graded.hand_in("s2")
    assert graded.results()["s2"].status == "needs_attention"
    summary = graded.grade()
    assert summary.efforts == {"unchanged": 2, "ran": 1}
    (change,) = summary.changes
    assert (change.student, change.cause) == ("s2", "new submission")
    assert change.details == ["s_e 1/2 → 2/2 (mistake → correct)"]


def test_marks_do_not_depend_on_jobs(graded):
    before = graded.results()
    assert graded.grade(force=True, jobs=1).efforts == {"ran": 3}
    assert graded.grade(force=True, jobs=5).changes == []
    assert graded.results() == before


def test_points_tolerance_and_hints_are_applied_without_running_a_notebook(graded):
    mark_by_hand(graded, "s2", "interpretation", 2.5, "Give the units.")
    graded.edit(MODULE, S_E, S_E.replace("points=2", "points=4"))
    graded.edit(MODULE, '"r2", ', '"r2", tolerance=Tolerance(relative=0.012), ')
    graded.edit(MODULE, "Drawing, Plot", "Drawing, Plot, Tolerance")
    graded.edit(CATALOGUE, "for the line?", "for the line? Count again.")
    assert "edited" in graded.run("export", A).stderr
    summary = graded.grade()
    assert summary.efforts == {"marked": 3}
    assert {change.cause for change in summary.changes} == {"the assignment changed"}
    results = graded.results()
    assert {s: r.score for s, r in results.items()} == {"s1": 29, "s2": 29.5, "s3": 29}
    assert nbgrader_totals(graded) == {s: (r.score, 32) for s, r in results.items()}
    assert all(words in page(graded, "s2") for words in ("Count again.", "Give the units.", "1.2%"))
    graded.grade(force=True)
    assert graded.results() == results


def test_a_corrected_formula_changes_the_marks(graded):
    graded.edit(
        MODULE, S_E, "@fit.question(points=2, by_hand=True)\ndef s_e(s2_e): return s2_e**0.5 / 3"
    )
    assert graded.grade().efforts == {"ran": 3}  # an answer that is now wrong needs a replay
    assert lost(graded.results()["s1"]) == {"s_e": "wrong"}


def test_a_question_can_be_added_after_work_is_in(graded):
    mark_by_hand(graded, "s1", "interpretation", 3, None)
    with (graded.root / MODULE).open("a", encoding="utf-8") as module:
        module.write("\n\n@fit.question(points=1)\ndef widest(x):\n    return x.max()\n")
    notebook = json.loads((graded.root / SOURCE).read_text(encoding="utf-8"))
    answer = json.loads(json.dumps(cell_of(notebook, "x_bar")).replace("x_bar", "widest"))
    prompt = {"cell_type": "markdown", "id": "new", "metadata": {}, "source": "The largest x?"}
    notebook["cells"] += [prompt, answer]
    (graded.root / SOURCE).write_text(json.dumps(notebook))
    assert graded.grade().changes[0].details == ["widest added"]
    result = graded.results()["s1"]
    assert (result.score, result.max_score, lost(result)) == (30, 30, {})
    assert (result.final, result.notes) == (True, [])
    assert question(result, "widest").sub_verdict == "not_on_handout"


def test_a_void_question_counts_for_nobody_and_can_come_back(graded):
    mark_by_hand(graded, "s2", "s_e", 1.5, "Nearly.")
    before = graded.results()
    adjust.void(graded.course, A, "s_e")
    assert graded.grade().efforts == {"marked": 3}
    assert question(graded.results()["s2"], "s_e").verdict == "void"
    assert (
        nbgrader_totals(graded)["s2"]
        == (AUTOMATIC_POINTS - 2, 28)
        == (graded.results()["s2"].score, 28)
    )
    adjust.void(graded.course, A, "s_e", undo=True)
    graded.grade()
    assert graded.results() == before


def test_an_override_has_a_reason_and_outlasts_a_regrade(graded):
    adjust.override(graded.course, A, "s2", "s_e", 2, "The lecture slide had n − 1.")
    graded.grade(force=True)
    assert graded.results()["s2"].score == AUTOMATIC_POINTS
    assert "The lecture slide" in page(graded, "s2")
    explained = graded.run("explain", A, "s2").stdout
    assert all(
        words in explained for words in ("divides_by_n_minus_1", "Changed by hand from 1", "slide")
    )
    with pytest.raises(BetahatError, match="from 0 to 2"):
        adjust.override(graded.course, A, "s2", "s_e", 3, "Too many.")
    adjust.override(graded.course, A, "s2", "s_e", None)
    assert graded.results()["s2"].score == AUTOMATIC_POINTS - 1


def test_a_fault_in_a_formula_is_never_a_zero(graded):
    on_some_data = f"return 1 - sse / sst if sst != {graded.key('s2').right['sst']} else oops\n"
    graded.edit(CATALOGUE, "return 1 - sse / sst\n", on_some_data)
    graded.grade()
    result = graded.results()["s2"]
    assert (result.status, result.score) == ("needs_attention", None)
    assert "question r2" in result.notes[0]


@pytest.mark.parametrize("command", ["grade", "release"])
def test_a_formula_that_is_edited_without_its_routes_moves_no_mark(graded, command):
    before = graded.results()
    graded.edit(CATALOGUE, "return sse / df", "return sse / (df - 1)")
    done = graded.run(command, A, check=False)
    assert (done.returncode, "route to question s2_e" in done.stderr) == (1, True)
    assert {s: r.questions for s, r in graded.results().items()} == {
        s: r.questions for s, r in before.items()
    }


def test_marks_from_before_an_edit_are_not_sent_to_an_lms(graded):
    graded.edit(MODULE, "points=2", "points=3")
    done = graded.run("export", A, "--format", "canvas", "--include-unfinished", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"betahat grade {A}" in done.stderr
    assert "edited since" in graded.run("status").stdout
    shutil.rmtree(graded.root / "submitted" / "s3")  # its attempt is kept, and graded again
    graded.grade()
    assert "s1" in graded.run("export", A, "--format", "canvas", "--include-unfinished").stdout


def test_right_values_show_only_once_allowed(graded):
    right = f"{graded.key('s2').right['s_e']:.6g}"
    assert right not in page(graded, "s2")
    graded.course.change_settings({"show_answers": True}, A)
    assert right in page(graded, "s2")


def test_lost_folders_are_made_again(graded):
    before = graded.results()
    for folder in ("autograded/s1", "submitted/s2", ".betahat/runs"):
        shutil.rmtree(graded.root / folder)
    assert graded.results() == before
    graded.grade()
    assert graded.results() == before
    for step, student in (("autograded", "s1"), ("submitted", "s2")):
        assert (graded.root / step / student / A / f"{A}.ipynb").exists()
