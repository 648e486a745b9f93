"""The exchange classes, configured by the file that their package installs."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory
from traitlets.config import Config

from betahat_exchange.panel import Panel
from tests.hub.deployment import REPOSITORY

ETC = REPOSITORY / "exchange" / "etc"


@pytest.fixture
def student(site, tmp_path, monkeypatch):
    user = site.user()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTERHUB_API_TOKEN", user.token)
    monkeypatch.setenv("BETAHAT_URL", site.url)
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(ETC))
    return user


@pytest.fixture
def panel(student, tmp_path):
    panel = Panel()
    panel.root_dir = str(tmp_path)
    return panel


def run(step, assignment="quiz", options=None, **coursedir):
    config = Config(json.loads((ETC / "nbgrader_config.json").read_text()))
    where = CourseDirectory(assignment_id=assignment, **coursedir)
    return getattr(ExchangeFactory(config=config), step)(coursedir=where, **options or {}).start()


def test_a_repeated_fetch_restores_files_and_keeps_work(student, tmp_path):
    run("FetchAssignment")
    data = (tmp_path / "quiz" / "data.csv").read_bytes()
    (tmp_path / "quiz" / "quiz.ipynb").write_text("my work")
    (tmp_path / "quiz" / "data.csv").unlink()
    run("FetchAssignment")
    assert (tmp_path / "quiz" / "quiz.ipynb").read_text() == "my work"
    assert (tmp_path / "quiz" / "data.csv").read_bytes() == data
    assert len(list((tmp_path / "quiz").iterdir())) == 3
    assert run("List")[0]["status"] == "fetched"
    (tmp_path / "quiz" / "quiz.ipynb").rename(tmp_path / "quiz" / "old.txt")
    assert run("List")[0]["status"] == "released"


def test_the_panel_shows_receipt_and_feedback(site, panel, tmp_path):
    def submission():
        return panel.list_assignments("stats")["value"][-1]["submissions"][0]

    panel.fetch_assignment("stats", "quiz")
    assert panel.submit_assignment("stats", "quiz")["success"]
    site.teacher.drain("quiz")
    assert " UTC · receipt " in submission()["timestamp"]
    assert submission()["has_exchange_feedback"] and not submission()["has_local_feedback"]
    panel.fetch_feedback("stats", "quiz")
    assert "No answer" in (tmp_path / submission()["local_feedback_path"] / "quiz.html").read_text()
    assert not submission()["feedback_updated"]


def test_the_panel_gives_the_terms_and_gets_lost_data_back(site, panel, tmp_path):
    def quiz():
        (course,) = panel.overview()["value"]
        assert course["pages"] == "/services/betahat/"
        return next(entry for entry in course["assignments"] if entry["assignment"] == "quiz")

    site.rules(attempts=2)
    site.course.gradebook.set_due_date("quiz", datetime(2099, 3, 8, 17, tzinfo=UTC))
    assert quiz()["terms"] == ["Due Sun 2099-03-08 17:00 UTC", "2 of 2 attempts left"]
    assert quiz()["missing"] == []
    panel.fetch_assignment("stats", "quiz")
    folder = tmp_path / "quiz"
    data = (folder / "data.csv").read_bytes()
    (folder / "data.csv").unlink()
    (folder / "quiz.ipynb").rename(folder / "mine.ipynb")
    assert quiz()["missing"] == ["data.csv"]
    assert panel.restore("stats", "quiz")["success"]
    assert (folder / "data.csv").read_bytes() == data
    assert not (folder / "quiz.ipynb").exists()


def test_the_panel_says_why_something_failed(site, panel, tmp_path, monkeypatch):
    (tmp_path / "quiz").write_text("a file in the way")
    panel.fetch_assignment("stats", "quiz")
    assert panel.list_assignments("stats")["value"].startswith("quiz was not fetched.")
    (tmp_path / "quiz").unlink()
    panel.fetch_assignment("stats", "quiz")
    assert panel.list_assignments("stats")["success"]
    site.course.change_settings({"limits": {"submission_mb": 1}})
    (tmp_path / "quiz" / "big.csv").write_bytes(bytes(2**21))
    assert "big.csv" in panel.submit_assignment("stats", "quiz")["value"]
    monkeypatch.setenv("BETAHAT_URL", f"{site.address}/services/absent")
    assert "does not answer" in panel.list_courses()["value"]


def test_a_student_cannot_name_another_or_press_instructors_buttons(student):
    run("FetchAssignment")
    with pytest.raises(ExchangeError, match="can submit only as"):
        run("Submit", student_id="teacher")
    for step, options in [("ReleaseAssignment", {}), ("Collect", {}), ("List", {"inbound": True})]:
        with pytest.raises(ExchangeError, match="This is for instructors"):
            run(step, options=options)


def test_an_instructor_lists_receipts(site, student, monkeypatch):
    run("FetchAssignment")
    receipt = run("Submit")
    site.teacher.drain("quiz")
    monkeypatch.setenv("JUPYTERHUB_API_TOKEN", site.teacher.token)
    (entry,) = run("List", options={"inbound": True}, student_id=student.name)
    assert entry["submissions"][0]["remarks"] == [f"receipt {receipt['receipt']}", "counts"]


def test_a_course_that_is_down_hides_no_other(site, student, tmp_path, monkeypatch):
    monkeypatch.setenv("BETAHAT_URL", f"{site.address}/services/absent {site.url}")
    run("FetchAssignment", course_id="stats")
    assert (tmp_path / "stats" / "quiz" / "quiz.ipynb").exists()


def test_doctor_names_a_missing_scope_and_its_remedy(site, student):
    def doctor(**changes):
        command = [sys.executable, "-m", "betahat", "doctor"]
        options = {"cwd": site.root, "env": os.environ | changes}
        return subprocess.run(command, capture_output=True, text=True, **options)

    sick = doctor(JUPYTER_CONFIG_PATH="")
    assert sick.returncode == 1
    assert "lacks custom:betahat:teach" in sick.stdout and "Install betahat-exchange" in sick.stdout
    well = doctor(JUPYTERHUB_API_TOKEN=site.teacher.token)
    assert well.returncode == 0, well.stdout
    assert "ok      sandbox" in well.stdout and "ok      grading" in well.stdout
