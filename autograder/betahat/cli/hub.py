"""hub and doctor."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from betahat.cli.terminal import inert, say
from betahat.errors import BetahatError


def hub() -> None:
    """Serve this course as a JupyterHub service. The Hub starts it."""
    if find_spec("jupyterhub") is None:
        raise BetahatError("The service needs JupyterHub: install betahat with its `hub` extra.")
    from betahat.hub.service import serve

    serve(Path.cwd())


def doctor(
    rebuild: Annotated[
        bool, Option("--rebuild", help="First make a lost database again, from what is left.")
    ] = False,
) -> None:
    """Check versions, the sandbox, the course and any Hub, and say how to mend them."""
    from betahat.cli.doctor import examine

    if rebuild:
        from betahat.workflow import rebuild as step

        say("\n".join(step.rebuild(Path.cwd())))
    healthy = True
    for diagnosis in examine(Path.cwd()):
        print(f"{diagnosis.state:<8}{diagnosis.topic:<10}{inert(diagnosis.text)}", flush=True)
        healthy &= diagnosis.state != "problem"
    raise Exit(0 if healthy else 1)
