"""betahat beside stock nbgrader, on the same notebooks. Run it on an otherwise idle machine."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from statistics import geometric_mean

from betahat.course.course import Course
from betahat.course.issued_data import issued_variant
from betahat.course.lesson import Lesson
from betahat.files.writing import write_files
from betahat.lms.roster import read_roster
from betahat.questions.key import Key
from betahat.selfcheck import grading_worksheet_file
from betahat.workflow.init import USE_BETAHAT, create_course
from betahat.workflow.release import handout_files, release
from tests.benchmarks.timing import compile_bytecode, print_heading, print_row, timed, write_roster
from tests.grading.plain.plain_homework import HOMEWORK, benchmark_course
from tests.mutants.styles import STYLES, filled_in, solution
from tests.mutants.trials import Bench
from tests.seeds import seeded

SLIPS = 20  # different ones in each assignment


def simulated_class(lesson):
    """Each student's worked handout. The styles take turns, and every second student slips."""
    bench = Bench(lesson)
    trials = [bench.trial("one", number) for number in range(SLIPS)]
    for number, student in enumerate(lesson.course.roster()):
        trial = trials[number // 2 % SLIPS]
        right = Key(lesson.assignment, issued_variant(lesson, student).own).right
        answers = solution(lesson.name, trial.style, right)
        if number % 2:
            answers |= {mutation.question: mutation.after for mutation in trial.mutations}
        signed = {name: f"{code}\n# {student}" for name, code in answers.items()}
        notebook = json.dumps(filled_in(lesson.student_notebook, signed)).encode()
        yield student, handout_files(lesson, student) | {f"{lesson.name}.ipynb": notebook}


def own_data_courses(folder, name, students):
    """Ours, and a copy in which nbgrader does the work by itself."""
    ours, stock = folder / "ours", folder / "stock"
    create_course(seeded(ours))
    write_roster(folder / "roster.csv", students)
    with Course(ours) as course:
        course.enrol(read_roster(folder / "roster.csv").people)
        lesson = Lesson(course, name)
        release(lesson)
        shutil.copytree(ours, stock, ignore=shutil.ignore_patterns("handouts"))
        for student, files in simulated_class(lesson):
            write_files(ours / "submitted" / student / name, files)
            # betahat skips the self-check when grading, so nbgrader is spared it too.
            quiet = grading_worksheet_file(issued_variant(lesson, student).own)
            write_files(stock / "submitted" / student / name, files | {"worksheet.py": quiet})
    config = stock / "nbgrader_config.py"
    config.write_text(config.read_text().replace(USE_BETAHAT, ""))
    for practice in ("data.csv", "worksheet.py"):  # nbgrader would copy them over each student's
        (stock / "source" / name / practice).unlink()
    return ours, stock


def plain_courses(folder, students, figures):
    benchmark_course(folder / "ours", students, figures=figures)
    return folder / "ours", shutil.copytree(folder / "ours", folder / "stock")


def nbgrader_seconds(stock, name, sample):
    """For the whole class, from a sample of it. Its start-up is counted only once."""
    folders = sorted((stock / "submitted").iterdir())
    for folder in folders[sample:]:
        shutil.rmtree(folder)
    start_up = timed("nbgrader", "--version", cwd=stock).seconds
    seconds = timed("nbgrader", "autograde", name, cwd=stock).seconds
    return start_up + (seconds - start_up) * len(folders) / len(folders[:sample])


def compare(label, courses, name, sample):
    ours, stock = courses
    theirs = nbgrader_seconds(stock, name, sample)
    first, again = (timed("betahat", "grade", name, cwd=ours).seconds for _ in range(2))
    print_row(
        label, f"{theirs:.0f} s", f"{first:.1f} s", f"{theirs / first:.0f}×", f"{again:.1f} s"
    )
    return theirs / first


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--sample", type=int, default=8, help="how many of them nbgrader grades")
    parser.add_argument("--assignments", nargs="*", choices=STYLES, default=list(STYLES))
    parser.add_argument("--no-plain", action="store_true")
    options = parser.parse_args()
    students, sample = options.students, options.sample
    compile_bytecode()
    print_heading(f"{students} submissions", "nbgrader", "betahat", "Ratio", "Again, unchanged")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        if ratios := [
            compare(f"`{name}`", own_data_courses(root / name, name, students), name, sample)
            for name in options.assignments
        ]:
            print_row("their geometric mean", "", "", f"{geometric_mean(ratios):.0f}×", "")
        for figures in () if options.no_plain else (True, False):
            label = f"plain homework, {'two figures' if figures else 'no figure'}"
            compare(label, plain_courses(root / label, students, figures), HOMEWORK, sample)


if __name__ == "__main__":
    main()
