"""Every command, in the order and groups that --help shows."""

from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

from betahat import __version__
from betahat.cli import adjust, authoring, export, grade, hub, init, review, serve, status

app = Typer(
    help="Own data for every student, marked like a good teaching assistant. "
    "Start with `betahat demo`. All commands but demo and init run in a course folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


roster = Typer(help="Import, list or remove students.", no_args_is_help=True)
roster.command("import")(init.roster_import)
roster.command("list")(init.roster_list)
roster.command("remove")(init.roster_remove)
app.add_typer(roster, name="roster", rich_help_panel="Start")

GROUPS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start": (init.demo, init.init, serve.serve),
    "Run an assignment": (
        grade.release,
        grade.collect,
        grade.grade,
        review.review,
        export.feedback,
        export.report,
        export.export,
    ),
    "Look things up": (status.status, status.explain, status.key, status.mark),
    "Change your mind": (
        adjust.set_,
        adjust.extend,
        adjust.override,
        adjust.void,
        adjust.choose,
        adjust.redraw,
    ),
    "Write your own": (authoring.new, authoring.verify),
    "Deploy": (hub.hub, hub.doctor, export.gradescope),
}
for group, commands in GROUPS.items():
    for command in commands:
        name = command.__name__.rstrip("_")
        app.command(name, rich_help_panel=group)(command)
