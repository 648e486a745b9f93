"""The course as it is now: the instructor may edit it at any time while a server runs."""

import logging
import threading
from collections.abc import Iterable
from pathlib import Path

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.course.settings import FILE_NAME
from betahat.errors import BetahatError

log = logging.getLogger(__name__)
Stamp = tuple[tuple[Path, int, int], ...]


class LiveCourse:
    def __init__(self, root: Path) -> None:
        self._files = [root / "nbgrader_config.py", root / FILE_NAME]
        self._stamp = stamp_of(self._files)
        self._course = Course(root)
        self._lessons: dict[str, tuple[Stamp, Lesson]] = {}
        self._lock = threading.Lock()
        self.root = self._course.root
        self.problem = ""

    def current(self) -> Course:
        """A typo in the settings must not turn a class away, so the last good ones stay."""
        with self._lock:
            if (stamp := stamp_of(self._files)) != self._stamp:
                self._stamp = stamp
                try:
                    self._course, self.problem = Course(self.root), ""
                except BetahatError as error:
                    self.problem = f"{error} The settings from before that edit still apply."
                    log.error("%s", self.problem)
            return self._course

    def lesson(self, name: str) -> Lesson:
        stamp = self.stamp(name)
        known = self._lessons.get(name)
        if known is None or known[0] != stamp:
            known = self._lessons[name] = stamp, Lesson(self.current(), name)
        return known[1]

    def stamp(self, name: str) -> Stamp:
        """Changes whenever the assignment might be handed out or marked differently."""
        course = self.current()
        folders = [course.folder("source", name), course.folder("release", name)]
        files = [path for folder in folders for path in folder.rglob("*")]
        files += [*(self.root / "solutions").rglob("*.py"), *(self.root / "data").glob("*")]
        return self._stamp + stamp_of(sorted(files))


def stamp_of(paths: Iterable[Path]) -> Stamp:
    stamps = []
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            continue
        stamps.append((path, status.st_mtime_ns, status.st_size))
    return tuple(stamps)
