"""Which of a notebook's imports may be done once, ahead of all runs."""

import re
import site
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder

from betahat.course.course import Course
from betahat.course.submissions import read_submission
from betahat.errors import Ungradable

# Importing these early changes nothing but the time. Another package might read the working
# folder or the environment as it loads, hook into IPython, or start threads that a fork loses.
_SAFE_PACKAGES = frozenset(
    {"PIL", "matplotlib", "mpmath", "networkx", "numpy", "pandas", "patsy", "pytest", "scipy"}
    | {"seaborn", "skimage", "sklearn", "statsmodels", "sympy", "xarray"}
)
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|[^\n#;]+)", re.MULTILINE)
SAMPLED = 60
LIBRARIES = {
    "scipy": ["scipy.stats"],
    "seaborn": ["seaborn"],
    "sklearn": ["sklearn.linear_model", "sklearn.metrics"],
    "statsmodels": ["statsmodels.api", "statsmodels.formula.api"],
}
_LIBRARY_IMPORT = re.compile(rf"(?:import|from) +({'|'.join(LIBRARIES)})\b".encode())


def installed_imports(sources: Iterable[str], local_files: Collection[str]) -> list[str]:
    """Nothing is imported to find out. A name that one of the course's files bears is left out."""
    local = {path.split("/")[0].removesuffix(".py") for path in local_files}
    modules = set()
    for source in sources:
        for package, names in _IMPORT.findall(source):
            imported = re.findall(r"(?:^|[,(])\s*([\w.]+)", names)
            modules |= {package, *(f"{package}.{n}" for n in imported)} if package else {*imported}
    allowed = _SAFE_PACKAGES - local
    return sorted(name for name in modules if name.split(".")[0] in allowed and _installed(name))


def _installed(module: str) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    for part in module.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return False
        folders = list(spec.submodule_search_locations or [])
    return True


def class_imports(course: Course, assignment: str, students: Sequence[str]) -> Iterator[str]:
    """Importing one costs each run a second, but preloading one slows every fork, so look first."""
    found: set[bytes] = set()
    for student in students[:: 1 + len(students) // SAMPLED]:
        with suppress(Ungradable):
            files = read_submission(course, course.folder("submitted", assignment, student)).files
            found.update(*map(_LIBRARY_IMPORT.findall, files.values()))
    for library in sorted(found):
        yield from LIBRARIES[library.decode()]
