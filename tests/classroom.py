"""A real course with a simulated class, for tests that go from hand-in to marks."""

import json
import subprocess
import sys

from betahat.course.course import Course
from betahat.course.final_scores import final_scores
from betahat.course.issued_data import issue_data, issued_variant
from betahat.course.lesson import Lesson
from betahat.lms.people import Person
from betahat.notebooks.parse import grade_id
from betahat.questions.key import Key
from betahat.workflow.demo import answered
from betahat.workflow.grade import grade_class
from betahat.workflow.init import create_course
from betahat.workflow.release import release
from tests.seeds import seeded

A = "least_squares"
STUDENTS = ["s1", "s2", "s3"]
AUTOMATIC_POINTS = 27


def released_course(root):
    create_course(seeded(root))
    with Course(root) as course:
        course.enrol(
            [Person(id=id, name=f"Simulated {id}", email=f"{id}@example.org") for id in STUDENTS]
        )
        release(Lesson(course, A))
    return root


def betahat(*arguments, cwd, check=True, **options):
    command = [sys.executable, "-m", "betahat", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def cell_of(notebook, name):
    return next(cell for cell in notebook["cells"] if grade_id(cell) == name)


def add_cell(notebook, source, *, after):
    at = notebook["cells"].index(cell_of(notebook, after)) + 1
    extra = {"cell_type": "code", "id": f"extra{at}", "metadata": {}, "source": source}
    notebook["cells"].insert(at, extra | {"outputs": [], "execution_count": None})
    return notebook


def lost(result):
    """The verdict of each question that was marked down."""
    assert result.status == "graded", result.notes
    return {q.name: q.verdict for q in result.questions if q.score not in (None, q.max_score)}


def question(result, name):
    return next(q for q in result.questions if q.name == name)


class Classroom:
    def __init__(self, root):
        self.root = root
        self.course = Course(root)
        self.lesson = Lesson(self.course, A)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.course.__exit__(*exception)

    def enrol(self, *students):
        self.course.enrol([Person(id=student) for student in students])
        issue_data(self.lesson, students)

    def key(self, student):
        return Key(self.lesson.assignment, issued_variant(self.lesson, student).own)

    def notebook(self, **answers):
        """The model answers, except for those given."""
        return answered(self.lesson, {"interpretation": "It goes up.", **answers})

    def hand_in(self, student, notebook=None, *, name=f"{A}.ipynb", at=None, files=None):
        folder = self.course.folder("submitted", A, student)
        folder.mkdir(parents=True, exist_ok=True)
        notebook = self.notebook() if notebook is None else notebook
        content = notebook if isinstance(notebook, bytes) else json.dumps(notebook).encode()
        extra = {"timestamp.txt": at.encode()} if at else {}
        for path, body in {name: content, **extra, **(files or {})}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(body)
        return folder

    def edit(self, path, old, new):
        text = (self.root / path).read_text(encoding="utf-8")
        assert old in text
        (self.root / path).write_text(text.replace(old, new, 1), encoding="utf-8")

    def grade(self, **options):
        self.course.reload_settings()
        return grade_class(self.course, A, **options)

    def results(self):
        self.course.reload_settings()
        return {result.id: result for result in final_scores(self.course, A)}

    def run(self, *arguments, **options):
        return betahat(*arguments, cwd=self.root, **options)
