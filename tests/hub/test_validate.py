"""The Validate button, on a notebook that was last saved on a laptop."""

import nbformat
from tornado.web import Application

from betahat_exchange.validate import ValidateHandler


def test_a_python_kernel_that_the_server_lacks_gives_way_to_its_own(tmp_path):
    marks = {"grade": True, "solution": False, "locked": True, "task": False, "points": 1}
    marks |= {"grade_id": "test", "schema_version": 3}
    cell = nbformat.v4.new_code_cell("assert 1 == 2, 'it ran'", metadata={"nbgrader": marks})
    kernel = {"name": "conda-base-py", "display_name": "base", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel})
    nbformat.write(notebook, tmp_path / "work.ipynb")
    handler = object.__new__(ValidateHandler)
    handler.application = Application(root_dir=str(tmp_path))
    (failed,) = handler.validate_notebook("work.ipynb")["value"]["failed"]
    assert "it ran" in failed["raw_error"]
