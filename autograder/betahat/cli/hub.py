"""hub and doctor."""

from importlib.util import find_spec
from pathlib import Path

from typer import Exit

from betahat.cli.terminal import inert
from betahat.errors import BetahatError


def hub() -> None:
    """Serve this course as a JupyterHub service. The Hub starts it."""
    if find_spec("jupyterhub") is None:
        raise BetahatError("The service needs JupyterHub: install betahat with its `hub` extra.")
    from betahat.hub.service import serve

    serve(Path.cwd())


def doctor() -> None:
    """Check versions, the sandbox, the course and any Hub, and say how to mend them."""
    from betahat.cli.doctor import examine

    healthy = True
    for finding in examine(Path.cwd()):
        print(f"{finding.state:<8}{finding.topic:<10}{inert(finding.text)}", flush=True)
        healthy &= finding.state != "problem"
    raise Exit(0 if healthy else 1)
