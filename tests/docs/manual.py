"""Reads the manual, so that the tests run what the pages say."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def blocks(text, language):
    return [body for tag, body in FENCED.findall(text) if tag == language]


def commands(text):
    return [line for block in blocks(text, "console") for line in block.splitlines()]


def table(text, first_title):
    """The rows of every table whose first column has this title, without their backticks."""
    bodies = re.findall(rf"^\| {first_title} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    lines = "".join(bodies).splitlines()
    return [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines]
