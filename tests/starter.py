"""The assignment that `new` writes, in a copy of a course, for tests that edit it."""

from betahat.authoring.new import new_assignment
from betahat.course.lesson import Lesson

NAME = "week_3"
MODULE = f"solutions/{NAME}.py"
NOTEBOOK = f"source/{NAME}/{NAME}.ipynb"


def edited_starter(room, path, old, new):
    new_assignment(room.course, NAME)
    room.edit(path, old, new)
    return Lesson(room.course, NAME)
