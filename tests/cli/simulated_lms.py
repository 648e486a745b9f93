"""What Canvas and Moodle would hand an instructor for a simulated class."""

import json
from pathlib import Path

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.workflow.demo import answered
from tests.lms.samples import zipped

PROSE = "Each extra unit of x goes with that change in the mean of y."


def canvas_gradebook(students):
    rows = [f'"Student, Sim{n}",{1000 + n},{n:05},s{n:02},A,,' for n in range(1, students + 1)]
    head = "Student,ID,SIS User ID,SIS Login ID,Section,Least Squares (4711),Inference (4712)"
    return "\n".join([head, "    Points Possible,,,,,100.00,100.00", *rows, ""])


def moodle_worksheet(students):
    head = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed"
    rows = [
        f"Participant {70 + n},Sim{n} Student,s{n:02}@example.org,Submitted,,100.00,Yes"
        for n in range(1, students + 1)
    ]
    return "\n".join([head, *rows, ""])


def worked_notebook(root, name, **answers):
    """The model answers but for those given, as the bytes of a notebook file."""
    with Course(Path(root)) as course:
        lesson = Lesson(course, name)
        prose = {q.name: PROSE for q in lesson.assignment.questions.values() if q.written}
        return json.dumps(answered(lesson, prose | answers)).encode()


def canvas_download(root, name, students):
    notebook = worked_notebook(root, name)
    numbers = range(1, students + 1)
    return zipped({f"studentsim{n}_{1000 + n}_{5000 + n}_{name}.ipynb": notebook for n in numbers})
