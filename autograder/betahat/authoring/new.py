"""`new`: a small assignment that works as it stands, for the instructor to grow."""

import keyword

from betahat.authoring.model_answers import write_practice_files
from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.course.template import template_root
from betahat.errors import BetahatError
from betahat.files.writing import write_file


def new_assignment(course: Course, name: str) -> None:
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        raise BetahatError(
            f"{name!r} cannot name an assignment, because it also names a Python module. Use "
            "letters, digits and _, as in week_3."
        )
    course.key  # noqa: B018 - a plain nbgrader course is told to run `init` before any is written
    targets = {
        "starter.py": course.root / "solutions" / f"{name}.py",
        "starter.ipynb": course.source_notebook(name),
    }
    for target in targets.values():
        if target.exists():
            raise BetahatError(f"{target.relative_to(course.root)} exists already.")
    title = name.replace("_", " ").capitalize()
    for starter, target in targets.items():
        text = (template_root() / "solutions" / "starter" / starter).read_text(encoding="utf-8")
        write_file(target, text.replace("A new assignment", title).encode())
    write_practice_files(Lesson(course, name))
