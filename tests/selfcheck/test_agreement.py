"""Seeded random sittings in a real kernel, each compared with the grade of the saved notebook.

Set BETAHAT_SITTINGS to run that many sittings at each assignment.
"""

import json
import os
import random
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from betahat.course.issued_data import practice_variant
from betahat.course.lesson import Lesson
from betahat.files.writing import write_files
from betahat.grading.own_data.scheme import OwnDataScheme, imports_of
from betahat.questions.key import Key
from betahat.selfcheck import worksheet_file
from betahat.workflow.demo import answered
from tests.selfcheck.handouts import ASSIGNMENTS
from tests.selfcheck.sitting import Sitting

LONG = int(os.environ.get("BETAHAT_SITTINGS", 0))
SITTINGS = dict.fromkeys(ASSIGNMENTS, LONG) if LONG else {"least_squares": 4}
MOST_STEPS = 9


@dataclass(frozen=True)
class Case:
    """One answer, as the grader marked it."""

    full_marks: bool = True
    correct: bool = True  # and not by follow-through
    unanswered: bool = False
    earlier_lost: bool = False  # an earlier answer lost marks
    unnamed: bool = False  # some answer was given under another name
    afresh: bool = False  # the kernel was restarted and all cells were run before the check
    checkable: bool = True  # the handout holds the values of this answer and those before it
    murky: bool = False  # the notebook has rounded or typed numbers, or added cells


# What must hold wherever the self-check gives each verdict.
AGREES = {
    "Right": lambda case: case.full_marks,
    "Form is fine": lambda case: not case.unanswered,
    "Not right": lambda case: not case.correct and (case.earlier_lost or not case.full_marks),
    "Wrong form": lambda case: not case.correct,
    "Typed in": lambda case: not case.full_marks,
    "Error": lambda case: not case.full_marks,
    "Not answered": lambda case: not case.full_marks,
    "Look earlier": lambda case: case.earlier_lost or case.unnamed or not case.afresh,
    "Run again": lambda case: not case.afresh,
    "Cannot tell": lambda case: case.murky,
    "Not checked": lambda case: not (case.checkable or case.unanswered),
}


@pytest.mark.parametrize("verdict", AGREES)
def test_each_rule_can_fail(verdict):
    blank = Case(full_marks=False, correct=False, unanswered=True)
    assert not (AGREES[verdict](Case(afresh=True)) and AGREES[verdict](blank))


class RandomStudent:
    def __init__(self, sitting, key, seed):
        self.sitting, self.key, self.rng = sitting, key, random.Random(seed)
        self.questions = key.assignment.automatic
        self.models = {q.name: sitting.cell(q.name)["source"] for q in self.questions}
        self.added = []
        self.murky = False
        self.unseen = False  # there is an edit that neither the kernel nor the file has

    def step(self):
        question = self.rng.choice(self.questions)
        actions = [self.edit] * 5 + [self.edit_without_running, self.add, self.add, self.delete]
        self.rng.choice([*actions, self.run_again, self.run_on, self.save])(question)

    def version(self, question):
        name, right = question.name, self.key.right[question.name]
        model, heading = self.models[name], f"# Answer: {name}\n"
        versions = [model, heading, "", f"{heading}{name} = oops", f"{model}\n{name} = ("]
        if question.is_plot:
            versions += [f"{heading}plt.scatter(y, x)", model.replace("plt.ylabel", "str")]
        else:
            versions += [f"{heading}{name} = 'many'", f"{model}\nprint(oops)"]
        if isinstance(right, float):
            versions += [f"{model}\n{name} = {name} * 1.4"] * 3
            versions += [model.replace(f"\n{name} =", "\nmine =")]
            murky = [f"{model}\n{name} = float(f'{{{name}:.{n}g}}')" for n in (2, 3)]
            murky += [f"{heading}{name} = {right:.5g}", f"{heading}{name} = {right:.5g} + 0 * x[0]"]
            if self.rng.random() < 0.35:
                self.murky = True
                return self.rng.choice(murky)
        return self.rng.choice([*versions, f"{heading}x = np.sort(x) + 1\n{model}"])

    def edit(self, question):
        self.sitting.edit(question.name, source := self.version(question))
        self.sitting.run(question.name)
        self.unseen |= not source

    def edit_without_running(self, question):
        self.sitting.edit(question.name, self.version(question))
        self.unseen = True

    def add(self, question):
        code = self.rng.choice([self.version(question), self.models[question.name], "y = y * 2"])
        after = self.rng.choice([question, self.rng.choice(self.questions)]).name
        self.added.append(self.sitting.add(code.replace("# Answer:", "#"), after=after))
        self.murky = self.unseen = True  # the kernel is not told where it stands

    def delete(self, _):
        if self.added:
            self.sitting.delete(self.added.pop())

    def run_again(self, question):
        self.sitting.run(self.rng.choice([question.name, "setup"]))

    def run_on(self, question):
        self.sitting.run(*(q.name for q in self.questions[self.questions.index(question) :][:5]))

    def save(self, _=None):
        self.sitting.save()
        self.unseen = False


def checks_of_a_sitting(kernel, folder, lesson, key, seed):
    """The notebook at the end, and each check that could know it: (afresh, verdicts, text)."""
    sitting = Sitting(kernel, folder, lesson.name, answered(lesson, {}))
    student = RandomStudent(sitting, key, seed)
    sitting.run_all()
    sitting.log.clear()
    for _ in range(student.rng.randint(2, MOST_STEPS)):
        student.step()
    checks = [] if student.unseen else [(False, *sitting.check())]
    student.save()
    checks.append((False, *sitting.check()))
    again = Sitting(kernel, folder, lesson.name, sitting.notebook, colab=seed % 2)
    again.run_all()
    if not (student.added and seed % 2):
        checks.append((True, *again.check()))
    return student, checks


@pytest.mark.parametrize("name", SITTINGS)
def test_the_self_check_agrees_with_the_grader(name, kernel, shared_room, tmp_path):
    lesson = Lesson(shared_room.course, name)
    variant = practice_variant(lesson)
    key = Key(lesson.assignment, variant.own)
    own = {
        "data.csv": key.dataset.csv,
        "worksheet.py": worksheet_file(key, lesson.student_notebook),
    }
    write_files(tmp_path, lesson.shared_files | own)
    scheme, seen, disagreements = OwnDataScheme(lesson, lambda _: variant), Counter(), []
    with lesson.course.runner(imports_of(lesson)) as runner:
        for seed in range(SITTINGS[name]):
            student, checks = checks_of_a_sitting(kernel, tmp_path, lesson, key, seed)
            files = {f"{name}.ipynb": json.dumps(student.sitting.notebook).encode()}
            marks = scheme.mark("s", scheme.run("s", files, runner).evidence).questions
            case = Case(murky=student.murky, checkable=name == "least_squares")
            case = replace(case, unnamed="mine =" in json.dumps(student.sitting.notebook))
            before = len(disagreements)
            for mark in marks:
                question = lesson.assignment.questions[mark.name]
                if question.written or mark.score is None:
                    continue
                case = replace(
                    case,
                    full_marks=mark.score == mark.max_score,
                    correct=mark.verdict == "correct",
                    unanswered=mark.verdict == "unanswered",
                    checkable=case.checkable and question.kind.computed,
                )
                for afresh, verdicts, text in checks:
                    seen[verdict := verdicts[mark.name]] += 1
                    if not AGREES[verdict](replace(case, afresh=afresh)):
                        said = text.partition(f" {mark.name}: ")[2][:200]
                        marked = f"{mark.verdict} {mark.score}: {mark.message}"
                        disagreements.append(f"{seed} {afresh=} {mark.name}: {said} | {marked}")
                case = replace(case, earlier_lost=case.earlier_lost or not case.full_marks)
            if len(disagreements) > before:
                disagreements.append(f"after {student.sitting.log}")
    print(name, dict(seen))
    assert not disagreements, "\n".join(disagreements)
    assert len(seen) >= 6
    if name == "least_squares":
        assert seen["Right"] > 5 * seen["Cannot tell"]
