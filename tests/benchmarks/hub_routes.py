"""Every route of the Hub service, by class size, once the whole class has handed in."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.workflow.demo import answered
from betahat.workflow.init import create_course
from tests.benchmarks.timing import print_heading, print_row
from tests.hub.client import Client, notebook_file
from tests.hub.deployment import running_hub
from tests.processes import wait_for
from tests.seeds import seeded

A = "least_squares"
TIMED_STUDENTS = 5


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def time_routes(teacher, newcomers, work):
    """Students' routes are the median over some who have not fetched before."""
    receipts = {}

    def submit(student):
        receipts[student.name] = student.submit(A, work)

    def feedback(student):
        assert student.feedback(A, receipts[student.name]).ok

    def each(action):
        return median(seconds(action, student) for student in newcomers)

    times = {
        "list assignments": each(lambda student: student.ok("GET", "course")),
        "first fetch": each(lambda student: student.fetch(A)),
        "fetch again": each(lambda student: student.fetch(A)),
        "submit": each(submit),
    }
    teacher.drain(A)
    wait_for(lambda: all(student.feedback(A, receipts[student.name]) for student in newcomers))
    times |= {"list own attempts": each(Client.attempts), "fetch feedback": each(feedback)}
    for label, method, route in (
        ("list the class's attempts", "GET", "attempts"),
        ("status", "GET", "status"),
        ("progress", "GET", f"assignments/{A}/progress"),
        ("unrelease", "DELETE", f"assignments/{A}/release"),
        ("release", "PUT", f"assignments/{A}/release"),
    ):
        times[label] = seconds(teacher.ok, method, f"class/{route}")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, nargs="+", default=[20, 200, 2000])
    sizes = sorted(parser.parse_args().students)
    names = [f"s{number:04}" for number in range(sizes[-1])]
    by_size = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "course")
        create_course(seeded(root))
        with (
            Course(root) as course,
            running_hub(Path(scratch, "hub"), root, ["teacher"], names) as hub,
            ThreadPoolExecutor(4) as pool,
        ):
            teacher = Client(hub.service_url, "teacher", hub.token("teacher"))
            teacher.ok("PUT", f"class/assignments/{A}/release")
            lesson = Lesson(course, A)
            work = notebook_file(A, answered(lesson, {}))
            # The rest of the class draws no figures, only to fill the course sooner.
            filler = notebook_file(
                A, answered(lesson, {"scatter_plot": None, "residual_plot": None})
            )

            def log_in(name):
                return Client(hub.service_url, name, hub.token(name))

            def hand_in(name):
                student = log_in(name)
                student.fetch(A)
                student.submit(A, filler)

            for done, size in zip([0, *sizes], sizes, strict=False):
                list(pool.map(hand_in, names[done : size - TIMED_STUDENTS]))
                teacher.drain(A)
                newcomers = [log_in(name) for name in names[size - TIMED_STUDENTS : size]]
                by_size[size] = time_routes(teacher, newcomers, work)
                # For one student, because after their feedback the class could hand in no more.
                route = f"class/assignments/{A}/feedback?student={newcomers[0].name}"
                by_size[size]["release feedback"] = seconds(teacher.ok, "PUT", route)
    print_heading("Milliseconds, by students", *by_size)
    for label in by_size[sizes[0]]:
        print_row(label, *(f"{1000 * times[label]:.0f}" for times in by_size.values()))


if __name__ == "__main__":
    main()
