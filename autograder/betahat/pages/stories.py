"""Whether students' scores depend on the story that their data came with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.stats import rankdata

FEWEST_PER_STORY = 3
LEVEL = 0.01
SHUFFLES = 1_999


@dataclass(frozen=True)
class Story:
    name: str
    students: int
    mean: float
    compared: bool


@dataclass(frozen=True)
class Comparison:
    stories: list[Story]
    statistic: float | None = None  # Kruskal and Wallis's H
    p_value: float | None = None  # None without two stories large enough to compare
    hardest: str | None = None  # named only when chance does not explain the differences


def compare_stories(stories: Sequence[str], scores: Sequence[float]) -> Comparison:
    """The Kruskal–Wallis test by shuffling: scores tie too often for its chi-squared form."""
    groups = defaultdict(list)
    for story, score in zip(stories, scores, strict=True):
        if story:
            groups[story].append(score)
    large = {name: group for name, group in groups.items() if len(group) >= FEWEST_PER_STORY}
    summary = [Story(name, len(each), fmean(each), name in large) for name, each in groups.items()]
    summary.sort(key=lambda story: story.mean)
    if len(large) < 2:
        return Comparison(summary)

    ranks = rankdata(np.concatenate(list(large.values())))
    ranks -= ranks.mean()
    if not ranks.any():
        return Comparison(summary, 0.0, 1.0)
    sizes = np.array([len(group) for group in large.values()])
    starts = np.cumsum(sizes) - sizes
    sums = np.add.reduceat(ranks, starts)
    random = np.random.default_rng(0)  # the same class always gets the same report
    shuffled = np.array(
        [np.add.reduceat(random.permutation(ranks), starts) for _ in range(SHUFFLES)]
    )
    statistic = float((sums**2 / sizes).sum() / ranks.var(ddof=1))
    by_chance = (shuffled**2 / sizes).sum(axis=1) / ranks.var(ddof=1)
    p_value = (1 + int((by_chance >= statistic - 1e-9).sum())) / (1 + SHUFFLES)
    hardest = list(large)[int(np.argmin(sums / sizes))] if p_value < LEVEL else None
    return Comparison(summary, statistic, p_value, hardest)
