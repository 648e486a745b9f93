"""Item analysis: how hard each question was, and whether it tells strong work from weak."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from betahat.results import QuestionResult, StudentResult

FEWEST_FOR_CORRELATION = 10
_Z_95 = NormalDist().inv_cdf(0.975)

Key = tuple[str, str]  # notebook and question name: two notebooks may use the same name


@dataclass(frozen=True)
class Correlation:
    r: float
    low: float
    high: float


@dataclass(frozen=True)
class MistakeCount:
    name: str
    hint: str
    students: int

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")


@dataclass(frozen=True)
class ItemStatistics:
    notebook: str
    name: str
    title: str
    max_score: float
    void: bool
    marked: int
    awaited: int
    full: int
    part: int
    share_earned: float | None
    discrimination: Correlation | str  # or the reason why there is none
    verdicts: Counter[str]  # of those who lost marks
    mistakes: list[MistakeCount]

    @property
    def lost(self) -> int:
        return self.marked - self.full


@dataclass(frozen=True)
class Totals:
    """Each student's points on the questions that are marked for the whole class.

    A total with half-marked questions in it would measure how far the marker has got.
    """

    questions: frozenset[Key]
    max_score: float
    scores: list[float]


def key_of(question: QuestionResult) -> Key:
    return question.notebook, question.name


def is_forgiven(answer: QuestionResult) -> bool:
    """Whether a person has given it full marks, so that it is no cause of lost marks."""
    return answer.auto_score is not None and (answer.score or 0.0) >= answer.max_score


def comparable_totals(graded: Sequence[StudentResult]) -> Totals:
    settled = {
        key: answers[0][1].max_score
        for key, answers in _by_question(graded).items()
        if len(answers) == len(graded)
        and all(answer.score is not None and answer.verdict != "void" for _, answer in answers)
    }
    scores = [
        # Rounded, so that equal totals tie whatever the order of addition.
        round(sum(each.score or 0.0 for each in student.questions if key_of(each) in settled), 9)
        for student in graded
    ]
    return Totals(frozenset(settled), sum(settled.values()), scores)


def analyse_items(graded: Sequence[StudentResult], totals: Totals) -> list[ItemStatistics]:
    return [_item(answers, totals) for answers in _by_question(graded).values()]


def discrimination(scores: Sequence[float], rest: Sequence[float]) -> Correlation | str:
    """Pearson's r with the rest of the total, and Fisher's 95% interval for it."""
    if len(scores) < FEWEST_FOR_CORRELATION:
        return "too few students"
    if np.ptp(scores) < 1e-9:
        return "all scored the same"
    if np.ptp(rest) < 1e-8:
        return "other scores all equal"
    r = float(np.corrcoef(scores, rest)[0, 1])
    z = math.atanh(r * (1 - 1e-15))  # finite even for a perfect correlation
    margin = _Z_95 / math.sqrt(len(scores) - 3)
    return Correlation(r, math.tanh(z - margin), math.tanh(z + margin))


def _by_question(graded: Sequence[StudentResult]) -> dict[Key, list[tuple[int, QuestionResult]]]:
    answers = defaultdict(list)
    for seat, student in enumerate(graded):
        for question in student.questions:
            answers[key_of(question)].append((seat, question))
    return answers


def _item(answers: list[tuple[int, QuestionResult]], totals: Totals) -> ItemStatistics:
    first = answers[0][1]
    marked = [(seat, each, each.score) for seat, each in answers if each.score is not None]
    if len(marked) < len(answers) and all(each.verdict == "unanswered" for _, each, _ in marked):
        # Blanks get their zero at once. Alone, they say nothing of how hard the question was.
        marked = []
    scores = [score for _, _, score in marked]
    in_total = key_of(first) in totals.questions
    rest = [totals.scores[seat] - (score if in_total else 0) for seat, _, score in marked]
    short = [(each, score) for _, each, score in marked if score < each.max_score]
    available = sum(each.max_score for _, each, _ in marked)
    return ItemStatistics(
        notebook=first.notebook,
        name=first.name,
        title=first.title,
        max_score=first.max_score,
        void=all(each.verdict == "void" for _, each in answers),
        marked=len(marked),
        awaited=sum(each.score is None for _, each in answers),
        full=len(marked) - len(short),
        part=sum(score > 0 for _, score in short),
        share_earned=sum(scores) / available if available else None,
        discrimination=discrimination(scores, rest),
        verdicts=Counter(each.verdict for each, _ in short),
        mistakes=_mistakes([each for _, each in answers if not is_forgiven(each)]),
    )


def _mistakes(answers: list[QuestionResult]) -> list[MistakeCount]:
    hints: dict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        if answer.verdict == "mistake" and answer.mistake:
            hints[answer.mistake][answer.message] += 1
    found = [
        MistakeCount(name, said.most_common(1)[0][0], said.total()) for name, said in hints.items()
    ]
    return sorted(found, key=lambda mistake: -mistake.students)
