"""`nbgrader list`, in the shape that Assignment List and Formgrader expect."""

from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any

from nbgrader.exchange import abc

from betahat_exchange.client import Course, HubExchange, shown_time


class List(HubExchange, abc.ExchangeList):
    def run(self) -> list[dict[str, Any]]:
        if self.remove:
            return self._unrelease()
        listed = self._submitted if self.inbound or self.cached else self._released
        return [entry for course in self.courses() for entry in listed(course)]

    def _unrelease(self) -> list[dict[str, Any]]:
        if self.inbound or self.cached or not self.assignment.strip("*"):
            self.fail("Attempts are always kept. To withdraw an assignment, give its name only.")
        path = ("class", "assignments", self.assignment, "release")
        self.log.info("%s", self.course().service.call("DELETE", *path).json()["message"])
        return []

    def _released(self, course: Course) -> list[dict[str, Any]]:
        entries = []
        for name in filter(self._is_asked_for, course.assignments):
            folder = self.folder(course, name)
            # Not by the folder alone: whoever deletes their notebook can then fetch it again.
            notebooks = sorted(folder.glob("*.ipynb"))
            self.log.info("%s %s%s", course.id, name, " (already downloaded)" if notebooks else "")
            entries.append(
                {
                    "course_id": course.id,
                    "assignment_id": name,
                    "status": "fetched" if notebooks else "released",
                    "path": str(folder),
                    "notebooks": [{"notebook_id": n.stem, "path": str(n)} for n in notebooks],
                }
            )
        return entries

    def _submitted(self, course: Course) -> list[dict[str, Any]]:
        path = ("class", "attempts") if self.inbound else ("attempts",)
        attempts = course.service.call("GET", *path).json()["attempts"]
        entries = []
        for (name, student), theirs in groupby(attempts, lambda a: (a["assignment"], a["student"])):
            is_theirs = self.cached or fnmatchcase(student, self.coursedir.student_id or "*")
            if self._is_asked_for(name) and is_theirs:
                common = {"course_id": course.id, "student_id": student, "assignment_id": name}
                common["status"] = "submitted"
                submissions = [common | self._submission(course, attempt) for attempt in theirs]
                entries.append(common | {"submissions": submissions})
        return entries

    def _submission(self, course: Course, attempt: dict[str, Any]) -> dict[str, Any]:
        local, remote = self.feedback_version(course, attempt), attempt["feedback"]
        remarks = [f"receipt {attempt['receipt']}", *attempt["remarks"]]
        ready = ["feedback ready to be fetched"] if remote and remote != local else []
        names = f"{course.id} {attempt['student']} {attempt['assignment']}"
        self.log.info("%s %s (%s)", names, shown_time(attempt), ", ".join(remarks + ready))
        return {
            "timestamp": attempt["timestamp"],
            "remarks": remarks,
            "time": shown_time(attempt),
            "notebooks": [],
            "has_exchange_feedback": bool(remote),
            "has_local_feedback": bool(local),
            "feedback_updated": bool(local and ready),
            "local_feedback_path": str(self.feedback_folder(course, attempt)) if local else None,
        }

    def _is_asked_for(self, name: str) -> bool:
        return fnmatchcase(name, self.assignment or "*")


class Overview(HubExchange):
    """For each course, its pages, and each assignment's terms and lost files."""

    def run(self) -> list[dict[str, Any]]:
        return [
            {"course": course.id, "pages": course.pages, "assignments": self._assignments(course)}
            for course in self.courses()
            if course.pages
        ]

    def _assignments(self, course: Course) -> list[dict[str, Any]]:
        listed = course.service.call("GET", "assignments").json()["assignments"]
        for entry in listed:
            folder = self.folder(course, entry["assignment"])
            # A notebook may only have been renamed, and a blank one beside it would confuse.
            wanted = [name for name in entry.pop("files") if not name.endswith(".ipynb")]
            fetched = any(folder.glob("*.ipynb"))
            entry["missing"] = [name for name in wanted if fetched and not (folder / name).exists()]
        return list(listed)
