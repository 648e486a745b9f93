import pytest

from tests.cli.in_process import attempt
from tests.course.conftest import released, room  # noqa: F401


@pytest.fixture
def run(room, monkeypatch):  # noqa: F811
    monkeypatch.chdir(room.root)
    return attempt
