"""Makes Assignment List show receipts, and say why something failed.

By itself it drops the failure of a fetch, shows a refused submission as a traceback, and blames
a missing exchange folder for everything else.
"""

import textwrap
from typing import Any

from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory
from nbgrader.server_extensions.assignment_list.handlers import AssignmentList

from betahat_exchange.client import HubExchange
from betahat_exchange.listing import Overview

MANAGER = "assignment_list_manager"
Reply = dict[str, Any]


class Panel(AssignmentList):
    _failure: Reply | None = None

    def fetch_assignment(self, course_id: str, assignment_id: str) -> Reply:
        return self._fetch("FetchAssignment", assignment_id, course_id, assignment_id)

    def fetch_feedback(self, course_id: str, assignment_id: str) -> Reply:
        return self._fetch("FetchFeedback", "The feedback", course_id, assignment_id)

    def submit_assignment(self, course_id: str, assignment_id: str) -> Reply:
        reply = self._run("Submit", course_id, assignment_id)
        # Its dialog does not break lines.
        return reply if reply["success"] else reply | {"value": textwrap.fill(reply["value"], 80)}

    def list_assignments(self, course_id: str | None = None) -> Reply:
        """nbgrader answers a fetch with this list, so that is where its failure has to go."""
        failure, self._failure = self._failure, None
        if failure:
            return failure
        reply = super().list_assignments(course_id)
        if not reply["success"]:
            cause = self._run("List", course_id or "", "", cached=True)
            return reply if cause["success"] else cause
        for assignment in reply["value"]:
            for submission in assignment.get("submissions", []):
                if remarks := submission.get("remarks"):  # the time is all the text that it shows
                    submission["timestamp"] = " · ".join([submission["time"], *remarks])
        return reply

    def overview(self) -> Reply:
        return self._run(Overview, "", "")

    def restore(self, course_id: str, assignment_id: str) -> Reply:
        return self._run("FetchAssignment", course_id, assignment_id, with_notebooks=False)

    def hold_feedback(self, course_id: str, assignment_id: str, student_id: str) -> Reply:
        return self._run("ReleaseFeedback", course_id, assignment_id, student_id, undo=True)

    def _fetch(self, step: str, what: str, course_id: str, assignment_id: str) -> Reply:
        reply = self._run(step, course_id, assignment_id)
        if not reply["success"]:
            advice = "Your files are unchanged. Press the refresh button above to try again."
            self._failure = reply | {"value": f"{what} was not fetched. {reply['value']}\n{advice}"}
        return reply

    def _run(
        self, step: str | type, course: str, assignment: str, student: str = "*", **options: Any
    ) -> Reply:
        """`step` is a class, or its name in nbgrader's factory."""
        # Errors stay inside the block: nbgrader would not change back to the server's folder.
        with self.get_assignment_dir_config():
            try:
                config = self.load_config()
                config.CourseDirectory.course_id = course
                config.CourseDirectory.assignment_id = assignment
                config.CourseDirectory.student_id = student
                factory = ExchangeFactory(config=config)
                make = getattr(factory, step) if isinstance(step, str) else step
                where = CourseDirectory(config=config)
                value = make(coursedir=where, config=config, **options).start()
            except Exception as error:
                expected = isinstance(error, ExchangeError)
                if not expected:
                    self.log.exception("%s failed", step)
                return {"success": False, "value": str(error) if expected else repr(error)}
        return {"success": True, "value": value}


def _load_jupyter_server_extension(server: Any) -> None:
    """Too early: extensions load in alphabetical order, so nbgrader's comes after this one."""


async def _start_jupyter_server_extension(server: Any) -> None:
    stock = server.web_app.settings.get(MANAGER)
    if stock and issubclass(ExchangeFactory(config=stock.load_config()).submit, HubExchange):
        panel = server.web_app.settings[MANAGER] = Panel(parent=server)
        panel.root_dir = stock.root_dir
