"""Plain nbgrader assignments, graded by us and by real `nbgrader autograde`."""

import json
import shutil

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbgrader.api import Gradebook as NbgraderGradebook
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.utils import determine_grade

from betahat.errors import BetahatError, Ungradable
from betahat.grading.plain.scheme import PlainScheme
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.nbgrader_io.generate import register, student_version
from betahat.nbgrader_io.gradebook import Gradebook
from betahat.reports.feedback import feedback_page
from betahat.results import StudentResult
from betahat.runner import Runner
from betahat.runner.jobs import Limits
from tests.grading.plain.plain_course import (
    PlainCourse,
    answer,
    checks,
    code,
    grade_id,
    locked,
    notebook,
    task,
    written,
)
from tests.grading.plain.plain_homework import HOMEWORK, benchmark_course

SETTINGS = """
    c.Autograde.exclude_overwriting = {"hw": ["mine.py"]}
    c.IgnorePattern.enabled = True
    c.IgnorePattern.pattern = "^progress"
"""
FIRST = notebook(
    locked("setup", "import os, sys, warnings\nnumbers = open('data/numbers.txt').read().split()"),
    answer("double", "def double(x):\n    return 2 * x"),
    checks("double_checks", 2, "assert double(1) == 2", "assert double(417) == 834, 'want 834'"),
    checks("double_share", 3, "sum(double(x) == 2 * x for x in (0, 1, 5))"),
    answer("total", "total = sum(map(int, numbers))\nopen('total.txt', 'w').write(str(total))"),
    checks("total_checks", 1, "assert total == 6, 'Add all three.'"),
    checks("module_checks", 1, "import mine\nassert mine.NAME == 'edited'"),
    checks("mode_checks", 0.5, "assert os.environ['NBGRADER_EXECUTION'] == 'autograde'"),
    written("why", 2),
)
SECOND = notebook(
    checks("carried_checks", 1, "assert open('total.txt').read() == '6'"),
    task("talk", 4),
)
FILES = {"data/numbers.txt": "1 2 3", "mine.py": "NAME = 'stub'"}
RIGHT = {grade_id(cell): cell.source for cell in FIRST.cells if cell.metadata.nbgrader["solution"]}
EDITED = {"mine.py": "NAME = 'edited'"}


def doubling(first_line):
    return RIGHT | {"double": f"def double(x):\n    {first_line}\n    return 2 * x"}


def skip_a_test_and_a_cell(name, handed_in):
    if name == "p1":
        handed_in.cells.insert(2, code("def double(x): return 0"))
        for index in (2, 7):
            handed_in.cells[index].metadata.tags = ["skip-execution"]


CLASS = {
    "right": {"answers": doubling("print('progress', file=sys.stderr)"), "files": EDITED},
    "blank": {"answers": {}},
    "wrong": {
        "answers": {
            "double": "from helper import double",
            "double_checks": "pass",
            "total": "total = sum(map(int, numbers[1:]))",
        },
        "files": {"helper.py": "def double(x): return x * (x + 1)", "data/numbers.txt": "0 6"},
    },
    "noisy": {"answers": doubling("print('bad', file=sys.stderr)"), "without": ["p2"]},
    "warned": {
        "answers": doubling("warnings.warn(f'old\\nway {x}')"),
        "edit": skip_a_test_and_a_cell,
    },
}
# By student and cell: nbgrader's score, then ours.
DIFFERENCES = {
    ("warned", "double_checks"): (0, 2),  # a warning
    ("warned", "double_share"): (0, 3),
    ("warned", "module_checks"): (1, 0),  # a failing test that nbgrader never ran
}


@pytest.fixture(scope="module")
def runner():
    with Runner(limits=Limits(cell_seconds=5), jobs=1) as started:
        yield started


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    built = PlainCourse(tmp_path_factory.mktemp("course"), SETTINGS)
    built.generate("hw", {"p1": FIRST, "p2": SECOND}, FILES)
    for student, work in CLASS.items():
        built.submit("hw", student, **work)
    return built


def scheme_of(course, assignment="hw", **options):
    return PlainScheme(NbgraderConfig.load(course.root), assignment, **options)


def grade(course, student, runner, assignment="hw", **options):
    scheme = scheme_of(course, assignment, **options)
    run = scheme.run(student, course.submitted_files(assignment, student), runner)
    marks = scheme.mark(student, json.loads(json.dumps(run.evidence, allow_nan=False)))
    return run, {question.name: question for question in marks.questions}, marks.flags


def nbgraders_scores(course, assignment):
    course.nbgrader("autograde", assignment)
    with NbgraderGradebook(NbgraderConfig.load(course.root).db_url, "stats101") as book:
        return {
            (submission.student_id, cell.name): cell.auto_score
            for submission in book.find_assignment(assignment).submissions
            for handed_in in submission.notebooks
            for cell in handed_in.grades
        }


def quick_course(root, *cells, settings="", name="p1", **kernel):
    """Released by nbgrader's preprocessors in this process, which saves starting it."""
    built, source = PlainCourse(root, settings), notebook(*cells, **kernel)
    built.write_source("hw", {name: source})
    config = NbgraderConfig.load(built.root)
    register(config, "hw", name, source)
    (root / "release/hw").mkdir(parents=True, exist_ok=True)
    (root / f"release/hw/{name}.ipynb").write_text(json.dumps(student_version(source, config)))
    return built


@pytest.fixture(scope="module")
def graded(course, runner):
    return {student: grade(course, student, runner) for student in CLASS}


def test_every_score_equals_nbgraders_but_for_its_known_faults(course, graded):
    theirs = nbgraders_scores(course, "hw")
    ours = {(s, name): q.score for s in CLASS for name, q in graded[s][1].items()}
    assert ours.keys() == theirs.keys()
    assert {k: (theirs[k], ours[k]) for k in ours if ours[k] != theirs[k]} == DIFFERENCES
    assert sum(score or 0 for (s, _), score in ours.items() if s == "right") == 8.5
    assert scheme_of(course).max_score == 14.5


def test_the_benchmark_homework_scores_as_in_nbgrader(tmp_path):
    course = benchmark_course(tmp_path, 1)
    scheme = scheme_of(course, HOMEWORK)
    assert {"matplotlib.pyplot", "pandas", "scipy.stats", "statsmodels.api"} <= {*scheme.preload}
    with Runner(jobs=1, preload=scheme.preload) as runner:
        run, questions, _ = grade(course, "s0001", runner, HOMEWORK)
    theirs = nbgraders_scores(course, HOMEWORK)
    assert {("s0001", name): q.score for name, q in questions.items()} == theirs
    assert any(theirs.values())
    cells = run.notebooks[HOMEWORK]["cells"]
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    assert (len(cells), sum("image/png" in data for data in shown)) == (21, 2)


def test_stored_notebooks_are_valid_and_state_our_scores(graded):
    for run, questions, _ in graded.values():
        for stored in map(nbformat.from_dict, run.notebooks.values()):
            nbformat.validate(stored)
            MetadataValidator().validate_nb(stored)
            assert "\\u001e" not in json.dumps(stored)
            for cell in stored.cells:
                if cell.metadata.get("nbgrader", {}).get("grade"):
                    assert determine_grade(cell)[0] == questions[grade_id(cell)].score


def test_verdicts_messages_and_cells(graded):
    run, wrong, _ = graded["wrong"]
    assert {name: question.verdict for name, question in wrong.items()} == {
        "double_checks": "wrong",
        "double_share": "partial",
        "total_checks": "wrong",
        "module_checks": "wrong",
        "mode_checks": "correct",
        "why": "unanswered",
        "carried_checks": "wrong",
        "talk": "manual",
    }
    assert "Add all three." in wrong["total_checks"].message
    cells = run.notebooks["p1"]["cells"]
    work = [grade_id(cells[index]) for index in wrong["double_share"].cells]
    assert (work[0], work[-1]) == ("double", "double_share")
    assert wrong["talk"].notebook == "p2"
    assert graded["blank"][1]["double_checks"].verdict == "unanswered"
    assert run.files["data/numbers.txt"] == b"1 2 3"


def test_a_missing_notebook_is_noted_and_stderr_is_flagged(graded):
    run, questions, flags = graded["noisy"]
    assert run.notes == ["`p2.ipynb` was not handed in."]
    assert (list(run.notebooks), questions["talk"].verdict) == (["p1"], "unanswered")
    assert "`double_checks`" in flags[0]
    assert "stderr" in flags[0]


def test_students_see_nothing_of_a_hidden_test(course, graded):
    run, questions, _ = graded["wrong"]
    assert "want 834" in json.dumps(run.notebooks["p1"])
    marked = [question for question in questions.values() if question.notebook == "p1"]
    result = StudentResult(id="s", status="graded", max_score=9, notes=run.notes, questions=marked)
    page = feedback_page(result, run.notebooks, title="", show_answers=False)
    seen = BeautifulSoup(page, "html.parser").get_text()
    assert "want 834" not in seen
    assert "double(417)" not in seen
    assert "assert double(1) == 2" in seen


def test_results_that_nbgrader_misreads(tmp_path, runner):
    endings = {
        "np.float64(0.0)": 0,
        "np.mean([1, 0])": 0.5,
        "x == 2": 0,
        "np.isclose(x, 1)": 2,
        "sum([0.1] * 20)": 2,
        "print('.' * 5_000_000)\n0.5": 0.5,
        "print('.' * 5_000_000)\nassert False": 0,
        "np.log(0) < x": 2,
        "import warnings\nwarnings.warn('wrong answer')": 0,
    }
    tests = [checks(f"t{number}", 2, ending) for number, ending in enumerate(endings)]
    unsolved = answer("x", "")  # a model answer would fail these tests too
    course = quick_course(tmp_path, code("import sys, numpy as np"), unsolved, *tests)
    course.submit("hw", "s1", {"x": "x = 1"})
    _, questions, _ = grade(course, "s1", runner)
    assert dict(zip(endings, (q.score for q in questions.values()), strict=True)) == endings


def without_metadata(cells):
    for cell in cells:
        cell.metadata = {}


def with_a_copied_answer(cells):
    cells.insert(1, nbformat.from_dict(cells[1] | {"id": "copy"}))


def without_a_test_and_the_setup(cells):
    del cells[2], cells[0]


def with_prose_under_the_stub(cells):
    cells[-1].source = "YOUR ANSWER HERE"
    cells.append(nbformat.v4.new_markdown_cell("Because the errors cancel."))


@pytest.mark.parametrize(
    "damage",
    [
        without_metadata,
        with_a_copied_answer,
        without_a_test_and_the_setup,
        with_prose_under_the_stub,
    ],
)
def test_a_damaged_and_renamed_notebook_keeps_its_marks(course, graded, runner, damage):
    files = course.submitted_files("hw", "right")
    handed_in = nbformat.reads(files.pop("p1.ipynb").decode(), 4)
    damage(handed_in.cells)
    files["p1 (1).ipynb"] = json.dumps(handed_in).encode()
    scheme = scheme_of(course)
    marks = scheme.mark("right", scheme.run("right", files, runner).evidence)
    assert [q.score for q in marks.questions] == [q.score for q in graded["right"][1].values()]


def test_a_cell_that_dies_is_named_and_costs_only_itself(course, runner):
    course.submit("hw", "quitter", doubling("if x == 417: os._exit(0)"), files=EDITED)
    try:
        run, questions, _ = grade(course, "quitter", runner)
    finally:
        shutil.rmtree(course.root / "submitted/quitter")
    assert [name for name, q in questions.items() if q.score == 0] == ["double_checks"]
    assert any("`p1.ipynb`: The cell for `double_checks`" in note for note in run.notes)


def test_new_points_need_no_run_but_a_new_test_or_data_file_does(tmp_path, runner):
    def release(points, test="assert x == 1"):
        return quick_course(tmp_path, answer("x", "x = 1"), checks("t", points, test))

    course = release(2)
    course.submit("hw", "s1", {"x": "x = 1"})
    before, (run, _, _) = scheme_of(course), grade(course, "s1", runner)
    after = scheme_of(release(5))
    assert after.run_fingerprint("s1") == before.run_fingerprint("s1")
    assert after.mark_fingerprint("s1") != before.mark_fingerprint("s1")
    assert after.mark("s1", run.evidence).questions[0].score == 5
    retested = scheme_of(release(5, "assert x == 2"))
    (tmp_path / "source/hw/data.csv").write_text("1")
    assert len({s.run_fingerprint("s1") for s in (after, retested, scheme_of(course))}) == 3


def test_source_serves_when_the_release_is_gone_and_own_delimiters_hide_tests(tmp_path, runner):
    settings = """
        c.ClearHiddenTests.begin_test_delimeter = "SECRET FROM"
        c.ClearHiddenTests.end_test_delimeter = "SECRET TO"
    """
    test = checks("t", 1, "assert x\n# SECRET FROM\nassert x == 1, 'one'\n# SECRET TO")
    course = quick_course(tmp_path, answer("x", "x = 1"), test, settings=settings)
    course.submit("hw", "s1", {"x": "x = 2"})
    shutil.rmtree(tmp_path / "release")
    run, questions, _ = grade(course, "s1", runner)
    assert (questions["t"].message, run.notes) == ("The tests did not pass: `AssertionError`.", [])
    shutil.rmtree(tmp_path / "source")
    with pytest.raises(BetahatError, match="No released or source copy"):
        scheme_of(course)


def test_a_package_that_the_model_answer_lacks_too_is_never_a_zero(tmp_path, runner):
    cells = [locked("setup", "from not_installed import one"), answer("x", "x = one")]
    course = quick_course(tmp_path, *cells, checks("t", 1, "assert x == 1"))
    course.submit("hw", "s1", {"x": "x = one"})
    with pytest.raises(Ungradable, match=r"model answers.*not_installed"):
        grade(course, "s1", runner)


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("term = os.environ['COURSE_TERM']", "KeyError: 'COURSE_TERM'"),
        ("term = os.getenv('COURSE_TERM').lower()", "AttributeError"),
        ("term = os.getenv('COURSE_TERM')", "AssertionError"),
    ],
)
def test_a_missing_variable_gives_no_score_until_it_is_passed_on(
    tmp_path, runner, monkeypatch, setup, cause
):
    monkeypatch.setenv("COURSE_TERM", "spring")
    cells = [locked("setup", f"import os\n{setup}"), answer("x", "x = str(term)")]
    course = quick_course(tmp_path, *cells, checks("t", 3, "assert x == 'spring'"))
    course.submit("hw", "s1", {"x": "x = f'{term}'"}, files={"notes.txt": "mine"})
    with pytest.raises(Ungradable, match=f"model answers fail `t`.*{cause}.*pass_environment"):
        grade(course, "s1", runner)
    passed = {"pass_environment": ["COURSE_TERM", "NOT_SET"]}
    assert grade(course, "s1", runner, **passed)[1]["t"].score == 3
    before = scheme_of(course, **passed).run_fingerprint("s1")
    monkeypatch.setenv("COURSE_TERM", "autumn")
    assert scheme_of(course, **passed).run_fingerprint("s1") != before


def test_model_answers_that_were_never_written_hold_nobody_up(tmp_path, runner):
    cells = [code("1 / 0"), answer("x", "# YOUR CODE HERE"), checks("t", 1, "assert x == 1")]
    course = quick_course(tmp_path, *cells)
    course.submit("hw", "s1", {"x": "x = 2"})
    assert grade(course, "s1", runner)[1]["t"].score == 0


def test_the_working_folder_is_named_as_under_nbgrader(tmp_path, runner):
    test = checks("t", 1, "import pathlib\nassert pathlib.Path.cwd().name == 'hw'")
    course = quick_course(tmp_path, test)
    course.submit("hw", "s1", {})
    assert grade(course, "s1", runner)[1]["t"].score == 1


@pytest.mark.filterwarnings("ignore:Object of type")  # from nbgrader's own `add_submission`
def test_a_test_that_nbgrader_refuses_to_add_is_followed(tmp_path, runner):
    cells = [answer("x", "x = 4"), checks("even", 1, "assert x % 2 == 0"), written("why", 2)]
    course = quick_course(tmp_path, *cells)
    course.submit("hw", "s1", {"x": "x = 4"})
    course.submit("hw", "s2", {"x": "x = 2"})
    with NbgraderGradebook(NbgraderConfig.load(tmp_path).db_url, "stats101") as book:
        book.add_student("s1")
        book.add_submission("hw", "s1")
        book.find_grade("why", "p1", "hw", "s1").manual_score = 1.5
        book.db.commit()
    cells.insert(2, checks("four", 3, hidden="assert x == 4"))
    course.write_source("hw", {"p1": notebook(*cells, answer("y", "y = 1"))})
    assert course.nbgrader("generate_assignment", "hw", "--force", check=False).returncode
    with pytest.raises(BetahatError, match="`y` was added or removed"):
        scheme_of(course)
    course.write_source("hw", {"p1": notebook(*cells)})
    with pytest.raises(BetahatError, match="Run `betahat grade hw` first"):
        scheme_of(course, record=False)
    assert [grade(course, s, runner)[1]["four"].score for s in ("s1", "s2")] == [3, 0]
    with NbgraderGradebook(NbgraderConfig.load(tmp_path).db_url, "stats101") as book:
        assert book.find_grade("why", "p1", "hw", "s1").manual_score == 1.5
        assert book.find_assignment("hw").max_score == 6


def test_a_helper_notebook_runs_and_a_missing_package_costs_nothing(tmp_path, runner):
    course = quick_course(tmp_path, answer("x", "x = 1"), checks("t", 1, "assert x == 1"))
    helper = nbformat.writes(notebook(code("x = 1")))
    work = "import os, not_installed\n%run 'my tools.ipynb'"
    course.submit("hw", "s1", {"x": work}, files={"my tools.ipynb": helper})
    run, questions, _ = grade(course, "s1", runner)
    assert (questions["t"].score, len(run.notes)) == (1, 1)


def test_a_module_that_students_must_write_is_theirs_to_hand_in(tmp_path, runner):
    course = quick_course(tmp_path, checks("t", 1, "from own import one\nassert one == 1"))
    course.submit("hw", "forgot", {})
    course.submit("hw", "wrote", {}, files={"own.py": "one = 1"})
    assert [grade(course, s, runner)[1]["t"].score for s in ("forgot", "wrote")] == [0, 1]


def test_a_file_that_breaks_the_model_answers_in_another_way_explains_nothing(tmp_path, runner):
    setup = locked("setup", "import colorsys\nimport not_installed")
    course = quick_course(tmp_path, setup, checks("t", 1, "assert not_installed"))
    course.submit("hw", "s1", {}, files={"colorsys.py": "1 / 0"})
    with pytest.raises(Ungradable, match="not_installed"):
        grade(course, "s1", runner)


def test_a_module_that_is_handed_in_with_a_mistake_is_graded(tmp_path, runner):
    course = quick_course(tmp_path, checks("t", 1, "from own import one\nassert one == 1"))
    course.submit("hw", "s1", {}, files={"own.py": "one = 2"})
    assert grade(course, "s1", runner)[1]["t"].score == 0


def test_a_later_notebook_can_read_a_large_file_and_run_an_earlier_one(tmp_path, runner):
    first = "import os\nx = 1\nopen('big', 'wb').write(os.urandom(7**8))"
    course = quick_course(tmp_path, answer("x", first))
    second = checks("t", 1, "import os\nassert os.path.getsize('big') == 7**8\n%run p1.ipynb\nx")
    quick_course(tmp_path, second, name="p2")
    course.submit("hw", "s1", {"x": first})
    assert grade(course, "s1", runner)[1]["t"].verdict == "correct"


def test_other_languages_and_unknown_assignments_are_refused(tmp_path):
    kernel = {"name": "ir", "display_name": "R", "language": "R"}
    course = quick_course(tmp_path, answer("x", "x <- 1"), kernel=kernel)
    with pytest.raises(BetahatError, match=r"'ir' kernel \(R\).*nbgrader autograde"):
        scheme_of(course)
    with pytest.raises(BetahatError, match="nbgrader generate_assignment other"):
        scheme_of(course, "other")
    with Gradebook(NbgraderConfig.load(tmp_path)) as book:
        assert book.assignments() == ["hw"]
