"""Keeps what the run of an attempt left: its evidence, its executed notebooks and their files."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

from betahat.course.course import PRIVATE_FOLDER, Course
from betahat.files.writing import digest, write_file
from betahat.notebooks.parse import Notebook

RUNS_FOLDER = f"{PRIVATE_FOLDER}/runs"


@dataclass(frozen=True)
class StoredRun:
    notebooks: dict[str, Notebook]
    files: Mapping[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)
    fingerprint: str = ""  # the evidence means something only to a grader with the same one

    def folder(self) -> dict[str, bytes]:
        """As autograded/ holds it."""
        notebooks = {f"{n}.ipynb": json.dumps(nb).encode() for n, nb in self.notebooks.items()}
        return {**self.files, **notebooks}


def save_run(course: Course, assignment: str, student: str, content: str, run: StoredRun) -> None:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:  # most of it is pictures, which do not shrink
        archive.writestr("run.json", json.dumps(vars(run) | {"files": {}}))
        for name, body in run.files.items():
            archive.writestr(f"files/{name}", body)
    write_file(run_file(course, assignment, student, content), buffer.getvalue())


def read_run(course: Course, assignment: str, student: str, content: str) -> StoredRun | None:
    """None if it is missing or damaged. The next `grade` then makes it again."""
    try:
        with zipfile.ZipFile(run_file(course, assignment, student, content)) as archive:
            names = [name for name in archive.namelist() if name.startswith("files/")]
            files = {name.removeprefix("files/"): archive.read(name) for name in names}
            return StoredRun(**json.loads(archive.read("run.json")) | {"files": files})
    except (FileNotFoundError, zipfile.BadZipFile):
        return None


def run_file(course: Course, assignment: str, student: str, content: str) -> Path:
    return course.root / RUNS_FOLDER / assignment / f"{digest({}, student, content)[:32]}.zip"
