"""The heading of a prompt, which is the title that students know its question by."""

import re

_HEADING = re.compile(r"\s*#{1,6} +([^\n]+)\n?")


def split_heading(prompt: str) -> tuple[str, str]:
    """The heading, or "" if the Markdown starts with none, and what follows it."""
    heading = _HEADING.match(prompt)
    return (heading[1].strip(), prompt[heading.end() :]) if heading else ("", prompt)
