"""One worksheet.py for a whole class, from which each student can open only their own files."""

import base64
import hashlib
import hmac
import json
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from betahat.errors import BetahatError
from betahat.selfcheck.assembly import as_modules, standalone
from betahat.selfcheck.files import OWN_PART
from betahat.selfcheck.student import unsealing
from betahat.selfcheck.student.unsealing import door_for, folded, label_of, masked

_ENDING = """
from {module} import open_own_worksheet

_COMMON = {common!r}
_ENTRIES = {entries}

exec(open_own_worksheet({salt!r}, _ENTRIES, _COMMON))
"""


def class_worksheet_file(
    handouts: Mapping[str, Mapping[str, bytes]],
    aliases: Mapping[str, Sequence[str]],
    *,
    salt: bytes,
) -> bytes:
    """`handouts` holds each student's worksheet.py and data; `aliases` their other names.

    Each student's files are sealed once, under a key of their own. Each of their names seals
    a copy of that key under a slow hash of the name.
    """
    owners = _owners(list(handouts), aliases)
    # The caller's salt may be a secret, and this one is printed in the file.
    public_salt = hmac.digest(salt, b"class file", "sha256")
    common = sorted({_split(files)[0] for files in handouts.values()})
    keys, entries = {}, {}
    for student, files in handouts.items():
        shared, own = _split(files)
        texts = {name: content.decode("latin-1") for name, content in {**files, **own}.items()}
        box = json.dumps({"student": student, "common": common.index(shared), "files": texts})
        # The key follows the content, so a second release never reuses one on other data.
        key = keys[student] = hashlib.sha256(salt + box.encode()).digest()
        entries[label_of(key)] = masked(zlib.compress(box.encode()), key)
    with ThreadPoolExecutor() as pool:  # the slow hash releases the interpreter lock
        doors = pool.map(lambda name: door_for(name, public_salt), owners)
        for student, (label, secret) in zip(owners.values(), doors, strict=True):
            entries[label] = masked(keys[student], secret)
    shuffled = {label: base64.b64encode(entries[label]).decode() for label in sorted(entries)}
    ending = _ENDING.format(
        module=standalone(unsealing.__name__),
        common=common,
        entries=json.dumps(shuffled, indent=0),
        salt=public_salt,
    )
    return (as_modules(unsealing.__name__) + ending).encode()


def _split(files: Mapping[str, bytes]) -> tuple[str, dict[str, bytes]]:
    """The part of a worksheet that the class shares, and the part to be sealed."""
    shared, _, own = files["worksheet.py"].rpartition(OWN_PART)
    return shared.decode(), {"worksheet.py": own}


def _owners(students: list[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Whose each name is. An id outranks an alias, and an alias that two share opens nothing."""
    ids: dict[str, str] = {}
    claims = defaultdict(set)
    for student in students:
        if (other := ids.setdefault(folded(student), student)) != student:
            raise BetahatError(
                f"The ids {other!r} and {student!r} differ only in letter case or spacing, so one "
                "file for the class cannot tell them apart. Change one of them in the roster."
            )
        for alias in aliases.get(student, ()):
            claims[folded(alias)].add(student)
    return {
        name: owners.pop() for name, owners in claims.items() if name and len(owners) == 1
    } | ids
