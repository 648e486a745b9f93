import shlex

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell

from tests.cli.in_process import betahat
from tests.docs.manual import blocks, commands, page, table
from tests.seeds import seeded

TEXT = page("authoring")
MODULE, OWN_CSV, *ADDITIONS = blocks(TEXT, "python")


def question_cells():
    """Tagged as the Create Assignment panel tags a manually graded answer."""
    for name, prompt, answer in table(TEXT, "ID"):
        code = f"# Answer: {name}\n### BEGIN SOLUTION\n{answer}\n### END SOLUTION"
        cell = new_code_cell(code) if "=" in answer else new_markdown_cell(answer)
        flags = {"grade": True, "solution": True, "locked": False, "task": False}
        cell.metadata.nbgrader = {"schema_version": 3, "grade_id": name, "points": 0, **flags}
        yield from (new_markdown_cell(prompt), cell)


def test_new_works_at_once_and_so_does_the_example(tmp_path):
    betahat("init", ".", cwd=seeded(tmp_path))
    new, verify = (shlex.split(line)[1:] for line in commands(TEXT))
    betahat(*new, cwd=tmp_path)
    assert "crops: passed" in betahat(*verify, cwd=tmp_path).stderr

    assert len(MODULE.splitlines()) < 60
    (tmp_path / "solutions" / "crops.py").write_text("\n".join([MODULE, *ADDITIONS]), "utf-8")
    path = tmp_path / "source" / "crops" / "crops.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells[2:-1] = question_cells()
    nbformat.write(notebook, path)
    assert "2 named mistakes get their own hints" in betahat(*verify, cwd=tmp_path).stderr
