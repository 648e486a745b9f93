"""A course as `betahat init` leaves it, with simulated students and a private folder exchange."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

from nbgrader.apps import NbGraderAPI
from nbgrader.coursedir import CourseDirectory
from traitlets.config.loader import PyFileConfigLoader

from betahat.course.course import Course
from betahat.course.final_scores import final_scores
from betahat.course.lesson import Lesson
from betahat.files.writing import write_files
from betahat.workflow.demo import answered

NAME = "least_squares"
STUDENTS = ("s01", "s02", "s03")
SLIP = {"s2_e": "s2_e = sse / (len(x) - 1)"}
STAMP = b"2027-03-01 12:00:00.000000 UTC"


class Classroom:
    def __init__(self, root):
        self.root = root

    def configure(self, line):
        with (self.root / "nbgrader_config.py").open("a") as file:
            file.write(f"\n{line}\n")

    @property
    def buttons(self):
        """The object whose methods Formgrader's buttons call."""
        config = PyFileConfigLoader("nbgrader_config.py", str(self.root)).load_config()
        config.CourseDirectory.root = str(self.root)
        config.Exchange.root = str(self.root.parent / "exchange")
        return NbGraderAPI(CourseDirectory(config=config), config=config)

    def run(self, *command, cwd=None, status=0):
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=cwd or self.root, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    def notebook(self, answers=None):
        with Course(self.root) as course:
            return answered(Lesson(course, NAME), answers or {})

    def hand_in(self, student, notebook, name=f"{NAME}.ipynb"):
        content = notebook if isinstance(notebook, bytes) else json.dumps(notebook).encode()
        files = {name: content, "timestamp.txt": STAMP}
        write_files(self.root / "submitted" / student / NAME, files)

    def results(self, assignment=NAME):
        with Course(self.root) as course:
            return {result.id: result for result in final_scores(course, assignment)}

    def nbgrader_export(self):
        self.run("nbgrader", "export", "--assignment", NAME)
        with (self.root / "grades.csv").open() as file:
            return {row["student_id"]: row["score"] for row in csv.DictReader(file)}


def log_of(outcome):
    return " ".join(outcome["log"].split())


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def isolate_jupyter(monkeypatch, folder):
    """No settings, cache or exchange of this machine's. nbgrader needs `alembic` on PATH."""
    for kind in ("CONFIG", "DATA", "RUNTIME"):
        monkeypatch.setenv(f"JUPYTER_{kind}_DIR", str(folder / kind.lower()))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shared = f"c.Exchange.root = {str(folder / 'exchange')!r}\n"
    write_files(folder / "config", {"nbgrader_config.py": shared.encode()})
    (folder / "exchange").mkdir()
