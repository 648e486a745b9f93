"""What a button or an nbgrader command asks for, in betahat's terms."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from betahat.adapter.config import CourseDirectory, NbgraderConfig, Step
from betahat.course.course import Course


@dataclass(frozen=True)
class Request:
    course: Course
    assignment: str
    stage: Any  # nbgrader's converter or exchange object, with its flags and its log
    stock_start: Callable[[Any], None]

    @property
    def own_data(self) -> bool:
        return self.course.has_own_data(self.assignment)

    @property
    def students_pattern(self) -> str:
        return str(self.stage.coursedir.student_id or "*")

    def asks_for(self, student: str) -> bool:
        return student == self.students_pattern or fnmatchcase(student, self.students_pattern)

    def students_with(self, step: Step) -> list[str]:
        everyone = self.course.nbgrader.students_with(step, self.assignment)
        return list(filter(self.asks_for, everyone))

    def leave_to_nbgrader(self, without: Iterable[str] = ()) -> None:
        """Run nbgrader's own step, on all students but these."""
        directory = self.stage.coursedir
        pattern, excluded = directory.assignment_id, directory.student_id_exclude
        directory.assignment_id = self.assignment
        directory.student_id_exclude = ",".join(filter(None, [excluded, *without]))
        try:
            self.stock_start(self.stage)
        finally:  # Formgrader keeps this object, and nbgrader's temp_attrs has no `finally`
            directory.assignment_id, directory.student_id_exclude = pattern, excluded

    def say(self, *lines: str) -> None:
        for line in lines:
            self.stage.log.info("%s", _printable(line))

    def warn(self, *lines: str) -> None:
        for line in lines:
            self.stage.log.warning("%s", _printable(line))


def requests(stage: Any, stock_start: Callable[[Any], None]) -> Iterator[Request]:
    """One for each assignment named, as nbgrader takes a pattern such as `ps*`."""
    directory = stage.coursedir
    # The settings in force, which a flag or the server's folder may have added to the course's.
    config = copy.deepcopy(stage.config)
    for name in CourseDirectory.class_trait_names(config=True):
        config.CourseDirectory[name] = getattr(directory, name)
    root = Path(directory.root).absolute()
    with Course(root, NbgraderConfig.of(config, root, Path.cwd())) as course:
        pattern = directory.assignment_id
        sources = [path.name for path in course.folder("source", "x").parent.glob("*/")]
        names = sorted({n for n in (*course.assignments(), *sources) if fnmatchcase(n, pattern)})
        for name in names or [Path(pattern).name]:  # nbgrader says what is wrong with a name
            yield Request(course, name, stage, stock_start)


def _printable(line: str) -> str:
    """A note may quote a student's file name, which must not drive the terminal."""
    return "".join(c if c.isprintable() else " " for c in line)
