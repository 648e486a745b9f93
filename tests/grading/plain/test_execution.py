import json
import sys

import pytest

from betahat.grading.plain import execution
from betahat.grading.plain.execution import WATCH_FOLDER, apply_changes, report_expressions


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Plays the student's process in a folder of its own."""
    folder = tmp_path / "run"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in ("betahat_make_report", "betahat_report"):
        monkeypatch.setattr(sys, name, None, raising=False)
    exec(WATCH_FOLDER, {})
    monkeypatch.chdir(tmp_path)

    def changes(before, after):
        for name, content in after.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        return {name: eval(source) for name, source in report_expressions(before).items()}

    return changes


def test_new_changed_and_deleted_files_are_carried(report):
    before = {"same": b"1", "changed": b"2", "deleted": b"3", ".settings": b"4"}
    after = {"same": b"1", "changed": b"\xff", "out/new": b"", ".settings": b"4"}
    changes = report(before, after)
    assert json.loads(changes["part0"]).keys() == {"changed", "deleted", "out/new"}
    assert apply_changes(before, changes) == after


def test_too_much_is_refused(report, monkeypatch):
    monkeypatch.setattr(execution, "MAX_WRITTEN_BYTES", 100)
    assert apply_changes({}, report({}, {"a": bytes(60), "b": bytes(60)})) is None


@pytest.mark.parametrize(
    "changes", [None, {"../up": None}, {"/top": None}, {"a": 1}, {"a": "YQ=="}]
)
def test_a_report_that_makes_no_sense_is_refused(changes):
    assert apply_changes({}, {"part0": json.dumps(changes)}) is None


def test_a_report_that_does_not_fit_is_not_half_applied(report, monkeypatch):
    monkeypatch.setattr(execution, "_PART_CHARACTERS", 1)
    assert apply_changes({}, report({}, {"a": b"1", "b": b"2"})) is None
