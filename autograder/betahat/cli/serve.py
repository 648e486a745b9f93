"""serve."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from betahat.cli.arguments import this_course
from betahat.cli.terminal import say

if TYPE_CHECKING:
    from betahat.web.server import LocalServer

PORT = 8642


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = PORT,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    url: Annotated[
        str, Option(help="The https address under which a proxy offers the pages.")
    ] = "",
) -> None:
    """Run this course from a browser: the class, grading, marking and the grades."""
    import asyncio

    from betahat.course.live import LiveCourse
    from betahat.web import server

    with this_course() as course:
        root = course.root
    asyncio.run(server.serve(LiveCourse(root), port, url, browser=not no_browser, ready=_announce))


def _announce(server: "LocalServer") -> None:
    print(server.address, flush=True)
    say("Open that address, and keep it to yourself: it gives full access. Ctrl-C stops serving.")
    if not server.login.public_url:
        tunnel = f"ssh -N -L {server.port}:127.0.0.1:{server.port} USER@THIS-MACHINE"
        say(f"From another computer, first run there: {tunnel}")
