"""Tells one edition of an assignment from another, and one handout from another."""

from collections.abc import Sequence

from betahat import __version__
from betahat.course.course import Course
from betahat.files.writing import digest
from betahat.notebooks.parse import Notebook, grade_id, grading


def edition(course: Course, name: str) -> str:
    """A digest that changes with every edit that could move a mark, and with nothing else."""
    if release := course.store.releases.get(name):
        return own_data_edition(course, name, release.modules)
    cells = [
        (notebook, id, cell.source, cell.points, sorted(cell.kinds))
        for notebook, master in course.gradebook.notebooks(name).items()
        for id, cell in master.cells.items()
    ]
    return digest({}, sorted(cells))


def own_data_edition(course: Course, name: str, modules: Sequence[str]) -> str:
    return digest(source_files(course, name, modules))


def source_files(course: Course, name: str, modules: Sequence[str]) -> dict[str, bytes]:
    paths = {"": course.source_notebook(name)} | {m: course.root / "solutions" / m for m in modules}
    return {label: path.read_bytes() for label, path in paths.items() if path.is_file()}


def fingerprint(course: Course, name: str, edition: str) -> str:
    """Changes with anything that calls for marking again, such as a new version of betahat."""
    return digest({}, edition, course.settings.policy(name).void, __version__)


def edited_since_recorded(course: Course, name: str) -> bool:
    release = course.store.releases.get(name)
    return release is not None and release.fingerprint != fingerprint(
        course, name, edition(course, name)
    )


def handout_cells(notebook: Notebook) -> list[str]:
    """The ids of the questions' cells and of their prompts."""
    answers = {grade_id(cell) for cell in notebook["cells"] if grading(cell).get("solution")}
    ids = map(grade_id, notebook["cells"])
    return [id for id in ids if id.removesuffix("_prompt") in answers or id in answers]


def latest_handout(course: Course, name: str) -> int:
    release = course.store.releases.get(name)
    return len(release.handouts) - 1 if release and release.handouts else 0
