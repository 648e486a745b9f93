import pytest

from tests.cli.in_process import attempt


@pytest.fixture
def run(room, monkeypatch):
    monkeypatch.chdir(room.root)
    return attempt
