"""What the pages name exists, and the reference pages name all there is."""

import re

import pytest
from typer.main import get_command

import betahat
from betahat.cli.app import app
from betahat.course.settings import LimitSettings, Policy, Settings, read_settings
from betahat.course.solutions_loader import load_assignment
from tests.docs.manual import FENCED, PAGES, ROOT, blocks, page, table

each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)


def options_by_command():
    found = dict(get_command(app).commands)
    found |= {f"roster {name}": command for name, command in found["roster"].commands.items()}
    return {
        name: {o for p in command.params for o in p.opts + p.secondary_opts if o.startswith("-")}
        for name, command in found.items()
    }


def mentions(text):
    """Each betahat command in a code span or a shell block, with the options given to it."""
    lines = [
        line for tag in ("", "sh", "console") for b in blocks(text, tag) for line in b.split("\n")
    ]
    for line in lines + re.findall(r"`([^`]+)`", FENCED.sub("", text)):
        if match := re.match(r"(?:\$ )?betahat\s+(roster \w+|[a-z]+)(.*)", line, re.DOTALL):
            yield match[1], set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", match[2].split("#")[0]))


@each_page
def test_commands_and_options_exist(path):
    known = options_by_command()
    for command, options in mentions(path.read_text(encoding="utf-8")):
        assert command in known
        assert options <= known[command] | {"--help"}, command


def test_the_reference_has_every_command_and_option():
    documented = {"roster": set()}
    for command, options in mentions(page("commands")):
        documented.setdefault(command, set()).update(options)
    long = {name: {o for o in all if o[1] == "-"} for name, all in options_by_command().items()}
    assert documented == long


@each_page
def test_links_resolve(path):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", path.read_text(encoding="utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGES[1:] if f"](docs/{path.name}) |" not in readme] == []


def test_the_settings_page_has_every_setting_and_a_valid_example(tmp_path):
    fields = {*Settings.model_fields, *Policy.model_fields, *LimitSettings.model_fields}
    assert {row[0] for row in table(page("settings"), "Setting")} == fields - {
        "limits",
        "assignments",
    }
    (tmp_path / "betahat.toml").write_text(blocks(page("settings"), "toml")[0])
    assert read_settings(tmp_path).policy("least_squares").penalty_per_day == 10


def test_the_authoring_page_has_the_whole_api():
    assert [name for name in betahat.__all__ if name not in page("authoring")] == []


def test_the_table_of_assignments_is_true():
    rows = table(page("instructors"), "Name")
    assert {row[0] for row in rows} == {path.name for path in (ROOT / "source").iterdir()}
    for name, _, questions, points in rows:
        assignment, _ = load_assignment(ROOT, name)
        assert (len(assignment.questions), assignment.max_score) == (int(questions), int(points))


def test_make_targets_exist():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    manual = "\n".join(path.read_text(encoding="utf-8") for path in PAGES)
    named = set(re.findall(r"(?:`|^(?=make [\w-]+ +#))make ([\w-]+)", manual, re.MULTILINE))
    assert {"demo", "test"} <= named <= set(targets)
