"""Writes worksheet.py, for a handout and for a grading run."""

import json
from collections.abc import Mapping
from typing import Any

from betahat.questions.dataset import Dataset
from betahat.questions.key import Key
from betahat.selfcheck.bundle import header
from betahat.selfcheck.contents import held_values, sheet_for
from betahat.selfcheck.student.sheet import pack

# What stands above this line is the same for a whole class.
OWN_PART = b"# Your own part.\n"

_ENDING = """\
_worksheet = _import("worksheet").Worksheet(_SHEET, _OWN)
check, given, show_story = _worksheet.check, _worksheet.given, _worksheet.show_story
"""
_WHILE_GRADING = """\
import json

given = json.loads({given!r})


def check(*names):
    pass


def show_story():
    pass
"""


def worksheet_file(key: Key, notebook: Mapping[str, Any]) -> bytes:
    """One student's worksheet.py. `notebook` is the released notebook."""
    sheet, packed = sheet_for(key, notebook)
    own = {
        "text": key.dataset.text,
        "given": json.dumps(dict(key.dataset.given)),
        "rows": len(key.dataset.data),
        "values": held_values(key, sheet),
    }
    common = f'{header()}_SHEET = "{packed}"\n\n'
    ending = f'_OWN = "{pack(own)}"\n\n{_ENDING}'
    return common.encode() + OWN_PART + ending.encode()


def grading_worksheet_file(dataset: Dataset) -> bytes:
    """The same names with no values behind them, for code that is being graded."""
    return _WHILE_GRADING.format(given=json.dumps(dict(dataset.given))).encode()
