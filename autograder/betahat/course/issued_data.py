"""Gives each student their data, once, and reads it back."""

import json
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from betahat.course.lesson import Lesson
from betahat.course.records import Issued, StoredDataset
from betahat.course.staleness import edited_since_recorded
from betahat.errors import AuthorError, Ungradable
from betahat.questions.dataset import Dataset
from betahat.questions.key import Key
from betahat.questions.variants import Variant, draw_variant

STORED_TOGETHER = 100


def issue_data(lesson: Lesson, students: Iterable[str]) -> int:
    """Draw for those who have no data yet, and say how many that was."""
    shelf = lesson.course.store.issued
    waiting = (student for student in students if shelf.text(lesson.name, student) is None)
    count = 0
    while batch := {s: _drawn(lesson, s, []) for s in islice(waiting, STORED_TOGETHER)}:
        shelf.put(lesson.name, batch, replace=False)  # whoever drew first has handed it out
        count += len(batch)
    return count


def redraw_data(lesson: Lesson, student: str) -> None:
    shelf = lesson.course.store.issued
    with lesson.course.store.transaction():
        before = shelf.get(lesson.name, student)
        replaced = [*before.replaced, before.own] if before else []
        shelf.put(lesson.name, {student: _drawn(lesson, student, replaced)})


def issued_variant(lesson: Lesson, student: str) -> Variant:
    issued = lesson.course.store.issued.get(lesson.name, student)
    if issued is None:
        raise Ungradable(
            f"No data was issued to {student} for {lesson.name}. Check that the id is on the "
            f"roster, spelt the same way, then run `betahat release {lesson.name}`."
        )
    return Variant(as_dataset(issued.own), as_dataset(issued.hidden))


def require_sound_edit(lesson: Lesson) -> None:
    """An edit since the release is tried on a student's data before it moves any mark."""
    if edited_since_recorded(lesson.course, lesson.name):
        for student in lesson.course.store.issued.students(lesson.name)[:1]:
            Key(lesson.assignment, issued_variant(lesson, student).own).require_routes_agree()


def practice_variant(lesson: Lesson, number: int = 0) -> Variant:
    """Data that belongs to no student."""
    return draw_variant(lesson.assignment, lesson.course.key, lesson.name, "practice", "", number)


def as_dataset(stored: StoredDataset) -> Dataset:
    data = pd.DataFrame(stored.columns)
    return Dataset(data, stored.story, stored.text, stored.given, stored.truth, stored.real)


def _drawn(lesson: Lesson, student: str, replaced: list[StoredDataset]) -> Issued:
    variant = draw_variant(
        lesson.assignment, lesson.course.key, lesson.name, student, len(replaced)
    )
    try:
        return Issued(own=_stored(variant.own), hidden=_stored(variant.hidden), replaced=replaced)
    except (TypeError, ValueError) as error:
        raise AuthorError(
            f"solutions/{lesson.name}.py: a Dataset holds only finite numbers and text: {error}"
        ) from error


def _stored(dataset: Dataset) -> StoredDataset:
    parts = {name: getattr(dataset, name) for name in ("story", "text", "given", "truth", "real")}
    parts["columns"] = dataset.data.to_dict("list")
    return StoredDataset(**json.loads(json.dumps(parts, allow_nan=False, default=_plain)))


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"found a {type(value).__name__}")
