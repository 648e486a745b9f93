"""The process of one job: it runs a step, and reports on stdout in lines of JSON."""

import contextlib
import json
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.errors import BetahatError
from betahat.lms.exports import feedback_archive
from betahat.reports.wording import counted
from betahat.runner import RunnerError
from betahat.web.done import Done
from betahat.workflow import Progress, adjust
from betahat.workflow.collect import collect
from betahat.workflow.feedback import write_feedback
from betahat.workflow.grade import grade_class
from betahat.workflow.release import release


def _release(course: Course, name: str, progress: Progress, *, class_file: bool | None) -> Done:
    lesson = Lesson(course, name)
    released = release(lesson, zips=class_file is False, class_file=class_file, progress=progress)
    if class_file is not None:
        course.change_settings({"class_file": class_file})
    adjust.offer(course, name)
    return Done(
        f"Released to {counted(released.students, 'student')}, {released.newly_drawn} with newly "
        "drawn data. The model answers earn full marks."
    )


def _collect(course: Course, name: str, progress: Progress, *, work: str, worksheet: str) -> Done:
    found = collect(course, name, Path(work), worksheet=Path(worksheet) if worksheet else None)
    filed = found.filed
    total = sum(map(len, filed.values()))
    details = [f"Not collected: {line}" for line in found.unmatched] + found.remarks
    details += [f"{id}: replaced by newer work" for id in filed["replaced"]]
    details += [f"{id}: kept as an earlier attempt" for id in filed["older"]]
    return Done(
        f"Collected {counted(total, 'submission')}: {len(filed['new'])} new, "
        f"{len(filed['replaced'])} replaced, {len(filed['unchanged'])} unchanged.",
        details=details,
        warning=bool(found.unmatched) or not total,
    )


def _grade(course: Course, name: str, progress: Progress, *, force: bool) -> Done:
    summary = grade_class(course, name, force=force, progress=progress)
    tally = summary.tally
    message = f"{len(tally.scores):,} graded, {len(tally.missing):,} missing."
    message += f" {counted(tally.awaiting, 'answer')} to mark by hand." if tally.awaiting else ""
    details = [f"Not graded: {line}" for line in tally.attention]
    details += [
        f"{c.student}: automatic marks {c.before} → {c.after}, {c.cause}. {'; '.join(c.details)}"
        for c in summary.changes
    ]
    return Done(message, details=details, warning=bool(tally.attention))


def _feedback(course: Course, name: str, progress: Progress, *, out: str, worksheet: str) -> Done:
    pages = write_feedback(course, name, progress=progress)
    people, archive = list(course.roster().values()), Path(out)
    template = Path(worksheet) if worksheet else None
    left_out = feedback_archive(pages, people, archive, template=template)
    advice = (
        'In Moodle, "Upload multiple feedback files in a zip" takes this zip.'
        if template
        else "Give each student their own page, never the whole zip."
    )
    return Done(
        f"Wrote {counted(len(pages), 'page')}. {advice}",
        details=[f"Not in the zip: {id}, {why}" for id, why in left_out.items()],
        warning=bool(left_out),
        file=f"{archive.parent.name}/{archive.name}",
    )


STEPS: dict[str, Callable[..., Done]] = {
    "release": _release,
    "collect": _collect,
    "grade": _grade,
    "feedback": _feedback,
}


def main(order: str) -> None:
    root, name, step, arguments = json.loads(order)
    with os.fdopen(os.dup(1), "w") as reports:
        os.dup2(2, 1)  # a solutions module may print

        def report(*line: object) -> None:
            print(json.dumps(line), file=reports, flush=True)

        try:
            with Course(Path(root)) as course:
                done = STEPS[step](course, name, lambda *n: report("progress", *n), **arguments)
            report("done", asdict(done))
        except (BetahatError, RunnerError, OSError) as error:
            report("failed", {"message": str(error)})


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):  # stopped, or the server has gone
        main(sys.argv[1])
