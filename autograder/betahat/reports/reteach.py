"""Picks the questions most worth going over again, and says what went wrong in each."""

from typing import NamedTuple

from betahat.reports.item_analysis import ItemStatistics
from betahat.reports.patterns import Pattern

RETEACH_FROM = 0.15  # the share of students who lost marks on a question
MOST_TOPICS = 4
MOST_CAUSES = 3
CAUSE_FROM = 0.1  # the share of those who lost marks

_VERDICT_CAUSES = {
    "unanswered": "gave no answer",
    "malformed": "gave the wrong kind of answer",
    "typed": "typed the number in",
    "not_by_hand": "used a library, where the question says by hand",
    "follow_through": "carried an earlier slip forward",
}


class Cause(NamedTuple):
    students: int
    words: str  # plain text with `code` spans, as is the hint
    hint: str = ""
    which: tuple[tuple[str, str], ...] = ()  # what picks those students out, for a link


class Topic(NamedTuple):
    item: ItemStatistics
    causes: list[Cause]


def to_reteach(items: list[ItemStatistics], patterns: list[Pattern]) -> list[Topic]:
    hard = [
        item
        for item in items
        if item.lost and not item.void and item.lost / item.marked >= RETEACH_FROM
    ]
    # By head count, so that the first two essays marked do not top the list.
    hard.sort(key=lambda item: (-item.lost, item.share_earned or 0))
    return [Topic(item, _causes(item, patterns)) for item in hard[:MOST_TOPICS]]


def _causes(item: ItemStatistics, patterns: list[Pattern]) -> list[Cause]:
    known = [
        Cause(each.students, each.words, each.hint, (("mistake", each.name),))
        for each in item.mistakes
    ]
    known += [
        Cause(
            len(pattern.students),
            f"gave {pattern.description}",
            which=(("pattern", pattern.description),),
        )
        for pattern in patterns
        if (pattern.notebook, pattern.question) == (item.notebook, item.name)
    ]
    known += [
        Cause(item.verdicts[verdict], words, which=(("verdict", verdict),))
        for verdict, words in _VERDICT_CAUSES.items()
    ]
    common = [cause for cause in known if cause.students >= CAUSE_FROM * item.lost]
    causes = sorted(common, key=lambda cause: -cause.students)[:MOST_CAUSES]
    others = item.lost - sum(cause.students for cause in causes)
    if causes and others > 0:
        causes.append(Cause(others, "lost marks in other ways"))
    return causes
