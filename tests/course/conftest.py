import shutil

import pytest

from tests.course.classroom import Classroom, released_course


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return released_course(tmp_path_factory.mktemp("released") / "course")


@pytest.fixture
def room(released, tmp_path):
    """A fresh copy of a course in which least_squares has been released to a simulated class."""
    with Classroom(shutil.copytree(released, tmp_path / "course")) as classroom:
        yield classroom


@pytest.fixture(scope="module")
def shared_room(released, tmp_path_factory):
    """Like `room`, for a module that grades one big class and then looks at each student."""
    with Classroom(shutil.copytree(released, tmp_path_factory.mktemp("shared") / "c")) as classroom:
        yield classroom
