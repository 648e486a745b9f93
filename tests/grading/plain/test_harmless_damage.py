"""Harmless damage to any plain notebook, with any answers left blank, changes no score."""

import json
import random

from nbgrader.api import Gradebook

from betahat.nbgrader_io.config import NbgraderConfig
from betahat.nbgrader_io.generate import student_version
from betahat.notebooks.parse import parse_notebook
from betahat.notebooks.reference import Reference, without_hidden_parts
from betahat.repair.notebook import repair
from betahat.runner import Runner
from tests.grading.plain.plain_course import grade_id
from tests.grading.plain.random_assignments import random_assignment, random_work
from tests.grading.plain.test_scheme import quick_course, scheme_of
from tests.repair import edits

STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def tick_off_a_prompt(notebook, rng):
    texts = [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
    if texts:
        rng.choice(texts)["source"] += " Done"


def comment_on_a_cell(notebook, rng):
    rng.choice(notebook["cells"])["source"] += "\n# my note"


def move_past_a_tagged_cell(notebook, rng):
    """A move among the student's own cells leaves no trace, so it counts as meant."""
    before = list(notebook["cells"])
    edits.move_cell(notebook, rng)
    if [*filter(None, map(grade_id, before))] == [*filter(None, map(grade_id, notebook["cells"]))]:
        notebook["cells"] = before


HARMLESS = [edit for edit in edits.EDITS if edit is not edits.move_cell]
HARMLESS += [tick_off_a_prompt, comment_on_a_cell]
# Where names are reused, nothing tells where a moved cell belongs once it has lost its label.
MOVES = [move_past_a_tagged_cell, edits.add_scratch_cell, edits.edit_locked, tick_off_a_prompt]


def passed_tests(cells, tests):
    """Run from top to bottom with the instructor's tests, as nbgrader does."""
    names, passed = {"print": len}, set()
    for cell in cells:
        if cell["cell_type"] == "code":
            try:
                exec(tests.get(grade_id(cell), cell["source"]), names)
            except Exception:
                continue
            passed.add(grade_id(cell))
    return passed & tests.keys()


def case(seed):
    """The tests that the work passes as it was written, and once damaged and repaired."""
    rng = random.Random(seed)
    source, answers = random_assignment(rng)
    master = json.loads(json.dumps(source))
    for cell in master["cells"]:
        cell["source"] = STUB if grade_id(cell) in answers else cell["source"]
    reference = Reference(master, "p1", answers_are_variables=False)
    cells = [c | {"source": without_hidden_parts(c["source"]).strip()} for c in master["cells"]]
    work = random_work(master | {"cells": cells}, answers, rng)
    damaged = edits.damage(work, rng, 1 + seed % 3, HARMLESS if seed % 4 else MOVES)
    repaired = repair(parse_notebook(json.dumps(damaged).encode()), reference, [])
    tests = {slot.name: slot.source for slot in reference.slots if slot.role == "test"}
    return passed_tests(work["cells"], tests), passed_tests(repaired.notebook["cells"], tests)


def test_harmless_damage_changes_no_score():
    for seed in range(600):
        before, after = case(seed)
        assert after == before, seed


def test_damaged_work_scores_as_nbgrader_scores_it_undamaged(tmp_path):
    rng, handed_in = random.Random(0), {}
    for name in ("p1", "p2", "p3"):
        source, answers = random_assignment(rng)
        source.cells[0].source += f"\n\nThis is the part that is called {name}."
        course = quick_course(tmp_path, *source.cells, name=name)
        released = student_version(source, NbgraderConfig.load(tmp_path))
        handed_in[f"{name}.ipynb"] = random_work(released, answers, rng)

    def hand_in(notebooks):
        files = {name: json.dumps(work) for name, work in notebooks.items()}
        course.submit("hw", "s1", {}, files=files)

    hand_in(handed_in)
    course.nbgrader("autograde", "hw")
    with Gradebook(NbgraderConfig.load(tmp_path).db_url, "stats101") as book:
        notebooks = book.find_submission("hw", "s1").notebooks
        theirs = {(n.name, cell.name): cell.auto_score for n in notebooks for cell in n.grades}
    assert {0, 2} <= set(theirs.values())
    with Runner(jobs=1) as runner:
        for _ in range(3):
            hand_in({n: edits.damage(work, rng, 2, HARMLESS) for n, work in handed_in.items()})
            scheme = scheme_of(course)
            run = scheme.run("s1", course.submitted_files("hw", "s1"), runner)
            marks = scheme.mark("s1", run.evidence).questions
            assert {(q.notebook, q.name): q.score for q in marks} == theirs
