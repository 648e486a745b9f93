"""`grade`: every attempt that may count, on all cores, with one writer."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import chain, islice

from betahat.course.attempts import HandIn, hand_ins
from betahat.course.course import Course
from betahat.course.edits import take_in_folders
from betahat.course.final_scores import Scorer, Tally, final_scores, students_with_work
from betahat.course.marks import automatic_result
from betahat.course.mirror import mirror
from betahat.course.records import Folders, Graded
from betahat.course.submissions import Submission
from betahat.grading.grader import Assessment, Effort, GradableAssignment, Grader
from betahat.grading.preload import class_imports
from betahat.results import QuestionResult, StudentResult
from betahat.runner import Runner
from betahat.workflow import Progress, silent

SAVE_EVERY_SECONDS = 1.0

Task = tuple[str, HandIn]


@dataclass(frozen=True)
class Change:
    """How grading changed one student's automatic marks, and why."""

    student: str
    cause: str
    before: str
    after: str
    details: list[str]


@dataclass
class GradeSummary:
    efforts: Counter[Effort] = field(default_factory=Counter)
    changes: list[Change] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


def grade_class(
    course: Course,
    assignment: str,
    *,
    students: Sequence[str] | None = None,
    jobs: int | None = None,
    force: bool = False,
    sandbox: bool = True,
    progress: Progress = silent,
) -> GradeSummary:
    summary = GradeSummary()
    with course.locked(assignment):
        gradable = GradableAssignment(course, assignment)
        chosen = students_with_work(course, assignment)
        chosen = chosen if students is None else sorted(set(students) & set(chosen))
        unreadable = take_in_folders(course, assignment, chosen)
        scorer = Scorer(course, assignment)
        tasks = [
            (student, hand_in)
            for student in chosen
            if student not in unreadable
            for hand_in in _distinct(scorer.rivals(student, hand_ins(course, assignment, student)))
        ]
        preload = chain(gradable.scheme.preload, class_imports(course, assignment, chosen))
        runner = course.runner(preload, jobs=jobs, sandbox=sandbox)
        grader = Grader(gradable, runner)
        unsaved: list[Assessment] = []
        mirrored: set[str] = set()

        def save() -> None:
            graded = sorted({done.graded.result.id for done in unsaved})
            before = {student: _shown(course, assignment, student) for student in graded}
            grader.save(unsaved)
            mirror(course, assignment, graded)
            mirrored.update(graded)
            for student in graded:
                if change := _change(scorer, before[student], _shown(course, assignment, student)):
                    summary.changes.append(change)
            unsaved.clear()

        last_saved = time.monotonic()
        progress(0, len(tasks))
        for done in _in_parallel(lambda task: grader.assess(*task, force=force), tasks, runner):
            unsaved += [done] if done.effort != "unchanged" else []
            summary.efforts[done.effort] += 1
            if time.monotonic() - last_saved > SAVE_EVERY_SECONDS:
                save()
                last_saved = time.monotonic()
            progress(summary.efforts.total(), len(tasks))
        save()
        mirror(course, assignment, [student for student in chosen if student not in mirrored])
        summary.tally = Tally.of(final_scores(course, assignment, students))
    summary.changes.sort(key=lambda change: change.student)
    return summary


def mark_files(
    course: Course, assignment: str, student: str, files: Mapping[str, bytes], *, sandbox: bool
) -> StudentResult:
    """The automatic marks for these files. Nothing is stored."""
    gradable = GradableAssignment(course, assignment, record=False)
    with course.runner(gradable.scheme.preload, jobs=1, sandbox=sandbox) as runner:
        done = Grader(gradable, runner).assess_files(student, Submission.of(files))
    return Scorer(course, assignment).automatic(done.graded)


def _distinct(attempts: Sequence[HandIn]) -> list[HandIn]:
    return list({hand_in.content: hand_in for hand_in in reversed(attempts)}.values())


def _in_parallel(
    assess: Callable[[Task], Assessment], tasks: Sequence[Task], runner: Runner
) -> Iterator[Assessment]:
    threads = runner.jobs + 1  # the spare one repairs and marks while the others wait on runs
    waiting = iter(tasks)
    running: set[Future[Assessment]] = set()
    # The runner closes first, which on Ctrl-C frees the threads that the pool waits for.
    with ThreadPoolExecutor(threads) as pool, runner:
        try:
            while True:
                # Only a few are in hand at once, so memory does not grow with the class.
                room = 4 * threads - len(running)
                running |= {pool.submit(assess, task) for task in islice(waiting, room)}
                if not running:
                    return
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _shown(course: Course, assignment: str, student: str) -> tuple[str, Graded] | None:
    """The automatic marks that the gradebook has, with the digest of their files."""
    shown = (course.store.folders.get(assignment, student) or Folders()).autograded
    graded = shown and automatic_result(course, assignment, student, shown.content)
    return (shown.content, graded) if shown and graded else None


def _change(
    scorer: Scorer, before: tuple[str, Graded] | None, after: tuple[str, Graded] | None
) -> Change | None:
    if before is None or after is None:
        return None
    then, now = before[1].result, scorer.automatic(after[1])
    if before[1].not_on_handout:
        then = scorer.automatic(before[1])
    old, new = ({(q.notebook, q.name): q for q in result.questions} for result in (then, now))
    details = [
        detail
        for key in (new | old if old and new else {})
        if (detail := _detail(old.get(key), new.get(key)))
    ]
    if not details and then.status == now.status:
        return None
    if before[0] != after[0]:
        cause = "new submission"
    elif (before[1].edition, before[1].void) != (after[1].edition, after[1].void) and details:
        cause = "the assignment changed"
    else:
        cause = "graded again"
    return Change(now.id, cause, _total(then), _total(now), details)


def _detail(old: QuestionResult | None, new: QuestionResult | None) -> str | None:
    if old is None or new is None:
        return f"{new.name} added" if new else f"{old.name if old else ''} removed"
    if (old.score, old.max_score) == (new.score, new.max_score):
        return None
    if old.verdict != new.verdict:
        why = f"{old.verdict} → {new.verdict}".replace("_", " ")
    else:
        why = "points changed" if old.max_score != new.max_score else "credit changed"
    return f"{new.name} {_mark(old)} → {_mark(new)} ({why})"


def _mark(question: QuestionResult) -> str:
    return (
        f"{'?' if question.score is None else format(question.score, 'g')}/{question.max_score:g}"
    )


def _total(result: StudentResult) -> str:
    if result.score is None:
        return "needs attention"
    return f"{result.score:g}/{result.max_score:g}"
