"""What a button or an nbgrader command asks for, in betahat's terms."""

import copy
import glob
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from betahat.course.course import Course
from betahat.errors import BetahatError
from betahat.formgrader.log_text import for_log
from betahat.nbgrader_io.config import CourseDirectory, CourseStep, NbgraderConfig

Start = Callable[[Any], None]


@dataclass(frozen=True)
class Request:
    course: Course
    assignment: str
    stage: Any  # nbgrader's converter or exchange object, with its flags and its log
    stock_start: Start

    @property
    def own_data(self) -> bool:
        return self.course.has_own_data(self.assignment)

    @property
    def students_pattern(self) -> str:
        return str(self.stage.coursedir.student_id or "*")

    def asks_for(self, student: str) -> bool:
        return student == self.students_pattern or fnmatchcase(student, self.students_pattern)

    def students_with(self, step: CourseStep) -> list[str]:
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
            self.stage.log.info("%s", for_log(self.stage, line))

    def warn(self, *lines: str) -> None:
        for line in lines:
            self.stage.log.warning("%s", for_log(self.stage, line))


def course_of(stage: Any) -> Course:
    """With the settings in force, which a flag or the server's folder may have added to."""
    config = copy.deepcopy(stage.config)
    for name in CourseDirectory.class_trait_names(config=True):
        config.CourseDirectory[name] = getattr(stage.coursedir, name)
    root = Path(stage.coursedir.root).absolute()
    return Course(root, NbgraderConfig.of(config, root, Path.cwd()))


def for_each_assignment(step: Callable[[Request], None]) -> Callable[[Any, Start], None]:
    """nbgrader takes a pattern such as `ps*`, and one failure does not stop the others."""

    def start(stage: Any, stock_start: Start) -> None:
        pattern, failures = stage.coursedir.assignment_id, []
        with course_of(stage) as course:
            # As nbgrader would find them, so that no spelling of a name slips past us.
            folders = glob.glob(str(course.folder("source", pattern)))  # noqa: PTH207
            names = {Path(folder).name for folder in folders if Path(folder).is_dir()}
            names |= {name for name in course.assignments() if fnmatchcase(name, pattern)}
            for name in sorted(names) or [pattern]:  # nbgrader says what is wrong with a name
                try:
                    step(Request(course, name, stage, stock_start))
                except BetahatError as error:
                    failures.append(str(error))
        if failures:
            raise BetahatError("\n".join(failures))

    return start
