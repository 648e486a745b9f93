"""A graded class whose written answers await marking. It is graded once, and then copied."""

import json
import shutil
from functools import cache

from betahat.course.final_scores import final_score
from betahat.course.issued_data import issue_data
from betahat.lms.people import Person
from betahat.workflow.collect import hand_in
from tests.classroom import A, Classroom, question

Q = "interpretation"
CLASS = [f"sim-{number:04}" for number in range(1, 6)]
MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'> **bold** [a](/b)"


def to_mark(released, folder):
    return Classroom(shutil.copytree(_graded(released), folder / "course"))


def write(room, student, prose, **answers):
    notebook = room.notebook(**{Q: prose}, **answers)
    hand_in(room.course, A, student, {f"{A}.ipynb": json.dumps(notebook).encode()})


def written(room, student):
    return question(final_score(room.course, A, student), Q)


@cache
def _graded(released):
    with Classroom(shutil.copytree(released, released.parent / "to_mark")) as room:
        room.course.enrol(
            [Person(id=id, name=f"Simulated No{id[-1]}", email=f"{id}@example.org") for id in CLASS]
        )
        issue_data(room.lesson, CLASS)
        for id in CLASS:
            right = room.key(id).right
            prose = (
                f"It moves by {right['beta1_hat']:.3f} and explains {right['r2']:.1%}, not 987.6."
            )
            write(room, id, f"{prose} {MARKUP}\n\nSimulated No{id[-1]} ({id})")
        room.grade()
    return room.root
