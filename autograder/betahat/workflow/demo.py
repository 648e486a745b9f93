"""`demo`: a simulated class hands in the first assignment."""

import copy
import json
import random
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from betahat.course.course import PRIVATE_FOLDER, Course
from betahat.course.issued_data import issued_variant
from betahat.course.lesson import Lesson
from betahat.course.source_notebook import CODE_STUB
from betahat.errors import BetahatError
from betahat.lms.roster import read_roster
from betahat.notebooks.parse import Notebook, grade_id
from betahat.questions.key import Key
from betahat.workflow.collect import hand_in
from betahat.workflow.init import create_course
from betahat.workflow.release import release

ASSIGNMENT = "least_squares"
_DEMO_MARK = f"{PRIVATE_FOLDER}/demo"


def simulated_course(root: Path) -> Course:
    """The demo may run again in its own folder, but never in a real course."""
    if root.is_dir() and any(root.iterdir()) and not (root / _DEMO_MARK).exists():
        raise BetahatError(f"{root} is not empty. Give the demo a new folder.")
    create_course(root)
    (root / _DEMO_MARK).touch()
    course = Course(root)
    course.enrol(read_roster(root / "data" / "roster.csv").people)
    lesson = Lesson(course, ASSIGNMENT)
    release(lesson)
    hand_in_simulated_work(lesson)
    return course


def answered(lesson: Lesson, answers: Mapping[str, str | None]) -> Notebook:
    """The student's notebook with the model answers in it, but for those given. None is blank."""
    notebook = copy.deepcopy(lesson.student_notebook)
    models = {grade_id(cell): cell["source"] for cell in lesson.model_notebook["cells"]}
    for cell in notebook["cells"]:
        name = grade_id(cell)
        if name not in lesson.assignment.questions:
            continue
        model = models[name].partition("### BEGIN SOLUTION\n")[2].partition("\n### END")[0]
        answer = answers.get(name, model or models[name])
        if answer is not None:
            has_stub = CODE_STUB in cell["source"]
            cell["source"] = cell["source"].replace(CODE_STUB, answer) if has_stub else answer
    return notebook


def hand_in_simulated_work(lesson: Lesson) -> None:
    course = lesson.course
    script = tomllib.loads((course.root / "data" / "demo_class.toml").read_text(encoding="utf-8"))
    for number, student in enumerate(course.roster()):
        habit = script["habits"][number % len(script["habits"])]
        if habit == "missing":
            continue
        answers = _answers(lesson, script, habit, random.Random(student))
        if "prose" in script and habit not in ("slipped", "unfinished"):
            answers["interpretation"] = _prose(lesson, student, script["prose"])
        content = json.dumps(answered(lesson, answers), indent=1).encode()
        files = {
            f"{lesson.name}.ipynb": content[: len(content) // 2] if habit == "cut off" else content
        }
        hand_in(course, lesson.name, student, files)


def _prose(lesson: Lesson, student: str, choices: list[str]) -> str:
    data = issued_variant(lesson, student).own
    words = {axis: data.given[f"{axis}_label"].partition(" (")[0].lower() for axis in "xy"}
    values = Key(lesson.assignment, data).right
    values["r"] = values["r2"] ** 0.5
    return random.Random(student).choice(choices).format_map(values | words)


def _answers(
    lesson: Lesson, script: Mapping[str, Any], habit: str, rng: random.Random
) -> dict[str, str | None]:
    answers: dict[str, str | None] = dict(script["always"])
    if habit == "slipped":
        slips = script["slips"]
        for slip in rng.choices(slips, [slip["weight"] for slip in slips], k=rng.randint(2, 4)):
            answers[slip["question"]] = slip["code"]
    elif habit == "unfinished":
        names = list(lesson.assignment.questions)
        answers |= dict.fromkeys(names[rng.randrange(len(names) // 3, len(names) - 3) :])
    else:
        answers |= script.get(habit, {})
    return answers
