"""What an instructor can do through the service: Formgrader's exchange buttons."""

from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from betahat import __version__
from betahat.course.attempts import hand_ins
from betahat.course.editions import edited_since_recorded
from betahat.course.final_scores import Scorer
from betahat.course.lesson import Lesson
from betahat.course.live import LiveCourse
from betahat.dates import show_time
from betahat.errors import Refusal
from betahat.hub.offers import has_release
from betahat.hub.student_api import position, sent
from betahat.nbgrader_io.timestamps import format_timestamp
from betahat.runner import sandbox_problem
from betahat.workflow.adjust import offer
from betahat.workflow.feedback import release_feedback
from betahat.workflow.release import publish


class InstructorApi:
    def __init__(self, live: LiveCourse) -> None:
        self._live = live

    def release(self, name: str) -> str:
        course = self._live.current()
        name = course.find_assignment(name)
        generated = has_release(course, name)
        if course.has_own_data(name):
            lesson = Lesson(course, name)
            if not generated or not lesson.released or edited_since_recorded(course, name):
                with course.locked(name):
                    publish(lesson)
        elif not generated:
            message = f"There is no notebook in release/{name}/. Generate the assignment first."
            raise Refusal(HTTPStatus.CONFLICT, message)
        offer(course, name)
        opens = course.settings.policy(name).opens
        return f"Students can fetch {name}" + (
            f" from {show_time(opens, course.settings.timezone)}." if opens else "."
        )

    def unrelease(self, name: str) -> str:
        course = self._live.current()
        offer(course, course.find_assignment(name), offered=False)
        return f"Students can no longer fetch or submit {name}. What they handed in is kept."

    def release_feedback(self, name: str, student: str | None, by: str) -> str:
        course = self._live.current()
        name = course.find_assignment(name)
        release_feedback(course, name, course.find_student(student) if student else None, by=by)
        whom = f" --student {student}" if student else ""
        return (
            f"{student or 'Students'} can fetch feedback on {name}, with your marks as they stand "
            "at that moment. Whoever can see all their marks cannot submit again. To undo this: "
            f"nbgrader release_feedback {name}{whom} --ReleaseFeedback.undo=True"
        )

    def hold_feedback(self, name: str, student: str | None) -> str:
        course = self._live.current()
        name = course.find_assignment(name)
        student = course.find_student(student) if student else None
        release_feedback(course, name, student, undo=True)
        if student is None:
            return f"The release of feedback on {name} to the class is undone."
        made = len(sent(course, name, student))
        closed = position(course, name, student, made, datetime.now(UTC)).closed
        now = f'They still cannot submit, and read: "{closed}"' if closed else "They can submit."
        return f"The release of feedback on {name} to {student} is undone. {now}"

    def progress(self, name: str) -> dict[str, Any]:
        course = self._live.current()
        name = course.find_assignment(name)
        waiting = course.store.queue.count(name)
        counts = [len(sent(course, name, s)) for s in course.store.attempts.students(name)]
        return {
            "students": sum(map(bool, counts)),
            "attempts": sum(counts),
            "waiting": waiting,
            "problem": self._problem(name),
        }

    def attempts(self) -> list[dict[str, Any]]:
        course, listed = self._live.current(), []
        removed = set(course.store.removed.students(""))
        for name in course.store.offers.assignments():
            scorer = Scorer(course, name)
            for student in sorted(set(course.store.attempts.students(name)) - removed):
                counting = scorer.counting(student, hand_ins(course, name, student))
                number = counting and counting.number
                listed += [
                    {
                        "assignment": name,
                        "student": student,
                        "receipt": attempt.receipt,
                        "timestamp": format_timestamp(attempt.at),
                        "remarks": ["counts"] if attempt.number == number else [],
                        "feedback": None,
                    }
                    for attempt in sent(course, name, student)
                ]
        return listed

    def status(self) -> dict[str, Any]:
        store = self._live.current().store
        names = store.problems.assignments()
        problems = [self._live.problem, sandbox_problem(), *map(self._problem, names)]
        return {
            "version": __version__,
            "waiting": sum(map(store.queue.count, store.queue.assignments())),
            "problems": [problem for problem in problems if problem],
        }

    def _problem(self, name: str) -> str:
        problem = self._live.current().store.problems.get(name)
        return f"{name} cannot be graded: {problem.message}" if problem and problem.message else ""
