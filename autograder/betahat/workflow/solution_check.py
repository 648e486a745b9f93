"""Tells whether a file that would be handed out holds a solution, looking into archives."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

from betahat.files.reading import MB, SUBMISSION_MB

_SOLUTION = re.compile(rb"BEGIN +(SOLUTION|MARK SCHEME)|(from|import) +betahat\b")
_STREAMS: dict[bytes, Callable[[BytesIO], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_CLOSED = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x28\xb5\x2f\xfd")  # 7z, RAR and Zstandard
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError)
_MAX_LAYERS = 6  # a .tar.gz is two
_MOST = SUBMISSION_MB * MB  # of any one file; a notebook or a module is far smaller


def why_not_for_students(content: bytes) -> str:
    """A phrase to follow the file's name; empty if the file may be handed out."""
    try:
        found = _holds_solution(content, 0)
    except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error):
        return "is an archive that cannot be checked for solutions (a plain zip can)"
    return "looks like a solution, or holds one" if found else ""


def _holds_solution(content: bytes, layer: int) -> bool:
    if layer > _MAX_LAYERS or content.startswith(_CLOSED):
        raise ValueError("not open to inspection")
    return bool(_SOLUTION.search(content)) or any(
        _holds_solution(inner, layer + 1) for inner in _unpacked(content)
    )


def _unpacked(content: bytes) -> Iterator[bytes]:
    """Goes by content, not by name. Nothing is skipped as clutter: a checkpoint is a solution."""
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(BytesIO(content)) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as file:
                    yield file.read(_MOST)
    elif content[257:262] == b"ustar":
        with tarfile.open(fileobj=BytesIO(content)) as tar:
            for member in tar:
                if member.isfile() and (inner := tar.extractfile(member)):
                    yield inner.read(_MOST)
    for start, open_stream in _STREAMS.items():
        if content.startswith(start):
            with open_stream(BytesIO(content)) as stream:
                yield stream.read(_MOST)
