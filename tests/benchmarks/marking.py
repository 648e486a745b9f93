"""The time from saving a mark to having the next answer, with several markers at once.

A few notebooks are graded, and their records are copied to the rest of a simulated class.
"""

import argparse
import html
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urljoin

import psutil
import requests

from betahat.course.course import Course
from betahat.course.final_scores import Scorer
from betahat.course.issued_data import issue_data
from betahat.course.lesson import Lesson
from betahat.course.mirror import mirror
from betahat.course.runs import run_file
from betahat.lms.people import Person
from betahat.web.marker_links import make_link, marker_links
from betahat.workflow.collect import hand_in
from betahat.workflow.grade import grade_class
from betahat.workflow.init import create_course
from betahat.workflow.release import release
from betahat.workflow.review import marks_on
from betahat.workflow.rubrics import QuestionRubric, rubric_digest
from tests.benchmarks.timing import print_heading, print_row, simulated_work
from tests.seeds import seeded

A, QUESTION = "least_squares", "interpretation"
GRADED = 4
HIDDEN = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)">')


def fill(course, size):
    """Everyone has handed in, and half the answers are marked."""
    ids = [f"s{number:04}" for number in range(size)]
    course.enrol([Person(id=id) for id in ids[:GRADED]])
    lesson, store = Lesson(course, A), course.store
    release(lesson)
    issue_data(lesson, ids[:GRADED])
    for id in ids[:GRADED]:
        hand_in(course, A, id, simulated_work(lesson, id))
    grade_class(course, A)
    course.enrol([Person(id=id) for id in ids[GRADED:]])
    scorer = Scorer(course, A)
    with store.transaction():
        for number, id in enumerate(ids[GRADED:]):
            model = ids[number % GRADED]
            attempt = store.attempts.last(A, model)
            graded = store.results.get(A, f"{model}/{attempt.content}")
            graded.result.id = id
            store.attempts.add(A, id, attempt)
            store.issued.put(A, {id: store.issued.get(A, model)})
            store.results.put(A, {f"{id}/{attempt.content}": graded})
            run = run_file(course, A, model, attempt.content)
            run_file(course, A, id, attempt.content).hardlink_to(run)
        for number, id in enumerate(ids[::2]):
            result = scorer.score(id)
            rubric = QuestionRubric(course, A, A, QUESTION, 3)
            ticked = rubric.ticked([1], rubric_digest(rubric.current()))
            marks_on(course, A, result).add(A, QUESTION, **ticked, comment=f"Note {number % 40}.")
    mirror(course, A)


def mark(address, name, rounds, pause):
    """Seconds for each mark: the form, its redirect, and the whole of the next page."""
    rng, times, session = random.Random(name), [], requests.Session()
    session.trust_env = False
    page = session.get(address)
    for _ in range(rounds):
        form = page.text.partition('class="card decision" action="')[2].partition("</form>")[0]
        values = dict(HIDDEN.findall(form)) | {"item": ["1", "3"]}
        time.sleep(rng.uniform(0, 2 * pause))
        start = time.perf_counter()
        page = session.post(urljoin(address, html.unescape(form.partition('"')[0])), data=values)
        times.append(time.perf_counter() - start)
        assert page.ok, page.text
        assert f">{values['code'][:6]}</a>" in page.text  # named as the last mark saved
    return times


def measure(root, tokens, rounds, pause):
    command = [sys.executable, "-m", "betahat", "serve", "--port", "0", "--no-browser"]
    with psutil.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            screen = urljoin(server.stdout.readline(), f"marking/{A}/{QUESTION}?token=")
            start = time.perf_counter()
            mark(screen + tokens[0], "", 0, 0)
            first = time.perf_counter() - start
            time.sleep(5)
            before = sum(server.cpu_times()[:2])
            with ThreadPoolExecutor(len(tokens)) as pool:
                each = pool.map(
                    lambda n: mark(screen + tokens[n], n, rounds, pause), range(len(tokens))
                )
                times = [1000 * seconds for some in each for seconds in some]
            return first, times, 1000 * (sum(server.cpu_times()[:2]) - before) / len(times)
        finally:
            server.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000)
    parser.add_argument("--markers", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=30, help="marks by each marker")
    parser.add_argument("--pause", type=float, default=2, help="mean seconds spent on an answer")
    parser.add_argument("--keep", type=Path, help="a folder for the class, to use it again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch, "course")
        if not root.exists():
            create_course(seeded(root))
            with Course(root) as course:
                fill(course, options.students)
                for number in range(options.markers):
                    make_link(course, f"Marker {number}")
        with Course(root) as course:
            tokens = [link.token for link in marker_links(course).values()]
            students = len(course.roster())
        first, times, cpu = measure(root, tokens, options.rounds, options.pause)
    print_heading(
        "Students", "Markers", "First answer, s", "Next: median, ms", "95%", "Slowest", "Server CPU"
    )
    figures = (median(times), quantiles(times, n=20)[-1], max(times), cpu)
    print_row(students, len(tokens), f"{first:.1f}", *(f"{ms:.0f}" for ms in figures))


if __name__ == "__main__":
    main()
