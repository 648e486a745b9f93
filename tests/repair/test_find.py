import json
import random

import pytest

from betahat.errors import Ungradable
from betahat.notebooks.parse import parse_notebook
from betahat.notebooks.reference import Reference
from betahat.repair.find import find_notebooks
from tests.repair import edits
from tests.repair.samples import ANSWERS, OURS, PLAIN, blank, cell, notebook, saved, worked

WORK = saved(worked(OURS))
BLANK = saved(blank(OURS))


def find(files, reference=OURS):
    return find_notebooks(files, [reference])[reference.name]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings(encoding):
    assert parse_notebook(WORK.decode().encode(encoding)) == parse_notebook(WORK)


def test_sources_become_text():
    cells = [{"cell_type": "code", "source": ["a\r\n", "b"]}, {"cell_type": "heading"}]
    parsed = parse_notebook(saved({"cells": cells, "metadata": None}))
    assert [(c["cell_type"], c["source"]) for c in parsed["cells"]] == [
        ("code", "a\nb"),
        ("markdown", ""),
    ]


CAUSES = {
    "empty": b" \n",
    "truncated": WORK[: len(WORK) // 2],
    "HTML export": b"<!DOCTYPE html><html></html>",
    "PDF": b"%PDF-1.7\n\xe2\xe3",
    "zip": b"PK\x03\x04\xff",
    "script": b"import numpy as np",
    "merge conflict": WORK.replace(b"\n", b"\n<<<<<<< HEAD\n", 1),
    "no cells": b"[1, 2]",
    "format 3": b'{"worksheets": []}',
    "not valid JSON": WORK.replace(b":", b"", 1),
    "UTF-8": WORK.replace(b"Least", b"L\xe9ast"),
    "too deeply": b"[" * 100_000,
    "too much output": b"[" + b"0," * 5_000_001 + b"0]",
    "1,000 cells": json.dumps({"cells": [{}] * 1001}).encode(),
    "20,000 lines": saved({"cells": [{"source": "\n" * 20_001}]}),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_damaged_file_is_refused_with_its_name_and_cause(cause):
    with pytest.raises(Ungradable, match=f"`lab.ipynb`.*{cause}"):
        find({"lab.ipynb": CAUSES[cause]})


def test_the_expected_file_needs_no_note():
    found = find({"lab.ipynb": WORK, "data.csv": b"a,b"})
    assert (found.path, found.notes) == ("lab.ipynb", [])


@pytest.mark.parametrize("path", ["lab (1).ipynb", "a/b/Mine.IPYNB", "lab.ipynb.json", "lab"])
def test_any_name_will_do(path):
    found = find({path: WORK})
    assert found.path == path
    assert path in found.notes[0]


def test_a_byte_order_mark_is_noted():
    assert "byte-order mark" in find({"lab.ipynb": b"\xef\xbb\xbf" + WORK}).notes[0]


def test_identical_copies_are_one():
    rerun = worked(OURS)
    rerun["cells"][1]["execution_count"] = 7
    assert find({"copy.ipynb": saved(rerun), "lab.ipynb": WORK}).path == "lab.ipynb"


@pytest.mark.parametrize("reference", [OURS, PLAIN])
def test_a_blank_yields_to_the_work(reference):
    files = {
        f"{reference.name}.ipynb": saved(blank(reference)),
        "b.ipynb": saved(worked(reference)),
    }
    assert find(files, reference).path == "b.ipynb"


def test_two_versions_are_named_not_guessed():
    with pytest.raises(Ungradable, match=r"`lab \(1\).ipynb` and `lab.ipynb`"):
        find({"lab.ipynb": WORK, "lab (1).ipynb": saved(worked(OURS, x_bar="x_bar = 1"))})


@pytest.mark.parametrize("other", [BLANK, WORK])
def test_a_damaged_file_may_be_the_work(other):
    with pytest.raises(Ungradable, match=r"final\.ipynb.*truncated"):
        find({"lab.ipynb": other, "final.ipynb": WORK[:-50]})


def test_other_notebooks_beside_the_work_do_not_matter():
    scratch = saved(notebook([cell("print(1)")]))
    files = {"lab.ipynb": WORK, "Untitled.ipynb": b"", "a.ipynb": scratch}
    assert find(files | {"ps1.ipynb": saved(worked(PLAIN))}).path == "lab.ipynb"


def test_a_blank_beside_unrecognised_work_is_no_zero():
    with pytest.raises(Ungradable, match=r"may be in `mine\.ipynb`"):
        find({"lab.ipynb": BLANK, "mine.ipynb": saved(notebook([cell("b1 = 3.9")]))})


@pytest.mark.parametrize("path", ["ps1.ipynb", "lab.ipynb"])
def test_another_assignment_is_named_as_such(path):
    with pytest.raises(Ungradable, match="another assignment"):
        find({path: saved(worked(PLAIN))})


def test_a_plain_assignment_with_the_same_ids_is_still_another():
    other = blank(PLAIN)
    for index, made in enumerate(other["cells"]):
        made["source"] = f"something quite different, number {index}"
    with pytest.raises(Ungradable, match="another assignment"):
        find({"ps2.ipynb": saved(other)}, PLAIN)


def test_no_notebook_at_all():
    with pytest.raises(Ungradable, match=r"only `lab\.html`"):
        find({"lab.html": b"<html>"})


def test_answers_in_a_new_notebook_are_recognised():
    assert find({"Untitled.ipynb": saved(notebook(map(cell, ANSWERS.values())))}).notes


@pytest.mark.parametrize("reference", [OURS, PLAIN])
def test_damage_does_not_hide_a_notebook(reference):
    for seed in range(40):
        damaged = edits.damage(worked(reference), random.Random(seed), 15)
        assert find({"x.ipynb": saved(damaged)}, reference).path == "x.ipynb"


def test_several_references():
    second = Reference(
        notebook([cell("Part two has only this line.", "markdown")]),
        "two",
        answers_are_variables=False,
    )
    found = find_notebooks(
        {"a.ipynb": saved(worked(PLAIN)), "b.ipynb": WORK}, [OURS, PLAIN, second]
    )
    assert {name: one.path for name, one in found.items()} == {"ps1": "a.ipynb", "lab": "b.ipynb"}
