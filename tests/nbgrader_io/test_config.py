import subprocess
import sys
from pathlib import Path

import pytest
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange.default import Exchange
from nbgrader.preprocessors import Execute

from betahat.errors import BetahatError
from betahat.nbgrader_io.autograde_settings import STOCK_STEPS, AutogradeSettings
from betahat.nbgrader_io.config import LONGEST_CELL_SECONDS, NbgraderConfig
from betahat.nbgrader_io.gradebook import Gradebook

STEPS = ("source", "release", "submitted", "autograded", "feedback")


def test_defaults_are_nbgraders(tmp_path):
    config, theirs = NbgraderConfig.load(tmp_path), CourseDirectory(root=str(tmp_path))
    assert (config.course_id, config.db_url) == (theirs.course_id, theirs.db_url)
    assert list(config.ignore) == theirs.ignore
    assert config.exchange_root == Path(Exchange.root.default())
    assert config.cell_timeout is None
    assert AutogradeSettings.read(config, "hw").skip_tag == Execute().skip_cells_with_tag
    for name, steps in STOCK_STEPS.items():
        assert list(steps) == [step.__name__ for step in getattr(Autograde(theirs), name)]


@pytest.mark.parametrize(
    "setting",
    [
        "",
        "c.CourseDirectory.directory_structure = '{student_id}/{nbgrader_step}/{assignment_id}'",
        "c.CourseDirectory.directory_structure = '{nbgrader_step}/{assignment_id}/{student_id}'",
        "c.CourseDirectory.submitted_directory = 'in [2027]'",
    ],
)
def test_folders_are_where_nbgrader_has_them(configure, tmp_path, setting):
    config = configure(setting, "c.CourseDirectory.student_id_exclude = 'tutor,demo'")
    theirs = CourseDirectory(config=config.config, root=str(tmp_path))
    for step in STEPS:
        expected = theirs.format_path(getattr(theirs, f"{step}_directory"), "s1", "hw")
        assert config.folder(step, "hw", "s1") == Path(expected)
    for student, assignment in [("b", "hw 1"), ("a.x", "hw 1"), ("tutor", "hw 1"), ("c", "hw 2")]:
        config.folder("submitted", assignment, student).mkdir(parents=True)
    assert config.students_with("submitted", "hw 1") == ["a.x", "b"]


def test_the_course_file_wins_over_the_users_and_runs_in_its_folder(
    configure, jupyter_folder, tmp_path
):
    (jupyter_folder / "nbgrader_config.py").write_text(
        "c.CourseDirectory.course_id = 'other'\nc.Exchange.root = '/srv/exchange'"
    )
    (tmp_path / "term_name.py").write_text("TERM = open('term.txt').read()")
    (tmp_path / "term.txt").write_text("spring")
    before = Path.cwd(), list(sys.path)
    config = configure(
        "from term_name import TERM",
        "c.CourseDirectory.course_id = TERM",
        "c.CourseDirectory.ignore.append('*.key')",
        "c.CourseDirectory.db_url = 'sqlite:///db/marks.db'",
    )
    assert (Path.cwd(), sys.path) == before
    assert (config.course_id, config.exchange_root) == ("spring", Path("/srv/exchange"))
    assert list(config.ignore) == [*CourseDirectory().ignore, "*.key"]
    assert config.db_url == f"sqlite:///{tmp_path}/db/marks.db"


def test_a_root_elsewhere_brings_its_own_file(configure, tmp_path):
    (tmp_path / "course").mkdir()
    (tmp_path / "course/nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'elsewhere'")
    config = configure("c.CourseDirectory.root = 'course'")
    assert (config.root, config.course_id) == (tmp_path / "course", "elsewhere")


@pytest.mark.parametrize(
    "lines",
    [
        ["c.ExecutePreprocessor.timeout = 90"],
        ["c.Execute.timeout = 5", "c.ExecutePreprocessor.timeout = 90"],
    ],
)
def test_the_cell_timeout_is_the_one_nbgrader_uses(configure, lines):
    config = configure(*lines)
    assert config.cell_timeout == Execute(config=config.config).timeout


@pytest.mark.parametrize("off", [None, -1])
def test_no_timeout_is_a_long_one(configure, off):
    assert configure(f"c.Execute.timeout = {off}").cell_timeout == LONGEST_CELL_SECONDS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("c.CourseDirectory.course_id = ", "SyntaxError"),
        ("import not_installed_anywhere", "not_installed_anywhere"),
        ("c.CourseDirectory.course_id = 101", "course_id"),
        ("c.Execute.timeout = 'long'", "timeout"),
        ("c.CourseDirectory.directory_structure = '{step}'", "step"),
    ],
)
def test_a_broken_file_is_named(configure, line, cause):
    with pytest.raises(BetahatError, match=f"nbgrader_config.py.*{cause}"):
        configure(line)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("c.Autograde.autograde_preprocessors.append('ours.Bonus')", "ours.Bonus"),
        ("c.Autograde.sanitize_preprocessors = []", "turns off the preprocessor OverwriteCells"),
        ("c.Execute.enabled = False", "turns off the preprocessor Execute"),
        ("c.BaseConverter.pre_convert_hook = print", "pre_convert_hook"),
        ("c.Execute.extra_arguments = ['--pylab']", "--pylab"),
        ("c.IgnorePattern.enabled = True; c.IgnorePattern.pattern = '('", "IgnorePattern"),
    ],
)
def test_settings_that_would_move_scores_are_refused(configure, line, named):
    with pytest.raises(BetahatError, match=named):
        AutogradeSettings.read(configure(line), "hw")


def test_stock_steps_may_be_listed(configure):
    config = configure(
        "from nbgrader.preprocessors import Execute",
        "c.Autograde.autograde_preprocessors = [Execute, 'nbgrader.preprocessors.SaveAutoGrades']",
        "c.IgnorePattern.enabled = True; c.IgnorePattern.pattern = 'not in the list'",
        "c.Autograde.exclude_overwriting = {'hw': ['mine.py']}",
    )
    settings = AutogradeSettings.read(config, "hw")
    assert (settings.ignore_stderr, settings.students_own_files) == (None, ("mine.py",))


def test_everyday_work_does_not_import_nbgrader(config):
    script = (
        "import sys, pathlib\n"
        "from betahat.nbgrader_io import config, generate, gradebook, late_penalty\n"
        "settings = config.NbgraderConfig.load(pathlib.Path())\n"
        "with gradebook.Gradebook(settings) as book: book.submissions('hw')\n"
        "late_penalty.configured_penalty(settings)\n"
        "print('nbgrader' in sys.modules)"
    )
    with Gradebook(config):
        pass
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=config.root, text=True)
    assert printed == "False\n"
