"""Makes nbgrader's Validate button say what the self-check says."""

import copy
from typing import Any


def validatable(notebook: dict[str, Any]) -> dict[str, Any]:
    """The notebook as students get it, with its last `check()` cell as Validate's only test.

    Validate reads errors from graded cells alone, and passes any answer cell that was edited.
    """
    notebook = copy.deepcopy(notebook)
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    tagged = [(cell["metadata"].get("nbgrader", {}), "".join(cell["source"])) for cell in code]
    checks = [marks for marks, text in tagged if marks.get("locked") and text.strip() == "check()"]
    if checks:
        checks[-1].update(grade=True, points=0)
        checks[-1].pop("checksum", None)  # it covered the old flags
        for marks, _ in tagged:
            if marks.get("solution"):
                # Or Validate would fail an untouched cell whose answer stands in the next one.
                marks.pop("checksum", None)
    return notebook
