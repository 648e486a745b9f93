"""Gives each student their data, once, and reads it back."""

import json
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from betahat.course.editions import edited_since_recorded, latest_handout
from betahat.course.edits import take_in_folders
from betahat.course.lesson import Lesson
from betahat.course.records import Issued, StoredDataset
from betahat.errors import AuthorError, Ungradable
from betahat.questions.dataset import Dataset
from betahat.questions.key import Key
from betahat.questions.variants import Variant, draw_variant

STORED_TOGETHER = 100


def issue_data(lesson: Lesson, students: Iterable[str]) -> int:
    """Draw for those who have no data yet, and say how many that was."""
    shelf = lesson.course.store.issued
    handout = latest_handout(lesson.course, lesson.name)
    waiting = (student for student in students if shelf.text(lesson.name, student) is None)
    count = 0
    while batch := {s: _drawn(lesson, s, [], handout) for s in islice(waiting, STORED_TOGETHER)}:
        shelf.put(lesson.name, batch, replace=False)  # whoever drew first has handed it out
        count += len(batch)
    return count


def redraw_data(lesson: Lesson, student: str) -> None:
    """The earlier data is kept, for any work that was done with it."""
    take_in_folders(lesson.course, lesson.name, [student])  # which was not done with the new
    shelf = lesson.course.store.issued
    with lesson.course.store.transaction():
        before = shelf.get(lesson.name, student)
        shelf.put(lesson.name, {student: next_draw(lesson, student, before)})


def next_draw(lesson: Lesson, student: str, before: Issued | None) -> Issued:
    if before is None:
        return _drawn(lesson, student, [], latest_handout(lesson.course, lesson.name))
    issued = _drawn(lesson, student, [*before.replaced, before.own], before.handout)
    issued.replaced_hidden = before.replaced_hidden | {len(before.replaced): before.hidden}
    return issued


def issued_variant(lesson: Lesson, student: str, draw: int | None = None) -> Variant:
    """The student's present data, or with `draw`, counted from 0, what they had before."""
    issued = lesson.course.store.issued.get(lesson.name, student)
    if issued is None:
        raise Ungradable(
            f"No data was issued to {student} for {lesson.name}. Check that the id is on the "
            f"roster, spelt the same way, then run `betahat release {lesson.name}`."
        )
    if draw is None or draw >= len(issued.replaced):
        return Variant(as_dataset(issued.own), as_dataset(issued.hidden))
    hidden = issued.replaced_hidden.get(draw)
    hidden = hidden or _drawn(lesson, student, issued.replaced[:draw]).hidden
    return Variant(as_dataset(issued.replaced[draw]), as_dataset(hidden))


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


def _drawn(lesson: Lesson, student: str, replaced: list[StoredDataset], handout: int = 0) -> Issued:
    variant = draw_variant(
        lesson.assignment, lesson.course.key, lesson.name, student, len(replaced)
    )
    try:
        return Issued(
            own=_stored(variant.own),
            hidden=_stored(variant.hidden),
            replaced=replaced,
            handout=handout,
        )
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
