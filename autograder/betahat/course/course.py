"""A course folder: its settings, roster, key and databases."""

import difflib
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from betahat.course.records import Correction, Identity
from betahat.course.settings import FILE_NAME, Settings, change_settings, read_settings
from betahat.course.store import Store
from betahat.course.template import template_copies
from betahat.errors import BetahatError, Ungradable
from betahat.lms.people import CANVAS, Person
from betahat.nbgrader_io.config import CourseStep, NbgraderConfig
from betahat.nbgrader_io.gradebook import Gradebook, Student
from betahat.notebooks.parse import grade_id, grading, parse_notebook
from betahat.runner import Limits, Runner

PRIVATE_FOLDER = ".betahat"
HUB_FOLDER = f"{PRIVATE_FOLDER}/hub"
KEY_FILE = f"{PRIVATE_FOLDER}/course.key"
_STEPS: tuple[CourseStep, ...] = ("source", "release", "submitted", "autograded", "feedback")
_SIGNS_OF_A_COURSE = (FILE_NAME, "nbgrader_config.py", "gradebook.db")
_LOST_GRADEBOOK = (
    "The gradebook {}. Restore it from a backup. If there is none, `betahat doctor --rebuild` "
    "writes a new one from betahat's own records, which lack only what was typed in Formgrader "
    "since betahat last ran."
)
_LOST_STORE = (
    f"{PRIVATE_FOLDER}/betahat.db is missing. It holds the students' data, attempts and marks, so "
    "restore it from a backup. If there is none, `betahat doctor --rebuild` recovers what it can "
    "from the gradebook, submitted/ and handouts/."
)


class Course:
    def __init__(
        self, folder: Path, nbgrader: NbgraderConfig | None = None, *, rebuild: bool = False
    ) -> None:
        """An older format is migrated. `rebuild` accepts that a database is lost for good."""
        self.nbgrader = nbgrader or NbgraderConfig.load(folder)
        self.root = self.nbgrader.root
        if not any(
            (place / n).exists() for n in _SIGNS_OF_A_COURSE for place in (folder, self.root)
        ):
            raise BetahatError(
                f"{self.root} is not a course folder. Change to one, or start one with "
                "`betahat init DIR`."
            )
        self._has_settings = (self.root / FILE_NAME).is_file()
        self.settings: Settings = read_settings(self.root)
        self.store = Store(self.root / PRIVATE_FOLDER / "betahat.db")
        self._open_records(rebuild)
        self._check_settings()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.store.close()
        if "gradebook" in self.__dict__:
            self.gradebook.__exit__(*exception)

    @cached_property
    def gradebook(self) -> Gradebook:
        """Refused if it is lost or another course's. A new one is paired with the store."""
        identity = self.store.identity.get("")
        if identity and identity.paired and not self.nbgrader.may_have_gradebook:
            raise BetahatError(_LOST_GRADEBOOK.format("is missing"))
        gradebook = Gradebook(self.nbgrader)
        if identity is None:
            self.store.identity.put("", {"": Identity(id=secrets.token_hex(16))}, replace=False)
            identity = self.store.identity.get("")
            assert identity
        theirs = gradebook.identity()
        if theirs != identity.id and (theirs or identity.paired):
            gradebook.__exit__()
            raise BetahatError(_LOST_GRADEBOOK.format("is not the one that this course was using"))
        if not identity.paired:
            gradebook.set_identity(identity.id)
            self.store.identity.put("", {"": Identity(id=identity.id, paired=True)})
        return gradebook

    @cached_property
    def key(self) -> bytes:
        try:
            if key := bytes.fromhex((self.root / KEY_FILE).read_text()):
                return key
        except (FileNotFoundError, ValueError):
            pass
        raise BetahatError(
            f"The course key {KEY_FILE} is missing or damaged. Restore it from a backup, or, in a "
            "course that never had one, run `betahat init .`"
        )

    @property
    def is_on_a_hub(self) -> bool:
        """Whether betahat's Hub service has served this course."""
        return (self.root / HUB_FOLDER).exists()

    def reload_settings(self) -> None:
        self.settings = read_settings(self.root)
        self._check_settings()

    def change_settings(self, changes: Mapping[str, Any], assignment: str | None = None) -> None:
        change_settings(self.root, changes, assignment)
        self.reload_settings()

    def folder(self, step: CourseStep, assignment: str, student: str = ".") -> Path:
        return self.nbgrader.folder(step, assignment, student)

    def source_notebook(self, assignment: str) -> Path:
        return self.folder("source", assignment) / f"{assignment}.ipynb"

    def has_own_data(self, assignment: str) -> bool:
        """Ours, as against a plain nbgrader assignment. Once released, it stays ours."""
        module = self.root / "solutions" / f"{assignment}.py"
        ours = module.is_file() and self.source_notebook(assignment).is_file()
        return self.store.releases.text(assignment) is not None or (ours and self._has_settings)

    def own_data_assignments(self) -> list[str]:
        modules = sorted(path.stem for path in (self.root / "solutions").glob("*.py"))
        return [name for name in modules if self.has_own_data(name)]

    def assignments(self) -> list[str]:
        return sorted({*self.own_data_assignments(), *self.gradebook.assignments()})

    def find_assignment(self, name: str) -> str:
        """Accepts what a shell completes, such as `source/least_squares/`."""
        name = Path(name).name
        if name.isidentifier() and self.has_own_data(name):
            return name
        if name not in self.assignments() and self.folder("source", name).is_dir():
            raise BetahatError(
                f"{name} has a source folder, but neither solutions/{name}.py nor an entry in the "
                "gradebook. For a plain nbgrader assignment, run "
                f"`nbgrader generate_assignment {name}`."
            )
        return _one_of(name, self.assignments(), "assignment")

    def roster(self, mentioning: str = "") -> dict[str, Person]:
        """Those imported, and those added in Formgrader or by nbgrader, less those removed.

        With `mentioning`, most of those whose ids and address lack that text are not read.
        """
        text = mentioning if mentioning.isascii() else ""  # SQLite knows no other letter's case
        if self._formgrader_edits(text):
            with self.gradebook.writing(), self.store.transaction():  # and not during an import
                for id, typed in self._formgrader_edits(text).items():
                    self.store.people.put("", {id: Person(id=id)}, replace=False)
                    earlier = self.store.corrections.get("", id) or Correction()
                    self.store.corrections.put("", {id: Correction(fields=earlier.fields | typed)})
        removed = set(self.store.removed.students(""))
        return {id: p for id, p in sorted(self._people(text).items()) if id not in removed}

    def people(self, ids: Sequence[str]) -> dict[str, Person]:
        """At least those of these who are on the roster, without reading all of it if possible."""
        known = {id: person for id in ids if (person := self._person(id))}
        if len(known) == len(ids):
            return {id: p for id, p in known.items() if not self.store.removed.text("", id)}
        return self.roster(mentioning=ids[0] if len(ids) == 1 else "")

    def find_student(self, id: str) -> str:
        return id if id in self.people([id]) else _one_of(id, self.roster(), "student")

    def enrol(self, people: Sequence[Person]) -> None:
        """Add or update. A correction made in Formgrader stands until the import says otherwise."""
        with self.gradebook.writing(), self.store.transaction():
            self.roster(mentioning=people[0].id if len(people) == 1 else "")
            for person in people:
                before = self.store.people.get("", person.id)
                if before and (correction := self.store.corrections.get("", person.id)):
                    kept = {
                        field: value
                        for field, value in correction.fields.items()
                        if getattr(before, field) == getattr(person, field)
                    }
                    self.store.corrections.put("", {person.id: Correction(fields=kept)})
                self.store.removed.remove("", person.id)
            self.store.people.put("", {person.id: person for person in people})
            self.gradebook.save_students(_gradebook_row(self._person(p.id) or p) for p in people)

    @property
    def limits(self) -> Limits:
        chosen = self.settings.limits.model_dump(exclude_none=True)
        if self.nbgrader.cell_timeout:
            chosen.setdefault("cell_seconds", self.nbgrader.cell_timeout)
        return Limits(**{f.name: chosen[f.name] for f in fields(Limits) if f.name in chosen})

    def runner(
        self, preload: Iterable[str], *, jobs: int | None = None, sandbox: bool = True
    ) -> Runner:
        step_folders = [self.folder(step, ".") for step in _STEPS]  # they may lie elsewhere
        database = self.nbgrader.gradebook_file
        hidden = [self.root, *step_folders, self.nbgrader.exchange_root, *template_copies()]
        hidden += [database] if database else []
        return Runner(
            limits=self.limits, jobs=jobs, sandbox=sandbox, hidden=hidden, preload=preload
        )

    @contextmanager
    def locked(self, assignment: str) -> Iterator[None]:
        """One writer for an assignment's folders and automatic marks; another waits its turn."""
        (self.root / PRIVATE_FOLDER).mkdir(mode=0o700, exist_ok=True)
        path = self.root / PRIVATE_FOLDER / f"{assignment}.lock"
        with FileLock(path, is_singleton=True):
            yield

    def _open_records(self, rebuild: bool) -> None:
        version = self.store.version()
        if version == 0 and not rebuild and self._had_a_store():
            raise BetahatError(_LOST_STORE)
        if version == 1:
            from betahat.course.migration import fetch_stray_gradebook, migrate

            fetch_stray_gradebook(self)
            lost = self.store.releases.assignments() and not self.nbgrader.may_have_gradebook
            if lost and not rebuild:
                raise BetahatError(_LOST_GRADEBOOK.format("is missing"))
            migrate(self)

    def _had_a_store(self) -> bool:
        if any(self.root.glob("handouts/*/*/data.csv")):
            return True
        if not self.nbgrader.may_have_gradebook:
            return False
        with Gradebook(self.nbgrader) as gradebook:
            return gradebook.identity() is not None

    def _check_settings(self) -> None:
        """A misspelt name would silently leave a rule without effect."""
        for name, policy in self.settings.assignments.items():
            try:
                if not self.folder("source", name).is_dir():
                    _one_of(name, self.assignments(), "assignment")
                if policy.void and not self.has_own_data(name):
                    raise BetahatError("`void` does not apply to a plain nbgrader assignment.")
                for question in policy.void:
                    _one_of(question, self._cell_ids(name) or [question], "question")
            except BetahatError as error:
                raise BetahatError(f"In {FILE_NAME}, [assignments.{name}]: {error}") from error

    def _cell_ids(self, assignment: str) -> list[str]:
        try:
            cells = parse_notebook(self.source_notebook(assignment).read_bytes())["cells"]
        except (OSError, Ungradable):  # said by whichever step needs the notebook
            return []
        return [grade_id(cell) for cell in cells if grading(cell).get("solution")]

    def _formgrader_edits(self, text: str) -> dict[str, dict[str, str]]:
        """By student, the details in the gradebook that are not as betahat wrote them."""
        people, edits = self._people(text), {}
        for row in self.gradebook.students(text):
            typed, person = _details(row), people.get(row.id) or self._person(row.id)
            written = _details(_gradebook_row(person)) if person else {}
            fields = {}
            if typed["name"] and typed["name"] != written.get("name"):
                fields = {key: typed[key] for key in ("name", "first_name", "last_name")}
            if typed["email"] and typed["email"] != written.get("email"):
                fields["email"] = typed["email"]
            if fields or person is None:
                edits[row.id] = fields
        return edits

    def _people(self, text: str) -> dict[str, Person]:
        people, corrections = self.store.people.all("", text), self.store.corrections.all("", text)
        for id in people.keys() | corrections.keys() if text else corrections:
            if person := self._person(id):
                people[id] = person
        return people

    def _person(self, id: str) -> Person | None:
        person, correction = self.store.people.get("", id), self.store.corrections.get("", id)
        return person.model_copy(update=correction.fields) if person and correction else person


def _gradebook_row(person: Person) -> Student:
    return Student(
        person.id,
        # Formgrader shows "last, first", and prints a part that is missing as "None".
        person.first_name,
        person.last_name or ("" if person.first_name else person.name or person.id),
        person.email or None,
        person.lms_ids.get(CANVAS),
    )


def _details(row: Student) -> dict[str, str]:
    first, last = row.first_name or "", row.last_name or ""
    name = f"{first} {last}".strip()
    return {"name": name, "first_name": first, "last_name": last, "email": row.email or ""}


def _one_of(name: str, known: Iterable[str], what: str) -> str:
    names = list(known)
    if name in names:
        return name
    by_lower = {other.lower(): other for other in names}
    if close := difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.75):
        advice = f"Did you mean {by_lower[close[0]]}?"
    elif what == "student":
        advice = "`betahat roster list` shows the roster."
    else:
        advice = f"There are: {', '.join(names)}." if names else "The course has none yet."
    raise BetahatError(f"There is no {what} called {name!r}. {advice}")
