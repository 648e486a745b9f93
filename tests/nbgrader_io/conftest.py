import pytest
from nbgrader.api import Gradebook as NbgraderGradebook

from betahat.nbgrader_io.config import NbgraderConfig


@pytest.fixture(autouse=True)
def jupyter_folder(tmp_path, monkeypatch):
    """Keep the settings of whoever runs the tests out of them."""
    folder = tmp_path / "jupyter"
    folder.mkdir()
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(folder))
    return folder


@pytest.fixture
def configure(tmp_path):
    def load(*lines):
        (tmp_path / "nbgrader_config.py").write_text("\n".join(["c = get_config()", *lines]))
        return NbgraderConfig.load(tmp_path)

    return load


@pytest.fixture
def config(configure):
    return configure("c.CourseDirectory.course_id = 'stats101'")


@pytest.fixture
def nbgrader_book(config):
    """Opens the course's gradebook with nbgrader itself."""
    return lambda: NbgraderGradebook(config.db_url, config.course_id)
