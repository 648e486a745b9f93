"""Writes that leave the old file or the new one, never half of either."""

import hashlib
import os
import secrets
import shutil
import zipfile
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path


def write_file(path: Path, content: bytes, *, durable: bool = False) -> None:
    """`durable` also survives a power cut; it is for what cannot be made again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with unfinished.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        unfinished.replace(path)
    except BaseException:
        unfinished.unlink(missing_ok=True)
        raise


def write_files(folder: Path, files: Mapping[str, bytes], *, durable: bool = False) -> None:
    for name, content in files.items():
        write_file(folder / name, content, durable=durable)


def replace_folder(folder: Path, files: Mapping[str, bytes], *, durable: bool = False) -> None:
    """Afterwards the folder holds these files and no others. It is never partly written."""
    token = secrets.token_hex(8)
    unfinished, old = (folder.with_name(f".{token}.{end}") for end in ("part", "old"))
    try:
        unfinished.mkdir(parents=True)
        write_files(unfinished, files, durable=durable)
        if folder.exists():
            folder.rename(old)
        unfinished.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        for leftover in (unfinished, old):
            shutil.rmtree(leftover, ignore_errors=True)


def zipped(files: Mapping[str, bytes], *, folder: str = "") -> bytes:
    """A file that starts with #! is marked executable."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(f"{folder}/{name}" if folder else name)
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def digest(files: Mapping[str, bytes], *facts: object) -> str:
    summary = hashlib.sha256(repr(facts).encode())
    for name in sorted(files):
        summary.update(repr((name, len(files[name]))).encode())
        summary.update(files[name])
    return summary.hexdigest()
