"""One worksheet.py for a whole class, from which each student can open only their own files."""

import base64
import hmac
import json
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from betahat.errors import BetahatError
from betahat.selfcheck.bundle import header
from betahat.selfcheck.files import OWN_PART
from betahat.selfcheck.student.login import key_from_name, label_of, normalized, xor_cipher

_ENDING = """\
_COMMON = {common!r}
_ENTRIES = {entries}

exec(_import("login").open_own_worksheet({salt!r}, _ENTRIES, _COMMON))
"""


def class_worksheet_file(
    handouts: Mapping[str, Mapping[str, bytes]],
    aliases: Mapping[str, Sequence[str]],
    *,
    salt: bytes,
) -> bytes:
    """`handouts` holds each student's worksheet.py and data; `aliases` their other names.

    Each student's files are encrypted once, under a key of their own. Each of their names
    encrypts a copy of that key. No name is stored, so one name never gives away another.
    """
    owners = _owners(list(handouts), aliases)
    # The caller's salt may be a secret, and this one is printed in the file.
    public_salt = hmac.digest(salt, b"class file", "sha256")
    parts = {student: _split(files["worksheet.py"]) for student, files in handouts.items()}
    common = sorted({shared for shared, _ in parts.values()})
    keys, entries = {}, {}
    for student, (shared, own) in parts.items():
        files = {**handouts[student], "worksheet.py": own}
        texts = {name: content.decode("latin-1") for name, content in files.items()}
        entry = json.dumps({"common": common.index(shared), "files": texts}).encode()
        # The key follows the content, so a second release never reuses one on other data.
        key = keys[student] = hmac.digest(salt, student.encode() + b"\0" + entry, "sha256")
        entries[label_of(key)] = xor_cipher(zlib.compress(entry), key)
    with ThreadPoolExecutor() as pool:  # the slow hash releases the interpreter lock
        name_keys = pool.map(lambda name: key_from_name(name, public_salt), owners)
        for student, name_key in zip(owners.values(), name_keys, strict=True):
            entries[label_of(name_key)] = xor_cipher(keys[student], name_key)
    shuffled = {label: base64.b64encode(entries[label]).decode() for label in sorted(entries)}
    ending = _ENDING.format(common=common, entries=json.dumps(shuffled, indent=0), salt=public_salt)
    return (header() + ending).encode()


def _split(worksheet: bytes) -> tuple[str, bytes]:
    """What follows the header: the part that the class shares, and the part to be encrypted."""
    shared, _, own = worksheet.removeprefix(header().encode()).rpartition(OWN_PART)
    return shared.decode(), own


def _owners(students: list[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Whose files each name opens.

    An id outranks an alias, and an alias outranks the part of an address before its `@`. A name
    that two share at one rank opens nothing. Anyone can count through numbers, so a number opens
    nothing either.
    """
    ids: dict[str, str] = {}
    whole: dict[str, set[str]] = defaultdict(set)
    before_at: dict[str, set[str]] = defaultdict(set)
    for student in students:
        if (other := ids.setdefault(normalized(student), student)) != student:
            raise BetahatError(
                f"The ids {other!r} and {student!r} differ only in letter case or spacing, so one "
                "file for the class cannot tell them apart. Change one of them in the roster."
            )
        for name in map(normalized, [student, *aliases.get(student, ())]):
            whole[name].add(student)
            before_at[name.partition("@")[0]].add(student)
    claims = before_at | whole | {name: {student} for name, student in ids.items()}
    return {
        name: min(owners)
        for name, owners in claims.items()
        if name and not name.isdigit() and len(owners) == 1
    }
