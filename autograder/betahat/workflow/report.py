"""`report`: the page that tells the instructor what to reteach."""

from io import BytesIO
from pathlib import Path

from betahat.course.course import Course
from betahat.course.final_scores import final_scores, title_of
from betahat.errors import AuthorError
from betahat.files.writing import write_file
from betahat.reports.class_report import Illustration, Link, report_page


def class_report(course: Course, assignment: str, link: Link | None = None) -> str:
    return report_page(
        list(final_scores(course, assignment)),
        title=title_of(course, assignment),
        illustration=_class_plot(course, assignment) if course.has_own_data(assignment) else None,
        link=link,
    )


def write_report(course: Course, assignment: str) -> Path:
    path = course.root / "reports" / f"{assignment}.html"
    write_file(path, class_report(course, assignment).encode())
    return path


def _class_plot(course: Course, name: str) -> Illustration | None:
    from matplotlib.figure import Figure

    from betahat.course.issued_data import as_dataset
    from betahat.course.lesson import Lesson

    illustrate = Lesson(course, name).assignment.illustrate
    removed = set(course.store.removed.students(""))
    issued = {s: data for s, data in course.store.issued.all(name).items() if s not in removed}
    if illustrate is None or not issued:
        return None
    figure = Figure(figsize=(7.5, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    try:
        caption = illustrate(axes, [as_dataset(record.own) for record in issued.values()])
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise AuthorError(f"solutions/{name}.py: the class plot failed with {cause}") from error
    title = axes.get_title()
    axes.set_title("")  # the page sets it as a heading
    picture = BytesIO()
    figure.savefig(picture, format="png")
    return Illustration(title, str(caption or ""), picture.getvalue())
