"""Marking with a rubric, and editing it. An edit adds a version, and changes no mark's record."""

import math
from collections.abc import Collection, Sequence
from http import HTTPStatus
from typing import Any

from betahat.course.course import Course
from betahat.course.records import account
from betahat.course.rubrics import Rubric, RubricItem, current_rubric, declared_rubric, rubric_log
from betahat.errors import Refusal
from betahat.files.writing import digest

MOST_ITEMS = 26  # `betahat review` gives each a letter
LONGEST_SENTENCE = 500


class QuestionRubric:
    """The rubric of one question. It has no items until the author or a marker gives it some."""

    def __init__(
        self, course: Course, assignment: str, notebook: str, question: str, out_of: float
    ) -> None:
        self._course, self._name, self._out_of = course, assignment, out_of
        self._notebook, self._question = notebook, question
        self._log, self._key = rubric_log(course), f"{notebook}/{question}"

    def current(self) -> Rubric:
        cell = (self._notebook, self._question)
        return current_rubric(self._course, self._name, *cell, self._out_of)

    def is_redeclared(self) -> bool:
        """Whether the author has changed theirs since marking began, which has no effect."""
        versions = self._log.of(self._name, self._key)
        declared = declared_rubric(self._course, self._name, self._question, self._out_of)
        used = [[item.sentence for item in version.items] for version in versions]
        return bool(used and declared.items) and [i.sentence for i in declared.items] not in used

    def ticked(self, items: Collection[int], seen: str) -> dict[str, Any]:
        """The fields of a mark with these items, of the rubric whose `rubric_digest` was `seen`."""
        with self._course.store.transaction():
            rubric = self._unchanged(seen, "Check your ticks against it, and save again.")
            if not rubric.items or not set(items) <= {item.id for item in rubric.items}:
                raise Refusal(HTTPStatus.BAD_REQUEST, "The rubric has no such item.")
            self._keep_declared(rubric)
        score = rubric.score(items)
        return {"items": sorted(set(items)), "score": score, "out_of": rubric.out_of, "reason": ""}

    def draft(self, items: Sequence[RubricItem], from_full: bool, seen: str) -> Rubric:
        """What an edit would make of it. A new item has the id 0, and one left out is removed."""
        rubric = self._unchanged(seen, "Look at it as it is now, and make your edit again.")
        old = [item.id for item in items if item.id]
        if len(set(old)) < len(old) or not set(old) <= {item.id for item in rubric.items}:
            raise Refusal(HTTPStatus.BAD_REQUEST, "The rubric has no such item.")
        if not 0 < len(items) <= MOST_ITEMS:
            raise Refusal(HTTPStatus.BAD_REQUEST, f"A rubric has from 1 to {MOST_ITEMS} items.")
        versions = [rubric, *self._log.of(self._name, self._key)]
        highest = max((item.id for version in versions for item in version.items), default=0)
        tidy = []
        for item in items:
            sentence = " ".join(item.sentence.split())
            if not 0 < len(sentence) <= LONGEST_SENTENCE:
                message = f"Each item needs a sentence, of up to {LONGEST_SENTENCE} characters."
                raise Refusal(HTTPStatus.BAD_REQUEST, message)
            if not (math.isfinite(item.points) and abs(item.points) <= self._out_of):
                message = f"An item's points are from -{self._out_of:g} to {self._out_of:g}."
                raise Refusal(HTTPStatus.BAD_REQUEST, message)
            highest += not item.id
            tidy.append(RubricItem(id=item.id or highest, points=item.points, sentence=sentence))
        if not from_full and self._out_of and all(item.points <= 0 for item in tidy):
            message = (
                "No item earns points, so everyone would get 0. Start from full marks instead."
            )
            raise Refusal(HTTPStatus.BAD_REQUEST, message)
        return Rubric(items=tidy, out_of=self._out_of, from_full=from_full)

    def edit(self, items: Sequence[RubricItem], from_full: bool, seen: str, by: str = "") -> Rubric:
        """Every mark that was given with it follows at once. The gradebook is not written."""
        with self._course.store.transaction():
            rubric = self.draft(items, from_full, seen)
            self._keep_declared(self.current())
            rubric.by, rubric.number = by or account(), self.current().number + 1
            self._log.add(self._name, self._key, rubric)
        return rubric

    def _unchanged(self, seen: str, advice: str) -> Rubric:
        rubric = self.current()
        if rubric_digest(rubric) != seen:
            message = f"Not saved: the rubric has just been changed. {advice}"
            raise Refusal(HTTPStatus.CONFLICT, message)
        return rubric

    def _keep_declared(self, rubric: Rubric) -> None:
        """The author's items have ids by position, so a later edit of theirs must not move them."""
        if rubric.items and not rubric.number:
            self._log.add(self._name, self._key, rubric.model_copy(update={"number": 1}))


def rubric_digest(rubric: Rubric) -> str:
    """Changes with anything that a marker sees of it."""
    return digest({}, rubric.model_dump_json(include={"items", "out_of", "from_full"}))[:16]
