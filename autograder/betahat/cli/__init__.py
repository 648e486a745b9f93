"""The command line. Commands import what they need when they run, so that --help is quick."""

import gc
import io
import os
import sys

INTERRUPTED = 130  # also what Typer turns Ctrl-C into


def main() -> None:
    try:
        _run_command()
    except (KeyboardInterrupt, SystemExit) as ending:
        if getattr(ending, "code", INTERRUPTED) != INTERRUPTED:
            raise
        # Not `say`: the imports that it needs may be what was interrupted.
        message = "\nStopped. What was saved is kept: run the command again to finish."
        print(message, file=sys.stderr)
        sys.exit(INTERRUPTED)


def _run_command() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # escape what it cannot encode, as stderr does
        sys.stdout.reconfigure(errors="backslashreplace")
    # The matrices here are tiny, and a pool of BLAS threads only slows the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing pandas would set off hundreds of fruitless collections
    from betahat.cli.app import app
    from betahat.cli.terminal import fail
    from betahat.errors import BetahatError
    from betahat.runner.jobs import RunnerError

    try:
        app(prog_name="betahat")
    except (BetahatError, RunnerError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
    except Exception as error:
        if os.environ.get("BETAHAT_DEBUG"):
            raise
        fail(
            f"betahat itself failed, with {type(error).__name__}: {error}\n"
            "Run the command again with BETAHAT_DEBUG=1 to see where."
        )
    sys.exit(1)
