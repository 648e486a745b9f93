"""What editors let students do to a notebook. None of it should change a mark.

Each edit takes a notebook (a plain dict) and a `random.Random`, and changes the notebook in place.
"""

import copy
import re


def damage(notebook, rng, count, edits=None):
    """A copy of the notebook after `count` random edits."""
    damaged = copy.deepcopy(notebook)
    for cell in damaged["cells"]:
        cell["source"] = "".join(cell["source"])
        if cell["cell_type"] == "code":
            cell["execution_count"] = None
    for _ in range(count):
        rng.choice(edits or EDITS)(damaged, rng)
    return damaged


def _tags(cell):
    return cell["metadata"].get("nbgrader", {})


def _pick(notebook, rng, wanted=lambda cell: True):
    """The index of a cell, an answer as often as not. None when no cell is as wanted."""
    found = [index for index, cell in enumerate(notebook["cells"]) if wanted(cell)]
    answers = [index for index in found if _tags(notebook["cells"][index]).get("solution")]
    return rng.choice(rng.choice([found, answers or found])) if found else None


def _twin(cell, rng, **changes):
    return copy.deepcopy(cell) | {"id": f"{rng.getrandbits(32):08x}"} | changes


def _set_type(cell, kind):
    cell.pop("outputs", None)
    cell.pop("execution_count", None)
    cell["cell_type"] = kind
    if kind == "code":
        cell |= {"outputs": [], "execution_count": None}


def copy_cell(notebook, rng):
    """JupyterLab copies the metadata too."""
    at = _pick(notebook, rng)
    notebook["cells"].insert(at + 1, _twin(notebook["cells"][at], rng))


def copy_without_metadata(notebook, rng):
    """As VS Code pastes."""
    at = _pick(notebook, rng)
    notebook["cells"].insert(at + 1, _twin(notebook["cells"][at], rng, metadata={}))


def copy_and_edit(notebook, rng):
    at = _pick(notebook, rng, lambda c: _tags(c).get("solution") and c["cell_type"] == "code")
    if at is not None:
        cell = notebook["cells"][at]
        notebook["cells"].insert(at + 1, _twin(cell, rng, source=cell["source"] + "\nprint('ok')"))


def split_at(notebook, at, line, rng):
    """Both pieces get the metadata, and the last keeps the id."""
    cell = notebook["cells"][at]
    lines = cell["source"].split("\n")
    cell["source"] = "\n".join(lines[line:]).strip("\n")
    notebook["cells"].insert(at, _twin(cell, rng, source="\n".join(lines[:line]).strip("\n")))


def split_cell(notebook, rng):
    """Between two statements, or two lines of text."""
    at = _pick(notebook, rng, _starts)
    if at is not None:
        split_at(notebook, at, rng.choice(_starts(notebook["cells"][at])), rng)


def _starts(cell):
    lines = cell["source"].split("\n")
    return [
        n for n, line in enumerate(lines) if n and re.match(r"(?!else|elif|except)[\w#$*]", line)
    ]


def merge_cells(notebook, rng):
    """Either cell's type and metadata may survive."""
    cells = notebook["cells"]
    at = min(_pick(notebook, rng), len(cells) - 2)
    pair = cells[at : at + 2]
    source = "\n\n".join(cell["source"] for cell in pair)
    cells[at : at + 2] = [_twin(rng.choice(pair), rng, source=source)]


def move_cell(notebook, rng):
    """Any cell that still says what it is, to anywhere."""
    at = _pick(notebook, rng, _tags)
    if at is not None:
        cell = notebook["cells"].pop(at)
        notebook["cells"].insert(rng.randrange(len(notebook["cells"]) + 1), cell)


def code_to_text(notebook, rng):
    at = _pick(notebook, rng, lambda cell: cell["cell_type"] == "code")
    if at is not None:
        cell = notebook["cells"][at]
        _set_type(cell, rng.choice(["markdown", "raw"]))
        if rng.random() < 0.3 and "```" not in cell["source"]:
            cell["source"] = f"```python\n{cell['source']}\n```"


def text_to_code(notebook, rng):
    at = _pick(notebook, rng, lambda c: c["cell_type"] == "markdown" and "```" not in c["source"])
    if at is not None:
        _set_type(notebook["cells"][at], "code")


def delete_locked(notebook, rng):
    """Only a cell that is as released, so that no work goes with it."""
    at = _pick(notebook, rng, lambda c: _tags(c).get("locked") and len(c.get("id", "")) != 8)
    if at is not None and notebook["cells"][at].get("id"):
        del notebook["cells"][at]


def edit_locked(notebook, rng):
    at = _pick(notebook, rng, lambda c: _tags(c).get("locked") and c["cell_type"] == "code")
    if at is not None:
        notebook["cells"][at]["source"] += rng.choice(["\nimport os", "\n# my note", "\nprint(1)"])


def strip_cell(notebook, rng):
    at = _pick(notebook, rng)
    notebook["cells"][at] = _twin(notebook["cells"][at], rng, metadata={})


def strip_all(notebook, rng):
    for cell in notebook["cells"]:
        cell["metadata"] = {}
    if rng.random() < 0.5:
        drop_ids(notebook, rng)


def drop_ids(notebook, rng):
    notebook["nbformat_minor"] = rng.randrange(5)
    for cell in notebook["cells"]:
        cell.pop("id", None)


def tamper_with_metadata(notebook, rng):
    """An old schema, an extra key, forged points or an unknown id."""
    at = _pick(notebook, rng, _tags)
    if at is not None:
        tags = _tags(notebook["cells"][at])
        tags.pop(rng.choice(["schema_version", "task", "checksum", "cell_type"]), None)
        changes = [{"schema_version": rng.randrange(3)}, {"mine": 1}, {"points": 99}]
        tags |= rng.choice([*changes, {"grade_id": "cell-unknown"}])


def foreign_kernel(notebook, rng):
    notebook["metadata"]["kernelspec"] = {"name": "conda-env-stats-py", "display_name": "stats"}


def add_scratch_cell(notebook, rng):
    source = rng.choice(["", "print('so far so good')", "# to do: tidy up", "scratch = 1 + 1"])
    cell = _twin({"metadata": {}, "source": source}, rng)
    _set_type(cell, "code")
    notebook["cells"].insert(rng.randrange(len(notebook["cells"]) + 1), cell)


def answer_in_new_cell(notebook, rng):
    """The work goes into a new cell below, and the answer cell stays empty."""
    at = _pick(notebook, rng, lambda cell: _tags(cell).get("solution"))
    if at is not None:
        cell = notebook["cells"][at]
        notebook["cells"].insert(at + 1, _twin(cell, rng, metadata={}))
        cell["source"] = "# YOUR CODE HERE" if cell["cell_type"] == "code" else ""


EDITS = [
    copy_cell,
    copy_without_metadata,
    copy_and_edit,
    split_cell,
    merge_cells,
    move_cell,
    code_to_text,
    text_to_code,
    delete_locked,
    edit_locked,
    strip_cell,
    strip_all,
    drop_ids,
    tamper_with_metadata,
    foreign_kernel,
    add_scratch_cell,
    answer_in_new_cell,
]
