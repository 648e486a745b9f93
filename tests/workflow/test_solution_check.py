import bz2
import gzip
import io
import lzma
import tarfile

import pytest

from betahat.files.writing import zipped
from betahat.workflow.solution_check import why_not_for_students

SOLUTION = b"### BEGIN SOLUTION\nb1 = Sxy / Sxx\n" * 20
DATA = b"x,y\n1,2\n" * 20


def in_zip(content):
    return zipped({".ipynb_checkpoints/a": content})


def in_tar(content):
    buffer, entry = io.BytesIO(), tarfile.TarInfo("a")
    entry.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


PACKERS = [bytes, in_zip, in_tar, gzip.compress, bz2.compress, lzma.compress]


@pytest.mark.parametrize("outer", PACKERS)
def test_a_solution_is_found_in_any_archive_and_data_passes(outer):
    for inner in PACKERS:
        assert "looks like a solution" in why_not_for_students(outer(inner(SOLUTION)))
        assert why_not_for_students(outer(inner(DATA))) == ""


@pytest.mark.parametrize("content", [b"7z\xbc\xaf\x27\x1c..", b"Rar!\x1a\x07..", b"PK\x03\x04.."])
def test_an_archive_that_cannot_be_opened_is_refused(content):
    assert "cannot be checked" in why_not_for_students(content)
