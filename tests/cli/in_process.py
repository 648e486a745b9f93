"""The real command line in this process, which saves its start-up."""

import io
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from betahat.cli import main


class Done(NamedTuple):
    code: int
    stdout: str
    stderr: str


def attempt(*arguments, cwd=".", typed=""):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ending:
        patch.chdir(Path(cwd).resolve())
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would leave it set
        patch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
        patch.setattr(sys, "argv", ["betahat", *map(str, arguments)])
        for name, stream in {"stdin": io.StringIO(typed), "stdout": out, "stderr": err}.items():
            patch.setattr(sys, name, stream)
        main()
    return Done(ending.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def betahat(*arguments, **options):
    done = attempt(*arguments, **options)
    assert done.code == 0, done.stderr
    return done
