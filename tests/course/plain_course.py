"""Real plain nbgrader courses, made by nbgrader itself, with simulated submissions."""

import os
import random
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


HOMEWORK = "homework"
# By answer cell: right answers, of which the first is the model answer, and then a wrong one.
_ANSWERS = {
    "means": (
        "x_bar, y_bar = data.speed.mean(), data.dist.mean()",
        "x_bar, y_bar = np.mean(data['speed']), np.mean(data['dist'])",
        "x_bar, y_bar = data.speed.median(), data.dist.median()",
    ),
    "line": (
        "line = stats.linregress(data.speed, data.dist)\nslope, intercept = line[:2]",
        "slope, intercept = np.polyfit(data.speed, data.dist, 1)",
        "slope, intercept = np.polyfit(data.dist, data.speed, 1)",
    ),
    "residuals": (
        "residuals = data.dist - (intercept + slope * data.speed)",
        "fitted = intercept + slope * data['speed']\nresiduals = data['dist'] - fitted",
        "residuals = data.dist - slope * data.speed",
    ),
    "model": (
        "model = sm.OLS(data.dist, sm.add_constant(data.speed)).fit()",
        "design = sm.add_constant(data[['speed']])\nmodel = sm.OLS(data['dist'], design).fit()",
        "model = sm.OLS(data.dist, data.speed).fit()",
    ),
    "p_value": (
        "p_value = 2 * stats.t.sf(abs(model.tvalues['speed']), len(data) - 2)",
        "p_value = model.pvalues['speed']",
        "p_value = stats.t.sf(abs(model.tvalues['speed']), len(data) - 2)",
    ),
}
_FIGURES = {
    "scatter": "plt.scatter(data.speed, data.dist)\nplt.xlabel('speed')\nplt.ylabel('dist');",
    "residual_plot": "plt.scatter(data.speed, residuals)\nplt.axhline(0)\nplt.ylabel('residual');",
}
_TABLES = {"scatter": "data.corr()", "residual_plot": "residuals.describe()"}


def _homework(figures):
    def question(name, prompt, visible, hidden):
        return [
            new_markdown_cell(prompt),
            answer(name, _ANSWERS[name][0]),
            checks(f"{name}_checks", 2, visible, hidden),
        ]

    views = _FIGURES if figures else _TABLES
    setup = [
        *(["import matplotlib.pyplot as plt"] if figures else []),
        "import numpy as np",
        "import pandas as pd",
        "import statsmodels.api as sm",
        "from scipy import stats",
        "data = pd.read_csv('braking.csv')",
    ]
    truth = "truth = stats.linregress(data.speed, data.dist)\n"
    return notebook(
        new_markdown_cell("# Braking distances\n\nFit a line to these simulated measurements."),
        locked("setup", "\n".join(setup)),
        answer("scatter", views["scatter"]),
        *question(
            "means",
            "Find both means.",
            "assert x_bar > 0",
            "assert np.allclose([x_bar, y_bar], data.mean())",
        ),
        *question(
            "line",
            "Find the slope and intercept.",
            "assert slope > 0",
            truth + "assert np.allclose([slope, intercept], truth[:2])",
        ),
        *question(
            "residuals",
            "Find the residuals.",
            "assert len(residuals) == len(data)",
            "assert abs(residuals.sum()) < 1e-6",
        ),
        answer("residual_plot", views["residual_plot"]),
        *question(
            "model",
            "Fit the model with statsmodels.",
            "assert model.nobs == len(data)",
            truth + "assert np.isclose(model.rsquared, truth.rvalue**2)",
        ),
        *question(
            "p_value",
            "Test whether the slope is zero.",
            "assert 0 <= p_value <= 1",
            truth + "assert np.isclose(p_value, truth.pvalue, atol=0)",
        ),
        new_markdown_cell("What does the slope mean?"),
        written("meaning", 2),
    )


def benchmark_course(root, students, *, figures=True, seed=0):
    """A course with the 21-cell assignment HOMEWORK and so many distinct simulated submissions."""
    draw = random.Random(seed)
    speeds = [draw.uniform(4, 25) for _ in range(50)]
    rows = "".join(f"{s:.1f},{20 + 3.9 * s + draw.gauss(0, 15):.1f}\n" for s in speeds)
    course = PlainCourse(root)
    course.generate(
        HOMEWORK, {HOMEWORK: _homework(figures)}, {"braking.csv": "speed,dist\n" + rows}
    )
    for number in range(1, students + 1):
        answers = {name: draw.choices(ways, (9, 9, 2))[0] for name, ways in _ANSWERS.items()}
        answers |= _FIGURES if figures else _TABLES
        # No two submissions are the same text, so none can borrow another's result.
        answers["means"] += f"\nattempt = {number}"
        answers["meaning"] = f"Simulated answer {number}: distance grows with speed."
        course.submit(HOMEWORK, f"s{number:04d}", answers)
    return course
