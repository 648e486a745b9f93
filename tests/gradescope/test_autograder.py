import json
import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import pytest

from betahat.course.records import Extension
from betahat.workflow import adjust
from tests.classroom import AUTOMATIC_POINTS, A


@pytest.fixture
def autograder(room, tmp_path):
    """Gradescope's layout. This environment stands in for the one that setup.sh would build."""
    home = tmp_path / "autograder"
    adjust.set_rules(room.course, A, {"penalty_per_day": 10})
    adjust.set_rules(room.course, "exam", {"penalty_per_day": 50})
    adjust.set_due(room.course, A, datetime(2020, 1, 1, tzinfo=UTC))  # Gradescope's own wins
    adjust.extend(room.course, A, "s3", Extension(days=3))
    room.run("gradescope", A, "-o", tmp_path / "autograder.zip")
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert not [name for name in archive.namelist() if name.endswith("course.key")]
        archive.extractall(home / "source")
    subprocess.run(["bash", "-n", home / "source" / "setup.sh"], check=True)
    python = home / "source" / "venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nPYTHONPATH={home}/source/library exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    (home / "source" / "run_autograder").rename(home / "run_autograder")
    (home / "submission").mkdir()

    def run(email, notebook, day=1):
        (home / "submission" / "hw.ipynb").write_text(json.dumps(notebook))
        metadata = {
            "created_at": f"2027-03-{day:02}T14:22:32.365935-08:00",
            "assignment": {"due_date": "2027-03-02T23:00:00.000000-08:00", "total_points": "30.0"},
            "users": [{"email": email, "id": 1234, "name": "Someone"}],
        }
        (home / "submission_metadata.json").write_text(json.dumps(metadata))
        subprocess.run(["bash", "run_autograder"], cwd=home, check=True)
        return json.loads((home / "results" / "results.json").read_text())

    return run


def test_run_autograder_gives_our_marks_and_says_when_it_cannot(room, autograder):
    results = autograder("S2@example.org", room.notebook(s_e="s_e = np.std(residuals)"))
    assert results["score"] == AUTOMATIC_POINTS - 1
    assert results["visibility"] == "after_due_date"
    assert "degrees of freedom" in json.dumps(results["tests"])
    assert "NOT GRADED" in autograder("outsider@example.org", room.notebook())["output"]


def test_late_work_pays_by_gradescopes_due_date_and_the_courses_extensions(room, autograder):
    for student, penalty in (("s2", 15), ("s3", 6)):
        results = autograder(f"{student}@example.org", room.notebook(), day=7)
        assert results["score"] == AUTOMATIC_POINTS - penalty
