"""Recognise each of an assignment's notebooks among the files handed in, by content."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from betahat.errors import Ungradable
from betahat.notebooks.notes import listing
from betahat.notebooks.parse import Cell, Notebook, grade_id, parse_notebook
from betahat.notebooks.reference import MARKER, Reference, text_lines

MAX_NOTEBOOKS = 50
# Assignments of one course share some text and some question names, but not this much.
_SAME_ASSIGNMENT = 0.5
_MOSTLY = 0.8
_OWN_PROSE_LINES = 12
_RUN = re.compile(r"""^%run +(?:-\w +)*(?:["']([^"'\n]+)["']|(\S+))""", re.MULTILINE)


@dataclass(frozen=True)
class Found:
    path: str
    notebook: Notebook
    notes: list[str]

    def beside(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """The other files in the notebook's folder and below it, by their paths from there."""
        folder = self.path.removesuffix(PurePosixPath(self.path).name)
        return {
            path.removeprefix(folder): content
            for path, content in files.items()
            if path.startswith(folder) and path != self.path
        }


def find_notebooks(files: Mapping[str, bytes], references: Sequence[Reference]) -> dict[str, Found]:
    """The student's copy of each reference, by its name. At least one is found."""
    paths = sorted(path for path, content in files.items() if _may_be_notebook(path, content))
    if len(paths) > MAX_NOTEBOOKS:
        raise Ungradable(f"The submission holds more than {MAX_NOTEBOOKS} notebooks.")
    candidates: dict[str, dict[str, Notebook]] = {reference.name: {} for reference in references}
    damaged: dict[str, str] = {}
    foreign: list[str] = []
    notebooks: dict[str, Notebook] = {}
    for path in paths:
        try:
            notebooks[path] = parse_notebook(files[path])
        except Ungradable as error:
            damaged[path] = f"{listing([path])} cannot be graded. {error}"
    helpers = {helper for path, nb in notebooks.items() for helper in _run_by(path, nb)}
    for path, notebook in notebooks.items():
        likeness, named, name = max(
            (_likeness(path, notebook, reference), _is_named(path, reference), reference.name)
            for reference in references
        )
        if path in helpers and likeness <= 1 and not named:
            continue  # part of the work, which `%run` reads
        if likeness >= _SAME_ASSIGNMENT:
            candidates[name][path] = notebook
        else:
            foreign.append(path)

    found = {}
    for reference in references:
        if copies := candidates[reference.name]:
            found[reference.name] = _choose(copies, reference, files, [*damaged, *foreign])
    for path, cause in damaged.items():
        if any(_may_be_the_work(path, files[path], r, found.get(r.name)) for r in references):
            raise Ungradable(cause)
    if foreign and not any(
        _is_worked(found[r.name].notebook, r) for r in references if r.name in found
    ):
        if not found:
            raise Ungradable(
                f"The notebook handed in ({listing(foreign)}) is not this assignment's: "
                "it is empty or belongs to another assignment."
            )
        if any(_has_code(notebooks[path]) for path in foreign):
            raise Ungradable(
                f"The assignment's notebook is blank, and the work may be in {listing(foreign)}, "
                "which looks like another assignment's."
            )
    if not found:
        held = f"only {listing(sorted(files))}" if files else "no files"
        raise Ungradable(f"No notebook (.ipynb) was handed in. The submission holds {held}.")
    return found


def _may_be_notebook(path: str, content: bytes) -> bool:
    if path.lower().endswith(".ipynb"):
        return True
    start = content[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    return start.startswith(b"{") and b'"cell_type"' in content


def _run_by(path: str, notebook: Notebook) -> set[str]:
    """The paths of the other notebooks that this one runs with `%run`."""
    code = (cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
    names = ("".join(match) for source in code for match in _RUN.findall(source))
    return {str(PurePosixPath(path).parent / name) for name in names} - {path}


def _is_named(path: str, reference: Reference) -> bool:
    return PurePosixPath(path).name == f"{reference.name}.ipynb"


def _likeness(path: str, notebook: Notebook, reference: Reference) -> float:
    """Around 1 for the student's copy, whatever happened to it, and around 0 for any other."""
    cells = notebook["cells"]
    lines = {line for cell in cells for line in text_lines(cell["source"])}
    text = _share(reference.telling_lines, lines)
    names = {grade_id(cell) for cell in cells} - {""}
    tagged = _share({slot.name for slot in reference.solutions}, names)
    if text >= _SAME_ASSIGNMENT:
        return 1 + text + tagged / 10

    # Most of the release's text is gone. Assignments share question names, so any sign of
    # another one counts against it.
    names.update(match[1] for line in lines if (match := MARKER.match(line)))
    if len(names) > 2 and _share(names, set(reference.by_name)) < _MOSTLY:
        return 0
    assigned = {
        word
        for line in lines
        if "=" in line or line.startswith("def ")
        for word in line.partition("=")[0].partition("(")[0].replace(",", " ").split()
    }
    answers = max(tagged, _share(reference.variables, assigned))
    if not reference.solutions:  # a notebook of tests alone has no answers to know it by
        answers = float(_is_named(path, reference) or bool(names & reference.by_name.keys()))
    if _has_other_lesson(cells, reference):
        # Unless it is an earlier release, or the student's own write-up.
        return answers if _is_named(path, reference) and answers >= _MOSTLY else 0
    return max(answers, _SAME_ASSIGNMENT if answers and _is_named(path, reference) else 0)


def _has_other_lesson(cells: list[Cell], reference: Reference) -> bool:
    locked, prose = set(), set()
    for cell in cells:
        slot = reference.by_name.get(grade_id(cell))
        if slot and slot.is_fixed:
            locked.update(text_lines(cell["source"]))
        elif slot is None and cell["cell_type"] == "markdown":
            prose.update(text_lines(cell["source"]))
    rewritten = len(locked) > 2 and _share(locked, reference.released_lines) < _SAME_ASSIGNMENT
    return rewritten or len(prose - reference.released_lines) > _OWN_PROSE_LINES


def _share(these: set[str], among: set[str]) -> float:
    return len(these & among) / len(these) if these else 0.0


def _has_code(notebook: Notebook) -> bool:
    return any(cell["cell_type"] == "code" and cell["source"].strip() for cell in notebook["cells"])


def _sources(notebook: Notebook) -> tuple[str, ...]:
    return tuple(text for cell in notebook["cells"] if (text := cell["source"].strip()))


def _is_worked(notebook: Notebook, reference: Reference) -> bool:
    """Whether it holds a line that the release does not."""
    released = reference.released_lines
    return any(not released.issuperset(text_lines(source)) for source in _sources(notebook))


def _choose(
    copies: dict[str, Notebook], reference: Reference, files: Mapping[str, bytes], others: list[str]
) -> Found:
    paths = sorted(copies, key=lambda path: (not _is_named(path, reference), len(path)))
    if len(paths) > 1:
        worked = [path for path in paths if _is_worked(copies[path], reference)]
        versions = {_sources(copies[path]): path for path in reversed(worked or paths[:1])}
        if len(versions) > 1:
            named = listing(sorted(versions.values()))
            raise Ungradable(
                f"There are different versions of the notebook: {named}. "
                "Leave only the one to be graded."
            )
        paths = list(versions.values())
    path, notes = paths[0], []
    if rest := [other for other in [*copies, *others] if other != path]:
        notes.append(f"{listing([path])} was graded, not {listing(rest)}.")
    elif path != f"{reference.name}.ipynb":
        notes.append(f"{listing([path])} was graded as `{reference.name}.ipynb`.")
    if files[path].startswith(b"\xef\xbb\xbf"):
        notes.append("A byte-order mark at the start of the notebook file was skipped.")
    return Found(path, copies[path], notes)


def _may_be_the_work(path: str, content: bytes, reference: Reference, found: Found | None) -> bool:
    """Whether a damaged file could hold answers that would otherwise go unmarked."""
    if found is None or not _is_worked(found.notebook, reference):
        return True
    # A readable copy may be an old draft of it. An empty file has nothing to lose.
    return bool(content.strip()) and (
        _is_named(path, reference)
        or any(f'"{slot.name}"'.encode() in content for slot in reference.solutions)
    )
