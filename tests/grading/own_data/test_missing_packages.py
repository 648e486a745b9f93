"""Packages that the grader lacks, and notebooks handed in beside the work."""

import nbformat

from tests.classroom import cell_of, lost

MEAN = "x_bar = x.mean()"


def test_only_an_answer_that_needs_a_missing_package_loses_marks(room):
    unused = room.notebook(x_bar=f"import micropip\nawait micropip.install('a')\n{MEAN}")
    setup = cell_of(unused, "setup")
    setup["source"] = f"import os, absent\nfrom google.colab import files\n{setup['source']}"
    room.hand_in("s1", unused)
    helper = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(MEAN)])
    files = {"tools.ipynb": nbformat.writes(helper).encode()}
    room.hand_in("s2", room.notebook(x_bar="%run tools.ipynb"), files=files)
    room.hand_in("s3", room.notebook(s_e="import absent\ns_e = absent.root(s2_e)"))
    room.grade()
    results = room.results()
    assert [lost(results[s]) for s in ("s1", "s2", "s3")] == [{}, {}, {"s_e": "unanswered"}]
    assert "`absent`" in results["s3"].notes[0]
