"""Fits the instructor's notebook to the questions in solutions/, ready for nbgrader."""

import copy
from typing import Any

from betahat.errors import AuthorError
from betahat.notebooks.parse import Notebook, grade_id, grading, is_locked
from betahat.questions.assignment import Assignment

SETUP = "setup"
CODE_STUB = "# YOUR CODE HERE"  # a comment: left in or untouched, it does no harm


def with_terms(source: Notebook, assignment: Assignment, where: str) -> Notebook:
    """Points and tolerances written into prompts and metadata, and every other cell locked."""
    notebook = copy.deepcopy(source)
    cells = notebook["cells"]
    _check_against_questions(cells, assignment, where)
    for index, cell in enumerate(cells):
        name = grade_id(cell)
        if name not in assignment.questions:
            _tag(cell, name or f"lesson_{cell.get('id', index)}", locked=True)
            continue
        question = assignment.questions[name]
        prompt = cells[index - 1]
        if index == 0 or prompt["cell_type"] != "markdown" or not is_locked(prompt):
            raise AuthorError(f"{where}: put a Markdown prompt right above the cell for {name}.")
        if cell["cell_type"] != (wanted := "markdown" if question.written else "code"):
            raise AuthorError(f"{where}: the answer to question {name} must be a {wanted} cell.")
        _tag(cell, name, grade=True, solution=True, points=question.max_score)
        _tag(prompt, f"{name}_prompt", locked=True)
        prompt["source"] = f"{prompt['source'].rstrip()}\n\n{question.terms()}"
    return notebook


def _check_against_questions(
    cells: list[dict[str, Any]], assignment: Assignment, where: str
) -> None:
    names = [grade_id(cell) for cell in cells]
    if SETUP not in names:
        raise AuthorError(f"{where} needs a read-only code cell with the id `{SETUP}`.")
    for cell in cells:
        marks = grading(cell)
        is_answer = marks.get("solution") or marks.get("grade") or marks.get("task")
        if is_answer and grade_id(cell) not in assignment.questions:
            raise AuthorError(
                f"{where}: cell {grade_id(cell)} is an answer or a test, but the solutions module "
                "has no question of that name."
            )
    for name in assignment.questions:
        if names.count(name) != 1:
            raise AuthorError(
                f"{where}: question {name} needs one answer cell with that id, and has "
                f"{names.count(name)}."
            )
    in_notebook = [name for name in names if name in assignment.questions]
    for found, wanted in zip(in_notebook, assignment.questions, strict=True):
        if found != wanted:
            raise AuthorError(
                f"{where}: question {found} comes before {wanted} here, but after it in the "
                "solutions module. Put them in the same order."
            )


def _tag(cell: dict[str, Any], name: str, **marks: Any) -> None:
    flags = {"grade": False, "solution": False, "locked": False, "task": False}
    cell["metadata"]["nbgrader"] = {"schema_version": 3, "grade_id": name, **flags, **marks}
