"""A course with one tiny assignment, cheap enough to be graded thousands of times."""

import copy
import json

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.course.source_notebook import CODE_STUB
from betahat.lms.people import CANVAS, LOGIN, Person
from betahat.notebooks.parse import grade_id
from betahat.workflow.release import release
from tests.seeds import seeded
from tests.workflow.expected_grades import BLANK, RIGHT, WRITTEN, Work

A = "tiny"
CANVAS_IDS = {"ann": "1001", "bob": "1002"}
POINTS = {"total": 2, "why": 3}
FORMULAS = {"total": "x.sum()", "largest": "x.max()"}
CODE = {RIGHT: "{}", "wrong": "1234 + {}"}

MODULE = """\
import pandas as pd
from betahat import Assignment, Dataset

lesson = Assignment("Tiny")

@lesson.data
def draw(rng):
    x = rng.integers(1000, 9000, 5)
    return Dataset(pd.DataFrame({"x": x, "y": rng.integers(0, 99, 5)}), text=f"Field {x[0]}{x[1]}.")
"""
SETUP = """\
import pandas as pd
from worksheet import show_story
data = pd.read_csv("data.csv")
x, y = data.x.to_numpy(dtype=float), data.y.to_numpy(dtype=float)
show_story()"""


def create(root, settings):
    seeded(root)
    (root / "betahat.toml").write_text(settings)
    (root / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'tiny'\n")
    write_assignment(root, POINTS)
    with Course(root) as course:
        course.enrol(
            [
                Person(id=id, name=f"Simulated {id}", lms_ids={CANVAS: number, LOGIN: id})
                for id, number in CANVAS_IDS.items()
            ]
        )
        release(Lesson(course, A))
    return root


def write_assignment(root, points):
    module, cells = MODULE, [_cell("code", "setup", SETUP)]
    for name, worth in points.items():
        cells.append(_cell("markdown", f"{name}_prompt", _prompt(name)))
        if name in WRITTEN:
            module += f"\nlesson.written({name!r}, points={worth})\n"
            cells.append(_cell("markdown", name, "Any good reason.", answer=True))
        else:
            formula = FORMULAS[name]
            module += f"\n@lesson.question(points={worth})\ndef {name}(x):\n    return {formula}\n"
            model = f"# Answer: {name}\n### BEGIN SOLUTION\n{name} = {formula}\n### END SOLUTION"
            cells.append(_cell("code", name, model, answer=True))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": kernel, "cells": cells}
    files = {f"solutions/{A}.py": module, f"source/{A}/{A}.ipynb": json.dumps(notebook)}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def _prompt(name):
    return "Say why the slope matters." if name in WRITTEN else f"Compute the {name} of x."


def _cell(type, id, source, *, answer=False):
    tags = {"schema_version": 3, "grade_id": id, "task": False, "locked": not answer}
    tags |= {"grade": answer, "solution": answer} | ({"points": 0} if answer else {})
    cell = {"cell_type": type, "id": id, "metadata": {"nbgrader": tags}, "source": source}
    return cell | ({"outputs": [], "execution_count": None} if type == "code" else {})


class Handout:
    """A student's copy of a folder with the notebook and their data."""

    def __init__(self, folder):
        self.notebook = json.loads((folder / f"{A}.ipynb").read_bytes())
        rows = (folder / "data.csv").read_text().split()[1:]
        self.x = [int(row.partition(",")[0]) for row in rows]
        self.questions = [id for id in self._cells(self.notebook) if id in {*WRITTEN, *FORMULAS}]

    def work(self, answers):
        prompts = repr([cell["source"] for cell in self.notebook["cells"]])
        return Work(tuple((name, answers[name]) for name in self.questions), prompts, sum(self.x))

    def answered(self, work, saves):
        """The notebook as the student ran and saved it. No two saves are the same file."""
        notebook = copy.deepcopy(self.notebook)
        cells = self._cells(notebook)
        story = {"output_type": "stream", "name": "stdout", "text": "Field {}{}.".format(*self.x)}
        cells["setup"] |= {"outputs": [story], "execution_count": saves}
        for name, answer in work.answers:
            if answer != BLANK:
                stub = "".join(cells[name]["source"])
                text = _typed(name, answer)
                cells[name]["source"] = text if name in WRITTEN else stub.replace(CODE_STUB, text)
        return json.dumps(notebook).encode()

    def shows(self, work):
        """Whether a marker who read this folder would be reading that work."""
        text = json.dumps(self.notebook)
        typed = {_typed(name, answer) for name, answer in work.answers if answer != BLANK}
        possible = {_typed(name, answer) for name in (*FORMULAS, *WRITTEN) for answer in CODE}
        return work.data == sum(self.x) and typed == {t for t in possible if t in text}

    @staticmethod
    def _cells(notebook):
        return {grade_id(cell): cell for cell in notebook["cells"]}


def _typed(name, answer):
    if name in WRITTEN:
        return f"My {answer} explanation."
    return f"{name} = {CODE[answer].format(FORMULAS[name])}"


class RememberedRuns:
    """One warm runner for every course, which really runs each distinct job once."""

    jobs = 1

    def __init__(self, runner):
        self._runner, self._results = runner, {}
        self.start = runner.start

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def run(self, job):
        key = repr(job)
        if key not in self._results:
            self._results[key] = self._runner.run(job)
        return copy.deepcopy(self._results[key])
