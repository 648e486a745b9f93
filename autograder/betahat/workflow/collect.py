"""`collect`: records the work in an LMS download or nbgrader's folder exchange as attempts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, Literal

from betahat.course.attempts import AttemptRecorder, hand_ins
from betahat.course.course import Course
from betahat.course.edits import take_in_folders
from betahat.course.final_scores import Scorer
from betahat.course.mirror import mirror
from betahat.course.records import Attempt, Source
from betahat.course.submissions import Submission
from betahat.dates import parse_time
from betahat.errors import BetahatError
from betahat.files.reading import read_folder
from betahat.lms.downloads import Upload, read_submissions

UPLOADS_TO_JUDGE_BY = 5

Filed = Literal["new", "replaced", "unchanged", "older"]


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
    *,
    worksheet: Path | None = None,
) -> Collection:
    """Record each upload that is not yet an attempt. `worksheet` has Moodle's times."""
    collection, recorder = Collection(), AttemptRecorder(course, assignment)
    with course.locked(assignment):
        if archive:
            found = _from_download(course, assignment, archive, worksheet, recorder, collection)
        else:
            found = _from_exchange(course, assignment, recorder, collection)
        for student, uploads in found:
            if wanted(student):
                _record(course, assignment, student, uploads, recorder, collection)
        mirror(course, assignment, sorted(chain.from_iterable(collection.filed.values())))
    return collection


def hand_in(
    course: Course,
    assignment: str,
    student: str,
    files: Mapping[str, bytes],
    *,
    source: Source = "download",
    **facts: Any,
) -> Filed:
    """Record one upload. `facts` are an attempt's, such as `submitted_at` and `order`."""
    collection, recorder = Collection(), AttemptRecorder(course, assignment)
    with course.locked(assignment):
        upload = recorder.prepare(student, Submission.of(files), source, **facts)
        _record(course, assignment, student, [upload], recorder, collection)
        mirror(course, assignment, [student])
    return next(iter(collection.filed))


def _record(
    course: Course,
    assignment: str,
    student: str,
    uploads: Iterable[Attempt],
    recorder: AttemptRecorder,
    collection: Collection,
) -> None:
    take_in_folders(course, assignment, [student])
    before = hand_ins(course, assignment, student)
    prepared = list(uploads)
    if not prepared:
        return
    with course.store.transaction():
        latest = [recorder.add_unless_known(student, upload) for upload in prepared][-1]
    after = hand_ins(course, assignment, student)
    last = after[-1]
    if course.store.selections.last(assignment, student):
        scorer = Scorer(course, assignment)
        if (chosen := scorer.chosen(student, before)) and not scorer.chosen(student, after):
            collection.remarks.append(
                f"{student}: this is newer work, so your choice of attempt {chosen.number} no "
                f"longer holds. `betahat choose {assignment} {student}` lists the attempts."
            )
    filed: Filed = "new"
    if last.number != latest.number or latest.content != prepared[-1].content:
        filed = "older"
    elif before:
        filed = "unchanged" if last.work == before[-1].work else "replaced"
    collection.filed[filed].append(student)
    undated = not (latest.order or latest.listed_at)
    if filed == "replaced" and undated and any(last.work == earlier.work for earlier in before):
        collection.remarks.append(
            f"{student}: this goes back to work that was collected before, and nothing in the "
            f"download says when it was sent, so it counts. If the download is an old one, "
            f"`betahat choose {assignment} {student} {before[-1].number}` undoes that."
        )
    if last.marked_late and not last.since:
        collection.remarks.append(
            f"{student}: the LMS calls this late but gives no time, so nothing is taken off. "
            "The LMS's own late policy can do that."
        )


def _from_download(
    course: Course,
    assignment: str,
    archive: Path,
    worksheet: Path | None,
    recorder: AttemptRecorder,
    collection: Collection,
) -> Iterator[tuple[str, Iterator[Attempt]]]:
    people = list(course.roster().values())
    if not people:
        raise BetahatError("The roster is empty. Run `betahat roster import FILE` first.")
    download = read_submissions(
        archive,
        people,
        assignment=assignment,
        timezone=course.settings.timezone,
        max_mb=course.settings.limits.submission_mb,
        max_files=course.limits.files,
        worksheet=worksheet,
    )
    remaining = iter(download.uploads)
    first = list(islice(remaining, UPLOADS_TO_JUDGE_BY))
    _require_this_assignment(course, assignment, archive, [upload.files for upload in first])

    def prepared(upload: Upload) -> Attempt:
        collection.remarks += [f"{upload.student}: {problem}" for problem in upload.problems]
        facts = ("submitted_at", "time_source", "order", "marked_late", "lms_names")
        known = {fact: getattr(upload, fact) for fact in facts}
        return recorder.prepare(upload.student, Submission.of(upload.files), "download", **known)

    for student, uploads in groupby(chain(first, remaining), key=lambda upload: upload.student):
        yield student, map(prepared, uploads)
    collection.unmatched += map(str, download.unmatched)
    collection.remarks += download.remarks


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
    for ids in (Submission(files).cell_ids() for files in uploads):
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


def _from_exchange(
    course: Course, assignment: str, recorder: AttemptRecorder, collection: Collection
) -> Iterator[tuple[str, Iterator[Attempt]]]:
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
    for student, own in folders.items():
        yield student, _exchange_attempts(course, own, recorder, collection)


def _exchange_attempts(
    course: Course, folders: Iterable[Path], recorder: AttemptRecorder, collection: Collection
) -> Iterator[Attempt]:
    found = []
    for folder in folders:
        student, _, stamp, *_ = folder.name.split("+")
        try:
            time = parse_time(stamp, UTC)
            files = read_folder(
                folder,
                ignore=course.nbgrader.ignore,
                max_mb=course.settings.limits.submission_mb,
                max_files=course.limits.files,
            ).files
        except BetahatError as error:
            collection.unmatched.append(f"{folder.name}: {error}")
            continue
        facts = {"submitted_at": time, "time_source": "nbgrader's exchange"}
        found.append((time, recorder.prepare(student, Submission.of(files), "exchange", **facts)))
        if not _could_be_owned_by(folder, student):
            collection.remarks.append(f"{student}: {folder.name} was made by another account.")
    yield from (attempt for _, attempt in sorted(found, key=lambda pair: pair[0]))


def _could_be_owned_by(folder: Path, student: str) -> bool:
    try:
        return folder.owner() in (student, f"jupyter-{student}", "jovyan")
    except KeyError:  # an account that this machine has no name for
        return True
