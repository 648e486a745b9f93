"""The slow libraries that students add by themselves, say to compare with their own result."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from betahat.course.course import Course
from betahat.course.submissions import read_submission
from betahat.errors import Ungradable

SAMPLED = 60
LIBRARIES = {
    "scipy": ["scipy.stats"],
    "seaborn": ["seaborn"],
    "sklearn": ["sklearn.linear_model", "sklearn.metrics"],
    "statsmodels": ["statsmodels.api", "statsmodels.formula.api"],
}
_IMPORT = re.compile(rf"(?:import|from) +({'|'.join(LIBRARIES)})\b".encode())


def class_imports(course: Course, assignment: str, students: Sequence[str]) -> Iterator[str]:
    """Importing one costs each run a second, but preloading one slows every fork, so look first."""
    found: set[bytes] = set()
    for student in students[:: 1 + len(students) // SAMPLED]:
        with suppress(Ungradable):
            files = read_submission(course, course.folder("submitted", assignment, student)).files
            found.update(*map(_IMPORT.findall, files.values()))
    for library in sorted(found):
        yield from LIBRARIES[library.decode()]
