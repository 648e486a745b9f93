"""Release, Collect and Release Feedback, for a course that keeps nbgrader's folder exchange."""

import shutil
from pathlib import Path

from nbgrader.utils import notebook_hash

from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE
from betahat.course.submissions import SECRET_FILE, TIMESTAMP_FILE
from betahat.errors import BetahatError
from betahat.formgrader.request import Request, for_each_assignment
from betahat.workflow import collect as collecting


@for_each_assignment
def release_assignment(request: Request) -> None:
    if request.own_data and (problem := _missing_data(request)):
        raise BetahatError(
            f"{request.assignment} was not released: {problem} The folder exchange gives everyone "
            f"the same files. Run `betahat release {request.assignment} --class-file`, which seals "
            "each student's data into them, and release again."
        )
    request.leave_to_nbgrader()


@for_each_assignment
def collect(request: Request) -> None:
    """nbgrader's own would follow a student's link to the solutions, and drop earlier attempts."""
    course, name, stage = request.course, request.assignment, request.stage
    if not request.own_data or stage.before_duedate:
        return request.leave_to_nbgrader()
    kept = set() if stage.update else set(request.students_with("submitted"))
    collection = collecting.collect(
        course, name, None, wanted=lambda student: request.asks_for(student) and student not in kept
    )
    filed = collection.filed
    request.say(
        f"Collected by betahat: {len(filed['new'])} new, {len(filed['replaced'])} replaced, "
        f"{len(filed['unchanged']) + len(filed['older'])} unchanged."
    )
    if kept:
        request.say(f"Left as collected before: {len(kept)}. Add --update to take newer work.")
    request.warn(*collection.remarks, *(f"Not collected: {why}" for why in collection.unmatched))
    return None


@for_each_assignment
def release_feedback(request: Request) -> None:
    course, name = request.course, request.assignment
    students = request.students_with("feedback")
    if not students and request.own_data:
        raise BetahatError(f"There is no feedback on {name} to release. Generate it first.")
    # nbgrader stops the whole class at the first of these.
    outside = [student for student in students if not _has_receipt(request, student)]
    request.leave_to_nbgrader(without=outside)
    for student in set(students) - set(outside):
        _release_under_own_names(request, student)
    if outside:
        request.warn(
            f"These students did not submit through the exchange, so they cannot fetch from it: "
            f"{', '.join(outside)}. Return their pages, {course.folder('feedback', name, '<id>')}, "
            "the way their work came."
        )


def _missing_data(request: Request) -> str | None:
    course, name = request.course, request.assignment
    folder = course.folder("release", name)
    if (folder / DATA_FILE).exists():
        return f"release/{name}/ holds {DATA_FILE}, which is no student's own data."
    if not (folder / WORKSHEET_FILE).exists():
        return f"release/{name}/ holds no data."
    if not (roster := course.roster()):
        return "the roster is empty. Import it with `betahat roster import FILE`."
    if without := sorted(roster.keys() - course.store.issued.students(name)):
        return f"release/{name}/ holds no data for {', '.join(without)}."
    return None


def _has_receipt(request: Request, student: str) -> bool:
    folder = request.course.folder("feedback", request.assignment, student)
    return (folder / SECRET_FILE).is_file() and (folder / TIMESTAMP_FILE).is_file()


def _release_under_own_names(request: Request, student: str) -> None:
    """A student fetches by the names of the notebooks they sent, which they may have changed."""
    course, name = request.course, request.assignment
    folder = course.folder("feedback", name, student)
    if not (page := folder / f"{name}.html").exists():
        return
    secret = (folder / SECRET_FILE).read_text()
    for notebook in course.folder("submitted", name, student).glob("*.ipynb"):
        if not (folder / f"{notebook.stem}.html").exists():
            label = notebook_hash(secret=secret, notebook_id=notebook.stem)
            shutil.copy(page, Path(request.stage.dest_path) / f"{label}.html")
