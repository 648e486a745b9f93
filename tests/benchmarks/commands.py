"""Every command, by class size and by assignment. Run it on an otherwise idle machine."""

import argparse
import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from betahat.course.course import Course
from betahat.course.issued_data import issued_variant
from betahat.course.lesson import Lesson
from betahat.course.template import template_root
from betahat.files.writing import write_files, zipped
from betahat.questions.key import Key
from tests.benchmarks.timing import (
    Timing,
    compile_bytecode,
    print_heading,
    print_row,
    simulated_work,
    timed,
    write_roster,
)

STUDENT = "s0001"
TYPIST = "s0002"


def a_term(folder, name, students):
    """Run the commands in a course's order, and give the timing of each."""
    root, timings = folder / "course", {}

    def run(label, *arguments):
        timings[label] = timed("betahat", *arguments, cwd=root if root.exists() else folder)

    write_roster(folder / "roster.csv", students)
    run("init", "init", root)
    run("roster import", "roster", "import", folder / "roster.csv")
    run("roster list", "roster", "list", "--json")
    run("verify", "verify", name)
    run("release", "release", name)
    question = write_download(root, name, folder)
    run("set", "set", name, "--due", "2027-03-01 17:00", "--penalty-per-day", 10)
    run("collect", "collect", name, folder / "download.zip")
    run("grade", "grade", name)
    run("grade again", "grade", name)
    run("review, first answer", "review", name)
    run("feedback", "feedback", name)
    run("report", "report", name)
    run("export json", "export", name, "--format", "json")
    run(
        "export canvas",
        "export",
        name,
        "-f",
        "canvas",
        "--template",
        folder / "canvas.csv",
        "--include-unfinished",
    )
    run("status", "status")
    run("explain", "explain", name, STUDENT)
    run("key", "key", name, "--student", STUDENT)
    notebook = folder / "worked" / f"{name}.ipynb"
    run("mark", "mark", notebook, "--assignment", name, "--student", STUDENT)
    run("extend", "extend", name, STUDENT, "--days", 2)
    run("override", "override", name, STUDENT, question, 0, "--reason", "A benchmark.")
    run("void", "void", name, question)
    run("grade after void", "grade", name)
    run("redraw", "redraw", name, STUDENT, "--force")
    run("gradescope", "gradescope", name)
    run("release --class-file", "release", name, "--class-file")
    run("doctor", "doctor")
    run("new", "new", "another")
    timings["self-check, whole sheet"] = self_check(notebook)
    return timings


def write_download(root, name, folder):
    """One student types in a classmate's numbers, so that grading has to search the class."""
    files = {}
    with Course(root) as course:
        lesson, roster = Lesson(course, name), course.roster()
        for student in roster:
            work = simulated_work(lesson, student)
            notebook = json.loads(work[f"{name}.ipynb"])
            if student == STUDENT:
                write_files(folder / "worked", work)
            if student == TYPIST:
                theirs = Key(lesson.assignment, issued_variant(lesson, STUDENT).own).shown()
                for cell in notebook["cells"]:
                    variable = cell["metadata"]["nbgrader"]["grade_id"]
                    if isinstance(theirs.get(variable), float):
                        cell["source"] = f"{variable} = {theirs[variable]}"
            files[f"{student}/{name}.ipynb"] = json.dumps(notebook).encode()
    (folder / "download.zip").write_bytes(zipped(files))
    rows = [f"Student,ID,SIS Login ID,Section,{name} (1)"]
    rows += [f"{p.name},{1000 + n},{p.id},Section 1," for n, p in enumerate(roster.values())]
    (folder / "canvas.csv").write_text("\n".join(rows))
    return lesson.assignment.automatic[0].name


def self_check(path):
    """In a real kernel, from sending `check()` to its reply."""
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook, allow_errors=True, resources={"metadata": {"path": path.parent}}
    )
    with client.setup_kernel():
        for index, cell in enumerate(notebook.cells):
            start = time.perf_counter()
            client.execute_cell(cell, index)
            if cell.source.strip() == "check()":
                timing = Timing(time.perf_counter() - start, 0)
    return timing


def print_table(terms, sizes):
    """`terms` holds, for each assignment, one term of each size."""

    def row(title, figure):
        cells = (" / ".join(map(figure, by_size, sizes)) for by_size in terms.values())
        print_row(title, *cells)

    print_heading(f"Seconds for {' / '.join(map(str, sizes))} students", *map("`{}`".format, terms))
    for label in next(iter(terms.values()))[0]:
        row(f"`{label}`", lambda term, _, label=label: two_figures(term[label].seconds))
    row("`grade`, ms each", lambda term, size: f"{1000 * term['grade'].seconds / size:.0f}")
    row("`grade`, peak MB", lambda term, _: f"{term['grade'].peak_mb:.0f}")


def two_figures(seconds):
    return f"{seconds:.{(seconds < 10) + (seconds < 0.1)}f}"


def main():
    shipped = sorted(path.name for path in (template_root() / "source").iterdir())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, nargs="+", default=[20, 200, 2000])
    parser.add_argument("--assignments", nargs="+", choices=shipped, default=shipped)
    options = parser.parse_args()
    compile_bytecode()
    terms = {name: [] for name in options.assignments}
    for name, students in itertools.product(terms, options.students):
        with tempfile.TemporaryDirectory() as scratch:
            terms[name].append(a_term(Path(scratch), name, students))
        print(f"Timed {name} for {students} students.", file=sys.stderr)
    print_table(terms, options.students)
    with tempfile.TemporaryDirectory() as scratch:
        print(f"\n`demo` takes {timed('betahat', 'demo', cwd=scratch).seconds:.1f} seconds.")


if __name__ == "__main__":
    main()
