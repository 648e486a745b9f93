"""Rules for the source as a whole."""

import ast
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def nodes(folder):
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            yield path.relative_to(ROOT).as_posix(), node


def imported(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []


@pytest.mark.parametrize("folder", ["autograder/betahat", "solutions"])
def test_every_imported_library_is_declared(folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["hub"]
    declared = {canonicalize_name(Requirement(text).name) for text in requirements}
    providers = packages_distributions()
    undeclared = {
        top: file
        for file, node in nodes(folder)
        for top in (name.split(".")[0] for name in imported(node))
        if top not in {*sys.stdlib_module_names, "betahat", "betahat_exchange", "solutions"}
        and declared.isdisjoint(map(canonicalize_name, providers.get(top, [top])))
    }
    assert undeclared == {}


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for file, node in nodes("autograder/betahat"):
        if isinstance(node, ast.ClassDef):
            files[node.name].append(file)
    assert {name: found for name, found in files.items() if len(found) > 1} == {}
