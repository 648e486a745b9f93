"""What a student calls: `check`, `show_story` and `given`."""

import difflib
import json
import os
import sys
import textwrap
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from betahat.selfcheck.student.answers import Answers
from betahat.selfcheck.student.findings import listed
from betahat.selfcheck.student.history import CellHistory
from betahat.selfcheck.student.notebook import CurrentNotebook
from betahat.selfcheck.student.report import Report
from betahat.selfcheck.student.sheet import Sheet, unpack


class Worksheet:
    def __init__(self, sheet: str, own: str) -> None:
        self._sheet: Sheet = unpack(sheet)
        self._own = unpack(own)
        self.given: dict[str, Any] = json.loads(self._own["given"])
        self._shell = get_ipython()
        self._history = CellHistory(self._sheet, self._shell) if self._shell else None

    def show_story(self) -> None:
        """Show the story behind your data."""
        text = self._own["text"]
        display({"text/markdown": text, "text/plain": text}, raw=True)

    def check(self, *names: str) -> None:
        """Check the named answers, as in `check("x_bar", "y_bar")`, or with no name all of them."""
        if self._shell is None or self._history is None:
            print("The self-check works only in a notebook or in IPython.")
            return
        items = {item.name: item for item in self._sheet.items}
        for name in names:
            if not isinstance(name, str) or name not in items:
                print(_unknown(name, list(items)))
                return
        self._history.catch_up()
        # VS Code gives the notebook's path in the one, and Jupyter Server in the other.
        path = self._shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
        notebook = CurrentNotebook(self._sheet, self._history, path)
        findings = Answers(self._sheet, self._own, self._history, notebook).findings()
        rows = [(items[name], findings[name]) for name in names or items]
        report = Report(rows, self._sheet.exam, notebook.is_saved)
        if os.environ.get("NBGRADER_VALIDATING") == "1" and (text := report.for_validate()):
            sys.stderr.write(text + "\n")  # Validate fails a test cell for this, and shows the text
        display({"text/html": report.html(), "text/plain": report.text()}, raw=True)


def _unknown(name: object, known: list[str]) -> str:
    if not isinstance(name, str):
        return f'Give each question\'s name in quotes, as in check("{known[0]}").'
    by_lower_case = {question.lower(): question for question in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    guess = f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""
    return textwrap.fill(f'No question is called "{name}".{guess} There are {listed(known)}.', 80)
