"""`collect`: from an LMS download or nbgrader's folder exchange into submitted/."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from pathlib import Path

from betahat.course.course import Course
from betahat.course.submissions import Filed, Submission, file_attempts
from betahat.errors import BetahatError, Ungradable
from betahat.lms.archives import read_submissions
from betahat.nbgrader_io.timestamps import parse_timestamp
from betahat.notebooks.folder import read_folder
from betahat.notebooks.parse import grade_id, parse_notebook

UPLOADS_TO_JUDGE_BY = 5


@dataclass
class Collection:
    filed: dict[Filed, list[str]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[str] = field(default_factory=list)  # each with its reason
    remarks: list[str] = field(default_factory=list)


def collect(
    course: Course,
    assignment: str,
    archive: Path | None,
    wanted: Callable[[str], bool] = lambda student: True,
) -> Collection:
    collection = Collection()
    with course.locked(assignment):
        found = (
            _from_download(course, assignment, archive, collection)
            if archive
            else _from_exchange(course, assignment, collection)
        )
        for student, attempts in found:
            if wanted(student):
                filed = file_attempts(course, assignment, student, attempts)
                collection.filed[filed].append(student)
    return collection


def _from_download(
    course: Course, assignment: str, archive: Path, collection: Collection
) -> Iterator[tuple[str, list[Submission]]]:
    people = list(course.roster().values())
    if not people:
        raise BetahatError("The roster is empty. Run `betahat roster import FILE` first.")
    download = read_submissions(
        archive, people, assignment=assignment, timezone=course.settings.timezone
    )
    remaining = iter(download.uploads)
    first = list(islice(remaining, UPLOADS_TO_JUDGE_BY))
    _require_this_assignment(course, assignment, archive, [upload.files for upload in first])
    for student, group in groupby(chain(first, remaining), key=lambda upload: upload.student):
        uploads = list(group)
        collection.remarks += [f"{student}: {p}" for upload in uploads for p in upload.problems]
        if uploads[-1].marked_late and not uploads[-1].submitted_at:
            collection.remarks.append(
                f"{student}: the LMS calls this late but gives no time, so nothing is taken off. "
                "The LMS's own late policy can do that."
            )
        yield student, [Submission.of(upload.files, upload.submitted_at) for upload in uploads]
    collection.unmatched += map(str, download.unmatched)


def _require_this_assignment(
    course: Course, assignment: str, archive: Path, uploads: Sequence[Mapping[str, bytes]]
) -> None:
    """Canvas calls every download submissions.zip, and the wrong one would replace good work."""
    names = sorted(course.gradebook.assignments(), key=lambda name: name != assignment)
    cells = {
        name: {
            id for notebook in course.gradebook.notebooks(name).values() for id in notebook.cells
        }
        for name in names
    }
    likeliest: Counter[str] = Counter()
    for ids in map(_cell_ids, uploads):
        shares = {name: len(ids & known) / (len(ids | known) or 1) for name, known in cells.items()}
        if max(shares.values(), default=0) > 0.5:
            likeliest[max(shares, key=shares.__getitem__)] += 1  # a tie goes to this assignment
    for name, votes in likeliest.items():
        # One student's wrong upload is collected, and grading brings it to attention.
        if name != assignment and votes > max(1, len(uploads) / 2) and cells.get(assignment):
            raise BetahatError(
                f"{archive.name} holds notebooks for {name}, not {assignment}. Nothing was "
                f"collected. Name the other download, or run `betahat collect {name}` on this one."
            )


def _cell_ids(files: Mapping[str, bytes]) -> set[str]:
    ids: set[str] = set()
    for content in (content for name, content in files.items() if name.endswith(".ipynb")):
        with suppress(Ungradable):
            ids.update(filter(None, map(grade_id, parse_notebook(content)["cells"])))
    return ids


def _from_exchange(
    course: Course, assignment: str, collection: Collection
) -> Iterator[tuple[str, list[Submission]]]:
    """nbgrader's own collect follows links, and stops the class at one odd folder."""
    if course.nbgrader.setting(["ExchangeFactory"], "collect") is not None:
        raise BetahatError(
            "This course does not use the folder exchange. betahat's Hub service files submissions "
            f"as they arrive; with any other exchange, run `nbgrader collect {assignment}`."
        )
    inbound = course.nbgrader.exchange_root / course.nbgrader.course_id / "inbound"
    if not inbound.is_dir():
        raise BetahatError(
            f"There is no exchange at {inbound}. To collect from an LMS, name its download: "
            f"`betahat collect {assignment} submissions.zip`."
        )
    roster = course.roster()
    folders = defaultdict(list)
    for folder in sorted(inbound.glob(f"*+{assignment}+*")):
        student = folder.name.partition("+")[0]
        if student in roster:
            folders[student].append(folder)
        else:
            collection.unmatched.append(f"{folder.name}: {student} is not on the roster")
    for student, attempts in folders.items():
        if readable := list(_exchange_attempts(course, attempts, collection)):
            yield student, sorted(readable, key=lambda attempt: str(attempt.submitted_at))


def _exchange_attempts(
    course: Course, folders: Iterable[Path], collection: Collection
) -> Iterator[Submission]:
    for folder in folders:
        student, _, stamp, *_ = folder.name.split("+")
        try:
            files = read_folder(folder, max_mb=course.settings.limits.submission_mb).files
            yield Submission.of(files, parse_timestamp(stamp))
        except BetahatError as error:
            collection.unmatched.append(f"{folder.name}: {error}")
            continue
        if not _could_be_owned_by(folder, student):
            collection.remarks.append(f"{student}: {folder.name} was made by another account.")


def _could_be_owned_by(folder: Path, student: str) -> bool:
    try:
        return folder.owner() in (student, f"jupyter-{student}", "jovyan")
    except KeyError:  # an account that this machine has no name for
        return True
