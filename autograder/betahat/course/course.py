"""A course folder: its settings, roster, key and databases."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from betahat.course.settings import FILE_NAME, Settings, change_settings, read_settings
from betahat.course.store import Store
from betahat.course.template import template_copies
from betahat.errors import BetahatError
from betahat.lms.people import CANVAS, Person
from betahat.nbgrader_io.config import CourseStep, NbgraderConfig
from betahat.nbgrader_io.gradebook import Gradebook, Student
from betahat.runner import Limits, Runner

PRIVATE_FOLDER = ".betahat"
HUB_FOLDER = f"{PRIVATE_FOLDER}/hub"
KEY_FILE = f"{PRIVATE_FOLDER}/course.key"
_STEPS: tuple[CourseStep, ...] = ("source", "release", "submitted", "autograded", "feedback")
_SIGNS_OF_A_COURSE = (FILE_NAME, "nbgrader_config.py", "gradebook.db")


class Course:
    def __init__(self, folder: Path, nbgrader: NbgraderConfig | None = None) -> None:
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.store.close()
        if "gradebook" in self.__dict__:
            self.gradebook.__exit__(*exception)

    @cached_property
    def gradebook(self) -> Gradebook:
        return Gradebook(self.nbgrader)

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
        """Those imported, and those added in Formgrader or by nbgrader.

        With `mentioning`, most of those whose ids and address lack that text are not read.
        """
        text = mentioning if mentioning.isascii() else ""  # SQLite knows no other letter's case
        people = self.store.people.all("", text)
        for student in self.gradebook.students(text):
            if student.id not in people:
                first, last = student.first_name or "", student.last_name or ""
                people[student.id] = Person(
                    id=student.id,
                    name=f"{first} {last}".strip(),
                    email=student.email or "",
                    first_name=first,
                    last_name=last,
                )
        return dict(sorted(people.items()))

    def people(self, ids: Sequence[str]) -> dict[str, Person]:
        """At least those of these who are on the roster, without reading all of it if possible."""
        imported = {id: person for id in ids if (person := self.store.people.get("", id))}
        if len(imported) == len(ids):
            return imported
        return self.roster(mentioning=ids[0] if len(ids) == 1 else "")

    def find_student(self, id: str) -> str:
        return id if self.store.people.text("", id) else _one_of(id, self.roster(), "student")

    def enrol(self, people: Sequence[Person]) -> None:
        self.store.people.put("", {person.id: person for person in people})
        self.gradebook.save_students(
            Student(
                person.id,
                # Formgrader shows "last, first", and prints a part that is missing as "None".
                person.first_name,
                person.last_name or ("" if person.first_name else person.name or person.id),
                person.email or None,
                person.lms_ids.get(CANVAS),
            )
            for person in people
        )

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
        database = self.nbgrader.db_url.partition("sqlite:///")[2]
        hidden = [self.root, *step_folders, self.nbgrader.exchange_root, *template_copies()]
        hidden += [Path(database)] if database else []
        return Runner(
            limits=self.limits, jobs=jobs, sandbox=sandbox, hidden=hidden, preload=preload
        )

    @contextmanager
    def locked(self, assignment: str) -> Iterator[None]:
        """One writer for an assignment's submissions and marks; another waits its turn."""
        (self.root / PRIVATE_FOLDER).mkdir(mode=0o700, exist_ok=True)
        path = self.root / PRIVATE_FOLDER / f"{assignment}.lock"
        with FileLock(path, is_singleton=True):
            yield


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
