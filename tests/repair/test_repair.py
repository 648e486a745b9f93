import copy
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.utils import compute_checksum

from betahat.errors import Ungradable
from betahat.notebooks.parse import parse_notebook
from betahat.notebooks.sanitize import sanitize
from betahat.repair.notebook import repair
from tests.repair import edits
from tests.repair.samples import (
    ANSWERS,
    OURS,
    PLAIN,
    PLAIN_ANSWERS,
    SETUP,
    WRITTEN,
    at,
    blank,
    cell,
    name_of,
    repaired,
    run,
    saved,
    worked,
)

RIGHT = {reference: run(repaired(worked(reference), reference)) for reference in (OURS, PLAIN)}
SORTS = [(OURS, True), (OURS, False), (PLAIN, True)]
each_sort = pytest.mark.parametrize(("reference", "markers"), SORTS, ids=["ours", "bare", "plain"])


def assert_valid(result, reference):
    ids = [made["id"] for made in result.notebook["cells"]]
    assert len(set(ids)) == len(ids)
    node = nbformat.from_dict(result.notebook)
    nbformat.validate(node, version=4, version_minor=5)
    MetadataValidator().validate_nb(node)
    assert node.metadata.kernelspec == reference.notebook["metadata"]["kernelspec"]
    tagged = [made for made in result.notebook["cells"] if name_of(made)]
    assert sorted(map(name_of, tagged)) == sorted(reference.by_name)
    for made in tagged:
        slot = reference.by_name[name_of(made)]
        assert (made["metadata"], made["cell_type"]) == (slot.cell["metadata"], slot.kind)
        assert slot.is_solution or made["source"] == slot.source


def assert_full_marks(done, reference=OURS):
    result = repaired(done, reference)
    got, right = run(result), RIGHT[reference]
    for name, value in right.values.items():
        assert value in (got.values[name], got.later.get(name)), name
    assert got.passed == right.passed
    return result


def insert(done, name, *cells, offset=1):
    index = at(done, name) + offset
    done["cells"][index:index] = cells
    return done


def sources(result):
    return [made["source"] for made in result.notebook["cells"]]


def test_the_samples_give_the_values_worked_by_hand():
    assert RIGHT[OURS].values["Sxx"] == pytest.approx(152.8)
    assert RIGHT[OURS].values["slope"] == pytest.approx(581.2 / 152.8)
    assert RIGHT[PLAIN].passed == [True] * 3
    assert RIGHT[OURS].errors == RIGHT[PLAIN].errors == []


@each_sort
def test_undamaged_notebooks_are_left_alone(reference, markers):
    for done in (worked(reference, markers=markers), blank(reference)):
        result = repaired(done, reference)
        assert_valid(result, reference)
        assert result.notes == []
        for slot in reference.solutions:
            assert result.answers[slot.name].cells == (slot.index,)
            assert sources(result)[slot.index] == done["cells"][slot.index]["source"]


@each_sort
def test_random_edits_change_no_answer(reference, markers):
    right = worked(reference, markers=markers)
    for seed in range(250):
        print("seed", seed)
        damaged = edits.damage(right, random.Random(seed), 1 + seed % 6)
        assert_valid(assert_full_marks(damaged, reference), reference)


@each_sort
@settings(max_examples=40)
@given(seed=st.integers(0, 2**32))
def test_heavy_damage_still_gives_a_valid_notebook(reference, markers, seed):
    damaged = edits.damage(worked(reference, markers=markers), random.Random(seed), 25)
    notebook = parse_notebook(saved(damaged))
    before = copy.deepcopy(notebook)
    result = repair(notebook, reference)
    assert_valid(result, reference)
    assert notebook == before
    assert result.notes


@each_sort
def test_a_split_at_any_line_changes_no_answer(reference, markers):
    right = worked(reference, markers=markers)
    for index, made in enumerate(right["cells"]):
        for line in range(1, made["source"].count("\n") + 1):
            done = copy.deepcopy(right)
            edits.split_at(done, index, line, random.Random(0))
            assert_full_marks(done, reference)


@each_sort
def test_all_metadata_and_prompts_gone(reference, markers):
    done = worked(reference, markers=markers)
    done["cells"] = [c for c in done["cells"] if c["cell_type"] == "code" or c["source"] == WRITTEN]
    edits.strip_all(done, random.Random(0))
    edits.drop_ids(done, random.Random(0))
    assert_valid(assert_full_marks(done, reference), reference)


def test_all_the_work_in_one_cell():
    code = "\n".join([SETUP, *(ANSWERS[name] for name in ("x_bar", "y_bar", "Sxx"))])
    result = repaired({"cells": [cell(code)]})
    assert result.answers["x_bar"].cells == result.answers["Sxx"].cells
    assert run(result).values["Sxx"] == RIGHT[OURS].values["Sxx"]


def test_extra_cells_stand_with_their_question_and_need_no_note():
    done = insert(worked(OURS), "x_bar", cell("print(x_bar)"), cell("a note", "markdown"))
    insert(done, "setup", cell("import os"), offset=0)
    result = assert_full_marks(done)
    assert result.notes == []
    assert [sources(result)[i] for i in result.answers["x_bar"].extras] == ["print(x_bar)"]
    assert sources(result)[1] == SETUP


def test_a_copy_of_one_answer_cell_is_used_for_the_next_question():
    done = worked(OURS)
    for original, name in [("x_bar", "y_bar"), ("scatter_plot", "residual_plot")]:
        source = f"# Answer: {original}\n{ANSWERS[name]}"
        done["cells"][at(done, name)] = done["cells"][at(done, original)] | {"source": source}
    result = assert_full_marks(done)
    assert len(result.answers["scatter_plot"].cells) == 1


def test_a_corrected_copy_is_the_last_word():
    done = worked(OURS, x_bar=ANSWERS["x_bar"] + "\nx_bar = x_bar * 2")
    insert(done, "x_bar", worked(OURS)["cells"][at(done, "x_bar")])
    assert_full_marks(done)


def test_an_experiment_in_an_extra_cell_does_not_replace_the_answer():
    done = insert(worked(OURS), "s_e", cell(ANSWERS["s_e"] + "\ns_e = s_e * 100"))
    assert run(repaired(done)).values["s_e"] == RIGHT[OURS].values["s_e"]


def test_an_old_try_switched_off_as_text_stays_off():
    done = worked(OURS)
    old = done["cells"][at(done, "x_bar")] | {"cell_type": "raw", "source": "x_bar = 0"}
    assert "x_bar = 0" in sources(assert_full_marks(insert(done, "x_bar", old)))


def test_a_plot_typed_into_a_new_markdown_cell():
    done = worked(OURS, scatter_plot=None)
    assert_full_marks(insert(done, "scatter_plot", cell(ANSWERS["scatter_plot"], "markdown")))


def test_lines_copied_from_the_lesson_stay_in_the_answer():
    toy = OURS.by_name["toy"].source
    result = assert_full_marks(worked(OURS, slope=f"{toy}\n{ANSWERS['slope']}"))
    assert toy in sources(result)[result.answers["slope"].cells[0]]
    assert result.notes == []


def test_additions_to_the_setup_cell_are_kept_but_not_replacements():
    done = worked(OURS, x_bar="n = len(x)\nx_bar = statistics.fmean(data['v'])")
    edited = SETUP.replace("data.csv", "C:/me/mine.xlsx") + '\nimport statistics\ndata["v"] = x'
    done["cells"][1]["source"] = edited + "\ny = [1, 2]"
    result = assert_full_marks(done)
    assert run(result).errors == []
    assert any("`data` and `y`" in note for note in result.notes)
    assert "# (not run) y = [1, 2]" in sources(result)[2]


@pytest.mark.parametrize(
    "reload",
    [
        'table = read_csv("C:\\Users\\me\\data.csv")',
        'table = read_csv(r"D:\\stats\\data (1).csv")',
        'path = "/Users/me/Downloads/data.csv"\ntable = read_csv(path)',
        'import os\nos.chdir("/no/such/folder")\ntable = read_csv("data.csv")',
        'import course, os\ntable = course.read_csv(os.path.join("é", "data.csv"))',
        "from google.colab import drive\ndrive.mount('/content/drive')\n"
        "table = read_csv('/content/drive/MyDrive/lab1.csv')",
        SETUP.replace("data.csv", "~/lab/data.csv") + "\ntable = data",
    ],
)
def test_data_reloaded_from_the_students_own_computer(reload):
    done = worked(OURS, x_bar="n = len(x)\nx_bar = sum(table['speed']) / n")
    assert assert_full_marks(insert(done, "x_bar", cell(reload), offset=0)).notes


def test_scratch_above_the_setup_cell_does_not_overwrite_the_data():
    assert_full_marks(insert(worked(OURS), "setup", cell("x = [1, 2, 3]"), offset=0))


def test_a_copy_of_the_setup_cell_gets_the_data_back():
    assert_full_marks(insert(worked(OURS), "x_bar", cell("y = 0"), cell(SETUP)))


@pytest.mark.parametrize("line", ["x_bar = ...", "x_bar = None", "raise NotImplementedError()"])
def test_placeholders_are_harmless(line):
    right = ANSWERS["x_bar"]
    assert_full_marks(worked(OURS, x_bar=f"{line}\n{right}"))
    assert run(assert_full_marks(worked(OURS, x_bar=f"{right}\n{line}"))).errors == []
    assert_full_marks(insert(worked(OURS, x_bar=line), "x_bar", cell(right), offset=0))


def test_a_placeholder_inside_a_function_is_harmless():
    body = ANSWERS["predict"].replace(":\n", ":\n    raise NotImplementedError()\n")
    assert_full_marks(worked(OURS, predict=body))


def test_none_as_a_starting_value_is_kept():
    loop = "n = len(x)\nx_bar = 1\nx_bar = None\nif x_bar is None:\n    x_bar = sum(x) / n"
    assert assert_full_marks(worked(OURS, x_bar=loop)).notes == []


def test_an_answer_may_use_names_from_further_down():
    done = worked(OURS, x_bar="x_bar = sum(x) / size + 0 * y_bar")
    done["cells"][at(done, "y_bar")]["source"] = "n = len(y)\n" + ANSWERS["y_bar"]
    done["cells"][at(done, "s_e")]["source"] += "\nsize = len(x)"  # s_e in turn needs x_bar
    assert_full_marks(done)


def test_answers_that_need_each_other_stay_in_order():
    result = repaired(worked(OURS, x_bar="n = len(x)\nx_bar = s_e"))
    assert result.notes == []
    assert result.answers == repaired(worked(OURS)).answers


def test_a_cell_moved_on_purpose_stays_where_it_was_run():
    done = worked(OURS, x_bar="x_bar = sum(x) / n", y_bar="n = len(y)\n" + ANSWERS["y_bar"])
    done["cells"].insert(at(done, "x_bar"), done["cells"].pop(at(done, "y_bar")))
    result = assert_full_marks(done)
    assert result.answers["y_bar"].cells < result.answers["x_bar"].cells


def test_execution_counts_settle_which_order_is_meant():
    done = worked(OURS, s_e=ANSWERS["s_e"].replace("d = len(x) - 2", "d = n - 2"))
    done["cells"].append(done["cells"].pop(at(done, "toy")))  # it overwrites the student's n
    for count, made in enumerate(done["cells"]):
        made["execution_count"] = count
    assert_full_marks(done)


def test_a_restored_example_does_not_overwrite_the_students_variable():
    done = worked(OURS, s_e=ANSWERS["s_e"].replace("d = len(x) - 2", "d = n - 2"))
    del done["cells"][at(done, "toy")]
    assert_full_marks(done)


def test_magics_and_syntax_errors_do_not_hide_an_answer():
    done = worked(OURS, x_bar=None, y_bar=None)
    timed, broken = "%%time\n!ls\n%time x_bar = sum(x) / len(x)\nlen?", "y_bar = sum(y / 5"
    result = repaired(insert(done, "top", cell(timed), cell(broken)))
    assert sources(result)[result.answers["x_bar"].cells[0]] == timed
    assert sources(result)[result.answers["y_bar"].cells[0]] == broken


def test_unanswered_questions_stay_unanswered():
    done = worked(OURS, residual_plot=None, meaning=None)
    result = repaired(insert(done, "x_bar", cell("plt.hist(x)"), cell("A note.", "markdown")))
    assert result.notes == []
    written = nbformat.from_dict(result.notebook["cells"][result.answers["meaning"].cells[0]])
    assert compute_checksum(written) == written.metadata.nbgrader.checksum


@pytest.mark.parametrize(
    "typed",
    [
        cell("It is the rise per mph.", "markdown"),
        cell("It is the rise per mph.", "raw"),
        cell("It is the rise per mph."),
        cell("# It is the rise per mph."),
        cell('"""It is the rise per mph."""'),
        cell('print("It is the rise per mph.")'),
    ],
)
def test_a_written_answer_in_a_new_cell_reaches_the_marked_one(typed):
    result = repaired(insert(worked(OURS, meaning=None), "meaning", typed))
    assert_valid(result, OURS)
    assert "It is the rise per mph." in sources(result)[at(result.notebook, "meaning")]
    assert result.notes == [
        "The written answer to `meaning` was gathered into its own Markdown cell."
    ]


def test_a_written_answer_typed_into_the_prompt():
    done = worked(OURS, meaning=None)
    done["cells"][at(done, "meaning_prompt")]["source"] += f"\n\n{WRITTEN}"
    assert_valid(assert_full_marks(done), OURS)


def test_a_prompt_from_an_earlier_release_is_not_taken_for_an_answer():
    done = worked(OURS, meaning=None)
    old = cell("What does the slope tell you?", "markdown", "meaning_prompt", locked=True)
    done["cells"][at(done, "meaning_prompt")] = old
    result = repaired(done)
    assert sources(result)[at(result.notebook, "meaning")] == "YOUR ANSWER HERE"


def test_an_undamaged_plain_notebook_runs_in_its_own_order_faults_and_all():
    done = worked(PLAIN, centred="centred = later\nraise NotImplementedError()")
    done["cells"][1]["source"] += "\nimport os"
    insert(done, "test_spread", cell("later = 1"), cell("later = 1"), cell("  print(later)"))
    del done["cells"][0]
    result = repaired(done, PLAIN)
    assert result.notes == []
    assert [s.partition("\n### BEGIN")[0] for s in sources(result)] == [
        made["source"] for made in done["cells"]
    ]


def test_a_repair_moves_no_plain_cell_that_the_student_left_in_place():
    done = insert(worked(PLAIN, mean=None), "test_mean", cell(PLAIN_ANSWERS["mean"]))
    undamaged = sources(repaired(done, PLAIN))
    assert undamaged.index(PLAIN_ANSWERS["mean"]) == at(done, "test_mean") + 1
    done["cells"][at(done, "test_spread")]["source"] = "assert spread > 0\n"
    done["cells"][at(done, "t")]["metadata"] = {}
    result = repaired(done, PLAIN)
    assert result.notes
    assert sources(result) == undamaged


@each_sort
def test_a_scratch_cell_is_not_taken_for_lost_metadata(reference, markers):
    for start in (worked(reference, markers=markers), blank(reference)):
        for source in (
            "",
            "x_bar = 1",
            "spread = 2",
            'check("x_bar")',
            "import math",
            "plt.hist(x)",
        ):
            for index in range(len(start["cells"]) + 1):
                done = copy.deepcopy(start)
                done["cells"].insert(index, cell(source))
                assert "metadata" not in " ".join(repaired(done, reference).notes)


def test_a_plain_answer_merged_into_the_instructors_cell():
    done = worked(PLAIN)
    done["cells"][1]["source"] += "\n\n" + done["cells"].pop(at(done, "mean"))["source"]
    assert_valid(assert_full_marks(done, PLAIN), PLAIN)


def test_a_deleted_import_cell_comes_back():
    done = worked(PLAIN)
    del done["cells"][1]
    assert_full_marks(done, PLAIN)


def test_a_weakened_test_is_restored():
    done = worked(PLAIN, spread="spread = 1")
    done["cells"][at(done, "test_spread")]["source"] = "assert True"
    assert run(repaired(done, PLAIN)).passed == [True, True, False]


@pytest.mark.parametrize(
    "source",
    ["a = " + "-" * 100_000 + "1", "a = b" + ".c" * 100_000, "a = 1\n#" + "x" * 500_001],
    ids=["operators", "attributes", "size"],
)
def test_hostile_code_is_refused(source):
    with pytest.raises(Ungradable, match=r"too deeply|characters of code"):
        repaired(worked(OURS, x_bar=source))


def test_a_long_typed_sum_is_no_attack():
    assert repaired(worked(OURS, s_e="s_e = " + " + ".join(["1.5"] * 900))).notes == []


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["", "code", "setup", "x_bar", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["nbgrader", "grade_id", "grade", "a.png"]), inner)
    ),
    max_leaves=5,
)
FIELDS = ["id", "cell_type", "source", "metadata", "attachments", "execution_count", "outputs"]


@given(st.lists(st.tuples(st.integers(0, 25), st.sampled_from(FIELDS), JSON), max_size=12))
def test_odd_values_in_any_field_are_survived(changes):
    done = worked(OURS)
    for index, field, value in changes:
        done["cells"][index][field] = value
    result = repaired(done)
    assert_valid(result, OURS)
    inert = sanitize(result.notebook, OURS)
    nbformat.validate(nbformat.from_dict(inert))
    json.dumps(inert, ensure_ascii=False).encode()


def test_threads_share_a_reference():
    damaged = [edits.damage(worked(OURS), random.Random(seed), 4) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(repaired, damaged)) == list(map(repaired, damaged))


def test_the_slow_libraries_are_not_imported():
    code = "import sys, betahat.notebooks; print({'nbformat', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
