"""Finds out who you are and opens your own data. Keep this file beside the notebook."""

import base64
import hashlib
import json
import os
import unicodedata
import zlib
from pathlib import Path
from typing import Any

ITERATIONS = 10_000
REMEMBERED = "my_id.txt"
_PROMPT = "Your login or student id, as your course has it: "


class Notice(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through code that is not the student's."""
        return str(self).splitlines()


def folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def door_for(name: str, salt: bytes) -> tuple[str, bytes]:
    """The label under which a name's entry is filed, and the secret that opens it."""
    secret = hashlib.pbkdf2_hmac("sha256", folded(name).encode(), salt, ITERATIONS)
    return label_of(secret), secret


def label_of(secret: bytes) -> str:
    return hashlib.sha256(b"label" + secret).hexdigest()[:20]


def masked(content: bytes, secret: bytes) -> bytes:
    """Seals, and unseals what it sealed."""
    stream = hashlib.shake_256(b"mask" + secret).digest(len(content))
    mixed = int.from_bytes(content, "big") ^ int.from_bytes(stream, "big")
    return mixed.to_bytes(len(content), "big")


def open_own_worksheet(salt: bytes, entries: dict[str, str], common: list[str]) -> str:
    """Write this student's files into the notebook's folder, and return their worksheet's code."""
    remembered = Path(REMEMBERED)
    known = [os.environ.get("JUPYTERHUB_USER", "")]
    if remembered.exists():
        known.append(remembered.read_text(encoding="utf-8-sig", errors="replace"))
    box = next(filter(None, (_opened(name, salt, entries) for name in known)), None)
    if box is None:
        box = _opened(name := _ask(), salt, entries)
        if box is None:
            raise Notice(
                f'This assignment has no data for "{name.strip()}".\n'
                "Run this cell again and give your login (with no @…) or your student id.\n"
                "If you joined the course late, ask your instructor for a new copy."
            )
    remembered.write_text(box["student"], encoding="utf-8")
    files = {name: text.encode("latin-1") for name, text in box["files"].items()}
    own_part = files.pop("worksheet.py").decode()
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    print(f"This is the data of {box['student']}.")
    print(f"If that is not you, delete {REMEMBERED}, restart the kernel and run this cell again.")
    return str(common[box["common"]] + own_part)


def _opened(name: str, salt: bytes, entries: dict[str, str]) -> Any:
    label, secret = door_for(name, salt)
    if label not in entries:
        return None
    key = masked(base64.b64decode(entries[label]), secret)
    return json.loads(zlib.decompress(masked(base64.b64decode(entries[label_of(key)]), key)))


def _ask() -> str:
    try:
        return input(_PROMPT)
    except (EOFError, NotImplementedError):  # as under nbgrader's Validate
        raise Notice(
            "This notebook does not know yet whose it is.\n"
            "Open it, run its first code cell and give your student id."
        ) from None
