import os

import pytest

from betahat.errors import Ungradable
from betahat.files.reading import TooLarge, read_folder, read_zip
from betahat.files.writing import zipped


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "submitted" / "s01" / "lab"
    write(path / "lab.ipynb")
    return path


def write(path, content=b"work"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_clutter_is_skipped(folder):
    clutter = [".ipynb_checkpoints/a.ipynb", "__MACOSX/a", "._lab.ipynb", "a/__pycache__/b.pyc"]
    for name in [*clutter, "env/lib/big.py", "env/pyvenv.cfg", "out/a.txt", "a/b.log", "a/b.py"]:
        write(folder / name)
    read = read_folder(folder, ignore=["*.log", "out"])
    assert set(read.files) - {"env/pyvenv.cfg"} == {"lab.ipynb", "a/b.py"}
    assert (read.files["a/b.py"], read.notes) == (b"work", [])


def test_links_out_and_special_files_are_left_out(folder, tmp_path):
    write(tmp_path / "secret" / "key", b"secret")
    (folder / "file").symlink_to(tmp_path / "secret" / "key")
    (folder / "folder").symlink_to(tmp_path / "secret")
    (folder / "loop").symlink_to("loop")
    (folder / "inside").symlink_to("lab.ipynb")
    os.mkfifo(folder / "pipe")
    read = read_folder(folder)
    assert read.files == {"inside": b"work", "lab.ipynb": b"work"}
    assert read.notes == [
        "Links and special files were left out: `file`, `folder`, `loop`, `pipe`."
    ]


def test_the_folder_and_its_parent_may_not_be_links(folder):
    (folder.parent / "other").symlink_to(folder)
    (folder.parents[1] / "s02").symlink_to(folder.parent)
    for link in (folder.parent / "other", folder.parents[1] / "s02" / "lab"):
        with pytest.raises(Ungradable, match="symbolic link"):
            read_folder(link)


def test_the_course_itself_may_be_behind_a_link(folder, tmp_path):
    (tmp_path / "course").symlink_to(tmp_path / "submitted")
    assert read_folder(tmp_path / "course" / "s01" / "lab").files == {"lab.ipynb": b"work"}


def test_limits(folder):
    write(folder / "big", bytes(2**20 - 4))
    assert len(read_folder(folder, max_mb=1, max_files=2).files) == 2
    with pytest.raises(Ungradable, match="more than 1 files"):
        read_folder(folder, max_files=1)
    os.truncate(folder / "big", 2**40)
    with pytest.raises(Ungradable, match="larger than 1 MB"):
        read_folder(folder, max_mb=1)


def test_deep_folders_are_refused(folder):
    write(folder.joinpath(*"a" * 25))
    with pytest.raises(Ungradable, match="nested"):
        read_folder(folder)


def test_a_missing_folder_is_named(folder):
    with pytest.raises(Ungradable, match="`gone` could not be read"):
        read_folder(folder.parent / "gone")


def test_a_zip_reads_as_its_folder_does(folder):
    names = [
        "lab.ipynb",
        "é/b.py",
        "a/.git/c",
        "env/pyvenv.cfg",
        "env/lib/d.py",
        "THUMBS.DB",
        "x.log",
    ]
    for name in names:
        write(folder / name)
    read = read_zip(zipped(dict.fromkeys(names, b"work")), ignore=["*.log"])
    assert read == read_folder(folder, ignore=["*.log"])
    assert set(read.files) == {"lab.ipynb", "é/b.py", "env/pyvenv.cfg"}


@pytest.mark.parametrize(
    "files", [{"a": bytes(2**20 + 1)}, {"a/b/c": b""}, dict.fromkeys("abc", b"")]
)
def test_both_have_the_same_limits(tmp_path, files):
    for name, content in files.items():
        write(tmp_path / name, content)
    for read, source in ((read_zip, zipped(files)), (read_folder, tmp_path)):
        with pytest.raises(TooLarge):
            read(source, max_mb=1, max_files=2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"text", "not a zip"),
        (zipped({"../up": b""}), "leads out"),
        (zipped({"/top": b""}), "leads out"),
        (zipped({"a": b"", "a/b": b""}), "same name"),
        (zipped({"n" * 300: b""}), "too long"),
        (zipped({"a/" * 25 + "b": b""}), "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_with_the_cause(content, cause):
    with pytest.raises(Ungradable, match=cause):
        read_zip(content)
