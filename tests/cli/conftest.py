import sys

import pytest

from betahat.cli import main
from tests.course.conftest import released, room  # noqa: F401


@pytest.fixture
def run(room, monkeypatch, capfd):  # noqa: F811
    """The command line in this process, which saves its start-up. Gives (code, stdout, stderr)."""
    monkeypatch.chdir(room.root)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would leave it set

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["betahat", *map(str, arguments)])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capfd.readouterr()

    return run
