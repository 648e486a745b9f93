"""The manual's steps, and what the doctor says when one of them was left out."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from traitlets.config import Config

from betahat.cli import doctor
from betahat.workflow.init import create_course
from tests.hub.deployment import REPOSITORY, manual_lines, manual_requirements
from tests.seeds import seeded


@pytest.fixture
def advice(tmp_path, monkeypatch):
    create_course(seeded(tmp_path / "stats"))
    monkeypatch.setattr(doctor, "_sandbox", lambda: doctor.Diagnosis("sandbox", "ok", ""))
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(REPOSITORY / "exchange" / "etc"))
    for name in (doctor.URL_VARIABLE, doctor.TOKEN_VARIABLE):
        monkeypatch.delenv(name, raising=False)
    return lambda: " ".join(finding.text for finding in doctor.examine(tmp_path / "stats"))


def test_students_on_a_hub_get_the_libraries_of_a_laptop():
    guide = (REPOSITORY / "docs" / "students.md").read_text()
    on_a_laptop = guide.partition("pip install jupyterlab")[2].splitlines()[0].split()
    assert set(on_a_laptop) <= set(manual_requirements("/opt/users"))


def test_only_the_owners_server_starts_in_the_closed_environment():
    config = Config()
    values = dict.fromkeys(("service", "owner", "course", "listen", "proxy"), "")
    people = {"instructors": ["ada", "assistant"], "students": ["s01"], "markers": []}
    exec(manual_lines(), {"c": config, "programs": "/staff", **values, **people})

    def command(name):
        spawner = SimpleNamespace(user=SimpleNamespace(name=name), cmd=None)
        config.Spawner.pre_spawn_hook(spawner)
        return spawner.cmd

    assert command("ada") == ["/staff/jupyterhub-singleuser"]
    assert command("assistant") is command("s01") is None


def test_doctor_blames_the_hubs_configuration_only_inside_a_server(advice, monkeypatch):
    assert "from a terminal in your server" in advice()
    monkeypatch.setenv(doctor.TOKEN_VARIABLE, "a-token")
    assert "Set BETAHAT_URL" in advice()


def test_doctor_sees_that_the_shipped_solutions_can_be_read(advice, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_API_URL", "set by the Hub")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # pytest's own are closed to others
        monkeypatch.setattr(doctor, "template_root", lambda: Path(folder))
        assert "shipped solutions" not in advice()
        Path(folder).chmod(0o755)
        assert "shipped solutions" in advice()
