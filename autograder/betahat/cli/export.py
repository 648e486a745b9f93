"""feedback, report, export and gradescope."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from betahat.cli.arguments import (
    AssignmentName,
    NoSandbox,
    Template,
    opened,
    require_graded,
    say_if_not_final,
)
from betahat.cli.terminal import (
    print_data,
    progress_bar,
    say,
    say_by_reason,
    say_list,
    say_next,
    short_path,
)
from betahat.errors import BetahatError
from betahat.reports.wording import counted

Output = Annotated[Path | None, Option("--output", "-o", dir_okay=False, help="Where to write it.")]


class Format(StrEnum):
    json = "json"
    csv = "csv"
    canvas = "canvas"
    moodle = "moodle"
    blackboard = "blackboard"
    brightspace = "brightspace"


def feedback(
    assignment: AssignmentName,
    show_answers: Annotated[
        bool | None,
        Option("--show-answers/--hide-answers", help="Show the right values. Remembered."),
    ] = None,
    release: Annotated[
        bool, Option("--release", help="Let students on a Hub fetch feedback that was held.")
    ] = False,
    archive: Annotated[
        Path | None, Option(dir_okay=False, help="Also zip the pages, to upload to an LMS.")
    ] = None,
    template: Template = None,
) -> None:
    """Write each student's feedback page, feedback/<id>/<assignment>/<assignment>.html."""
    from betahat.workflow.feedback import release_feedback, write_feedback

    if template and not archive:
        raise BetahatError("--template names the folders in a zip, so it needs --archive FILE.zip.")
    with opened(assignment) as (course, name):
        require_graded(course, name)
        if show_answers is not None:
            course.change_settings({"show_answers": show_answers}, name)
        with progress_bar("Writing feedback") as progress:
            pages = write_feedback(course, name, progress=progress)
        if release:
            release_feedback(course, name)
        shown = "shown" if course.settings.policy(name).show_answers else "hidden (--show-answers)"
        say(
            f"Wrote {counted(len(pages), 'page')} in feedback/<id>/{name}/. "
            f"Right values are {shown}."
        )
        if waiting := say_if_not_final(course, name).awaiting:
            say(
                f"{counted(waiting, 'answer')} still to mark: `betahat review {name}`.",
                "yellow",
            )
        if archive:
            from betahat.lms.exports import feedback_archive

            people = list(course.roster().values())
            archive.parent.mkdir(parents=True, exist_ok=True)
            left_out = feedback_archive(pages, people, archive, template=template)
            say_by_reason(f"Not in {archive}:", left_out.items())
    if template:
        say_next(f'in Moodle, "Upload multiple feedback files in a zip" takes {archive}.')
    elif archive:
        say_next(f"give each student their own page from {archive}, never the whole zip.")
    else:
        say_next("hand them back; --archive FILE.zip zips them.")


def report(assignment: AssignmentName) -> None:
    """Write reports/<assignment>.html, which tells you what to reteach."""
    from betahat.workflow.report import write_report

    with opened(assignment) as (course, name):
        require_graded(course, name)
        say_if_not_final(course, name)
        say_next(f"open {short_path(write_report(course, name))} in a browser.")


def export(
    assignment: AssignmentName,
    format: Annotated[
        Format, Option("--format", "-f", help="Or the LMS to fill in for.")
    ] = Format.csv,
    template: Template = None,
    column: Annotated[
        str | None, Option(help="The sheet's column, if it is not named like the assignment.")
    ] = None,
    include_unfinished: Annotated[
        bool,
        Option("--include-unfinished", help="Send scores that still await a manual mark, too."),
    ] = False,
    output: Output = None,
) -> None:
    """Print the marks as JSON or CSV, write them as a workbook, or fill in an LMS's grade sheet."""
    from betahat.files.writing import write_file
    from betahat.workflow.export import export_scores

    with opened(assignment) as (course, name):
        if not course.store.results.count(name):
            say(f"Nothing has been graded yet. Run `betahat grade {name}`.", "yellow")
        exported = export_scores(
            course,
            name,
            format.value,
            template=template,
            column=column,
            include_unfinished=include_unfinished,
            workbook=output is not None and output.suffix.lower() == ".xlsx",
        )
    content, results, notes = exported.content, exported.results, exported.notes
    if exported.suffix == ".xls" and not (output and output.suffix == exported.suffix):
        notes.append(f"This sheet is tab-delimited, so name it {exported.suffix}.")
    say_list("To know:", notes)
    say_by_reason("No score was filled in for:", exported.held.items())
    if exported.sent is not None:
        say(f"Filled in {counted(len(exported.sent), 'score')}.")
    if output:
        write_file(output, content)
        say(f"Wrote {output}.")
    else:
        print_data(content)
    if not include_unfinished and any(result.awaiting_manual for result in results):
        say_next(f"mark the written answers with `betahat review {name}`, and export again.")
    elif output and exported.sent:
        say_next(f"import {output} in {format.value.title()}.")


def gradescope(
    assignment: AssignmentName, output: Output = None, no_sandbox: NoSandbox = False
) -> None:
    """Build an autograder zip for Gradescope, which holds the data issued so far."""
    from betahat.files.writing import write_file
    from betahat.gradescope.autograder import autograder_zip

    with opened(assignment) as (course, name):
        path = output or course.root / "reports" / f"{name}-gradescope.zip"
        write_file(path, autograder_zip(course, name, sandbox=not no_sandbox))
    say("The zip holds the solutions and every student's data: never give it to students.")
    say_next(f"upload {short_path(path)}, and again whenever you release to a new student.")
