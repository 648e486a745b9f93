"""`grade`: every submission for an assignment, on all cores, with one writer."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import chain, islice

from betahat.course.course import Course
from betahat.course.final_scores import record_lateness
from betahat.course.submissions import Submission
from betahat.course.tally import Tally
from betahat.grading.grader import Assessment, Effort, Grader, open_scheme
from betahat.grading.preload import class_imports
from betahat.results import StudentResult
from betahat.runner import Runner
from betahat.workflow import Progress, silent
from betahat.workflow.changes import Change, change_in

SAVE_EVERY_SECONDS = 1.0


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
        scheme = open_scheme(course, assignment)
        submitted = course.nbgrader.students_with("submitted", assignment)
        chosen = submitted if students is None else sorted(set(students) & set(submitted))
        in_gradebook = course.gradebook.submitted_students(assignment)
        preload = chain(scheme.preload, class_imports(course, assignment, chosen))
        runner = course.runner(preload, jobs=jobs, sandbox=sandbox)
        grader = Grader(course, assignment, scheme, runner)

        def assess(student: str) -> Assessment:
            return grader.assess(student, force=force or student not in in_gradebook)

        unsaved: list[Assessment] = []
        last_saved = time.monotonic()
        progress(0, len(chosen))
        for assessment in _in_parallel(assess, chosen, runner):
            unsaved.append(assessment)
            summary.efforts[assessment.effort] += 1
            if change := change_in(assessment):
                summary.changes.append(change)
            if time.monotonic() - last_saved > SAVE_EVERY_SECONDS:
                grader.save(unsaved)
                unsaved, last_saved = [], time.monotonic()
            progress(summary.efforts.total(), len(chosen))
        grader.save(unsaved)
        summary.tally = record_lateness(course, assignment, students)
    summary.changes.sort(key=lambda change: change.student)
    return summary


def mark_files(
    course: Course, assignment: str, student: str, files: Mapping[str, bytes], *, sandbox: bool
) -> StudentResult:
    """The automatic marks for these files. Nothing is stored."""
    scheme = open_scheme(course, assignment, record=False)
    with course.runner(scheme.preload, jobs=1, sandbox=sandbox) as runner:
        grader = Grader(course, assignment, scheme, runner)
        return grader.assess(student, Submission.of(files, None), force=True).graded.result


def _in_parallel(
    assess: Callable[[str], Assessment], students: Sequence[str], runner: Runner
) -> Iterator[Assessment]:
    threads = runner.jobs + 1  # the spare one repairs and marks while the others wait on runs
    waiting = iter(students)
    running: set[Future[Assessment]] = set()
    # The runner closes first, which on Ctrl-C frees the threads that the pool waits for.
    with ThreadPoolExecutor(threads) as pool, runner:
        try:
            while True:
                # Only a few are in hand at once, so memory does not grow with the class.
                room = 4 * threads - len(running)
                running |= {pool.submit(assess, student) for student in islice(waiting, room)}
                if not running:
                    return
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
