"""People's marks: which answer each was given for, and which applies to an attempt."""

from collections.abc import Mapping
from typing import Any

from betahat.course.attempts import HandIn
from betahat.course.course import Course
from betahat.course.records import Graded, Mark
from betahat.course.rubrics import current_rubric
from betahat.course.submissions import written_digest
from betahat.notebooks.parse import Notebook, grade_id, is_locked, is_task, is_test
from betahat.results import StudentResult


def automatic_result(course: Course, assignment: str, student: str, content: str) -> Graded | None:
    return course.store.results.get(assignment, f"{student}/{content}")


def answer_digests(
    result: StudentResult, notebooks: Mapping[str, Notebook], draw: int
) -> dict[str, str]:
    """By "notebook/question", what a person who marks that answer has before them.

    An automatic question's outcome is part of it, since an earlier cell can mend its value. A task
    has no digest: its work may be anywhere, so its mark holds only while all the work is the same.
    """
    digests = {}
    for question in result.questions:
        cells = notebooks[question.notebook]["cells"] if question.notebook in notebooks else []
        cells = [cells[at] for at in question.cells if at < len(cells)]
        if not cells or any(map(is_task, cells)):
            continue
        own = [cell for cell in cells if not (is_locked(cell) or is_test(cell))]
        outcome = (_rounded(question.value), question.score == question.max_score)
        digests[f"{question.notebook}/{question.name}"] = written_digest(own, draw, outcome)
        for cell in own:  # Formgrader keeps a comment on the answer, and the score on its test
            if grade_id(cell) in question.answers:
                label = f"{question.notebook}/{grade_id(cell)}"
                digests.setdefault(label, written_digest([cell]))
    return digests


class StudentMarks:
    """One student's marks for an assignment, as they bear on one attempt."""

    def __init__(
        self, course: Course, assignment: str, student: str, hand_in: HandIn, graded: Graded | None
    ) -> None:
        self._course, self._name, self._student = course, assignment, student
        self._hand_in, self._graded = hand_in, graded
        self._marks = course.store.marks.of(assignment, student)

    def given(self, notebook: str, question: str) -> list[Mark]:
        """For any answer to this question, oldest first."""
        return [m for m in self._marks if m.question == question and m.notebook == notebook]

    def applying(self, notebook: str, question: str) -> Mark | None:
        """With the score that its items have under the rubric as that is now."""
        mark = next(filter(self.is_for_this, reversed(self.given(notebook, question))), None)
        if mark is None or mark.items is None:
            return mark
        rubric = current_rubric(self._course, self._name, notebook, question, mark.out_of)
        return mark.model_copy(update={"score": rubric.score(mark.items)})

    def words(self, mark: Mark, max_score: float) -> str:
        """All that the student reads with the mark, in Markdown."""
        ticked = ""
        if mark.items is not None:
            cell = (mark.notebook, mark.question)
            ticked = current_rubric(self._course, self._name, *cell, max_score).feedback(mark.items)
        return "\n\n".join(filter(None, [mark.reason, ticked, mark.comment]))

    def add(self, notebook: str, question: str, **changes: Any) -> Mark:
        """Record a mark for this attempt's answer. What it does not change is kept from the last.

        Call it inside the transaction in which this object was made.
        """
        before, graded = self.applying(notebook, question), self._graded
        kept = {"score", "out_of", "extra_credit", "comment", "reason"}
        kept |= set() if "score" in changes else {"items"}  # a plain number replaces the ticks
        mark = Mark(
            **(before.model_dump(include=kept) if before else {}) | changes,
            number=len(self._marks) + 1,
            notebook=notebook,
            question=question,
            attempt=self._hand_in.number,
            content=self._hand_in.content,
            work=self._hand_in.work,
            draw=graded.draw if graded else self._hand_in.attempt.draws - 1,
            answer=graded.answers.get(f"{notebook}/{question}", "") if graded else "",
        )
        self._course.store.marks.add(self._name, self._student, mark)
        self._marks.append(mark)
        return mark

    def is_for_this(self, mark: Mark) -> bool:
        graded, label = self._graded, f"{mark.notebook}/{mark.question}"
        if mark.work == self._hand_in.work and (graded is None or mark.draw == graded.draw):
            return True
        if graded is None or label not in graded.answers:
            return False
        if mark.answer == graded.answers[label]:
            return True
        # The attempt that was marked may have been graded, or graded again, only since.
        then = automatic_result(self._course, self._name, self._student, mark.content)
        return then is not None and then.answers.get(label) == graded.answers[label]


def _rounded(value: Any) -> Any:
    """Another machine's arithmetic may differ in the last digits."""
    if isinstance(value, dict):
        return {str(key): _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return f"{value:.8g}" if isinstance(value, float) else value
