"""The shipped assignments, with their model answers as the student's work."""

import copy
import random
import re
from pathlib import Path

import pytest

from betahat.errors import Ungradable
from betahat.notebooks.parse import parse_notebook
from betahat.notebooks.reference import Reference
from betahat.notebooks.sanitize import sanitize
from betahat.repair.find import find_notebooks
from tests.repair import edits
from tests.repair.samples import WRITTEN, name_of, repaired, saved

SOURCES = {path.stem: path for path in (Path(__file__).parents[2] / "source").glob("*/*.ipynb")}


def load(name):
    released = parse_notebook(SOURCES[name].read_bytes())
    done = copy.deepcopy(released)
    for given, answer in zip(released["cells"], done["cells"], strict=True):
        if not given["metadata"]["nbgrader"]["solution"]:
            continue
        if given["cell_type"] == "code":
            given["source"] = f"# Answer: {name_of(given)}\n# YOUR CODE HERE"
            answer["source"] = re.sub(r"### \w+ SOLUTION\n?", "", answer["source"]).strip()
        else:
            given["source"], answer["source"] = "YOUR ANSWER HERE", WRITTEN
    return Reference(released, name, answers_are_variables=True), done


@pytest.mark.parametrize("name", sorted(SOURCES))
def test_stripping_is_undone(name):
    reference, done = load(name)
    result = repaired(done, reference)
    assert result.notes == []
    assert sanitize(result.notebook, reference)["cells"] == result.notebook["cells"]
    stripped = edits.damage(done, random.Random(1), 1, [edits.strip_all])
    assert repaired(stripped, reference).notebook == result.notebook


@pytest.mark.parametrize("name", sorted(SOURCES))
@pytest.mark.parametrize("strip", [0, 1])
def test_assignments_that_share_question_names_are_told_apart(name, strip):
    reference, _ = load(name)
    for other in SOURCES:
        work = edits.damage(load(other)[1], random.Random(1), strip, [edits.strip_all])
        files = {f"{name}.ipynb": saved(work)}
        if other == name:
            assert name in find_notebooks(files, [reference])
        else:
            with pytest.raises(Ungradable, match="another assignment"):
                find_notebooks(files, [reference])
