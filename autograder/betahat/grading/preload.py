"""Chooses the modules that the runner imports once, ahead of all runs.

There is one rule: a module is preloaded if it is in PRELOADABLE, the code to be run imports it,
and no file beside that code has its name. Importing costs each run up to a second, but every
preloaded module slows each fork, so none is loaded in case.
"""

import json
import random
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from betahat.course.course import Course
from betahat.course.submissions import read_submission
from betahat.errors import Ungradable

# Importing these early changes nothing but the time. Another module might read the working folder
# as it loads, change a setting, or start threads that a fork loses. And preloading is not
# confined, so a student's text must never name the module.
_SUBMODULES = {
    "PIL": "Image",
    "matplotlib": "pyplot",
    "mpmath": "",
    "networkx": "",
    "numpy": "",
    "pandas": "",
    "patsy": "",
    "pytest": "",
    "scipy": "integrate interpolate linalg ndimage optimize signal sparse spatial special stats",
    "seaborn": "",
    "skimage": "",
    "sklearn": "cluster datasets decomposition ensemble linear_model metrics model_selection "
    "neighbors pipeline preprocessing svm tree",
    "statsmodels": "api formula.api",
    "sympy": "",
    "xarray": "",
}
PRELOADABLE = frozenset(
    {*_SUBMODULES, *(f"{top}.{name}" for top, sub in _SUBMODULES.items() for name in sub.split())}
)
LIKELY_IMPORTS = ("scipy.stats",)  # where there is no class to sample yet, as on a Hub
SAMPLED = 60  # submissions, to learn what a class imports
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^()]*\)|[^\n#;]+)", re.MULTILINE)


def installed_imports(sources: Iterable[str], local_files: Collection[str]) -> list[str]:
    """The modules to preload for this code. The runner skips any that is not installed."""
    local = {path.split("/")[0].removesuffix(".py") for path in local_files}
    imported = set()
    for source in sources:
        for package, names in _IMPORT.findall(source):
            prefix = f"{package}." if package else ""
            imported |= {f"{prefix}{n}." for n in re.findall(r"(?:^|[,(])\s*([\w.]+|\*)", names)}
    return sorted(
        module
        for module in PRELOADABLE
        if module.split(".")[0] not in local
        and any(name.startswith(f"{module}.") for name in imported)
    )


def class_imports(course: Course, assignment: str, students: Sequence[str]) -> Iterator[str]:
    """The modules to preload for a sample of the submissions, read only once they are needed."""
    sources: list[str] = []
    local_files: set[str] = set()
    # Not every kth: sections or groups may take turns down the roster.
    for student in random.Random(0).sample(list(students), min(SAMPLED, len(students))):
        with suppress(Ungradable):
            files = read_submission(course, course.folder("submitted", assignment, student)).files
            local_files.update(files)
            sources += (
                code for name in files if name.endswith(".ipynb") for code in _code(files[name])
            )
    yield from installed_imports(sources, local_files)


def _code(notebook: bytes) -> list[str]:
    """The code cells. A damaged notebook gives none, and its runs import for themselves."""
    try:
        cells = json.loads(notebook)["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
