"""A Gradescope autograder: the zip that carries one assignment there, and what runs inside it."""

import shutil
import sys
import tempfile
from importlib.metadata import requires, version
from pathlib import Path

import tomlkit
from packaging.requirements import Requirement

import betahat
from betahat.course.course import PRIVATE_FOLDER, Course
from betahat.course.deadlines import class_due, set_class_due
from betahat.course.final_scores import Scorer, final_score
from betahat.course.lesson import Lesson
from betahat.course.records import DueTime, Extension
from betahat.course.settings import FILE_NAME
from betahat.course.store import Store
from betahat.errors import BetahatError
from betahat.files.reading import read_folder
from betahat.files.writing import write_file, zipped
from betahat.gradescope.formats import not_graded_json, read_metadata, results_json
from betahat.workflow.collect import hand_in
from betahat.workflow.grade import grade_class

# Gradescope's Ubuntu 22.04 has Python 3.10, which is too old for nbgrader.
SETUP = """\
#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
apt-get update
apt-get install -y python3-pip libseccomp2
python3 -m pip install --target .tools uv
.tools/bin/uv venv --python {python} venv
.tools/bin/uv pip install --python venv/bin/python --compile-bytecode -r requirements.txt
echo "$PWD/library" > venv/lib/python{python}/site-packages/betahat.pth
"""

# Gradescope runs a copy of this from /autograder, one level above the unpacked zip.
RUN_AUTOGRADER = """\
#!/usr/bin/env bash
exec source/venv/bin/python -m betahat.gradescope.autograder {assignment} {confinement}
"""


def autograder_zip(course: Course, name: str, *, sandbox: bool) -> bytes:
    lesson = Lesson(course, name)
    lesson.require_released()
    package = Path(betahat.__file__).parent
    wanted = [Requirement(line) for line in requires("betahat") or []]
    pins = [f"{r.name}=={version(r.name)}" for r in wanted if r.marker is None]
    on_linux = [str(r) for r in wanted if r.marker and "sys_platform" in str(r.marker)]
    confinement = "sandbox" if sandbox else "no-sandbox"
    files = {
        "setup.sh": SETUP.format(python="{}.{}".format(*sys.version_info)).encode(),
        "run_autograder": RUN_AUTOGRADER.format(assignment=name, confinement=confinement).encode(),
        "requirements.txt": "\n".join([*pins, *on_linux, ""]).encode(),
        f"course/{FILE_NAME}": _settings(course, name),
        f"course/{PRIVATE_FOLDER}/betahat.db": _roster_and_data(course, name),
        f"course/source/{name}/{name}.ipynb": course.source_notebook(name).read_bytes(),
    }
    for target, folder in {
        "library/betahat": package,
        "course/solutions": course.root / "solutions",
        "course/data": course.root / "data",
    }.items():
        found = read_folder(folder, ignore=["template"]).files
        files |= {f"{target}/{path}": content for path, content in found.items()}
    files |= {f"course/source/{name}/{path}": body for path, body in lesson.shared_files.items()}
    return zipped(files)


def run_autograder(home: Path, name: str, *, sandbox: bool) -> None:
    """`home` is /autograder. The work goes through the same steps as on the command line."""
    try:
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            root = shutil.copytree(home / "source" / "course", Path(scratch, "course"))
            with Course(root) as course:
                results = _graded(course, name, home, sandbox)
    except BetahatError as error:
        results = not_graded_json(str(error))
    write_file(home / "results" / "results.json", results.encode())


def _graded(course: Course, name: str, home: Path, sandbox: bool) -> str:
    people = list(course.store.people.all("").values())
    handed_in = read_metadata(home / "submission_metadata.json", people)
    files = read_folder(home / "submission", max_mb=course.settings.limits.submission_mb).files
    if handed_in.due:
        set_class_due(course, name, DueTime(due=handed_in.due, by="Gradescope"))
    ours = Scorer(course, name).due_for(handed_in.student)
    if ours and handed_in.own_due and handed_in.own_due > ours:
        extension = Extension(until=handed_in.own_due, by="Gradescope")
        course.store.extensions.add(name, handed_in.student, extension)
    time = handed_in.submitted_at
    hand_in(course, name, handed_in.student, files, source="gradescope", submitted_at=time)
    grade_class(course, name, sandbox=sandbox)
    result = final_score(course, name, handed_in.student)
    # Gradescope allows any number of attempts, so marks shown at once would give choices away.
    lesson, policy = Lesson(course, name), course.settings.policy(name)
    timing = policy.feedback_time("after_due", exam=lesson.assignment.exam)
    if timing == "at_once":
        return results_json(result, visibility="visible")
    return results_json(
        result, visibility="after_due_date" if timing == "after_due" else "after_published"
    )


def _settings(course: Course, name: str) -> bytes:
    """Without the rules of other assignments, which the zip does not hold."""
    document = tomlkit.parse((course.root / FILE_NAME).read_text(encoding="utf-8-sig"))
    for other in course.settings.assignments.keys() - {name}:
        del document.get("assignments", {})[other]
    return tomlkit.dumps(document).encode()


def _roster_and_data(course: Course, name: str) -> bytes:
    """With due times, but no course key, no marks, and nothing of other assignments."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "betahat.db")
        store = Store(path)
        store.people.put("", course.roster())
        store.releases.put(name, course.store.releases.all(name))
        store.issued.put(name, course.store.issued.all(name))
        store.due_times.add(name, "", class_due(course, name))
        for student in course.store.extensions.students(name):
            for extension in course.store.extensions.of(name, student):
                store.extensions.add(name, student, extension)
        store.close()
        return path.read_bytes()


if __name__ == "__main__":
    run_autograder(Path.cwd(), sys.argv[1], sandbox=sys.argv[2] == "sandbox")
