"""The page on which a question's rubric is edited."""

from collections import Counter
from itertools import zip_longest
from statistics import fmean
from typing import Any

from betahat.course.rubrics import Rubric, RubricItem
from betahat.reports.wording import counted
from betahat.web.marking_base import MarkerPage
from betahat.web.page import Done
from betahat.workflow.rubrics import LONGEST_SENTENCE, rubric_digest

EMPTY_ROWS = 3


class RubricPage(MarkerPage):
    path = "marking/{assignment}/{question}/rubric"

    async def get(self, assignment: str, question: str) -> None:
        await self.show("marking_rubric.html", **await self.work(self._read, assignment, question))

    async def do_edit(self, assignment: str, question: str) -> Done:
        items = [
            RubricItem(
                id=self.whole_number(id), points=self.typed_points(points), sentence=sentence
            )
            for id, points, sentence in self._typed_rows()
            if points or sentence
        ]
        edit = (items, self.field("start") == "full", self.field("seen"))
        queue = await self.work(self.queue, assignment)
        answers = await self.work(self.answers, queue, question)
        rubric = queue.rubric(answers[0].question)
        before, after = await self.work(lambda: (rubric.current(), rubric.draft(*edit)))
        ticks = [a.mark.items for a in answers if a.mark and a.mark.items is not None]
        if any(before.score(ticked) != after.score(ticked) for ticked in ticks):
            self.confirm("Rescore everyone?", *_effect(before, after, ticks), button="Rescore")
        await self.work(rubric.edit, *edit, self.visitor.name)
        answers = await self.work(queue.answers, question)
        self.copy_to_gradebook(queue, [a.student for a in answers if a.mark])
        warnings = []
        if (best := after.score([i.id for i in after.items if i.points > 0])) < after.out_of:
            warnings.append(f"Its items reach only {best:g} of {after.out_of:g} points.")
        if ticks and any(not item.id for item in items):
            warnings.append(
                f"The new items are not ticked in the {counted(len(ticks), 'mark')} so far."
            )
        back = self.site.url("AnswerPage", assignment=assignment, question=question)
        return Done("Saved the rubric.", back, warnings, warning=bool(warnings))

    def _typed_rows(self) -> list[tuple[str, ...]]:
        columns = map(self.get_body_arguments, ("id", "points", "sentence"))
        return list(zip_longest(*columns, fillvalue=""))

    def _read(self, assignment: str, question: str) -> dict[str, Any]:
        queue = self.queue(assignment)
        answers = self.answers(queue, question)
        editable = queue.rubric(answers[0].question)
        rubric = editable.current()
        rows: list[tuple[str, ...]] = [
            (str(item.id), f"{item.points:.10g}", item.sentence) for item in rubric.items
        ]
        rows += [("0", "", "")] * (EMPTY_ROWS if rows else 2 * EMPTY_ROWS)
        # A refused edit is kept, unless it would now undo somebody else's.
        kept = self.problem and self.field("seen") == rubric_digest(rubric)
        return self.heading(queue, answers) | {
            "rubric": rubric,
            "seen": rubric_digest(rubric),
            "rows": self._typed_rows() if kept else rows,
            "uses": Counter(str(id) for a in answers if a.mark for id in a.mark.items or []),
            "redeclared": editable.is_redeclared(),
            "longest": LONGEST_SENTENCE,
        }


def _effect(before: Rubric, after: Rubric, ticks: list[list[int]]) -> list[str]:
    old, new = [before.score(each) for each in ticks], [after.score(each) for each in ticks]
    changed = sum(one != other for one, other in zip(old, new, strict=True))
    return [
        f"This changes {changed} of the {counted(len(ticks), 'mark')} given with the rubric. "
        f"Their mean goes from {fmean(old):.2f} to {fmean(new):.2f}.",
        "A mark that was typed as a number stays as it is.",
    ]
