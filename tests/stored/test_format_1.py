"""Courses that commit 1576645 stored (format 1) open whole, and grade as they did.

The archives are never made again: if a test here fails, mend the code or write a migration. Only
the command line and the Hub service's routes are used, so that any redesign is held to the same
test. The students are simulated, and their manual marks are made up. `-k crops` runs one part.

format_1.zip was made on Python 3.11 with the oldest libraries then allowed. Its one assignment,
week_1, has a manual mark, an override, an extension, a late penalty and a redraw. exported.json is
what `export --format json` gave.

format_1_term.zip holds the course in course.tar.xz, which is under half the size of the same files
zipped. Beside it are each assignment's export, in exported/, and what the Hub service listed, in
hub_attempts.json. The students are s01 to s04, and somebody is missing from every assignment.

    least_squares    two Canvas downloads, `review`, an override, a file that is no notebook
    inference        late work, an extension in days, a void question with a parked manual mark
    statsmodels_ols, simulation, diagnostics
                     one slip with follow-through, and a written answer still to mark
    exam             Hub attempts, of which the last counts; feedback released to s01 alone
    quiz             as `new` wrote it; Hub attempts, of which the best of three counts; `review`
    crops            the authoring guide's example, with routes and `same_slip_as`; a redraw, an
                     extension to a date, and Formgrader's marks, comments and extra credit
    homework         plain nbgrader, with Formgrader's marks and comments

Left out, since commands make them again: feedback, reports, all of a handout but its data,
release/ unless it is plain or on the Hub, autograded/ where nobody marked by hand, and the practice
worksheet.py of all but quiz.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from tests.processes import free_ports, wait_for

COMMAND = [sys.executable, "-m", "betahat"]
SHIPPED = ["least_squares", "inference", "statsmodels_ols", "simulation", "diagnostics", "exam"]
OF_STUDENT = [
    *("name", "email", "status", "score", "max_score", "awaiting_manual"),
    *("submitted_at", "seconds_late", "late_penalty"),
]
OF_QUESTION = ["verdict", "mistake", "score", "max_score", "auto_score", "comment"]


class StoredCourse:
    """A fresh copy of the course that holds this assignment, and the marks that it had."""

    def __init__(self, folder, assignment):
        self.root, self.assignment = folder / "stats101", assignment
        if assignment == "week_1":
            shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), self.root)
            exported = self.root / "exported.json"
        else:
            shutil.unpack_archive(Path(__file__).with_name("format_1_term.zip"), folder)
            shutil.unpack_archive(folder / "course.tar.xz", self.root, filter="data")
            exported = folder / "exported" / f"{assignment}.json"
        self.marks_then = marks_in(exported.read_bytes())

    def run(self, command, *arguments):
        done = subprocess.run(
            [*COMMAND, command, self.assignment, *arguments], cwd=self.root, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def marks(self):
        return marks_in(self.run("export", "--format", "json"))

    def handed_out(self):
        paths = self.root.glob(f"handouts/*/{self.assignment}/data.csv")
        return {path: path.read_bytes() for path in paths}


def marks_in(export):
    """Flat, so that a failure names the student, the question and the field."""
    marks = {}
    for student in json.loads(export)["students"]:
        marks |= {(student["id"], key): student[key] for key in OF_STUDENT}
        for question in student["questions"]:
            marks |= {(student["id"], question["name"], key): question[key] for key in OF_QUESTION}
            if question["verdict"] == "correct" and isinstance(question["expected"], float):
                # The right value shows that the work is marked on the data that was issued.
                marks[student["id"], question["name"], "expected"] = f"{question['expected']:.7g}"
    return marks


@pytest.mark.parametrize("assignment", ["week_1", *SHIPPED, "quiz", "crops", "homework"])
def test_every_mark_is_kept_and_is_given_again(assignment, tmp_path):
    course = StoredCourse(tmp_path, assignment)
    assert course.marks() == course.marks_then
    course.run("grade", "--force")
    assert course.marks() == course.marks_then


@pytest.mark.parametrize("assignment", ["week_1", "diagnostics", "crops"])
def test_a_new_release_hands_out_the_same_data(assignment, tmp_path):
    course = StoredCourse(tmp_path, assignment)
    before = course.handed_out()
    shutil.rmtree(course.root / "handouts")
    course.run("release")
    assert len(before) >= 3
    assert course.handed_out() == before


@pytest.mark.parametrize("assignment", ["week_1", "least_squares"])
def test_feedback_and_an_unforced_grade_work_from_what_was_stored(assignment, tmp_path):
    course = StoredCourse(tmp_path, assignment)
    course.run("feedback")
    statuses = {key[0]: value for key, value in course.marks_then.items() if key[1] == "status"}
    pages = course.root.glob(f"feedback/*/{assignment}/{assignment}.html")
    graded = {student for student, status in statuses.items() if status == "graded"}
    assert {page.parents[1].name for page in pages} >= graded > set()
    course.run("grade")
    assert course.marks() == course.marks_then


def test_a_parked_mark_comes_back_with_its_question_in_inference(tmp_path):
    course = StoredCourse(tmp_path, "inference")
    course.run("void", "conclusion", "--undo")
    course.run("grade")
    marks = course.marks()
    assert marks["s01", "conclusion", "score"] == 2.5
    assert marks["s01", "conclusion", "comment"] == "Say what the interval is for."
    assert marks["s02", "awaiting_manual"] == ["conclusion"]


class TokenIsTheName(BaseHTTPRequestHandler):
    """Stands in for the one route of JupyterHub that the service calls."""

    def do_GET(self):
        name = self.headers["Authorization"].split()[-1]
        scopes = ["access:services!service=betahat"]
        if name == "teacher":
            scopes.append("custom:betahat:teach")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"kind": "user", "name": name, "scopes": scopes}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def get(tmp_path):
    """Asks the real service, started on the stored course, for a route as one user."""
    address = f"http://127.0.0.1:{free_ports(1)[0]}"

    def get(user, route):
        headers = {"Authorization": f"token {user}"}
        return requests.get(f"{address}/services/betahat/v1/{route}", headers=headers)

    with ThreadingHTTPServer(("127.0.0.1", 0), TokenIsTheName) as hub:
        environment = os.environ | {
            "JUPYTERHUB_SERVICE_NAME": "betahat",
            "JUPYTERHUB_SERVICE_URL": address,
            "JUPYTERHUB_API_URL": f"http://127.0.0.1:{hub.server_port}/hub/api",
            "JUPYTERHUB_API_TOKEN": "the-service",
        }
        root = StoredCourse(tmp_path, "quiz").root
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        with subprocess.Popen([*COMMAND, "hub"], cwd=root, env=environment) as service:
            try:
                wait_for(lambda: service.poll() is not None or get("teacher", "course").ok)
                yield get
            finally:
                service.terminate()
                hub.shutdown()


def receipts(attempts):
    """Each attempt, with whether it is said to count and whether it has feedback."""
    return {
        (a["assignment"], a["student"], a["receipt"], a["timestamp"]): (
            "counts" in a["remarks"],
            bool(a["feedback"]),
        )
        for a in attempts
    }


def test_the_hub_has_every_attempt_and_holds_the_same_feedback_back(get, tmp_path):
    then = json.loads((tmp_path / "hub_attempts.json").read_bytes())
    assert len(then["class"]) == 9
    assert set(get("s01", "course").json()["assignments"]) == {*SHIPPED, "quiz", "crops"}
    wait_for(lambda: get("teacher", "class/status").json()["waiting"] == 0)
    assert receipts(get("teacher", "class/attempts").json()["attempts"]) == receipts(then["class"])
    for student, attempts in then["students"].items():
        assert receipts(get(student, "attempts").json()["attempts"]) == receipts(attempts)
        for attempt in attempts:
            route = "assignments/{assignment}/attempts/{receipt}/feedback".format(**attempt)
            assert get(student, route).status_code == (200 if attempt["feedback"] else 403)
