"""The lines that `betahat init` writes, and what they rely on in nbgrader."""

import subprocess
import sys

import pytest
from nbgrader import converters
from nbgrader.apps import ExportApp
from nbgrader.exchange import ExchangeFactory, default

from betahat.formgrader import takeover
from betahat.workflow import init
from tests.formgrader.classroom import NAME, files_in, log_of

LOAD = """
import sys, pathlib
from betahat.nbgrader_io.config import NbgraderConfig
before = set(sys.modules)
assert NbgraderConfig.load(pathlib.Path()).config.Betahat.sandbox
print(*(set(sys.modules) - before))
"""


def test_betahats_own_commands_import_nothing_heavy_for_the_lines(room):
    done = subprocess.run([sys.executable, "-c", LOAD], cwd=room.root, capture_output=True)
    imported = done.stdout.decode().split()
    assert [n for n in imported if n.startswith(("betahat", "nb"))] == ["betahat.formgrader"]


def test_init_adds_the_lines_to_an_existing_file_once(room):
    config = room.root / "nbgrader_config.py"
    config.write_text("c.CourseDirectory.course_id = 'old'")  # with no line end
    init.create_course(room.root)
    init.create_course(room.root)
    assert config.read_text() == "c.CourseDirectory.course_id = 'old'" + init.USE_BETAHAT


def test_a_course_without_the_lines_gets_stock_nbgrader_in_the_same_process(room):
    takeover.take_over()
    config = room.root / "nbgrader_config.py"
    config.write_text(config.read_text().replace(init.USE_BETAHAT, ""))
    assert room.buttons.generate_assignment(NAME)["success"]
    assert "data.csv" in files_in(room.root / "release" / NAME)  # which is why the lines exist

    room.configure(init.USE_BETAHAT)
    assert "holds data.csv" in log_of(room.buttons.release_assignment(NAME))
    assert room.buttons.generate_assignment(NAME)["success"]
    assert "data.csv" not in files_in(room.root / "release" / NAME)


def test_reading_the_file_again_wraps_nothing_twice(room):
    room.buttons, room.buttons  # noqa: B018
    assert not hasattr(converters.Autograde.start.__wrapped__, "__wrapped__")


@pytest.mark.parametrize(
    ("stage", "names"),
    [
        (converters.GenerateAssignment, ["coursedir", "no_database"]),
        (converters.Autograde, ["coursedir", "force", "create_student"]),
        (converters.GenerateFeedback, ["preprocessors", "exporter_class", "pre_convert_hook"]),
        (default.ExchangeCollect, ["coursedir", "update", "before_duedate", "fail"]),
        (ExportApp, ["plugin_inst", "fail"]),
    ],
)
def test_nbgrader_has_the_names_we_read(stage, names):
    assert [name for name in names if not hasattr(stage, name)] == []


def test_the_exchange_classes_we_take_over_are_the_default_ones():
    factory = ExchangeFactory()
    chosen = {factory.release_assignment, factory.collect, factory.release_feedback}
    assert chosen == {stage for stage, module, _ in takeover._STEPS if module == "folder_exchange"}
