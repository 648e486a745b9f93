"""An assignment from the roster to the filled-in sheet, with no terminal."""

import csv
import zipfile
from datetime import UTC, datetime

from betahat.course.deadlines import class_due
from betahat.web.page import MB, UploadPage
from betahat.workflow.init import create_course
from tests.browser import tab
from tests.classroom import A
from tests.cli.simulated_lms import canvas_download, canvas_gradebook
from tests.seeds import seeded
from tests.web.serving import served

STEPS = f"assignments/{A}/steps"


def upload(page, label, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.get_by_label(label).set_input_files(file)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).press("Enter")


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name, "link")
    return download.value.path()


def test_a_whole_assignment_in_the_browser(tmp_path, browser):
    create_course(root := seeded(tmp_path / "course"))
    gradebook = canvas_gradebook(2).encode()
    with served(root) as server, tab(browser) as page:
        page.set_default_timeout(180_000)
        page.goto(server.address)
        press(page, "importing the roster", "link")
        upload(page, "A class list", "gradebook.csv", gradebook)
        press(page, "Import")
        page.get_by_text("2 added").wait_for()

        press(page, "Assignments", "link")
        press(page, A, "link")
        page.get_by_label("Due", exact=True).fill("2027-03-14T23:59")
        press(page, "Save the rules")
        page.get_by_text("It is due Sun 2027-03-14 23:59").wait_for()
        press(page, "Release…")
        press(page, "Release")
        page.get_by_text("Releasing is done").wait_for()
        handouts = zipfile.ZipFile(downloaded(page, "Download the handouts"))
        assert handouts.namelist() == [f"{A}-s01.zip", f"{A}-s02.zip"]
        assert f"{A}/data.csv" in zipfile.ZipFile(handouts.open(f"{A}-s01.zip")).namelist()

        press(page, "Back to the steps", "link")
        upload(page, "The zip of submissions", "submissions.zip", canvas_download(root, A, 2))
        press(page, "Upload and collect")
        page.get_by_role("button", name="Grade now").dblclick()
        page.get_by_role("progressbar", name="Grading").wait_for()
        page.reload()
        page.get_by_text("2 graded, 0 missing").wait_for()

        press(page, "Back to the steps", "link")
        press(page, "Make a zip of the feedback")
        assert len(zipfile.ZipFile(downloaded(page, f"Download {A}-feedback.zip")).namelist()) == 2

        press(page, "Back to the steps", "link")
        page.get_by_label("Format").select_option("Canvas")
        upload(page, "For an LMS", "gradebook.csv", gradebook)
        page.get_by_label("Also send scores").check()
        press(page, "Prepare the grades")
        sheet = downloaded(page, f"Download {A}-grades.csv").read_text(encoding="utf-8-sig")
    scores = [row["Least Squares (4711)"] for row in csv.DictReader(sheet.splitlines())]
    assert scores[-2:] == ["90.00", "90.00"]
    assert list((root / ".betahat/transit").iterdir()) == []


def test_rules_change_only_what_was_typed(instructor, room):
    instructor.get(STEPS)
    room.course.change_settings({"grace_minutes": 15}, A)
    instructor.submit("rules", due="2027-07-01T12:00")
    instructor.submit("rules", timezone="europe/paris")
    room.course.reload_settings()
    assert room.course.settings.policy(A).grace_minutes == 15
    assert class_due(room.course, A).due == datetime(2027, 7, 1, 10, tzinfo=UTC)
    assert instructor.submit("rules", timezone="Mars", penalty_per_day="5").status_code == 409
    assert "no time zone called 'Mars'" in instructor.text
    assert instructor.form("rules")[1]["penalty_per_day"] == "5"


def test_a_bad_download_is_named_and_a_second_job_waits_its_turn(instructor, room):
    instructor.get(STEPS)
    address, grade = instructor.form("grade")
    with room.course.locked(A):
        instructor.submit("collect", files={"work": ("C:\\..\\mine.zip", b"not a zip")})
        assert instructor.request("POST", address, data=grade).status_code == 409
        assert "Collecting is under way" in instructor.text
    while instructor.get(f"assignments/{A}/progress") and "Collecting…" in instructor.text:
        pass
    assert "Collecting did not finish" in instructor.text
    assert "mine.zip" in instructor.text


def test_a_job_is_stopped(instructor, room):
    instructor.get(STEPS)
    with room.course.locked(A):
        instructor.submit("grade")
        instructor.submit("stop")
        while "Grading…" in instructor.text:
            instructor.get(f"assignments/{A}/progress")
    assert "It stopped before the end" in instructor.text


def test_a_sheet_over_the_limit_is_refused(instructor, monkeypatch):
    monkeypatch.setattr(UploadPage, "upload_mb", 1)
    instructor.get(STEPS)
    instructor.submit("export", format="canvas", files={"sheet": ("a.csv", b"a" * (MB + 1))})
    assert (instructor.response.status_code, "The limit is 1 MB" in instructor.text) == (413, True)


def test_feedback_on_a_hub_is_released_only_once_confirmed(instructor, room):
    (room.root / ".betahat/hub").mkdir()
    instructor.get(STEPS)
    for send, released in [
        (lambda: instructor.submit("return"), False),
        (instructor.confirm, True),
        (lambda: instructor.submit("return"), False),
    ]:
        send().raise_for_status()
        room.course.reload_settings()
        assert room.course.settings.policy(A).feedback_released == released


def test_a_student_is_taken_off_the_roster_and_put_back(instructor, room):
    instructor.get("roster")
    instructor.submit("remove", student="s2")
    instructor.confirm()
    assert list(room.course.roster()) == ["s1", "s3"]
    instructor.submit("restore", student="s2")
    assert list(room.course.roster()) == ["s1", "s2", "s3"]
