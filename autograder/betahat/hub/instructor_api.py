"""What an instructor can do through the service: Formgrader's exchange buttons."""

from http import HTTPStatus
from typing import Any

from betahat import __version__
from betahat.course.lesson import Lesson
from betahat.course.records import Offer
from betahat.course.staleness import edited_since_recorded
from betahat.errors import Refusal
from betahat.hub.attempt_store import AttemptStore
from betahat.hub.live_course import LiveCourse, has_release
from betahat.nbgrader_io.timestamps import format_timestamp
from betahat.runner import sandbox_problem
from betahat.workflow.release import publish


class InstructorApi:
    def __init__(self, live: LiveCourse, ledger: AttemptStore) -> None:
        self._live, self._ledger = live, ledger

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
        course.store.offers.put(name, {"": Offer()})
        opens = course.settings.policy(name).opens
        return f"Students can fetch {name}" + (
            f" from {format_timestamp(opens)}." if opens else "."
        )

    def unrelease(self, name: str) -> str:
        course = self._live.current()
        course.store.offers.put(course.find_assignment(name), {"": Offer(offered=False)})
        return f"Students can no longer fetch or submit {name}. What they handed in is kept."

    def release_feedback(self, name: str, student: str | None) -> str:
        course = self._live.current()
        name = course.find_assignment(name)
        if student:
            with self._ledger.changing(name, course.find_student(student)) as history:
                if not history.attempts:
                    message = (
                        f"{student} did not submit {name} on the Hub, so cannot fetch feedback."
                    )
                    raise Refusal(HTTPStatus.CONFLICT, message)
                history.feedback_released = True
        else:
            with course.locked(name):
                course.change_settings({"feedback_released": True}, name)
        return (
            f"{student or 'Students'} can fetch feedback on {name}, with your marks as they stand "
            "at that moment. Whoever can see all their marks cannot submit again."
        )

    def progress(self, name: str) -> dict[str, Any]:
        histories = self._ledger.histories.all(self._live.current().find_assignment(name)).values()
        return {
            "students": len(histories),
            "attempts": sum(len(history.attempts) for history in histories),
            "waiting": sum(len(history.attempts) - history.settled for history in histories),
            "problem": self._problem(name),
        }

    def attempts(self) -> list[dict[str, Any]]:
        return [
            {
                "assignment": name,
                "student": student,
                "receipt": attempt.receipt,
                "timestamp": format_timestamp(attempt.at),
                "remarks": ["counts"] if attempt.receipt == history.counting else [],
                "feedback": None,
            }
            for name in self._ledger.histories.assignments()
            for student, history in self._ledger.histories.all(name).items()
            for attempt in history.attempts
        ]

    def status(self) -> dict[str, Any]:
        self._live.current()
        names = self._ledger.problems.assignments()
        problems = [self._live.problem, sandbox_problem(), *map(self._problem, names)]
        return {
            "version": __version__,
            "waiting": len(self._ledger.waiting()),
            "problems": [problem for problem in problems if problem],
        }

    def _problem(self, name: str) -> str:
        problem = self._ledger.problems.get(name)
        return f"{name} cannot be graded: {problem.message}" if problem and problem.message else ""
