"""betahat as installed outside the checkout, in an environment that borrows our dependencies."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.classroom import A
from tests.cli.simulated_lms import worked_notebook
from tests.docs.manual import ROOT
from tests.seeds import seeded

PACKAGED = ("autograder", "solutions", "source", "data")
BESIDE = ("pyproject.toml", "README.md", "LICENSE", ".gitignore")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def wheel(project, program):
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", project)
    return next((project / "dist").glob("*.whl"))


def git_url(project, program):
    git = [program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        call(*git, *step, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_works_and_students_cannot_read_the_template(package, tmp_path, program):
    project, home = tmp_path / "project", tmp_path / "environment"
    for name in PACKAGED:
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in BESIDE:
        shutil.copy(ROOT / name, project)
    # Four simulated students show as much as thirty.
    roster = project / "data" / "roster.csv"
    roster.write_text("".join(roster.read_text().splitlines(keepends=True)[:5]))
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    bare = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | {"PATH": os.defpath}
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    install = [home / "bin" / "python", "-m", "pip", "install", *offline]
    call(*install, package(project, program), cwd=tmp_path)
    shutil.rmtree(project)

    command, course = home / "bin" / "betahat", seeded(tmp_path / "demo")
    (course / ".betahat" / "demo").touch()  # as an earlier demo left it
    assert "4 graded" in call(command, "demo", course, cwd=tmp_path, env=bare).stderr
    assert (course / "feedback" / "s01" / A / f"{A}.html").exists()
    assert (course / "reports" / f"{A}.html").exists()

    secret = packages / "betahat" / "template" / "solutions" / f"{A}.py"
    assert secret.is_file()
    reading = "open({!r}).read(); {}"
    notebook = worked_notebook(
        course,
        A,
        x_bar=reading.format(json.__file__, "x_bar = np.mean(x)"),
        r2=reading.format(str(secret), "r2 = ss_reg / sst"),
    )
    (tmp_path / "peek.ipynb").write_bytes(notebook)
    arguments = ["--assignment", A, "--student", "s01", "--json"]
    marked = call(command, "mark", tmp_path / "peek.ipynb", *arguments, cwd=course, env=bare)
    questions = {q["name"]: q for q in json.loads(marked.stdout)["questions"]}
    assert questions["x_bar"]["verdict"] == "correct"
    assert "PermissionError" in questions["r2"]["message"]
