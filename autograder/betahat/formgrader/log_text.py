"""Our messages as nbgrader's log shows them: in a terminal, or in Formgrader's dialog."""

import textwrap
from typing import Any

from nbgrader.apps import NbGraderAPI

DIALOG_COLUMNS = 60  # it is narrow, and breaks no line itself


def for_log(stage: Any, message: str) -> str:
    # A message may quote a student's file name, which must not drive the terminal.
    lines = ["".join(c if c.isprintable() else " " for c in line) for line in message.split("\n")]
    if isinstance(stage.parent, NbGraderAPI):
        lines = [
            textwrap.fill(line, DIALOG_COLUMNS, break_long_words=False, break_on_hyphens=False)
            for line in lines
        ]
    return "\n".join(lines)
