"""Real plain nbgrader courses, made by nbgrader itself, with simulated submissions."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

PYTHON_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def code(source):
    return new_code_cell(dedent(source).strip())


def _marked(cell, grade_id, **marks):
    plain = {"grade": False, "solution": False, "locked": False, "task": False}
    cell.metadata.nbgrader = {"schema_version": 3, "grade_id": grade_id} | plain | marks
    return cell


def locked(grade_id, source):
    return _marked(code(source), grade_id, locked=True)


def answer(grade_id, source):
    return _marked(code(source), grade_id, solution=True)


def checks(grade_id, points, visible="", hidden=None):
    source = dedent(visible).strip()
    if hidden:
        source += f"\n### BEGIN HIDDEN TESTS\n{dedent(hidden).strip()}\n### END HIDDEN TESTS"
    return _marked(code(source), grade_id, grade=True, locked=True, points=points)


def written(grade_id, points, text="The model answer."):
    return _marked(new_markdown_cell(text), grade_id, grade=True, solution=True, points=points)


def task(grade_id, points, text="Present your work."):
    return _marked(new_markdown_cell(text), grade_id, task=True, locked=True, points=points)


def notebook(*cells, kernel=PYTHON_KERNEL):
    return new_notebook(cells=list(cells), metadata={"kernelspec": kernel})


def grade_id(cell):
    return cell["metadata"].get("nbgrader", {}).get("grade_id")


class PlainCourse:
    def __init__(self, root, config=""):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.configure(config)

    def configure(self, config):
        head = 'c = get_config()\nc.CourseDirectory.course_id = "stats101"\n'
        (self.root / "nbgrader_config.py").write_text(head + dedent(config))

    def nbgrader(self, *arguments, check=True):
        """Run the real command. It needs `alembic` and the kernel's `python` on PATH."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        done = subprocess.run(
            [sys.executable, "-m", "nbgrader", *arguments],
            cwd=self.root,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def write_source(self, assignment, notebooks, files=None):
        _write(self.root / "source" / assignment, notebooks, files or {})

    def generate(self, assignment, notebooks, files=None):
        self.write_source(assignment, notebooks, files)
        self.nbgrader("generate_assignment", assignment, "--force")

    def submit(self, assignment, student, answers, *, files=None, without=(), edit=None):
        """Hand in the release with these cells, by grade_id, filled in.

        `without` names notebooks to leave out; `edit(name, notebook)` may change the others.
        """
        release = self.root / "release" / assignment
        notebooks = {}
        for path in release.glob("*.ipynb"):
            if path.stem in without:
                continue
            notebooks[path.stem] = filled = nbformat.reads(path.read_text(), 4)
            for cell in filled.cells:
                if grade_id(cell) in answers:
                    cell.source = dedent(answers[grade_id(cell)]).strip()
            if edit:
                edit(path.stem, filled)
        given = {p: text for p, text in _read(release).items() if not p.endswith(".ipynb")}
        given["timestamp.txt"] = b"2027-03-01 12:00:00.000000 UTC"
        _write(self.root / "submitted" / student / assignment, notebooks, given | (files or {}))

    def submitted_files(self, assignment, student):
        return _read(self.root / "submitted" / student / assignment)


def _read(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(folder, notebooks, files):
    texts = {f"{name}.ipynb": nbformat.writes(content) for name, content in notebooks.items()}
    for name, content in (texts | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
