"""Whether students' scores depend on the story that their data came with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import permutation_test, rankdata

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
    by_story = np.split(ranks, np.cumsum([len(group) for group in large.values()])[:-1])

    def kruskal_wallis(*groups: Any, axis: int) -> Any:
        between = sum(group.sum(axis) ** 2 / group.shape[axis] for group in groups)
        return between / ranks.var(ddof=1)

    test = permutation_test(
        by_story,
        kruskal_wallis,
        n_resamples=SHUFFLES,
        batch=100,
        alternative="greater",
        random_state=0,  # the same class always gets the same report
    )
    lowest = list(large)[int(np.argmin([group.mean() for group in by_story]))]
    hardest = lowest if test.pvalue < LEVEL else None
    return Comparison(summary, float(test.statistic), float(test.pvalue), hardest)
