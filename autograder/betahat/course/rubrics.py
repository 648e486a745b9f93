"""Rubrics: the items that a marker ticks, what they add up to, and what the student reads.

A mark keeps the ids of its items, so it follows every edit of the rubric.
"""

from collections.abc import Collection
from typing import Self

from pydantic import BaseModel

from betahat.course.course import Course
from betahat.course.records import Entry
from betahat.course.store import Log


class RubricItem(BaseModel):
    id: int  # never used again for another item of the question
    points: float
    sentence: str  # Markdown


class Rubric(Entry):
    """One version. The latest applies to every mark that was given with any of them."""

    number: int = 0  # from 1; the author's has 0 until somebody marks with it or edits it
    items: list[RubricItem]
    out_of: float
    from_full: bool = False  # the ticked items are added to full marks, and not to 0

    def score(self, ticked: Collection[int]) -> float:
        total = sum(item.points for item in self.items if item.id in ticked)
        return round(min(self.out_of, max(0.0, total + self.from_full * self.out_of)), 6)

    def scaled(self, out_of: float) -> Self:
        """Each item keeps its share when the question's points change."""
        if self.out_of in (0, out_of):
            return self.model_copy(update={"out_of": out_of})
        items = [
            item.model_copy(update={"points": round(item.points * out_of / self.out_of, 9)})
            for item in self.items
        ]
        return self.model_copy(update={"items": items, "out_of": out_of})

    def feedback(self, ticked: Collection[int]) -> str:
        """What the student reads, in Markdown: the ticked items, then the missed ones."""
        lines = [
            f"- {item.sentence}" + (f" **{item.points:+.3g}**" if item.points else "")
            for item in self.items
            if item.id in ticked
        ]
        missed = [item for item in self.items if item.id not in ticked and item.points > 0]
        if missed and not self.from_full and self.score(ticked) < self.out_of:
            lines += ["", "Not found in your answer:", ""]
            lines += [f"- {item.sentence} **0 of {item.points:.3g}**" for item in missed]
        return "\n".join(lines).strip()


def rubric_log(course: Course) -> Log[Rubric]:
    """By assignment and "notebook/question"."""
    return Log(course.store, "rubrics", Rubric)


def declared_rubric(course: Course, assignment: str, question: str, out_of: float) -> Rubric:
    """As the author wrote it. It has no items if they wrote none."""
    release = course.store.releases.get(assignment)
    pairs = release.rubrics.get(question, []) if release else []
    items = [RubricItem(id=id, points=p, sentence=s) for id, (p, s) in enumerate(pairs, start=1)]
    from_full = bool(items) and all(item.points <= 0 for item in items)
    return Rubric(items=items, out_of=out_of, from_full=from_full)


def current_rubric(
    course: Course, assignment: str, notebook: str, question: str, out_of: float
) -> Rubric:
    stored = rubric_log(course).last(assignment, f"{notebook}/{question}")
    return (stored or declared_rubric(course, assignment, question, out_of)).scaled(out_of)
