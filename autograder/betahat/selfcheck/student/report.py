"""Shows findings as HTML and as plain text. A word and a sign carry each verdict, never colour
alone, and all text takes the theme's own colour."""

import html
import re
import textwrap
from collections import Counter
from dataclasses import dataclass

from betahat.selfcheck.student.findings import FINE, Finding, Status
from betahat.selfcheck.student.sheet import Item

Look = tuple[str, str, str]  # a sign, a word and a colour

# From Okabe and Ito's colour-blind-safe palette.
_BLUE, _ORANGE, _VERMILION, _GREY = "#0072b2", "#e69f00", "#d55e00", "#888888"
_LOOKS: dict[Status, Look] = {
    "right": ("✓", "Right", _BLUE),
    "slip": ("✗", "Not right", _VERMILION),
    "wrong": ("✗", "Not right", _VERMILION),
    "malformed": ("✗", "Wrong form", _VERMILION),
    "failed": ("✗", "Error", _VERMILION),
    "typed": ("!", "Typed in", _VERMILION),
    "follows": ("↑", "Look earlier", _ORANGE),
    "stale": ("↻", "Run again", _ORANGE),
    "unsure": ("?", "Cannot tell", _ORANGE),
    "unanswered": ("○", "Not answered", _GREY),
    "unchecked": ("–", "Not checked", _GREY),
}
_FORM_IS_FINE = ("–", "Form is fine", _BLUE)
_ONLY_THE_FORM = (
    "Your answers have the right form, and there is nothing to fix. In an exam only the form is "
    "checked, so Validate cannot say that they pass."
)
_CELL = "padding:.25em .6em;text-align:left;vertical-align:top;border:0;"
_WIDTH = 80  # nbgrader's Validate cuts longer lines


@dataclass(frozen=True)
class Report:
    rows: list[tuple[Item, Finding]]
    exam: bool
    saved: bool  # whether the notebook's file could be read

    @property
    def needs_work(self) -> bool:
        return any(finding.status not in FINE for _, finding in self.rows)

    def text(self, *, problems_only: bool = False) -> str:
        lines = [textwrap.fill(self._heading(), _WIDTH)]
        for item, finding in self.rows:
            if not (problems_only and finding.status in FINE):
                sign, word, _ = self._look(item, finding)
                line = f"{sign} {item.name}: {word}. {finding.message}"
                lines.append(textwrap.fill(line, _WIDTH, subsequent_indent="    "))
        return "\n".join([*lines, textwrap.fill(self._limits(), _WIDTH)]).strip()

    def for_validate(self) -> str:
        """What nbgrader's Validate is to show. If there is nothing, it says that all is well."""
        if self.needs_work:
            return self.text(problems_only=True)
        return textwrap.fill(_ONLY_THE_FORM, _WIDTH) if self.exam else ""

    def html(self) -> str:
        rows = "".join(_row(*row, self._look(*row)) for row in self.rows)
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em;line-height:1.4">'
            f'<div style="font-weight:bold;margin:.3em 0">{self._heading()}</div>'
            '<table style="border-collapse:collapse;table-layout:auto;width:100%;margin:0;'
            f'font-size:inherit;color:inherit">{rows}</table>'
            f'<div style="font-size:.9em;margin:.4em 0">{self._limits()}</div></div>'
        )

    def _look(self, item: Item, finding: Finding) -> Look:
        # In an exam that is all there is to say, and "not checked" would sound like a fault.
        if self.exam and finding.status == "unchecked" and item.scope in ("format", "choice"):
            return _FORM_IS_FINE
        return _LOOKS[finding.status]

    def _heading(self) -> str:
        words = Counter(self._look(*row)[1] for row in self.rows)
        counts = {
            "right": words.pop("Right", 0),
            "in the right form": words.pop("Form is fine", 0),
            "to look at again": words.total() - words["Not answered"] - words["Not checked"],
            "not answered": words["Not answered"],
            "not checked": words["Not checked"],
        }
        tally = ", ".join(f"{count} {label}" for label, count in counts.items() if count)
        return f"{'Format check' if self.exam else 'Self-check'}: {tally}"

    def _limits(self) -> str:
        answered = [item for item, finding in self.rows if finding.status != "unanswered"]
        limits = ["whether any answer is right, because this is an exam"] if self.exam else []
        if any(item.depends_on_data and not item.may_be_typed for item in answered):
            limits.append("whether your code also works on other data")
        if any(item.by_hand for item in answered):
            limits.append("whether by-hand answers avoid library fits")
        seen = f"Each cell is checked as you last ran {'or saved ' if self.saved else ''}it."
        follow = [item.follows_through for item, found in self.rows if found.status == "follows"]
        if follow and all(follow):
            seen = f"A right method keeps its marks after an earlier slip. {seen}"
        return seen + (f" Left to the marker: {'; '.join(limits)}." if limits else "")


def _row(item: Item, finding: Finding, look: Look) -> str:
    sign, word, colour = look
    message = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(finding.message))
    return (
        f'<tr style="background:{colour}1a;border-bottom:1px solid {_GREY}40">'
        f'<td style="{_CELL}border-left:5px solid {colour};white-space:nowrap;width:9em">'
        f'<b><span style="display:inline-block;width:1.3em">{sign}</span>{word}</b></td>'
        f'<td style="{_CELL}white-space:nowrap;width:10em"><code>{item.name}</code></td>'
        f'<td style="{_CELL}">{message}</td></tr>'
    )
