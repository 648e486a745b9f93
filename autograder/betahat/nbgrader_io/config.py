"""A course's nbgrader settings, read as nbgrader reads them but without importing it."""

import contextlib
import glob
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote

from jupyter_core.paths import jupyter_config_path
from traitlets import Integer, List, TraitError, Unicode
from traitlets.config import Config, Configurable
from traitlets.config.loader import JSONFileConfigLoader, PyFileConfigLoader

from betahat.errors import BetahatError

CourseStep = Literal["source", "release", "submitted", "autograded", "feedback"]
# What a course gets that has switched the limit off: one endless loop must not stop a class.
LONGEST_CELL_SECONDS = 3600.0


class CourseDirectory(Configurable):
    """Named like nbgrader's class, so that traitlets hands it the same settings."""

    root = Unicode("").tag(config=True)
    course_id = Unicode("").tag(config=True)
    db_url = Unicode("").tag(config=True)
    student_id_exclude = Unicode("").tag(config=True)
    directory_structure = Unicode("{nbgrader_step}/{student_id}/{assignment_id}").tag(config=True)
    source_directory = Unicode("source").tag(config=True)
    release_directory = Unicode("release").tag(config=True)
    submitted_directory = Unicode("submitted").tag(config=True)
    autograded_directory = Unicode("autograded").tag(config=True)
    feedback_directory = Unicode("feedback").tag(config=True)
    ignore = List(Unicode(), [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]).tag(
        config=True
    )


class ExecutePreprocessor(Configurable):
    timeout = Integer(-1, allow_none=True).tag(config=True)


class Execute(ExecutePreprocessor):
    """As in nbgrader, `c.Execute.timeout` wins over `c.ExecutePreprocessor.timeout`."""


@dataclass(frozen=True)
class NbgraderConfig:
    root: Path
    course_id: str
    db_url: str
    ignore: Sequence[str]
    exchange_root: Path
    cell_timeout: float | None  # None unless the course sets one
    config: Config
    directories: CourseDirectory

    @classmethod
    def load(cls, root: Path) -> "NbgraderConfig":
        """Read the settings that `nbgrader` would use if it were started in `root`."""
        start = root.absolute()
        if not start.is_dir():
            raise BetahatError(f"There is no folder {start}.")
        config = Config()
        with inside_course(start):
            shared = [Path(folder) for folder in reversed(jupyter_config_path())]
            _merge_files(config, "jupyter_config", shared)
            _merge_files(config, "nbgrader_config", [*shared, start])
            root = Path(os.path.normpath(start / str(config.CourseDirectory.get("root", ""))))
            if root != start:
                _merge_files(config, "nbgrader_config", [root])
        return cls.of(config, root, start)

    @classmethod
    def of(cls, config: Config, root: Path, start: Path) -> "NbgraderConfig":
        """From settings already read, by a process that was started in `start`."""
        try:
            directories = CourseDirectory(config=_known_to(CourseDirectory, config))
            timeout = _cell_timeout(config)
            directories.directory_structure.format(
                nbgrader_step="", student_id="", assignment_id=""
            )
        except (TraitError, LookupError, ValueError) as error:
            raise BetahatError(f"A setting in nbgrader_config.py is not valid: {error}") from error
        exchange = config.Exchange.get("root", "/usr/local/share/nbgrader/exchange")
        return cls(
            root=root,
            course_id=directories.course_id.strip(),
            db_url=_anchored(directories.db_url or "sqlite:///gradebook.db", root),
            ignore=tuple(directories.ignore),
            exchange_root=start / exchange,
            cell_timeout=timeout,
            config=config,
            directories=directories,
        )

    @property
    def gradebook_file(self) -> Path | None:
        """None for a gradebook on a database server."""
        scheme, _, path = self.db_url.partition("?")[0].partition(":///")
        return Path(unquote(path)) if scheme.startswith("sqlite") and path else None

    @property
    def may_have_gradebook(self) -> bool:
        return self.gradebook_file is None or self.gradebook_file.exists()

    def setting(self, sections: Sequence[str], name: str, default: Any = None) -> Any:
        """The value from the first of these sections that sets it."""
        for section in sections:
            if section in self.config and name in self.config[section]:
                value = self.config[section][name]
                # `c.A.b.append(...)` leaves a recipe to apply to the default, not a value.
                return value.get_value(default) if hasattr(value, "get_value") else value
        return default

    def folder(self, step: CourseStep, assignment: str, student: str = ".") -> Path:
        return self.root / self.directories.directory_structure.format(
            nbgrader_step=getattr(self.directories, f"{step}_directory"),
            student_id=student,
            assignment_id=assignment,
        )

    def students_with(self, step: CourseStep, assignment: str) -> list[str]:
        """The students who have a folder for this step, in order of id."""
        parts = str(self.folder(step, assignment, "\0")).split("\0")
        student_in = re.compile("(.+)".join(map(re.escape, parts)))
        folders = glob.glob("*".join(map(glob.escape, parts)))  # noqa: PTH207 (may be absolute)
        matches = (student_in.fullmatch(folder) for folder in folders if Path(folder).is_dir())
        students = {match[1] for match in matches if match and match.groups()}
        return sorted(students - self.excluded_students)

    @property
    def excluded_students(self) -> set[str]:
        return {name.strip() for name in self.directories.student_id_exclude.split(",")}


@contextlib.contextmanager
def inside_course(root: Path) -> Iterator[None]:
    """nbgrader runs a course's configuration and plugins in its folder, which they import from."""
    sys.path.insert(0, str(root))
    try:
        with contextlib.chdir(root):
            yield
    finally:
        sys.path.remove(str(root))


def _merge_files(config: Config, stem: str, folders: Sequence[Path]) -> None:
    for folder in folders:
        for suffix, loader in ((".py", PyFileConfigLoader), (".json", JSONFileConfigLoader)):
            path = folder / (stem + suffix)
            if not os.path.isfile(path):  # noqa: PTH113 (a folder we may not enter is no error)
                continue
            try:
                config.merge(loader(path.name, path=str(folder)).load_config())
            except (Exception, SystemExit) as error:
                cause = f"{type(error).__name__}: {error}"
                raise BetahatError(f"{path} could not be read. {cause}") from error


def _cell_timeout(config: Config) -> float | None:
    settings = _known_to(Execute, config)
    if not any(settings.values()):
        return None
    seconds = Execute(config=settings).timeout
    return float(seconds) if seconds and seconds > 0 else LONGEST_CELL_SECONDS


def _known_to(reader: type[Configurable], config: Config) -> Config:
    """Leave out the settings that only nbgrader's own class knows: traitlets warns of them."""
    names = reader.class_trait_names(config=True)
    return Config(
        {
            section: {name: config[section][name] for name in names if name in config[section]}
            for section in reader.section_names()
        }
    )


def _anchored(db_url: str, root: Path) -> str:
    """nbgrader opens a relative SQLite path from the course root.

    A `?` or `%` in the course's path must not be read as part of a URL's syntax.
    """
    scheme, _, path = db_url.partition(":///")
    if not (scheme.startswith("sqlite") and path):
        return db_url
    # nbgrader's default is the root pasted into a URL as it is.
    inside = path.startswith(f"{root}{os.sep}")
    name = path.removeprefix(f"{root}{os.sep}") if inside else path
    name, mark, options = name.partition("?")
    return f"{scheme}:///{quote(str(root / unquote(name)))}{mark}{options}"
