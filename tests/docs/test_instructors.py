"""The guide's commands, run in order on a simulated class of three. The third hands in nothing."""

import csv
import json
import shlex
import subprocess
import tarfile
import zipfile

import pytest

from tests.classroom import A
from tests.cli.in_process import betahat
from tests.cli.simulated_lms import PROSE, canvas_download, canvas_gradebook
from tests.docs.manual import blocks, commands, page
from tests.seeds import seeded

GUIDE = commands(page("instructors"))
TYPED_IN_REVIEW = "3\n1.5 Give the units.\n"


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    root = tmp_path_factory.mktemp("term") / "stats"
    seeded(root)
    (root / "grades.csv").write_text(canvas_gradebook(3))
    said = {}
    for line in GUIDE:
        program, *arguments = shlex.split(line)
        if program != "betahat":
            subprocess.run([program, *arguments], cwd=root, check=True)
            continue
        if arguments[0] == "collect":
            (root / "submissions.zip").write_bytes(canvas_download(root, A, 2))
        done = betahat(*arguments, cwd=root, typed=TYPED_IN_REVIEW)
        said[arguments[0]] = done.stdout + done.stderr
    return root, said


def test_with_the_install_it_takes_seven_commands_to_fill_in_canvas(term):
    root, said = term
    assert 1 + next(n for n, line in enumerate(GUIDE, 1) if " export " in line) <= 7
    with (root / "upload.csv").open(encoding="utf-8-sig") as sheet:
        rows = [row for row in csv.DictReader(sheet) if row["ID"]]
    assert [row["Least Squares (4711)"] for row in rows] == ["100.00", "95.00"]
    assert "s03: nothing was handed in" in said["export"]


def test_review_shows_the_answer_and_its_comment_reaches_the_student(term):
    root, said = term
    assert PROSE in said["review"]
    assert "beta1_hat=" in said["review"]
    with zipfile.ZipFile(root / "feedback.zip") as archive:
        assert archive.namelist() == [f"s01/{A}.html", f"s02/{A}.html"]
        assert b"Give the units." in archive.read(f"s02/{A}.html")


def test_the_backup_restores_to_the_same_marks_in_the_documented_json(term, tmp_path):
    root, _ = term
    with tarfile.open(root.parent / "course-backup.tar.gz") as backup:
        backup.extraction_filter = lambda member, path: member
        backup.extractall(tmp_path)
    exported = json.loads(betahat("export", A, "-f", "json", cwd=tmp_path).stdout)
    assert [(s["score"], s["max_score"]) for s in exported["students"]] == [
        (28.5, 29),  # after the override and the void question
        (27.5, 29),
        (None, 29),
    ]
    documented = json.loads(blocks(page("commands"), "json")[0])
    for part in (
        lambda d: d,
        lambda d: d["students"][0],
        lambda d: d["students"][0]["questions"][0],
    ):
        assert part(exported).keys() == part(documented).keys()
