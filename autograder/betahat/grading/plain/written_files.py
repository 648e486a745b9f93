"""nbgrader runs an assignment's notebooks in one folder; each of our runs has a fresh one.

So the files that one notebook wrote are sent out as plain data and handed to the next.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

# Runs in the student's process before the first cell, which may change the working folder.
WATCH_FOLDER = """
import base64, json, pathlib, sys, zlib
def changed_files(checksums, folder=pathlib.Path.cwd()):
    changed = dict.fromkeys(checksums)
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        clutter = name.startswith(".") or "__pycache__" in name
        if path.is_file() and (name in checksums or not clutter):
            content = path.read_bytes()
            if zlib.crc32(content) == checksums.get(name):
                del changed[name]
            else:
                changed[name] = base64.b64encode(zlib.compress(content, 1)).decode()
    sys.betahat_report = json.dumps(changed)
sys.betahat_make_report = changed_files
"""
MAX_WRITTEN_BYTES = 200 * 2**20
# The runner caps each value, so the report travels in parts.
_PARTS, _PART_CHARACTERS = 16, 3 * 2**20


def report_expressions(files: Mapping[str, bytes]) -> dict[str, str]:
    """To be evaluated in this order once the notebook has ended."""
    checksums = {name: zlib.crc32(content) for name, content in files.items()}
    report, size = "__import__('sys').betahat_report", _PART_CHARACTERS
    parts = {f"part{n}": f"{report}[{n * size}:{(n + 1) * size}]" for n in range(_PARTS)}
    return {"make": f"__import__('sys').betahat_make_report({checksums!r})", **parts}


def apply_changes(files: Mapping[str, bytes], values: Mapping[str, Any]) -> dict[str, bytes] | None:
    """The folder after the run, or None if the report is missing, too large or malformed."""
    try:
        changes = json.loads("".join(values.get(f"part{n}", "") for n in range(_PARTS)))
    except (TypeError, ValueError, RecursionError):
        return None
    if not isinstance(changes, dict):
        return None
    after, room = dict(files), MAX_WRITTEN_BYTES
    for name, packed in changes.items():
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
            return None
        if packed is None:
            after.pop(name, None)
            continue
        unpacker = zlib.decompressobj()
        try:
            after[name] = unpacker.decompress(base64.b64decode(packed), room + 1)
        except (TypeError, ValueError, zlib.error):
            return None
        room -= len(after[name])
        if room < 0 or not unpacker.eof:
            return None
    return after
