"""Times the Hub service behind a real Hub and proxy on loopback. Prints Markdown table rows.

make bench-hub, or with configurable-http-proxy on PATH: python -m tests.benchmarks.hub
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from betahat.course.course import Course
from betahat.course.final_scores import final_scores
from betahat.course.lesson import Lesson
from betahat.files.writing import write_files
from betahat.workflow.demo import answered
from betahat.workflow.init import create_course
from tests.hub.client import Client, notebook_file
from tests.hub.deployment import BIN, running_hub
from tests.processes import wait_for
from tests.seeds import seeded

A = "least_squares"


def stock_seconds(folder, course, files, repeats):
    """`nbgrader autograde` in a course without betahat, on the same notebook and data."""
    write_files(folder / "source" / A, files)
    shutil.copy(course.source_notebook(A), folder / "source" / A)
    write_files(folder / "submitted" / "s" / A, files)
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    def nbgrader(*arguments):
        start = time.perf_counter()
        command = [sys.executable, "-m", "nbgrader", *arguments, A, "--force"]
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return time.perf_counter() - start

    nbgrader("generate_assignment")
    nbgrader("autograde")  # fills the caches
    return statistics.median(nbgrader("autograde") for _ in range(repeats))


def feedback_seconds(student, files):
    """From before the files are zipped until the page has been downloaded."""
    start = time.perf_counter()
    receipt = student.submit(A, files)
    wait_for(lambda: student.feedback(A, receipt), pause=0.03)
    return time.perf_counter() - start


def rush(students, handouts, seconds):
    """Random arrivals, each making the requests of Assignment List's Submit button."""
    arrivals = np.sort(np.random.default_rng(0).uniform(0, seconds, len(students)))
    start = time.perf_counter()

    def press_submit(student, files, arrival):
        time.sleep(max(0, start + arrival - time.perf_counter()))
        student.call("GET", "course")
        response = student.send(A, files)
        waited = time.perf_counter() - (start + arrival)  # so that a slow sender hides nothing
        for route in ("course", "course", "attempts"):
            student.call("GET", route)
        return response.status_code == 201, waited

    with ThreadPoolExecutor(len(students)) as pool:
        taken, waits = zip(*pool.map(press_submit, students, handouts, arrivals), strict=True)
    return sum(taken), waits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    names = [f"s{number:04}" for number in range(options.students + options.repeats + 1)]
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        create_course(seeded(top / "course"))
        with (
            Course(top / "course") as course,
            running_hub(top / "hub", course.root, ["teacher"], names) as hub,
        ):
            measure(top, course, hub, names, options)


def measure(top, course, hub, names, options):
    teacher, *students = (Client(hub.service_url, n, hub.token(n)) for n in ["teacher", *names])
    teacher.ok("PUT", f"class/assignments/{A}/release")
    work = notebook_file(A, answered(Lesson(course, A), {}))
    handouts = [student.fetch(A) | work for student in students]
    stock = stock_seconds(top / "stock", course, handouts[0], options.repeats)
    # Submitted as a student would: with its outputs and figures.
    executed = json.loads((top / "stock" / "autograded" / "s" / A / f"{A}.ipynb").read_text())
    handouts = [files | notebook_file(A, executed) for files in handouts]
    alone = options.repeats + 1
    first, *later = map(feedback_seconds, students[:alone], handouts[:alone])
    ours = statistics.median(later)
    print("| Measurement | Result | Target |\n|---|---|---|")
    print(
        f"| Submit to feedback downloaded, median of {len(later)} | {ours:.2f} s (the first took "
        f"{first:.2f} s), {ours / stock:.2f} of `nbgrader autograde`'s {stock:.2f} s "
        "| under 0.20 |",
        flush=True,
    )
    taken, waits = rush(students[alone:], handouts[alone:], options.seconds)
    ended = time.perf_counter()
    teacher.drain(A)
    backlog = time.perf_counter() - ended
    graded = sum(result.status == "graded" for result in final_scores(course, A, names[alone:]))
    median, p99 = np.percentile(waits, [50, 99])
    print(
        f"| {len(waits)} submissions in {options.seconds:g} s | {len(waits) - taken} refused, "
        f"{taken - graded} lost; all graded {backlog:.0f} s after the last "
        "| none refused or lost |\n"
        f"| Their acknowledgements | median {median:.2f} s, 99th percentile {p99:.2f} s, "
        f"longest {max(waits):.2f} s | 99th percentile under 1 s |"
    )


if __name__ == "__main__":
    main()
