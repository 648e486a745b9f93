"""What the pages name exists, and the reference pages name all there is."""

import re
import tomllib
from functools import cache

import pytest
from typer.main import get_command

import betahat
from betahat.cli.app import app
from betahat.course.settings import LimitSettings, Policy, Settings, read_settings
from betahat.course.solutions_loader import load_assignment
from tests.docs.manual import FENCED, PAGES, ROOT, blocks, page, table

OPTION = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
SETTINGS = {*Settings.model_fields, *Policy.model_fields, *LimitSettings.model_fields}
# Options of nbgrader and of the benchmarks, which the pages name on their own.
FOREIGN_OPTIONS = {"--before-duedate", "--notebook", "--assignments", "--students"}


@cache
def options_by_command():
    found = dict(get_command(app).commands)
    for name, group in list(found.items()):
        found |= {f"{name} {sub}": c for sub, c in getattr(group, "commands", {}).items()}
    return {
        name: {o for p in command.params for o in p.opts + p.secondary_opts if o.startswith("-")}
        for name, command in found.items()
    }


def spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCED.sub("", text))]


def shell_commands(text):
    """The code spans and the lines of shell blocks, split into single commands."""
    scripts = [block for tag in ("", "sh", "bash", "console") for block in blocks(text, tag)]
    lines = "".join(scripts).replace("\\\n", "").splitlines() + spans(text)
    parts = (part for line in lines for part in re.split(r"&&|[;|] ", line.split(" #")[0]))
    return [part.strip().removeprefix("$ ") for part in parts]


def mentions(text):
    """Each betahat command, with the options given to it."""
    groups = {name.split()[0] for name in options_by_command() if " " in name}
    for line in shell_commands(text):
        if match := re.match(r"(?:\S*/)?betahat +([a-z][\w-]*)( [a-z][\w-]*)?", line):
            command = match[1] + (match[2] or "" if match[1] in groups else "")
            yield command, set(OPTION.findall(line))


def unknown_commands(text):
    return [command for command, _ in mentions(text) if command not in options_by_command()]


def unknown_options(text):
    """An option that stands alone must be ours, or be given to another program on that page."""
    known = options_by_command()
    wrong = [o for name, given in mentions(text) for o in given - known.get(name, given)]
    others = [line for line in shell_commands(text) if not line.startswith("-")]
    anywhere = FOREIGN_OPTIONS.union(*known.values(), *map(OPTION.findall, others))
    alone = [o for span in spans(text) if span.startswith("--") for o in OPTION.findall(span)]
    return [o for o in wrong + [o for o in alone if o not in anywhere] if o != "--help"]


def unknown_settings(text):
    named = {row[0] for row in table(text, "Setting") if re.fullmatch(r"\w+", row[0])}
    dotted = set(re.findall(r"`limits\.(\w+)", text))
    wrong = [*(named - SETTINGS), *(dotted - set(LimitSettings.model_fields))]
    for example in map(tomllib.loads, blocks(text, "toml")):
        wrong += example.keys() - Settings.model_fields.keys()
        wrong += example.get("limits", {}).keys() - LimitSettings.model_fields.keys()
        for policy in example.get("assignments", {}).values():
            wrong += policy.keys() - Policy.model_fields.keys()
    return wrong


def unknown_imports(text):
    lists = re.findall(r"from betahat import (\([^)]*\)|[^`#\n]*)", text)
    return [name for name in re.findall(r"\w+", " ".join(lists)) if name not in betahat.__all__]


def unknown_make_targets(text):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    named = (re.match(r"make ([\w-]+)", line) for line in shell_commands(text))
    return [match[1] for match in named if match and match[1] not in targets]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def broken_links(text, folder=ROOT / "docs"):
    def resolves(file, _, anchor):
        if not file:
            return anchor in anchors(text)
        target = folder / file
        return target.exists() and (not anchor or anchor in anchors(target.read_text("utf-8")))

    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", text))
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose)
    return [link for link in links if not resolves(*link.partition("#"))]


def undocumented_api(text):
    """A name counts in code only: in prose, "Number" and "Table" are just words."""
    code = " ".join(spans(text) + blocks(text, "python"))
    return sorted(set(betahat.__all__) - set(re.findall(r"\w+", code)))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_what_a_page_names_exists(path):
    text = path.read_text(encoding="utf-8")
    checks = unknown_commands, unknown_options, unknown_settings, unknown_imports
    assert [name for check in (*checks, unknown_make_targets) for name in check(text)] == []
    assert broken_links(text, path.parent) == []


@pytest.mark.parametrize(
    ("check", "text", "wrong"),
    [
        (unknown_commands, "Run `betahat grde A`, then `betahat grade A`.", "grde"),
        (unknown_commands, "```sh\ncd c && .venv/bin/betahat roster purge\n```", "roster purge"),
        (unknown_options, "`betahat grade A --force --zip`", "--zip"),
        (unknown_options, "Add `--force` or `--fast`.", "--fast"),
        (unknown_settings, "| Setting | Means |\n|---|---|\n| `colour` | x |\n", "colour"),
        (unknown_settings, "Raise `limits.disk_gb`, not `limits.disk_mb`.", "disk_gb"),
        (unknown_settings, "```toml\n[assignments.exam]\npenalty = 1\n```", "penalty"),
        (unknown_imports, "```python\nfrom betahat import Number, Numeral\n```", "Numeral"),
        (unknown_make_targets, "`make demo` and `make coffee`", "coffee"),
        (broken_links, "[a](security.md#limits) [b](nowhere.md)", "nowhere.md"),
        (broken_links, "[a](security.md#nowhere)", "security.md#nowhere"),
        (broken_links, "```sh\n# comment\n```\n[a](#comment)", "#comment"),
    ],
)
def test_each_check_can_fail(check, text, wrong):
    assert check(text) == [wrong]


def test_the_reference_has_every_command_and_option():
    known = options_by_command()
    documented = {name.split()[0]: set() for name in known if " " in name}
    for command, options in mentions(page("commands")):
        documented.setdefault(command, set()).update(options - {"--help"})
    assert documented == {name: {o for o in known[name] if o[1] == "-"} for name in known}


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGES[1:] if f"](docs/{path.name}) |" not in readme] == []


def test_the_settings_page_has_every_setting_and_a_valid_example(tmp_path):
    documented = {row[0] for row in table(page("settings"), "Setting")}
    assert documented == SETTINGS - {"limits", "assignments"}
    (tmp_path / "betahat.toml").write_text(blocks(page("settings"), "toml")[0])
    assert read_settings(tmp_path).policy("least_squares").penalty_per_day == 10


def test_the_authoring_page_has_the_whole_api():
    assert undocumented_api(page("authoring")) == []
    assert undocumented_api(" ".join(betahat.__all__)) == sorted(betahat.__all__)


def test_the_table_of_assignments_is_true():
    rows = table(page("instructors"), "Name")
    assert {row[0] for row in rows} == {path.name for path in (ROOT / "source").iterdir()}
    for name, _, questions, points in rows:
        assignment, _ = load_assignment(ROOT, name)
        assert (len(assignment.questions), assignment.max_score) == (int(questions), int(points))
