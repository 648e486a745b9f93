"""An assignment from start to end: its rules, release, collecting, grading, feedback and grades."""

import shutil
from http import HTTPStatus
from typing import Any

from betahat.course.deadlines import class_due
from betahat.dates import show_time
from betahat.errors import BetahatError, Refusal
from betahat.files.writing import write_file, zipped
from betahat.reports.wording import counted
from betahat.web.class_pages import TeachingPage
from betahat.web.done import Done
from betahat.web.jobs import BackgroundJob
from betahat.web.page import UploadPage
from betahat.workflow import adjust
from betahat.workflow.export import export_scores
from betahat.workflow.feedback import release_feedback
from betahat.workflow.release import class_zip, written_handout

FORMATS = {
    "xlsx": "A workbook (.xlsx)",
    "csv": "CSV",
    "canvas": "Canvas",
    "moodle": "Moodle",
    "blackboard": "Blackboard",
    "brightspace": "Brightspace",
    "json": "JSON",
}


class StepsPage(TeachingPage, UploadPage):
    path = "assignments/{assignment}/steps"
    upload_mb = 500

    async def get(self, assignment: str) -> None:
        overview, _ = await self.site.overviews.get(assignment, wait=True)
        await self.show(
            "steps.html",
            overview=overview,
            formats=FORMATS,
            upload_mb=self.upload_mb,
            sheet_mb=UploadPage.upload_mb,
            **await self.work(self._read, assignment),
        )

    async def do_rules(self, assignment: str) -> Done:
        self.site.jobs.require_idle(assignment)
        return await self.work(self._set_rules, assignment)

    async def do_release(self, assignment: str) -> Done:
        on_a_hub = await self.work(lambda: self.course.is_on_a_hub)
        self.confirm(
            f"Release {assignment}?",
            "Each student who has no data yet gets their own, and keeps it. Nobody else's changes.",
            *(["Students on the Hub can fetch it as soon as it opens."] if on_a_hub else []),
            button="Release",
        )
        class_file = {"class": True, "each": False}.get(self.field("handouts"))
        return await self._start(BackgroundJob("release", "Releasing"), class_file=class_file)

    async def do_withdraw(self, assignment: str) -> Done:
        await self.work(lambda: adjust.offer(self.course, assignment, offered=False))
        return Done("Students can no longer fetch or submit it. What they handed in is kept.")

    async def do_collect(self, assignment: str) -> Done:
        if not self.request.files.get("work"):
            raise BetahatError("Choose the zip that you downloaded from your LMS.")
        return await self._start(BackgroundJob("collect", "Collecting"), "work", "worksheet")

    async def do_grade(self, assignment: str) -> Done:
        return await self._start(BackgroundJob("grade", "Grading"), force=bool(self.field("force")))

    async def do_feedback(self, assignment: str) -> Done:
        out = await self.work(self.site.new_download, f"{assignment}-feedback.zip")
        return await self._start(
            BackgroundJob("feedback", "Writing feedback"), "worksheet", out=out
        )

    async def do_answers(self, assignment: str) -> Done:
        self.site.jobs.require_idle(assignment)
        if show := not self.field("undo"):
            self.confirm(
                "Show the right values in feedback?",
                "Students who may still hand in could copy theirs. You can hide them again, but "
                "not take back what has been read.",
                button="Show the right values",
            )
        await self.work(lambda: adjust.set_rules(self.course, assignment, {"show_answers": show}))
        return Done(f"Feedback now {'shows' if show else 'hides'} the right values.")

    async def do_return(self, assignment: str) -> Done:
        self.site.jobs.require_idle(assignment)
        if not (undo := bool(self.field("undo"))):
            overview, _ = await self.site.overviews.get(assignment, wait=True)
            waiting = overview.tally.awaiting if overview else 0
            self.confirm(
                "Release feedback to the class?",
                "Students can read their marks and hints at once. You can hold it again, but not "
                "take back what they have read.",
                *(["Some answers are still to be marked."] if waiting else []),
                button="Release the feedback",
            )
        await self.work(lambda: release_feedback(self.course, assignment, undo=undo))
        return Done("Feedback is held again." if undo else "Feedback is released.")

    async def do_export(self, assignment: str) -> Done:
        return await self.work(self._export, assignment)

    async def _start(self, job: BackgroundJob, *uploads: str, **arguments: Any) -> Done:
        assignment, folder = self.path_kwargs["assignment"], await self.work(self.site.new_folder)
        try:
            for name in uploads:
                arguments[name] = await self.work(self.save_upload, name, folder) or ""
            self.site.jobs.start(assignment, job, folder, **arguments)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return Done(url=self.site.url("JobPage", assignment=assignment))

    def _read(self, assignment: str) -> dict[str, Any]:
        course = self.course
        offer = course.store.offers.get(assignment)
        return {
            "students": len(course.roster()),
            "issued": course.store.issued.count(assignment),
            "has_class_zip": class_zip(course, assignment).exists(),
            "offered": bool(offer and offer.offered),
        }

    def _set_rules(self, assignment: str) -> Done:
        """Only what was changed in the form, so that another window's change is not undone."""
        rules: dict[str, Any] = {}
        moved = self.field("timezone") != self.field("was_timezone")
        numbers = {
            "grace_minutes": "Grace",
            "penalty_per_day": "The penalty",
            "attempts": "Attempts",
        }
        for name in ("due", "opens", "timezone", "counts", "feedback", *numbers):
            typed = self.field(name)
            # A time that stands beside a new zone is meant in that zone.
            if typed == self.field(f"was_{name}") and not (moved and name in ("due", "opens")):
                continue
            if name in numbers:
                rules[name] = self.number(name, numbers[name]) if typed else 0
            else:
                rules[name] = typed or ("none" if name in ("due", "opens") else None)
        course = self.course
        adjust.set_typed_rules(course, assignment, by=self.visitor.name, **rules)
        due = class_due(course, assignment).due
        when = f"It is due {show_time(due, course.settings.timezone)}." if due else ""
        return Done(f"Saved. {when or 'It has no due time.'}")

    def _export(self, assignment: str) -> Done:
        if (format := self.field("format")) not in FORMATS:
            raise BetahatError("Choose a format.")
        with self.uploaded("sheet") as sheet:
            if sheet and format in ("xlsx", "csv", "json"):
                raise BetahatError("To have that sheet filled in, choose its LMS as the format.")
            exported = export_scores(
                self.course,
                assignment,
                "csv" if format == "xlsx" else format,
                template=sheet,
                column=self.field("column") or None,
                include_unfinished=bool(self.field("unfinished")),
                workbook=format == "xlsx",
            )
        path = self.site.new_download(f"{assignment}-grades{exported.suffix}")
        write_file(path, exported.content)
        held: dict[str, list[str]] = {}
        for student, why in exported.held.items():
            held.setdefault(why, []).append(student)
        if exported.sent is None:
            final = sum(result.final for result in exported.results)
            message = f"{counted(len(exported.results), 'student')}, {final:,} with a final score."
        else:
            message = f"Filled in {counted(len(exported.sent), 'score')} for {FORMATS[format]}."
        details = [f"No score for {', '.join(ids)}: {why}" for why, ids in held.items()]
        return Done(
            message,
            details=details + exported.notes,
            warning=bool(held or exported.notes),
            file=f"{path.parent.name}/{path.name}",
        )


class JobPage(TeachingPage):
    """How far the latest long step has got, or what came of it."""

    path = "assignments/{assignment}/progress"

    async def get(self, assignment: str) -> None:
        await self.show("job.html", latest=self.site.jobs.latest.get(assignment), job=None)

    async def do_stop(self, assignment: str) -> Done:
        if job := self.site.jobs.running(assignment):
            job.stop()
        return Done()


class Handouts(TeachingPage):
    """One student's handout, or the zip for the class, or else a zip of everybody's zips."""

    path = "assignments/{assignment}/handouts"

    async def get(self, assignment: str) -> None:
        student = self.get_query_argument("student", "")
        self.download(*await self.work(self._zip, assignment, student))

    def _zip(self, assignment: str, student: str) -> tuple[str, bytes]:
        course = self.course
        if not student and (shared := class_zip(course, assignment)).exists():
            return shared.name, shared.read_bytes()
        zips = {
            f"{assignment}-{id}.zip": zipped(files, folder=assignment)
            for id in course.roster()
            if student in ("", id) and (files := written_handout(course, assignment, id))
        }
        if not zips:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no handout yet. Release it first.")
        return zips.popitem() if student else (f"{assignment}-handouts.zip", zipped(zips))


class ReadyFile(TeachingPage):
    """A file that a form or a job has made."""

    path = "downloads"

    async def get(self) -> None:
        path = self.site.downloads.get(self.get_query_argument("file", ""))
        if path is None or not path.exists():
            raise Refusal(HTTPStatus.NOT_FOUND, "That file is no longer kept. Make it again.")
        self.download(path.name, await self.work(path.read_bytes))
