"""A course that a released version stored opens whole. Never make these archives again.

format_1 was made on Python 3.11 with the oldest libraries that pyproject.toml then allowed. It has
three simulated students, a manual mark, an override, an extension, a late penalty and a redraw.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.classroom import betahat

A = "week_1"
ARCHIVES = sorted((Path(__file__).parents[1] / "stored").glob("format_*.zip"))


def exported(root):
    return json.loads(betahat("export", A, "--format", "json", cwd=root).stdout)["students"]


def marks(students):
    kept = ("name", "verdict", "mistake", "score", "max_score", "comment")
    return [
        [s["id"], s["name"], s["status"], s["score"], s["late_penalty"]]
        + [[question[key] for key in kept] for question in s["questions"]]
        for s in students
    ]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_stored_course_keeps_its_marks_and_data_and_grades_the_same(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    then = json.loads((tmp_path / "exported.json").read_text(encoding="utf-8"))["students"]
    assert marks(exported(tmp_path)) == marks(then)
    betahat("feedback", A, cwd=tmp_path)
    for arguments in ([], ["--force"]):
        betahat("grade", A, *arguments, cwd=tmp_path)
        assert marks(exported(tmp_path)) == marks(then)
    handed_out = {path: path.read_bytes() for path in tmp_path.glob("handouts/*/*/data.csv")}
    betahat("release", A, cwd=tmp_path)
    assert len(handed_out) == 3
    assert handed_out == {path: path.read_bytes() for path in handed_out}
