"""`release`: the student's notebook, each student's data, and a handout that holds both."""

import hmac
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from betahat.course.issued_data import issue_data, issued_variant, practice_variant, redraw_data
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE, Lesson
from betahat.files.writing import write_file, write_files, zipped
from betahat.questions.key import Key
from betahat.selfcheck import worksheet_file
from betahat.workflow import Progress, silent

HANDOUTS_FOLDER = "handouts"


@dataclass(frozen=True)
class Released:
    students: int
    newly_drawn: int
    class_file: Path | None


def release(
    lesson: Lesson,
    *,
    zips: bool = False,
    progress: Progress = silent,
) -> Released:
    """Safe to repeat: it adds data for new students and changes nobody else's."""
    course = lesson.course
    with course.locked(lesson.name):
        publish(lesson)
        students = list(course.roster())
        drawn = issue_data(lesson, students)
        for_class_file = {}
        for done, student in enumerate(students, start=1):
            own = _own_files(lesson, student)
            _write_handout(lesson, student, own, zips=zips)
            if course.settings.class_file:
                for_class_file[student] = own
            progress(done, len(students))
        class_file = (
            _write_class_file(lesson, for_class_file) if course.settings.class_file else None
        )
    return Released(len(students), drawn, class_file)


def redraw(lesson: Lesson, student: str) -> None:
    lesson.require_released()
    with lesson.course.locked(lesson.name):
        redraw_data(lesson, student)
        _write_handout(lesson, student, _own_files(lesson, student))
        if lesson.course.settings.class_file:
            students = lesson.course.store.issued.students(lesson.name)
            _write_class_file(lesson, {s: _own_files(lesson, s) for s in students})


def publish(lesson: Lesson) -> None:
    """Check the assignment, then write release/ and record it in the gradebook."""
    from betahat.authoring.model_answers import check_model_answers, write_practice_files

    write_practice_files(lesson)
    practice = practice_variant(lesson)
    Key(lesson.assignment, practice.own).require_routes_agree()
    check_model_answers(lesson, [practice])
    lesson.record()
    folder = lesson.course.folder("release", lesson.name)
    shutil.rmtree(folder, ignore_errors=True)
    write_files(folder, common_files(lesson))


def common_files(lesson: Lesson) -> dict[str, bytes]:
    """What is the same for every student."""
    return {**lesson.shared_files, f"{lesson.name}.ipynb": lesson.student_notebook_file}


def handout_files(lesson: Lesson, student: str) -> dict[str, bytes]:
    return common_files(lesson) | _own_files(lesson, student)


def _write_handout(
    lesson: Lesson, student: str, own: dict[str, bytes], *, zips: bool = False
) -> None:
    files = common_files(lesson) | own
    folder = lesson.course.root / HANDOUTS_FOLDER / student / lesson.name
    write_files(folder, files)
    if zips or folder.with_suffix(".zip").exists():
        write_file(folder.with_suffix(".zip"), zipped(files, folder=lesson.name))


def _write_class_file(lesson: Lesson, own_files: Mapping[str, dict[str, bytes]]) -> Path:
    """One zip for the whole class. Its worksheet also makes release/ fit for a folder exchange."""
    from betahat.selfcheck.class_file import class_worksheet_file

    course, people = lesson.course, lesson.course.roster()
    worksheet = class_worksheet_file(
        own_files,
        {s: [people[s].email, *people[s].lms_ids.values()] for s in own_files},
        salt=hmac.digest(course.key, json.dumps(["class file", lesson.name]).encode(), "sha256"),
    )
    write_file(course.folder("release", lesson.name) / WORKSHEET_FILE, worksheet)
    path = course.root / HANDOUTS_FOLDER / f"{lesson.name}.zip"
    write_file(path, zipped(common_files(lesson) | {WORKSHEET_FILE: worksheet}, folder=lesson.name))
    return path


def _own_files(lesson: Lesson, student: str) -> dict[str, bytes]:
    dataset = issued_variant(lesson, student).own
    worksheet = worksheet_file(Key(lesson.assignment, dataset), lesson.student_notebook)
    return {DATA_FILE: dataset.csv, WORKSHEET_FILE: worksheet}
