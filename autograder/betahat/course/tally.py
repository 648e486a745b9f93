"""A class's results, summed up for the terminal."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Self

from betahat.results import StudentResult


@dataclass
class Tally:
    scores: list[float] = field(default_factory=list)
    max_score: float = 0.0
    missing: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    awaiting: int = 0
    late: int = 0

    @classmethod
    def of(cls, results: Iterable[StudentResult]) -> Self:
        tally = cls()
        for result in results:
            tally.add(result)
        return tally

    def add(self, result: StudentResult) -> None:
        self.max_score = result.max_score
        self.awaiting += len(result.awaiting_manual)
        self.late += result.seconds_late > 0
        self.flags += [f"{result.id}: {flag}" for flag in result.flags]
        notes = [f"{result.id}: {' '.join(result.notes)}"] if result.notes else []
        if result.score is not None:
            self.scores.append(result.score)
            self.notes += notes
        elif result.status == "missing":
            self.missing.append(result.id)
        else:
            self.attention += notes

    @property
    def mean(self) -> float:
        return fmean(self.scores)
