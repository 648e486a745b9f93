"""`nbgrader export`, with today's late penalties and no zero for work that could not be graded."""

from pathlib import Path
from typing import Any

from nbgrader.plugins import CsvExportPlugin

from betahat.course.course import Course
from betahat.course.final_scores import final_scores, record_lateness
from betahat.formgrader.request import Start, course_of


def export(app: Any, stock_start: Start) -> None:
    ungraded = set()
    with course_of(app) as course:
        for name in course.gradebook.assignments():
            if graded := course.store.graded.students(name):
                with course.locked(name):
                    record_lateness(course, name, graded)  # Formgrader may have moved the due time
            if graded or course.has_own_data(name):
                ungraded |= {(name, student) for student in _without_score(course, name)}
    stock_start(app)
    if not ungraded:
        return
    listed = ", ".join(f"{student} ({name})" for name, student in sorted(ungraded))
    path = Path(app.plugin_inst.to or "grades.csv")
    if type(app.plugin_inst) is CsvExportPlugin and path.is_file() and not path.is_symlink():
        _blank_scores(path, ungraded)
        app.log.warning("Not graded, so exported with no score: %s", listed)
    else:
        app.log.warning("Not graded, whatever score the exporter gave them: %s", listed)


def _without_score(course: Course, name: str) -> set[str]:
    students = {r.id for r in final_scores(course, name) if r.status == "needs_attention"}
    if course.has_own_data(name):
        return students
    return students - set(course.nbgrader.students_with("autograded", name))  # by nbgrader itself


def _blank_scores(path: Path, ungraded: set[tuple[str, str]]) -> None:
    lines = path.read_text().splitlines()
    for number, line in enumerate(lines):
        # nbgrader quotes nothing, so only the fields before and after the names can be counted.
        fields = line.split(",")
        if len(fields) > 4 and (fields[0], fields[3]) in ungraded:
            lines[number] = ",".join([*fields[:-4], "", "", "", fields[-1]])
    path.write_text("\n".join(lines) + "\n")
