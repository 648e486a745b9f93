"""The self-check never contradicts the grader, and is not vague where it need not be."""

from collections import Counter

import numpy as np
import pytest

from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.sheet import mark_sheet
from betahat.selfcheck import worksheet_file
from betahat.selfcheck.student.findings import judge
from tests.selfcheck.handouts import ASSIGNMENTS, NO_CELLS, key_for, unpacked
from tests.selfcheck.simulated import work_sheet

DATA_SETS = 8
CARE = (1.0, 0.9, 0.9, 0.8, 0.6)
GRADER_MAY_SAY = {
    "right": {"correct"},
    "slip": {"mistake"},
    "wrong": {"wrong", "mistake"},  # a slip that the file may not hold, or made on a wrong input
    "malformed": {"malformed", "mistake"},
    "unanswered": {"unanswered"},
}


def both_verdicts(name):
    rng = np.random.default_rng(5)
    for student in range(DATA_SETS):
        key = key_for(name, f"s{student:02}")
        sheet, own = unpacked(worksheet_file(key, NO_CELLS))
        for care in CARE:
            readings = work_sheet(key, rng, care=care)
            answers = {q: Answer(attempts=[Observation(own=r)]) for q, r in readings.items()}
            marks = mark_sheet(key, Evidence(answers=answers)).questions
            found = {}
            for item, mark in zip(sheet.items, marks, strict=True):
                values = own["values"].get(item.name)
                found[item.name] = judge(item, values, readings.get(item.name), found)
                earlier = [found[q] for q in item.rests_on]
                sound = all(f.status in ("right", "unanswered") and not f.rounded for f in earlier)
                yield item, found[item.name], mark, sound


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_self_check_agrees_with_the_grader(name):
    seen = Counter()
    for item, finding, mark, rests_on_sound_work in both_verdicts(name):
        seen[finding.status] += 1
        case = (item.name, finding, mark)
        assert mark.verdict in GRADER_MAY_SAY.get(finding.status, {mark.verdict}), case
        if finding.status == "slip":
            assert (finding.slip, finding.message) == (mark.mistake, mark.message), case
        if item.scope == "value" and rests_on_sound_work:
            assert finding.status != "unchecked", case
            if mark.verdict == "wrong":
                assert finding.status in ("wrong", "unsure"), case
    assert seen["malformed"] and seen["unanswered"]
    if key_for(name).assignment.exam:
        assert seen.keys() == {"malformed", "unanswered", "unchecked"}
    else:
        assert seen["right"] > 5 * seen["unsure"]
        assert seen["slip"] + seen["wrong"]
