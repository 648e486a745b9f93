"""Own data through nbgrader's stock exchange."""

import json

import nbformat
from nbclient import NotebookClient
from nbgrader.utils import notebook_hash

from betahat.course.course import Course
from betahat.files.writing import write_files
from betahat.lms.people import Person
from tests.formgrader.classroom import NAME, SLIP, STAMP, files_in, log_of


def exchange(room):
    return room.root.parent / "exchange" / "stats101"


def send(room, student, stamp, files):
    folder = exchange(room) / "inbound" / f"{student}+{NAME}+{stamp}+random"
    write_files(folder, {"submission_secret.txt": student.encode(), **files})
    return folder


def test_the_whole_round_with_nbgraders_commands(room, tmp_path, monkeypatch):
    room.run("betahat", "release", NAME, "--class-file")
    room.run("nbgrader", "release_assignment", NAME)

    home = tmp_path / "home"
    home.mkdir()
    as_student = (NAME, "--course", "stats101", "--student", "s02")
    room.run("nbgrader", "fetch_assignment", *as_student[:3], cwd=home)
    monkeypatch.setenv("JUPYTERHUB_USER", "s02")
    work = nbformat.reads(json.dumps(room.notebook(SLIP)), 4)
    NotebookClient(work, resources={"metadata": {"path": str(home / NAME)}}).execute()
    handout = room.root / "handouts" / "s02" / NAME
    assert (home / NAME / "data.csv").read_bytes() == (handout / "data.csv").read_bytes()
    (home / NAME / f"{NAME}.ipynb").unlink()
    nbformat.write(work, home / NAME / "renamed.ipynb")
    room.run("nbgrader", "submit", *as_student, cwd=home)

    room.run("nbgrader", "collect", NAME)
    assert "0 new, 0 replaced, 1 unchanged" in room.run("betahat", "collect", NAME).stderr
    room.hand_in("s01", room.notebook())  # as from an LMS, with no submission_secret.txt
    room.run("nbgrader", "autograde", NAME)
    room.run("nbgrader", "generate_feedback", NAME)
    released = room.run("nbgrader", "release_feedback", NAME)
    assert "cannot fetch from it: s01." in released.stderr

    room.run("nbgrader", "fetch_feedback", *as_student, cwd=home)
    (fetched,) = (home / NAME / "feedback").glob("*/renamed.html")
    page = room.root / "feedback" / "s02" / NAME / f"{NAME}.html"
    assert fetched.read_bytes() == page.read_bytes()
    verdicts = {question.name: question.verdict for question in room.results()["s02"].questions}
    assert (verdicts["sse"], verdicts["s2_e"]) == ("correct", "mistake")


def test_a_release_that_leaves_anyone_without_data_is_refused(room):
    outcome = room.buttons.release_assignment(NAME)
    assert not outcome["success"]
    assert f"betahat release {NAME} --class-file" in log_of(outcome)

    with Course(room.root) as course:
        course.change_settings({"class_file": True})
        assert room.buttons.generate_assignment(NAME)["success"]
        course.enrol([Person(id="late", name="Simulated late enroller")])
    assert "no data for late" in log_of(room.buttons.release_assignment(NAME))
    assert not exchange(room).exists()

    assert room.buttons.generate_assignment(NAME)["success"]
    assert room.buttons.release_assignment(NAME)["success"]
    assert files_in(exchange(room) / "outbound" / NAME) == files_in(room.root / "release" / NAME)


def test_collect_follows_no_link_and_replaces_work_only_when_asked(room):
    folder = send(room, "s01", STAMP.decode(), {"a.txt": b"first"})
    (folder / "link.py").symlink_to(room.root / "solutions" / f"{NAME}.py")
    submitted = room.root / "submitted" / "s01" / NAME
    assert room.buttons.collect(NAME)["success"]
    assert not (submitted / "link.py").exists()

    send(room, "s01", "2027-03-02 12:00:00.000000 UTC", {"a.txt": b"second"})
    room.buttons.collect(NAME, update=False)
    assert (submitted / "a.txt").read_text() == "first"
    room.buttons.collect(NAME)
    assert (submitted / "a.txt").read_text() == "second"


def test_a_student_whose_work_cannot_be_graded_is_told(room):
    send(room, "s01", STAMP.decode(), {f"{NAME}.ipynb": b'{"cells": [{"cell_ty'})
    buttons = room.buttons
    buttons.collect(NAME)
    assert not buttons.autograde(NAME, "s01")["success"]
    assert buttons.generate_feedback(NAME)["success"]
    assert buttons.release_feedback(NAME)["success"]
    label = notebook_hash(secret="s01", notebook_id=NAME)
    assert "cannot be graded" in (exchange(room) / "feedback" / f"{label}.html").read_text()
