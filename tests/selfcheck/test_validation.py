"""nbgrader's own Validator, with no configuration, on a released notebook."""

import nbformat
import pytest

from betahat.course.source_notebook import CODE_STUB
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.nbgrader_io.generate import student_version
from betahat.selfcheck import validatable
from tests.selfcheck.handouts import answered, model_notebook, write_handout


@pytest.fixture
def validate(tmp_path):
    from nbgrader.validator import Validator

    def validate(answers, change=lambda cells: None, name="least_squares"):
        model = model_notebook(name)
        config = NbgraderConfig.load(tmp_path)
        released = validatable(student_version(model, config, code_stub=CODE_STUB))
        write_handout(tmp_path, name, released)
        notebook = nbformat.from_dict(released)
        for cell, worked in zip(notebook.cells, answered(model, answers)["cells"], strict=True):
            cell.source = worked["source"]
        change(notebook.cells)
        nbformat.write(notebook, tmp_path / "work.ipynb")
        return Validator().validate(str(tmp_path / "work.ipynb"))

    return validate


def test_a_right_sheet_passes_despite_a_warning_and_an_answer_in_an_extra_cell(validate):
    def answer_below(cells):
        at = next(at for at, cell in enumerate(cells) if cell.id == "y_bar")
        cells.insert(at + 1, nbformat.v4.new_code_cell("y_bar = y.mean()\nnp.log(0)"))

    assert validate({"y_bar": CODE_STUB}, answer_below) == {}


def test_a_slip_fails_with_the_hint(validate):
    (failed,) = validate({"s_e": "s_e = np.sqrt(sse / len(x))"})["failed"]
    assert failed["source"] == "check()"
    assert "s_e: Not right" in failed["raw_error"]
    assert "x_bar" not in failed["raw_error"]


def test_a_wrong_exam_is_told_that_only_its_form_was_checked(validate):
    (failed,) = validate({"Sxx": "Sxx = x.sum()"}, name="exam")["failed"]
    assert "only the form is checked" in " ".join(failed["raw_error"].split())
