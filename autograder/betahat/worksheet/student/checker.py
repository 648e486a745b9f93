"""What a student calls: `check`, `show_story` and `given`."""

import difflib
import json
import os
import textwrap
from typing import Any, get_args

from IPython.core.getipython import get_ipython
from IPython.display import display

from betahat.worksheet.student.findings import Finding, Status, judge, listed
from betahat.worksheet.student.history import Attempt, History
from betahat.worksheet.student.notice import Notice
from betahat.worksheet.student.packing import unpack
from betahat.worksheet.student.report import Report
from betahat.worksheet.student.sheet import Item, Sheet

TYPED = (
    "This looks typed in, and a typed number earns nothing: your notebook is run again on other "
    "data. Write the calculation in terms of your data and your earlier answers."
)


class Worksheet:
    def __init__(self, sheet: str, own: str) -> None:
        self._sheet: Sheet = unpack(sheet)
        self._own = unpack(own)
        self.given: dict[str, Any] = json.loads(self._own["given"])
        shell = get_ipython()
        self._history = History(self._sheet, shell) if shell else None

    def show_story(self) -> None:
        """Show the story behind your data."""
        text = self._own["text"]
        display({"text/markdown": text, "text/plain": text}, raw=True)

    def check(self, *names: str) -> None:
        """Check the named answers, as in `check("x_bar", "y_bar")`, or with no name all of them."""
        if self._history is None:
            print("The self-check works only in a notebook or in IPython.")
            return
        items = {item.name: item for item in self._sheet.items}
        for name in names:
            if not isinstance(name, str) or name not in items:
                print(_unknown(name, list(items)))
                return
        findings = self._findings(self._history)
        report = Report(
            [(items[name], findings[name]) for name in names or items], self._sheet.exam
        )
        # nbgrader's Validate looks only for an error in the cell.
        if os.environ.get("NBGRADER_VALIDATING") == "1" and report.needs_work:
            raise Notice(report.text(problems_only=True))
        display({"text/html": report.html(), "text/plain": report.text()}, raw=True)

    def _findings(self, history: History) -> dict[str, Finding]:
        history.catch_up()
        as_valued: dict[str, Finding] = {}  # later answers follow from a value, typed or not
        shown = {}
        for item in self._sheet.items:
            values = self._own["values"].get(item.name)
            judged = []
            for attempt in _that_count(item, history.attempts(item)):
                finding = judge(item, values, attempt.reading, as_valued)
                if not (attempt.loose and finding.status in ("wrong", "malformed")):
                    judged.append((finding, _with_typing(finding, attempt)))
                    if attempt.loose and finding.status in ("right", "slip"):
                        break
            blank = judge(item, values, None, as_valued)
            as_valued[item.name], shown[item.name] = min(
                [*judged, (blank, blank)], key=lambda pair: get_args(Status).index(pair[1].status)
            )
        return shown


def _that_count(item: Item, attempts: list[Attempt]) -> list[Attempt]:
    made = [attempt for attempt in attempts if attempt.reading]
    return made[:1] if item.scope == "choice" else made


def _with_typing(finding: Finding, attempt: Attempt) -> Finding:
    if not attempt.typed or finding.status == "malformed" or finding.status == "unanswered":
        return finding
    if finding.status in ("slip", "wrong"):
        return Finding(finding.status, f"{finding.message} {TYPED}", finding.slip)
    return Finding("typed", TYPED)


def _unknown(name: object, known: list[str]) -> str:
    if not isinstance(name, str):
        return f'Give each question\'s name in quotes, as in check("{known[0]}").'
    by_lower_case = {question.lower(): question for question in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    guess = f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""
    return textwrap.fill(f'No question is called "{name}".{guess} There are {listed(known)}.', 80)
