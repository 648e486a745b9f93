"""Asks who the student is, and decrypts their files from the worksheet.py of a class zip."""

import base64
import hashlib
import json
import os
import unicodedata
import zlib
from pathlib import Path
from typing import Any

REMEMBERED = "my_id.txt"
_PROMPT = "Your login or e-mail address, as your course has it: "
# Makes each guess at a name slow. JupyterLite has no OpenSSL, so no `pbkdf2_hmac` or `scrypt`.
_PADDING = bytes(1 << 20)


class LoginError(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through code that is not the student's."""
        return str(self).splitlines()


def normalized(name: str) -> str:
    """A name without regard to letter case or spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def key_from_name(name: str, salt: bytes) -> bytes:
    return hashlib.sha3_256(salt + normalized(name).encode() + _PADDING).digest()


def label_of(key: bytes) -> str:
    """Where the entry that this key decrypts is filed."""
    return hashlib.sha256(b"label" + key).hexdigest()[:20]


def xor_cipher(content: bytes, key: bytes) -> bytes:
    """Encrypts, and decrypts what it encrypted."""
    stream = hashlib.shake_256(b"mask" + key).digest(len(content))
    mixed = int.from_bytes(content, "big") ^ int.from_bytes(stream, "big")
    return mixed.to_bytes(len(content), "big")


def open_own_worksheet(salt: bytes, entries: dict[str, str], common: list[str]) -> str:
    """Write this student's files into the notebook's folder, and return their worksheet's code."""
    name, entry = _log_in(salt, entries)
    Path(REMEMBERED).write_text(name, encoding="utf-8")
    files = {path: text.encode("latin-1") for path, text in entry["files"].items()}
    own_part = files.pop("worksheet.py").decode()
    for path, content in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)
    print(f"This is the data of {name}.")
    print(f"If that is not you, delete {REMEMBERED}, restart the kernel and run this cell again.")
    return str(common[entry["common"]] + own_part)


def _log_in(salt: bytes, entries: dict[str, str]) -> tuple[str, Any]:
    known = [os.environ.get("JUPYTERHUB_USER", "")]
    if Path(REMEMBERED).exists():
        known.append(Path(REMEMBERED).read_text(encoding="utf-8-sig", errors="replace"))
    for name in known:
        if entry := _decrypted(name, salt, entries):
            return name.strip(), entry
    name = _ask().strip()
    if entry := _decrypted(name, salt, entries):
        return name, entry
    other = "the login that you use for this course" if "@" in name else "your full e-mail address"
    raise LoginError(
        f'This assignment has no data for "{name}".\n'
        f"Run this cell again, and check the spelling or give {other}.\n"
        "A student number does not open it.\n"
        "If you joined the course late, ask your instructor for a new copy."
    )


def _decrypted(name: str, salt: bytes, entries: dict[str, str]) -> Any:
    name_key = key_from_name(name, salt)
    if label_of(name_key) not in entries:
        return None
    key = xor_cipher(base64.b64decode(entries[label_of(name_key)]), name_key)
    return json.loads(zlib.decompress(xor_cipher(base64.b64decode(entries[label_of(key)]), key)))


def _ask() -> str:
    try:
        name: object = input(_PROMPT)
    except (EOFError, NotImplementedError):  # as under nbgrader's Validate
        name = None
    if not isinstance(name, str):  # in some JupyterLite kernels, input() must be awaited
        raise LoginError(
            "This notebook does not know yet whose it is, and cannot ask here.\n"
            "Open it, run its first code cell and give your login.\n"
            f"Or write your login in a file called {REMEMBERED}, beside the notebook."
        )
    return name
