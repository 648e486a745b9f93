"""`nbgrader export`, with today's late penalties and no zero for work that could not be graded."""

from pathlib import Path
from typing import Any

from nbgrader.plugins import CsvExportPlugin

from betahat.course.course import Course
from betahat.course.final_scores import final_scores
from betahat.course.mirror import mirror
from betahat.files.writing import write_file
from betahat.formgrader.request import Start, course_of
from betahat.results import StudentResult

Results = dict[tuple[str, str], StudentResult]  # by assignment and student


def export(app: Any, stock_start: Start) -> None:
    ours: Results = {}
    with course_of(app) as course:
        for name in course.gradebook.assignments():
            if course.store.results.count(name) or course.has_own_data(name):
                mirror(course, name)  # Formgrader may have moved the due time
                ours |= {(name, result.id): result for result in _our_results(course, name)}
        removed = set(course.store.removed.students(""))
    stock_start(app)
    without = [row for row, result in sorted(ours.items()) if result.score is None or result.held]
    listed = ", ".join(f"{student} ({name})" for name, student in without)
    for reason in dict.fromkeys(result.held for result in ours.values() if result.held):
        app.log.warning("%s", reason)
    path = Path(app.plugin_inst.to or "grades.csv")
    if type(app.plugin_inst) is CsvExportPlugin and path.is_file() and not path.is_symlink():
        _put_scores(path, ours, removed)
        if without:
            app.log.warning("Not graded, so exported with no score: %s", listed)
    elif without:
        app.log.warning("Not graded, whatever score the exporter gave them: %s", listed)


def _our_results(course: Course, name: str) -> list[StudentResult]:
    results = [result for result in final_scores(course, name) if result.status != "missing"]
    if course.has_own_data(name):
        return results
    folders = course.store.folders.all(name)
    by_nbgrader = set(course.nbgrader.students_with("autograded", name))
    by_nbgrader -= {student for student, seen in folders.items() if seen.autograded}
    return [result for result in results if result.id not in by_nbgrader]


def _put_scores(path: Path, ours: Results, removed: set[str]) -> None:
    """The gradebook has one maximum for the whole class, and no way to say "no score"."""
    header, *rows = path.read_text().splitlines()
    lines = [header]
    for line in rows:
        # nbgrader quotes nothing, so only the fields before and after the names can be counted.
        fields = line.split(",")
        row = (fields[0], fields[3]) if len(fields) > 4 else ("", "")
        if (result := ours.get(row)) and (result.score is None or result.held):
            fields[-4:-1] = ["", "", ""]
        elif result:
            numbers = (result.raw_score, result.late_penalty, result.score, result.max_score)
            fields[-4:] = [str(round(float(number or 0), 6)) for number in numbers]
        if row[1] not in removed:
            lines.append(",".join(fields))
    write_file(path, "\n".join([*lines, ""]).encode())
