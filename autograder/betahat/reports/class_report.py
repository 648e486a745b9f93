"""The class report: one self-contained page that tells the instructor what to reteach."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from betahat.reports.item_analysis import Totals, analyse_items, comparable_totals
from betahat.reports.patterns import find_patterns
from betahat.reports.reteach import RETEACH_FROM, to_reteach
from betahat.reports.stories import FEWEST_PER_STORY, LEVEL, compare_stories
from betahat.reports.templating import render
from betahat.results import StudentResult

BINS = 10
# The address of the class, of a `student`, or of those who lost marks on a `question`: all of
# them, or those with one `mistake`, `verdict` or `pattern`.
Link = Callable[..., str]


@dataclass(frozen=True)
class Illustration:
    """A plot of the whole class, drawn by the assignment itself. It must name nobody."""

    title: str
    caption: str  # Markdown, with $formulas$
    png: bytes


@dataclass(frozen=True)
class Distribution:
    mean: float
    quartiles: list[float]  # lowest, lower quartile, median, upper quartile, highest
    counts: list[int]  # students in each tenth of the points


def report_page(
    results: Sequence[StudentResult],
    *,
    title: str,
    illustration: Illustration | None = None,
    link: Link | None = None,
) -> str:
    graded = [student for student in results if student.status == "graded"]
    totals = comparable_totals(graded)
    items = analyse_items(graded, totals)
    patterns = find_patterns(graded)
    mistakes = [(item, mistake) for item in items for mistake in item.mistakes]
    return render(
        "report.html",
        title=title,
        address=link,
        results=results,
        graded=graded,
        totals=totals,
        distribution=_distribution(totals),
        items=items,
        titles={(item.notebook, item.name): item.title for item in items},
        several_notebooks=len({item.notebook for item in items} - {""}) > 1,
        reteach=to_reteach(items, patterns),
        reteach_from=RETEACH_FROM,
        mistakes=sorted(mistakes, key=lambda pair: -pair[1].students),
        patterns=patterns,
        comparison=compare_stories([student.story for student in graded], totals.scores),
        fewest_per_story=FEWEST_PER_STORY,
        level=LEVEL,
        illustration=illustration,
        plot=base64.b64encode(illustration.png).decode() if illustration else "",
    )


def _distribution(totals: Totals) -> Distribution | None:
    if not totals.max_score:
        return None
    scores = np.array(totals.scores)
    # Rounded first, so that exactly 70% is not taken for 69.99…%.
    bins = np.round(BINS * scores / totals.max_score, 9).astype(int).clip(0, BINS - 1)
    return Distribution(
        mean=float(scores.mean()),
        quartiles=np.quantile(scores, [0, 0.25, 0.5, 0.75, 1]).tolist(),
        counts=np.bincount(bins, minlength=BINS).tolist(),
    )
