"""Generate, Autograde and Generate Feedback, through the API that the buttons call."""

import copy
import shutil

import pytest

from betahat.course.course import Course
from betahat.formgrader import converters
from betahat.workflow.feedback import write_feedback
from betahat.workflow.grade import grade_class
from tests.formgrader.classroom import NAME, SLIP, files_in, log_of
from tests.grading.plain import plain_course as plain


def test_generate_gives_what_release_gives_even_once_there_are_marks(room):
    expected = {step: files_in(room.root / step) for step in ("release", "handouts")}
    room.hand_in("s01", room.notebook())
    assert room.buttons.autograde(NAME, "s01")["success"]
    before = room.results()["s01"].score
    for step in expected:
        shutil.rmtree(room.root / step)

    assert room.buttons.generate_assignment("least_sq*")["success"]

    assert {step: files_in(room.root / step) for step in expected} == expected
    assert not {"data.csv", "worksheet.py"} & files_in(room.root / "release" / NAME).keys()
    assert room.buttons.get_submission(NAME, "s01")["score"] == before > 0


def test_generate_refuses_a_copied_source_folder(room):
    shutil.copytree(room.root / "source" / NAME, room.root / "source" / "resit")
    outcome = room.buttons.generate_assignment("resit")
    assert not outcome["success"]
    assert "practice data" in log_of(outcome)
    assert not (room.root / "release" / "resit").exists()


def test_the_command_repairs_confines_and_fails_visibly(room):
    secret = room.root / ".betahat" / "course.key"
    damaged = room.notebook(SLIP)
    damaged["cells"].append(
        copy.deepcopy(next(c for c in damaged["cells"] if plain.grade_id(c) == "r2"))
    )
    damaged["cells"].append(plain.code(f"print(open({str(secret)!r}).read())"))
    room.hand_in("s01", b'{"cells": [{"cell_ty')
    room.hand_in("s02", damaged, "my work/Copy of homework (1).ipynb")
    room.hand_in("s03", room.notebook())

    done = room.run("nbgrader", "autograde", NAME, status=1)

    assert "s01: `least_squares.ipynb` cannot be graded" in done.stderr
    assert "Traceback" not in done.stderr
    results = room.results()
    lost = {q.name: q.verdict for q in results["s02"].questions if 0 < q.max_score != q.score}
    assert {name for name, verdict in lost.items() if verdict != "manual"} == {"s2_e"}
    stored = (room.root / "autograded" / "s02" / NAME / f"{NAME}.ipynb").read_text()
    assert "PermissionError" in stored
    assert secret.read_text() not in stored
    with Course(room.root) as course:
        assert grade_class(course, NAME, students=["s02", "s03"]).efforts == {"unchanged": 2}
    assert room.nbgrader_export() == {
        "s01": "",
        "s02": str(results["s02"].score),
        "s03": str(results["s03"].score),
    }
    assert not room.buttons.get_submission(NAME, "s01")["autograded"]


def test_the_feedback_buttons_write_our_page(room):
    assert "Autograde it first" in log_of(room.buttons.generate_feedback(NAME))
    for student in ("s01", "s02"):
        room.hand_in(student, room.notebook(SLIP))
    assert room.buttons.autograde(NAME, "*")["success"]

    assert room.buttons.generate_feedback(NAME, "s02")["success"]
    assert [path.name for path in (room.root / "feedback").iterdir()] == ["s02"]
    assert room.buttons.generate_feedback(NAME)["success"]

    by_button = files_in(room.root / "feedback")
    shutil.rmtree(room.root / "feedback")
    with Course(room.root) as course:
        write_feedback(course, NAME)
    assert by_button == files_in(room.root / "feedback")


def test_own_data_is_never_run_unconfined_unless_the_course_says_so(room, monkeypatch):
    monkeypatch.setattr(converters, "sandbox_problem", lambda: "The sandbox needs Linux.")
    room.hand_in("s01", room.notebook())
    assert "sandbox=False" in log_of(room.buttons.autograde(NAME, "s01"))
    assert not (room.root / "autograded").exists()
    room.configure("use_betahat(c, sandbox=False)")
    assert room.buttons.autograde(NAME, "s01")["success"]


def test_no_work_is_an_error_and_not_a_success(room):
    outcome = room.buttons.autograde(NAME, "s01")
    assert not outcome["success"]
    assert "There is no work at" in log_of(outcome)


@pytest.mark.parametrize(
    ("line", "ours"),
    [
        ("", True),
        ("use_betahat(c, plain=False)", False),
        ("c.Autograde.post_convert_hook = lambda **given: None", False),
    ],
)
def test_a_plain_assignment_is_ours_where_we_can_follow_its_settings(room, line, ours):
    course = plain.PlainCourse(room.root.parent / "scratch")
    course.root = room.root
    room.configure(line)
    cells = [
        plain.answer("a", "### BEGIN SOLUTION\na = 12345\n### END SOLUTION"),
        plain.checks("t", 2, "False", hidden="a == 12345"),
    ]
    course.write_source("ps1", {"p1": plain.notebook(*cells)})
    assert room.buttons.generate_assignment("ps1")["success"]
    course.submit("ps1", "s01", {"a": "a = 1"})

    outcome = room.buttons.autograde("ps1", "s01")

    assert outcome["success"], outcome
    assert ("nbgrader grades ps1 itself" in log_of(outcome)) != ours
    # nbgrader gives full marks to a test that ends in False, and shows hidden tests in feedback.
    assert room.buttons.get_submission("ps1", "s01")["score"] == (0 if ours else 2)
    assert room.buttons.generate_feedback("ps1")["success"]
    page = (room.root / "feedback" / "s01" / "ps1" / "p1.html").read_text()
    assert ("12345" in page) != ours
