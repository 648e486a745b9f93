"""What an instructor decides after the fact: extensions, overrides and void questions."""

from collections.abc import Iterator
from contextlib import contextmanager

from betahat.course.course import Course
from betahat.course.final_scores import final_scores, record_lateness
from betahat.course.records import Adjustments, Extension, Override
from betahat.errors import BetahatError
from betahat.grading.grader import stale_mark_flag
from betahat.nbgrader_io.gradebook import CellMark, Lateness
from betahat.results import QuestionResult


def extend(course: Course, assignment: str, student: str, extension: Extension | None) -> None:
    if extension and course.gradebook.due_date(assignment) is None:
        raise BetahatError(
            f"{assignment} has no due time to extend. Give it one with "
            f"`betahat set {assignment} --due ...`."
        )
    with course.locked(assignment):
        with _adjusting(course, assignment, student) as adjustments:
            adjustments.extension = extension
        course.gradebook.save_lateness(assignment, {student: Lateness()})
        record_lateness(course, assignment, [student])


def override(
    course: Course, assignment: str, student: str, name: str, change: Override | None
) -> None:
    """A manual mark, as Formgrader would give it, with a reason that the student sees."""
    question = _graded_question(course, assignment, student, name)
    if change and not 0 <= change.score <= question.max_score:
        raise BetahatError(f"A mark for {name} is from 0 to {question.max_score:g}.")
    with course.locked(assignment), _adjusting(course, assignment, student) as adjustments:
        label = f"{question.notebook}/{question.name}"
        adjustments.overrides.pop(label, None)
        adjustments.overrides.update({label: change} if change else {})
        score = change.score if change else None
        _set_manual_score(course, assignment, student, (question.notebook, question.name), score)
        confirm_mark(course, assignment, student, question.name)
    record_lateness(course, assignment, [student])


def void(course: Course, assignment: str, name: str, *, undo: bool = False) -> None:
    """Take a question out of every score and out of the maximum, or put it back."""
    if not course.has_own_data(assignment):
        raise BetahatError(
            f"{assignment} is a plain nbgrader assignment. Give the cell 0 points in its source "
            "notebook, and generate the assignment again."
        )
    from betahat.course.lesson import Lesson

    questions = Lesson(course, assignment).assignment.questions
    if name not in questions:
        raise BetahatError(
            f"{assignment} has no question {name!r}. It has: {', '.join(questions)}."
        )
    others = [other for other in course.settings.policy(assignment).void if other != name]
    with course.locked(assignment):
        course.change_settings({"void": others if undo else [*others, name]}, assignment)
        # The gradebook would go on counting a manual mark, so it waits here in case of an undo.
        cell = (assignment, name)
        parked = course.store.adjustments.all(assignment)
        for student, entry in course.gradebook.submissions(assignment).items():
            manual = entry.cells.get(cell, CellMark()).manual_score
            if not undo and manual is not None:
                with _adjusting(course, assignment, student) as adjustments:
                    adjustments.parked[name] = manual
                _set_manual_score(course, assignment, student, cell, None)
            elif undo and student in parked and name in parked[student].parked:
                with _adjusting(course, assignment, student) as adjustments:
                    _set_manual_score(
                        course, assignment, student, cell, adjustments.parked.pop(name)
                    )


@contextmanager
def _adjusting(course: Course, assignment: str, student: str) -> Iterator[Adjustments]:
    adjustments = course.store.adjustments.get(assignment, student) or Adjustments()
    yield adjustments
    course.store.adjustments.put(assignment, {student: adjustments})


def confirm_mark(course: Course, assignment: str, student: str, question: str) -> None:
    """A person has looked at this answer as it now stands."""
    graded = course.store.graded.get(assignment, student)
    if graded and stale_mark_flag(question) in graded.lasting_flags:
        graded.lasting_flags.remove(stale_mark_flag(question))
        course.store.graded.put(assignment, {student: graded})


def _set_manual_score(
    course: Course, assignment: str, student: str, cell: tuple[str, str], score: float | None
) -> None:
    entry = course.gradebook.submissions(assignment, [student])[student]
    comment = entry.cells.get(cell, CellMark()).manual_comment
    course.gradebook.set_manual_mark(assignment, student, *cell, score, comment)


def _graded_question(course: Course, assignment: str, student: str, name: str) -> QuestionResult:
    (result,) = final_scores(course, assignment, [student])
    if result.status != "graded":
        why = " ".join(result.notes) or f"Nothing is in submitted/{student}/{assignment}/."
        raise BetahatError(f"{student} has no graded submission. {why}")
    found = [q for q in result.questions if name in (q.name, f"{q.notebook}/{q.name}")]
    if len(found) > 1:
        raise BetahatError(f"Say which: {', '.join(f'{q.notebook}/{q.name}' for q in found)}.")
    if not found:
        names = ", ".join(question.name for question in result.questions)
        raise BetahatError(f"{assignment} has no question {name!r}. It has: {names}.")
    return found[0]
