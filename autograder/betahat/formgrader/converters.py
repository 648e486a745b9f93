"""Generate, Autograde and Generate Feedback."""

from betahat.course.final_scores import Scorer
from betahat.course.lesson import WORKSHEET_FILE, Lesson
from betahat.errors import BetahatError
from betahat.formgrader.request import Request, for_each_assignment
from betahat.grading.plain.assignment import PlainAssignment
from betahat.runner import sandbox_problem
from betahat.selfcheck.files import OWN_PART
from betahat.workflow.feedback import write_feedback
from betahat.workflow.grade import grade_class
from betahat.workflow.release import release

_NO_SANDBOX = (
    "Students' code was not run, because it cannot be confined here. {} To let it read and change "
    "everything that you can, write `use_betahat(c, sandbox=False)` in nbgrader_config.py."
)
_FEEDBACK_SETTINGS = {"preprocessors", "exporter_class", "pre_convert_hook", "post_convert_hook"}


@for_each_assignment
def generate_assignment(request: Request) -> None:
    name = request.assignment
    if not request.own_data:
        _require_no_practice_data(request)
        return request.leave_to_nbgrader()
    if request.stage.no_database:
        raise BetahatError(f"{name} stores each student's data, so it cannot be made with --no-db.")
    released = release(Lesson(request.course, name))
    return request.say(
        f"The model answers earn full marks. The student notebook is in release/{name}/.",
        f"Students with data: {released.students}, of whom newly drawn: {released.newly_drawn}.",
    )


@for_each_assignment
def autograde(request: Request) -> None:
    course, name, settings = request.course, request.assignment, request.stage.config.Betahat
    if not request.own_data and (obstacle := _why_not_ours(request)):
        request.warn(f"nbgrader grades {name} itself, with no sandbox or repair: {obstacle}")
        return request.leave_to_nbgrader()
    if settings.sandbox and (problem := sandbox_problem()):
        raise BetahatError(_NO_SANDBOX.format(problem))
    if not (students := request.students_with("submitted")):
        folder = course.folder("submitted", name, request.students_pattern)
        raise BetahatError(f"There is no work at {folder}. Collect it first.")
    if not request.stage.create_student and (unknown := set(students) - set(course.roster())):
        raise BetahatError(f"Not on the roster: {', '.join(sorted(unknown))}.")
    summary = grade_class(
        course, name, students=students, force=request.stage.force, sandbox=settings.sandbox
    )
    tally = summary.tally
    request.say(*tally.notes)
    request.say(*(f"{c.student}: {c.before} → {c.after}, {c.cause}." for c in summary.changes))
    request.warn(*tally.flags, *filter(None, [Scorer(course, name).unconfirmed_due_time]))
    if tally.scores:
        request.say(
            f"Graded by betahat: {len(tally.scores)}, mean {tally.mean:.1f} of "
            f"{tally.max_score:g}. Answers to mark by hand: {tally.awaiting}."
        )
    if tally.attention:
        request.warn(*tally.attention)
        raise BetahatError(
            f"Not graded, and in need of your attention: {len(tally.attention)} of "
            f"{len(students)}. Such work has no score, which is not a zero."
        )
    return None


@for_each_assignment
def generate_feedback(request: Request) -> None:
    course, name = request.course, request.assignment
    folders = course.store.folders.all(name)
    ours = [s for s in request.students_with("submitted") if s in folders and folders[s].autograded]
    if not request.own_data:
        own_layout = request.stage.config.GenerateFeedback.keys() & _FEEDBACK_SETTINGS
        if not ours or own_layout or _why_not_ours(request):
            return request.leave_to_nbgrader()
    if not ours:
        raise BetahatError(f"There is no graded work on {name} to comment on. Autograde it first.")
    pages = write_feedback(course, name, ours)
    request.say(f"Feedback pages written by betahat: {len(pages)}.")
    if not request.own_data and set(request.students_with("autograded")) - set(ours):
        request.leave_to_nbgrader(without=ours)  # for the work that it graded itself
    return None


def _require_no_practice_data(request: Request) -> None:
    """As in a copied or renamed folder, whose every file nbgrader would hand out."""
    name = request.assignment
    worksheet = request.course.folder("source", name) / WORKSHEET_FILE
    if worksheet.is_file() and OWN_PART in worksheet.read_bytes():
        raise BetahatError(
            f"source/{name}/ holds betahat's practice data, which must not reach students. An "
            f"assignment with own data needs source/{name}/{name}.ipynb, solutions/{name}.py and "
            "betahat.toml; `betahat new` starts one."
        )


def _why_not_ours(request: Request) -> str | None:
    """What keeps betahat from grading a plain assignment."""
    settings = request.stage.config.Betahat
    if not settings.plain:
        return "nbgrader_config.py says `plain=False`."
    try:
        PlainAssignment.load(request.course.nbgrader, request.assignment)
    except BetahatError as error:
        return str(error)
    return sandbox_problem() if settings.sandbox else None
