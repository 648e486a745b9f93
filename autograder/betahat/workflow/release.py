"""`release`: the student's notebook, each student's data, and a handout that holds both."""

import hmac
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from betahat.course.course import Course
from betahat.course.issued_data import issue_data, issued_variant, practice_variant, redraw_data
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE, Lesson
from betahat.errors import AuthorError, BetahatError
from betahat.files.writing import replace_folder, write_file, zipped
from betahat.lms.people import LOGIN, OTHER_ID, Person
from betahat.questions.key import Key
from betahat.selfcheck import worksheet_file
from betahat.workflow import Progress, silent
from betahat.workflow.solution_check import why_not_for_students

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
    class_file: bool | None = None,
    progress: Progress = silent,
) -> Released:
    """Safe to repeat: it adds data for new students and changes nobody else's.

    Without `class_file`, the course's setting decides on a class zip, but never for an assignment
    that goes out in a zip for each student: anyone could open a classmate's data with it.
    """
    course = lesson.course
    with course.locked(lesson.name):
        people = course.roster()
        had_zips = any(_handout_zip(lesson, student).exists() for student in people)
        if class_file is None:
            private = zips or (had_zips and not _class_zip(lesson).exists())
            class_file = course.settings.class_file and not private
        if class_file:
            _require_logins(people)
        publish(lesson)
        _class_zip(lesson).unlink(missing_ok=True)
        _remove_other_handouts(lesson, people)
        drawn = issue_data(lesson, list(people))
        for_class_file = {}
        for done, student in enumerate(people, start=1):
            own = _own_files(lesson, student)
            _write_handout(lesson, student, own, zips=zips or had_zips)
            if class_file:
                for_class_file[student] = own
            progress(done, len(people))
        path = _write_class_file(lesson, for_class_file) if class_file else None
    return Released(len(people), drawn, path)


def redraw(lesson: Lesson, student: str) -> None:
    lesson.require_released()
    with lesson.course.locked(lesson.name):
        _require_no_solution(lesson)
        redraw_data(lesson, student)
        _write_handout(lesson, student, _own_files(lesson, student))
        if _class_zip(lesson).exists():
            issued = lesson.course.store.issued.students(lesson.name)
            students = lesson.course.roster().keys() & set(issued)
            _write_class_file(lesson, {s: _own_files(lesson, s) for s in sorted(students)})


def publish(lesson: Lesson) -> None:
    """Check the assignment, then write release/ and record it in the gradebook."""
    from betahat.authoring.model_answers import check_model_answers, write_practice_files

    _require_no_solution(lesson)
    write_practice_files(lesson)
    practice = practice_variant(lesson)
    Key(lesson.assignment, practice.own).require_routes_agree()
    check_model_answers(lesson, [practice])
    lesson.record()
    replace_folder(lesson.course.folder("release", lesson.name), common_files(lesson))


def common_files(lesson: Lesson) -> dict[str, bytes]:
    """What is the same for every student."""
    return {**lesson.shared_files, f"{lesson.name}.ipynb": lesson.student_notebook_file}


def handout_files(lesson: Lesson, student: str) -> dict[str, bytes]:
    return common_files(lesson) | _own_files(lesson, student)


def _require_no_solution(lesson: Lesson) -> None:
    for name, content in lesson.shared_files.items():
        if reason := why_not_for_students(content):
            folder = "data" if name in lesson.assignment.files else f"source/{lesson.name}"
            raise AuthorError(
                f"{folder}/{name} {reason}, and it would go to every student. Move it elsewhere."
            )


def class_zip(course: Course, assignment: str) -> Path:
    return course.root / HANDOUTS_FOLDER / f"{assignment}.zip"


def written_handout(course: Course, assignment: str, student: str) -> dict[str, bytes]:
    """The files as they were last released, or none."""
    folder = course.root / HANDOUTS_FOLDER / student / assignment
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _class_zip(lesson: Lesson) -> Path:
    return class_zip(lesson.course, lesson.name)


def _handout_zip(lesson: Lesson, student: str) -> Path:
    return lesson.course.root / HANDOUTS_FOLDER / student / f"{lesson.name}.zip"


def _write_handout(
    lesson: Lesson, student: str, own: dict[str, bytes], *, zips: bool = False
) -> None:
    files, path = common_files(lesson) | own, _handout_zip(lesson, student)
    replace_folder(path.with_name(lesson.name), files)
    if zips or path.exists():
        write_file(path, zipped(files, folder=lesson.name))


def _remove_other_handouts(lesson: Lesson, people: Mapping[str, Person]) -> None:
    """Those of students who have left the roster would never be brought up to date."""
    for folder in (lesson.course.root / HANDOUTS_FOLDER).glob("*/"):
        if folder.is_dir() and folder.name not in people:
            shutil.rmtree(folder / lesson.name, ignore_errors=True)
            _handout_zip(lesson, folder.name).unlink(missing_ok=True)


def _logins(person: Person) -> list[str]:
    """What may open a student's files in the class zip. Anyone could count through numbers."""
    ids = person.lms_ids
    names = [person.id, person.email, ids.get(LOGIN, ""), ids.get(OTHER_ID, "")]
    return [name for name in names if name and not name.isdigit()]


def _require_logins(people: Mapping[str, Person]) -> None:
    if numbered := [id for id, person in people.items() if not _logins(person)]:
        raise BetahatError(
            f"The roster has only a number for {', '.join(numbered[:5])}"
            f"{' and others' if numbered[5:] else ''}, and a number does not open the class zip, "
            "since anyone could count through the class. Import a list with the columns id and "
            "email, or give each student their own handout with --zip."
        )


def _write_class_file(lesson: Lesson, own_files: Mapping[str, dict[str, bytes]]) -> Path:
    """One zip for the whole class. Its worksheet also makes release/ fit for a folder exchange."""
    from betahat.selfcheck.class_file import class_worksheet_file

    course, people = lesson.course, lesson.course.roster()
    worksheet = class_worksheet_file(
        own_files,
        {s: _logins(people[s]) for s in own_files},
        salt=hmac.digest(course.key, json.dumps(["class file", lesson.name]).encode(), "sha256"),
    )
    write_file(course.folder("release", lesson.name) / WORKSHEET_FILE, worksheet)
    path = _class_zip(lesson)
    write_file(path, zipped(common_files(lesson) | {WORKSHEET_FILE: worksheet}, folder=lesson.name))
    return path


def _own_files(lesson: Lesson, student: str) -> dict[str, bytes]:
    dataset = issued_variant(lesson, student).own
    worksheet = worksheet_file(Key(lesson.assignment, dataset), lesson.student_notebook)
    return {DATA_FILE: dataset.csv, WORKSHEET_FILE: worksheet}
