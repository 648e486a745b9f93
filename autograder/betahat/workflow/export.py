"""`export`: the scores as JSON, CSV or a workbook, or in an LMS's own sheet."""

from dataclasses import dataclass, field
from pathlib import Path

from betahat.course.course import Course
from betahat.course.final_scores import Scorer, final_scores, title_of
from betahat.errors import BetahatError
from betahat.lms import exports, sheets
from betahat.results import StudentResult

OWN_FORMATS = ("json", "csv")


@dataclass(frozen=True)
class Export:
    content: bytes
    suffix: str
    results: list[StudentResult]
    notes: list[str] = field(default_factory=list)
    sent: list[str] | None = None  # whose scores are in an LMS's sheet
    held: dict[str, str] = field(default_factory=dict)  # why not, by student


def export_scores(
    course: Course,
    assignment: str,
    format: str = "csv",
    *,
    template: Path | None = None,
    column: str | None = None,
    include_unfinished: bool = False,
    workbook: bool = False,
) -> Export:
    """Only final scores go into an LMS's sheet. Our own formats say of each whether it is."""
    results = list(final_scores(course, assignment))
    if format in OWN_FORMATS:
        if template:
            raise BetahatError("--template goes with the format of an LMS, such as canvas.")
        if format == "json" and workbook:
            raise BetahatError("JSON is not a workbook. Leave out --format, or name a .json file.")
        notes = [*dict.fromkeys(result.held for result in results if result.held)]
        notes += _late_without_penalty(assignment, results)
        if format == "json":
            return Export(exports.to_json(assignment, results).encode(), ".json", results, notes)
        if workbook:
            return Export(exports.to_xlsx(results), ".xlsx", results, notes)
        return Export(exports.to_csv(results).encode(), ".csv", results, notes)
    edited = Scorer(course, assignment).edited
    if any(result.held == edited for result in results):
        raise BetahatError(edited)
    filled = sheets.fill_sheet(
        format,
        template,
        assignment,
        results,
        list(course.roster().values()),
        column=column,
        title=title_of(course, assignment),
        include_unfinished=include_unfinished,
        workbook=workbook,
    )
    sent = set(filled.sent)
    notes = filled.notes + _late_without_penalty(assignment, [r for r in results if r.id in sent])
    return Export(filled.content, filled.suffix, results, notes, filled.sent, filled.held)


def _late_without_penalty(assignment: str, results: list[StudentResult]) -> list[str]:
    late = [result.id for result in results if result.marked_late and not result.submitted_at]
    if not late:
        return []
    return [
        f"The LMS marks {', '.join(late)} LATE but gives no time, so no penalty was taken. Leave "
        f"that to its late policy, or write the time in submitted/<id>/{assignment}/timestamp.txt."
    ]
