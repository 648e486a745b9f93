import shutil

import pytest

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.lms.people import Person
from betahat.workflow.init import create_course
from betahat.workflow.release import release
from tests.formgrader.classroom import NAME, STUDENTS, Classroom, isolate_jupyter
from tests.seeds import seeded


@pytest.fixture(scope="session")
def released_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("formgrader") / "stats101"
    create_course(seeded(root))
    with Course(root) as course:
        course.enrol([Person(id=id, name=f"Simulated student {id}") for id in STUDENTS])
        release(Lesson(course, NAME))
    return root


@pytest.fixture
def room(released_once, tmp_path, monkeypatch):
    isolate_jupyter(monkeypatch, tmp_path)
    return Classroom(shutil.copytree(released_once, tmp_path / "stats101"))
