"""Gradescope's submission_metadata.json and results.json."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from betahat.errors import Ungradable
from betahat.lms.matching import Matcher
from betahat.lms.people import Person
from betahat.results import QuestionResult, StudentResult

Visibility = Literal["visible", "hidden", "after_due_date", "after_published"]

# Messages can quote the student, so nothing is rendered as HTML or Markdown.
_AS_TEXT = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}


class _Dates(BaseModel):
    due_date: AwareDatetime | None = None


class _User(BaseModel):
    email: str
    assignment: _Dates | None = None  # this student's own, where Gradescope has an extension


class _Metadata(BaseModel):
    created_at: AwareDatetime
    assignment: _Dates | None = None
    users: list[_User] = []


@dataclass(frozen=True)
class GradescopeSubmission:
    student: str
    submitted_at: datetime
    due: datetime | None = None
    own_due: datetime | None = None


def read_metadata(path: Path, people: Sequence[Person]) -> GradescopeSubmission:
    """Who submitted and when. Raises Ungradable where that is not one student on the roster."""
    try:
        metadata = _Metadata.model_validate_json(path.read_bytes())
    except OSError as error:
        raise Ungradable(f"Cannot read {path.name}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise Ungradable(f"Cannot read {path.name}: {where} {first['msg']}.") from error
    if len(metadata.users) != 1:
        raise Ungradable(
            f"This submission belongs to {len(metadata.users)} students. Each student has their "
            "own data, so it must belong to exactly one."
        )
    # Not by name: that is whatever the account's owner typed.
    email = metadata.users[0].email.strip()
    person = Matcher(people).find(Person(id="", email=email)).person
    if not person:
        raise Ungradable(f"No single student on the roster has the address {email}.")
    class_dates, own = metadata.assignment or _Dates(), metadata.users[0].assignment or _Dates()
    return GradescopeSubmission(person.id, metadata.created_at, class_dates.due_date, own.due_date)


def results_json(result: StudentResult, *, visibility: Visibility) -> str:
    if result.status != "graded":
        default = "No notebook was found." if result.status == "missing" else "No cause is known."
        return not_graded_json("\n".join(result.notes) or default)
    lines = list(result.notes)
    if result.late_penalty:
        lines.append(f"Late penalty: {result.late_penalty:g} points.")
    if result.awaiting_manual:
        lines.append(f"Still to be marked by hand: {', '.join(result.awaiting_manual)}.")
    tests = [_test(question) for question in result.questions]
    # Gradescope shows the top-level output at once, whatever the visibility.
    if lines and visibility != "visible":
        tests, lines = [*tests, {"name": "Notes", "output": "\n".join(lines)}], []
    return _results(result.score, "\n".join(lines), visibility, "graded", tests)


def not_graded_json(cause: str) -> str:
    """Gradescope insists on a score. This says, at once and everywhere, that its 0 is no mark."""
    output = (
        f"NOT GRADED. The 0 shown is a placeholder, not your mark.\n{cause}\n"
        "Submit again if you can put this right. Otherwise tell your instructor."
    )
    test = {"name": "NOT GRADED: needs attention", "status": "failed", "output": cause}
    return _results(0, output, "visible", "needs_attention", [test])


def _test(question: QuestionResult) -> dict[str, Any]:
    output = "\n\n".join(text for text in (question.message, question.comment) if text)
    if question.score is None:
        return {"name": f"{question.name} (to be marked by hand)", "output": output}
    return {
        "name": question.name,
        "score": question.score,
        "max_score": question.max_score,
        "status": "passed" if question.score >= question.max_score else "failed",
        "output": output,
    }


def _results(
    score: float | None,
    output: str,
    visibility: Visibility,
    status: str,
    tests: list[dict[str, Any]],
) -> str:
    results = {
        "score": score,
        "output": output,
        **_AS_TEXT,
        "visibility": visibility,
        "stdout_visibility": "hidden",
        "extra_data": {"status": status},
        "tests": tests,
    }
    return json.dumps(results, indent=2) + "\n"
