"""Makes submissions whose marks are known in advance, grades them, and compares."""

import json
import random
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from betahat.course.course import Course
from betahat.course.issued_data import practice_variant
from betahat.course.lesson import Lesson
from betahat.grading.own_data.scheme import OwnDataScheme
from betahat.questions.key import Key
from betahat.workflow.init import create_course
from tests.mutants import mutations
from tests.mutants.oracle import DRAWS, Change, Oracle, changes
from tests.mutants.styles import STYLES, filled_in, solution
from tests.seeds import seeded

STUDENTS = 5
KINDS = ("right", "one", "two", "rounded")
# A student sees a cell fail and mostly mends it, so most such mutants are drawn again.
SHARE_OF_FAILING_KEPT = 0.25


@dataclass
class Trial:
    """A submission, and how many of its questions may lose marks."""

    name: str
    style: str
    student: int
    answers: dict
    mutations: list = field(default_factory=list)
    fewest: int = 0
    most: int = 0
    changes: dict = field(default_factory=dict)


@dataclass
class Finding:
    trial: Trial
    results: list  # of the automatic questions

    @property
    def lost(self):
        return [q for q in self.results if q.score is not None and q.score < q.max_score]

    @property
    def left_to_a_person(self):
        return [q for q in self.results if q.score is None]

    @property
    def too_low(self):
        """How many marks: those past the limit, or those lost on answers that are right."""
        right = [q for q in self.lost if self.trial.changes.get(q.name, 0) < Change.UNCLEAR]
        return max(len(self.lost) - self.trial.most, len(right))

    @property
    def too_high(self):
        return max(self.trial.fewest - len(self.lost) - len(self.left_to_a_person), 0)

    @property
    def wrong(self):
        return bool(self.too_low or self.too_high)

    def __str__(self):
        trial = self.trial
        fault = "TOO LOW" if self.too_low else "TOO HIGH" if self.too_high else "marked rightly"
        due = " or ".join(map(str, sorted({trial.fewest, trial.most})))
        lines = [f"{trial.name}, {trial.style}: {fault}; {len(self.lost)} lost marks, {due} should"]
        lines += map(str, trial.mutations)
        for q in self.results:
            change = trial.changes.get(q.name, Change.SAME)
            if q.score != q.max_score or (self.too_high and change):
                lines.append(
                    f"  {q.name} ({change.name.lower()}): {q.verdict}, {q.score} of "
                    f"{q.max_score:g}. {q.message[:160]}"
                )
        return "\n".join(lines)


class Student:
    """A simulated student's data, and the right solutions run on it."""

    def __init__(self, lesson, number):
        self._lesson, self._runs = lesson, {}
        self.variant = practice_variant(lesson, number)

    @cached_property
    def oracle(self):
        lesson, own = self._lesson, self.variant.own
        files = {**lesson.shared_files, "data.csv": own.csv}
        questions = [question.name for question in lesson.assignment.automatic]
        return Oracle(lesson.student_notebook, files, dict(own.given), questions)

    def solution(self, style):
        right = Key(self._lesson.assignment, self.variant.own).right
        return solution(self._lesson.name, style, right)

    def outcome(self, style):
        if style not in self._runs:
            self._runs[style] = self.oracle.run(self.solution(style))
            assert all(r is not None for r in self._runs[style].readings.values()), style
        return self._runs[style]


class Bench:
    """One assignment's trials. The same seed, kind and number always give the same trial."""

    def __init__(self, lesson):
        self.lesson = lesson
        self._students = [Student(lesson, number) for number in range(STUDENTS)]
        self.scheme = OwnDataScheme(lesson, lambda number: self._students[int(number)].variant)

    def trial(self, kind, number, seed=0):
        name = f"{self.lesson.name}/{kind}/{number}"
        styles = list(STYLES[self.lesson.name])
        turn, style = divmod(number, len(styles))
        at, style = turn % len(self._students), styles[style]
        student = self._students[at]
        trial = Trial(name, style, at, student.solution(style))
        if kind != "right":
            make = {"one": self._one_slip, "two": self._two_slips, "rounded": self._rounding}[kind]
            make(trial, student.oracle, student.outcome(style), random.Random(f"{seed}/{name}"))
            trial.answers = _mutated(trial.answers, *trial.mutations)
        return trial

    def grade(self, trial, runner):
        notebook = filled_in(self.lesson.student_notebook, trial.answers)
        files = {f"{self.lesson.name}.ipynb": json.dumps(notebook).encode()}
        run = self.scheme.run(str(trial.student), files, runner)
        marks = self.scheme.mark(str(trial.student), run.evidence)
        return Finding(trial, [q for q in marks.questions if q.name in trial.answers])

    def _one_slip(self, trial, oracle, original, rng):
        mutation, _, trial.changes = _slip(trial.answers, oracle, original, rng)
        worst = max(trial.changes.values())
        trial.mutations = [mutation]
        trial.fewest, trial.most = int(worst == Change.MOVED), int(worst >= Change.UNCLEAR)

    def _two_slips(self, trial, oracle, original, rng):
        """Independent: of two kinds, and each spoils its own answer with or without the other."""
        earlier = []
        while True:
            mutation, alone, changed = _slip(trial.answers, oracle, original, rng)
            first = next((q for q in changed if changed[q]), None)
            if changed.get(first) != Change.MOVED:
                continue
            for other, other_alone, other_first in earlier:
                if other.kind == mutation.kind or other.question == mutation.question:
                    continue
                if alone.has_unlabelled_plot and other_alone.has_unlabelled_plot:
                    continue  # one slip made twice, however the labels were lost
                both = oracle.run(_mutated(trial.answers, other, mutation))
                trial.changes = changes(original, both)
                effects = [trial.changes[first], changes(other_alone, both)[first]]
                effects += [trial.changes[other_first], changes(alone, both)[other_first]]
                if first != other_first and set(effects) == {Change.MOVED}:
                    trial.mutations, trial.fewest, trial.most = [other, mutation], 2, 2
                    return
            earlier.append((mutation, alone, first))

    def _rounding(self, trial, oracle, original, rng):
        while True:
            question, name = rng.choice(list(original.sizes))
            size, figures = original.sizes[question, name], rng.choice([3, 3, 3, 4])
            is_number = original.scopes[question][-1].after[name] == "number"
            # The grader's draws are not these, so a number that comes from them has no known size.
            if is_number and (rng.random() < 0.25 or original.readings.keys() & DRAWS):
                size = None
            mutation = mutations.rounding(trial.answers, question, name, figures, size)
            outcome = oracle.run(_mutated(trial.answers, mutation))
            trial.mutations, trial.changes = [mutation], changes(original, outcome)
            if any(trial.changes.values()) and not outcome.failed:
                return


def _slip(answers, oracle, original, rng):
    while True:
        mutation = mutations.slip(answers, original.scopes, rng)
        outcome = oracle.run(_mutated(answers, mutation))
        if not outcome.failed or rng.random() < SHARE_OF_FAILING_KEPT:
            return mutation, outcome, changes(original, outcome)


def _mutated(answers, *made):
    return answers | {mutation.question: mutation.after for mutation in made}


@contextmanager
def benches(root, assignments):
    """A bench for each assignment in a new course, and one warm runner for them all."""
    create_course(seeded(root))
    with Course(root) as course:
        made = {name: Bench(Lesson(course, name)) for name in assignments}
        modules = dict.fromkeys(name for bench in made.values() for name in bench.scheme.preload)
        with course.runner(list(modules), jobs=1) as runner:
            yield made, runner
