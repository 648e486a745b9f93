"""What a student calls: `check`, `show_story` and `given`."""

import difflib
import json
import os
import sys
import textwrap
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from IPython.core.getipython import get_ipython
from IPython.display import display

from betahat.selfcheck.student.attribution import ELSEWHERE, cells_that_answer, plot_finding
from betahat.selfcheck.student.findings import Finding, Status, judge, listed
from betahat.selfcheck.student.history import AnswerRun, CellHistory
from betahat.selfcheck.student.packing import unpack
from betahat.selfcheck.student.report import Report
from betahat.selfcheck.student.sheet import Item, Sheet, Values

TYPED = (
    "This looks typed in, and a typed number earns nothing: your notebook is run again on other "
    "data. Write the calculation in terms of your data and your earlier answers."
)
OVERWRITTEN = "Its own cell had it right, but another cell has since changed the variable."


class Worksheet:
    def __init__(self, sheet: str, own: str) -> None:
        self._sheet: Sheet = unpack(sheet)
        self._own = unpack(own)
        self.given: dict[str, Any] = json.loads(self._own["given"])
        shell = get_ipython()
        self._history = CellHistory(self._sheet, shell) if shell else None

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
        if os.environ.get("NBGRADER_VALIDATING") == "1" and report.needs_work:
            # nbgrader's Validate fails a test cell for this, and shows the text.
            sys.stderr.write(report.text(problems_only=True) + "\n")
        display({"text/html": report.html(), "text/plain": report.text()}, raw=True)

    def _findings(self, history: CellHistory) -> dict[str, Finding]:
        history.catch_up()
        earlier: dict[str, Finding] = {}
        held, figures = self._own["values"], history.figures()
        answering = {
            item.name: cells_that_answer(item, held.get(item.name), figures)
            for item in self._sheet.items
            if item.is_plot
        }
        for item in self._sheet.items:
            values = held.get(item.name)
            if item.is_plot:
                taken = set().union(*answering.values()) - answering[item.name]
                judge_plot = partial(judge, item, values, earlier=earlier)
                finding = plot_finding(item, history, judge_plot, taken)
            else:
                finding = _best(item, values, history.attempts(item), earlier)
            changed = history.changed_since(item)
            if changed and finding.status not in ("right", "unchecked", "unanswered"):
                message = f"Its cell has not been run since you changed {listed(changed)}."
                finding = replace(finding, status="stale", message=message)
            if finding.status == "unanswered" and (error := history.errors.get(item.name)):
                finding = replace(finding, message=f"Its cell stopped with `{error}`.")
            earlier[item.name] = finding
        return {name: _with_typing(finding) for name, finding in earlier.items()}


def _best(
    item: Item, values: Values | None, attempts: list[AnswerRun], earlier: dict[str, Finding]
) -> Finding:
    """Like the grader, take the best attempt, except that a choice gets no second try."""
    judged = []
    for attempt in attempts:
        finding = judge(item, values, attempt.reading, earlier)
        judged.append((replace(finding, typed=attempt.typed), attempt))
        if attempt.reading and item.scope == "choice":
            break
    order = get_args(Status)
    best, attempt = min(judged, key=lambda pair: (order.index(pair[0].status), pair[0].typed))
    if best.status == "right" and attempt.elsewhere:
        return replace(best, message=ELSEWHERE)
    if best.status == "right" and judged[-1][0].status != "right":
        return replace(best, message=OVERWRITTEN)
    return best


def _with_typing(finding: Finding) -> Finding:
    """Left until last, because later answers follow from a value whether or not it was typed."""
    if not finding.typed or finding.status in ("malformed", "unanswered"):
        return finding
    if finding.status in ("slip", "wrong"):
        return replace(finding, message=f"{finding.message} {TYPED}")
    return replace(finding, status="typed", message=TYPED)


def _unknown(name: object, known: list[str]) -> str:
    if not isinstance(name, str):
        return f'Give each question\'s name in quotes, as in check("{known[0]}").'
    by_lower_case = {question.lower(): question for question in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    guess = f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""
    return textwrap.fill(f'No question is called "{name}".{guess} There are {listed(known)}.', 80)
