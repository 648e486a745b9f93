"""Right solutions to the shipped assignments, as simulated students might write them.

styles/ASSIGNMENT.toml has a table for each style, and in it the code for each question. They were
written from the student notebooks, without sight of the model answers.

    formulas  the handout's own method, with helper variables
    pandas    data frames, and functions of the student's own
    loops     plain loops and lists, with second names for some answers
    afresh    matrices or a library; an answer seldom uses an earlier one

`$name` stands for a choice that the student reads off and types.
"""

import copy
import tomllib
from pathlib import Path
from string import Template

from betahat.notebooks.parse import grade_id

STYLES = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_suffix("").glob("*.toml"))
}


def solution(assignment, style, right):
    """The code for each question. `right` holds the right choices for this student's data."""
    return {q: Template(code).substitute(right) for q, code in STYLES[assignment][style].items()}


def filled_in(student_notebook, answers):
    notebook = copy.deepcopy(student_notebook)
    for cell in notebook["cells"]:
        if (name := grade_id(cell)) in answers:
            cell["source"] = cell["source"].replace("# YOUR CODE HERE", answers[name])
    return notebook
