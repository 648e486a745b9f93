"""betahat beside stock nbgrader, on the same notebooks. Run it on an otherwise idle machine."""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import median

from betahat.course.course import Course
from betahat.course.issued_data import issued_variant
from betahat.course.lesson import Lesson
from betahat.files.writing import write_files
from betahat.lms.roster import read_roster
from betahat.selfcheck import grading_worksheet_file
from betahat.workflow.init import USE_BETAHAT, create_course
from betahat.workflow.release import release
from tests.benchmarks.timing import (
    compile_bytecode,
    print_heading,
    print_row,
    simulated_work,
    timed,
    write_roster,
)
from tests.grading.plain.plain_homework import HOMEWORK, benchmark_course
from tests.seeds import seeded

A = "least_squares"


def least_squares_courses(folder, students):
    """Ours, and a copy in which nbgrader does the work by itself."""
    ours, stock = folder / "ours", folder / "stock"
    create_course(seeded(ours))
    write_roster(folder / "roster.csv", students)
    with Course(ours) as course:
        course.enrol(read_roster(folder / "roster.csv").people)
        lesson = Lesson(course, A)
        release(lesson)
        shutil.copytree(ours, stock)
        for student in course.roster():
            files = simulated_work(lesson, student)
            write_files(ours / "submitted" / student / A, files)
            # betahat skips the self-check when grading, so nbgrader is spared it too.
            quiet = grading_worksheet_file(issued_variant(lesson, student).own)
            write_files(stock / "submitted" / student / A, files | {"worksheet.py": quiet})
    config = stock / "nbgrader_config.py"
    config.write_text(config.read_text().replace(USE_BETAHAT, ""))
    for practice in ("data.csv", "worksheet.py"):  # nbgrader would copy them over each student's
        (stock / "source" / A / practice).unlink()
    return ours, stock


def plain_courses(folder, students, figures):
    benchmark_course(folder / "ours", students, figures=figures)
    return folder / "ours", shutil.copytree(folder / "ours", folder / "stock")


def compare(label, theirs, ours, target):
    print_row(label, f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}×", target)


def compare_grading(label, courses, assignment, target):
    ours, stock = courses
    before, after, one_job = (shutil.copytree(ours, ours.with_name(f"copy {n}")) for n in range(3))

    def grade(course, *options):
        return timed("betahat", "grade", assignment, *options, cwd=course).seconds

    # A short run feels the machine's drift more than nbgrader's long one, so ours surround it.
    first = grade(before)
    theirs = timed("nbgrader", "autograde", assignment, cwd=stock).seconds
    compare(label, theirs, median([first, grade(after), grade(ours)]), target)
    alone = grade(one_job, "--jobs", 1)
    compare("the same with `--jobs 1`", theirs, alone, "")
    return theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200)
    students = parser.parse_args().students
    compile_bytecode()
    print_heading(f"Work, {students} submissions", "nbgrader", "betahat", "Ratio", "Target")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        ours, stock = least_squares_courses(root / A, students)
        first_run = compare_grading(f"`{A}`, two figures", (ours, stock), A, "20×")
        again = timed("betahat", "grade", A, cwd=ours).seconds
        compare("`grade` again, nothing changed", first_run, again, "200×")
        module = ours / "solutions" / f"{A}.py"
        module.write_text(module.read_text("utf-8").replace("points=2", "points=3", 1), "utf-8")
        changed = timed("betahat", "grade", A, cwd=ours).seconds
        compare("`grade` after a change of points", first_run, changed, "no notebook run")
        theirs = timed("nbgrader", "generate_feedback", A, cwd=stock).seconds
        compare("`feedback`", theirs, timed("betahat", "feedback", A, cwd=ours).seconds, "5×")
        for figures, label, target in ((True, "two figures", "20×"), (False, "no figure", "50×")):
            courses = plain_courses(root / label, students, figures)
            compare_grading(f"plain homework, {label}", courses, HOMEWORK, target)
        helps = [
            median(timed(program, "--help", cwd=root).seconds for _ in range(5))
            for program in ("nbgrader", "betahat")
        ]
        compare("`--help`, median of five", *helps, "5×")


if __name__ == "__main__":
    main()
