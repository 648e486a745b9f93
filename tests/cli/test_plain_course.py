"""`grade` and `export` as a drop-in, in a course that has nothing of betahat's."""

import csv
import json
import shutil

from tests.classroom import betahat
from tests.grading.plain.plain_course import PlainCourse, answer, checks, notebook

SETTINGS = """
c.CourseDirectory.submitted_directory = "handed_in"
c.LateSubmissionPlugin.penalty_method = "zero"
"""


def test_totals_and_late_penalties_equal_nbgraders(tmp_path):
    course = PlainCourse(tmp_path / "ours", SETTINGS)
    cells = [
        answer("one", "one = 1"),
        checks("some", 1, "assert one"),
        checks("all", 2, "", "assert one == 1"),
    ]
    course.generate("hw", {"p1": notebook(*cells)})
    course.nbgrader("db", "assignment", "add", "hw", "--duedate", "2027-03-02 00:00:00 UTC")
    course.submit("hw", "right", {"one": "one = 1"})
    course.submit("hw", "wrong", {"one": "one = 2"})
    course.submit(
        "hw", "late", {"one": "one = 1"}, files={"timestamp.txt": b"2027-03-03 00:00:00 UTC"}
    )
    (course.root / "submitted").rename(course.root / "handed_in")
    stock = PlainCourse(shutil.copytree(course.root, tmp_path / "stock"), SETTINGS)
    stock.nbgrader("autograde", "hw")
    betahat("grade", "hw", cwd=course.root)

    def exported_by_nbgrader(graded):
        graded.nbgrader("export")
        rows = csv.DictReader((graded.root / "grades.csv").read_text().splitlines())
        return {row["student_id"]: float(row["score"]) for row in rows}

    ours = json.loads(betahat("export", "hw", "-f", "json", cwd=course.root).stdout)["students"]
    assert {s["id"]: s["score"] for s in ours} == {"right": 3, "wrong": 1, "late": 0}
    assert (
        exported_by_nbgrader(course)
        == exported_by_nbgrader(stock)
        == {s["id"]: s["score"] for s in ours}
    )
    betahat("feedback", "hw", cwd=course.root)
    page = (course.root / "feedback" / "wrong" / "hw" / "p1.html").read_text(encoding="utf-8")
    assert "one == 1" not in page
