import pytest

from betahat.errors import BetahatError
from betahat.nbgrader_io.late_penalty import configured_penalty

ZERO = "c.LateSubmissionPlugin.penalty_method = 'zero'"
PLUGIN = """
from nbgrader.plugins import BasePlugin

class PointPerHour(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        if student_id in open("excused.txt").read().split():
            return None
        return {"early_bird": -3, "typo": "one"}.get(student_id, total_seconds_late / 3600)
"""


def test_no_penalty_unless_one_is_set(configure):
    assert configured_penalty(configure()) is None
    assert configured_penalty(configure(ZERO, "c.AssignLatePenalties.enabled = False")) is None


def test_zero_takes_the_whole_score_of_late_work(configure):
    penalty = configured_penalty(configure(ZERO))
    assert (penalty("s1", 7, 1), penalty("s1", 7, 0)) == (7, 0)


def test_the_courses_plugin_is_used_and_clamped(configure, tmp_path):
    (tmp_path / "late_rules.py").write_text(PLUGIN)
    (tmp_path / "excused.txt").write_text("s2")
    config = configure("c.AssignLatePenalties.plugin_class = 'late_rules.PointPerHour'")
    penalty = configured_penalty(config)
    assert [penalty("s1", 5, hours * 3600) for hours in (0, 2, 9)] == [0, 2, 5]
    assert penalty("s2", 5, 3600) == penalty("early_bird", 5, 3600) == 0
    with pytest.raises(BetahatError, match="failed for typo"):
        penalty("typo", 5, 3600)


@pytest.mark.parametrize(
    "line",
    [
        "c.AssignLatePenalties.plugin_class = 'nowhere.Plugin'",
        "c.LateSubmissionPlugin.penalty_method = 'nowhere'",
    ],
)
def test_a_wrong_setting_is_named(configure, line):
    with pytest.raises(BetahatError, match="nowhere"):
        configured_penalty(configure(line))
