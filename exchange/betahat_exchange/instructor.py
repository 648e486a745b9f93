"""Release, Collect and Release Feedback. The service has the course folder, so no files move."""

import time

from nbgrader.exchange import ExchangeError, abc
from traitlets import Bool

from betahat_exchange.client import HubExchange

COLLECT_SECONDS = 20


class ReleaseAssignment(HubExchange, abc.ExchangeReleaseAssignment):
    def run(self) -> None:
        path = ("class", "assignments", self.assignment, "release")
        self.log.info("%s", self.course().service.call("PUT", *path).json()["message"])


class Collect(HubExchange, abc.ExchangeCollect):
    """Work is filed as it arrives. This waits until none is in the queue."""

    def run(self) -> None:
        if self.before_duedate:
            raise ExchangeError("On the Hub, `betahat set --counts` decides which attempt counts.")
        service, deadline = self.course().service, time.monotonic() + COLLECT_SECONDS
        while True:
            state = service.call("GET", "class", "assignments", self.assignment, "progress").json()
            if not state["waiting"]:
                break
            if state["problem"] or time.monotonic() > deadline:
                advice = state["problem"] or "Collect again in a minute."
                raise ExchangeError(
                    f"Attempts safe but not graded yet: {state['waiting']}. {advice}"
                )
            time.sleep(0.5)
        self.log.info(
            "All work on %s is collected and graded. Students: %d. Attempts: %d.",
            *(self.assignment, state["students"], state["attempts"]),
        )


class ReleaseFeedback(HubExchange, abc.ExchangeReleaseFeedback):
    undo = Bool(False, help="Hold the feedback again.").tag(config=True)

    def run(self) -> str:
        path = ("class", "assignments", self.assignment, "feedback")
        student = {"student": self.coursedir.student_id.strip("*") or None}
        method = "DELETE" if self.undo else "PUT"
        message = self.course().service.call(method, *path, params=student).json()["message"]
        self.log.info("%s", message)
        return str(message)
