import os
import shutil

import pytest
from hypothesis import settings

from tests.classroom import Classroom, released_course

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["TZ"] = "UTC"  # which a new course takes for its own


@pytest.fixture(scope="session")
def program():
    """Find a program on PATH. A missing one skips the test, except in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        return stop(f"{name} is not installed")

    return find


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
