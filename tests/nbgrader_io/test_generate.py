import copy
import json
import sys
from pathlib import Path

import nbformat
import pytest
from nbgrader.api import Gradebook as NbgraderGradebook

from betahat.errors import AuthorError
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.nbgrader_io.generate import register, student_version
from tests.grading.plain.plain_course import (
    PlainCourse,
    answer,
    checks,
    code,
    locked,
    notebook,
    task,
    written,
)
from tests.nbgrader_io.by_hand import mark_by_hand

SOURCE = notebook(
    locked("setup", "import math"),
    code("1 + 1"),
    answer("f", "def f(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"),
    checks("f_checks", 2.5, "assert f(1) == 2", "assert f(4) == 8"),
    written("why", 3),
    task("talk", 1, "Talk.\n=== BEGIN MARK SCHEME ===\nBe kind.\n=== END MARK SCHEME ==="),
)


def recorded(db_url):
    with NbgraderGradebook(db_url, "stats101") as book:
        found = book.find_notebook("p1", "hw")
        kinds = (found.grade_cells, found.solution_cells, found.task_cells, found.source_cells)
        cells = [{cell.name: cell.to_dict() | {"id": None} for cell in kind} for kind in kinds]
        return cells, json.loads(found.kernelspec), found.assignment.course_id


def test_both_equal_what_generate_assignment_makes(tmp_path, monkeypatch):
    settings = """
        c.ClearSolutions.text_stub = "Write here."
        c.IncludeHeaderFooter.header = "header.ipynb"
    """
    theirs, ours = (PlainCourse(tmp_path / name, settings) for name in ("theirs", "ours"))
    header = notebook(locked("rules", "# Work alone."))
    for course in (theirs, ours):
        nbformat.write(header, course.root / "header.ipynb")
    theirs.generate("hw", {"p1": SOURCE})
    config, source = NbgraderConfig.load(ours.root), json.loads(nbformat.writes(SOURCE))
    before = copy.deepcopy(source)
    register(config, "hw", "p1", source)
    assert student_version(source, config) == nbformat.read(theirs.root / "release/hw/p1.ipynb", 4)
    assert source == before
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert recorded(config.db_url) == recorded(NbgraderConfig.load(theirs.root).db_url)


def test_a_stub_of_ones_own(config):
    released = student_version(SOURCE, config, code_stub="...")
    assert released["cells"][2]["source"] == "def f(x):\n    ..."
    assert "NotImplementedError" in student_version(SOURCE, config)["cells"][2]["source"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (answer("g", "### BEGIN SOLUTION\nx = 1"), r"Cell 2 \(g\).*no end solution"),
        (code("### BEGIN SOLUTION\n### END SOLUTION"), "Cell 2 .*non-solution cell"),
        (answer("f", ""), r"Cell 2 \(f\).*same id"),
        (checks("t", -1), r"Cell 2 \(t\).*-1"),
    ],
)
def test_an_authors_slip_names_its_cell(config, cell, message):
    with pytest.raises(AuthorError, match=message):
        student_version(notebook(answer("f", ""), cell), config)


def test_cells_may_change_after_submissions(config, nbgrader_book):
    register(config, "hw", "p1", SOURCE)
    with nbgrader_book() as theirs:
        theirs.add_student("s1")
        theirs.add_submission("hw", "s1")
    mark_by_hand(config, "hw", "s1", "p1", "why", 2, "Good.")
    mark_by_hand(config, "hw", "s1", "p1", "talk", 1, "Clear.")
    mark_by_hand(config, "hw", "s1", "p1", "f_checks", 2.5, None)
    register(config, "hw", "p1", notebook(written("why", 5), written("talk", 1), checks("new", 4)))
    register(config, "hw", "p2", notebook(checks("more", 10)))
    with nbgrader_book() as theirs:
        submission = theirs.find_submission("hw", "s1")
        assert (submission.score, submission.max_score) == (3, 20)
        p1 = theirs.find_submission_notebook("p1", "hw", "s1")
        assert {g.name: g.manual_score for g in p1.grades} == {"why": 2, "talk": 1, "new": None}
        assert {c.name: c.comment for c in p1.comments} == {"why": "Good.", "talk": "Clear."}
        assert theirs.find_grade("more", "p2", "hw", "s1").needs_manual_grade
