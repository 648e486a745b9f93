"""The page on which the instructor imports the roster, and takes people off it."""

from betahat.errors import BetahatError
from betahat.lms.people import Person
from betahat.reports.wording import counted
from betahat.web.class_pages import TeachingPage
from betahat.web.done import Done
from betahat.web.page import UploadPage
from betahat.workflow.overview import mentions
from betahat.workflow.roster import import_roster, remove_student, restore_student


class RosterPage(TeachingPage, UploadPage):
    path = "roster"
    menu = "Roster"

    async def get(self) -> None:
        search = self.get_query_argument("q", "")
        people: list[Person] = await self.work(lambda: list(self.course.roster().values()))
        await self.show(
            "roster.html",
            size=len(people),
            search=search,
            removed=await self.work(lambda: self.course.store.removed.students("")),
            upload_mb=self.upload_mb,
            **self.paged([person for person in people if mentions(person, search)]),
        )

    async def do_import(self) -> Done:
        return await self.work(self._import)

    async def do_remove(self) -> Done:
        id = await self.work(lambda: self.course.find_student(self.field("student")))
        self.confirm(
            f"Take {id} off the roster?",
            "They leave every class page and export. Their work and marks are kept, and you can "
            "put them back.",
            button="Take them off",
        )
        await self.work(lambda: remove_student(self.course, id, by=self.visitor.name))
        return Done(f"{id} is off the roster.")

    async def do_restore(self) -> Done:
        id = self.field("student")
        if not await self.work(lambda: self.course.store.removed.text("", id)):
            raise BetahatError(f"{id} is not among those taken off the roster.")
        await self.work(lambda: restore_student(self.course, id))
        return Done(f"{id} is on the roster.")

    def _import(self) -> Done:
        with self.uploaded("roster") as file:
            if file is None:
                raise BetahatError("Choose a file to import.")
            listed, merged = import_roster(self.course, file)
        details = [f"Left out: {line}" for line in listed.skipped]
        details += [f"{new} is already here as {kept}" for new, kept in merged.recognised.items()]
        return Done(
            f"Read a {listed.format.replace('_', ' ')} roster: {len(merged.added)} added, "
            f"{len(merged.updated)} updated, {counted(len(merged.people), 'student')} in all.",
            details=details,
            warning=bool(listed.skipped),
        )
