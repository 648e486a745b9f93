import pytest

from betahat.files.reading import read_folder
from betahat.files.writing import replace_folder


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    replace_folder(tmp_path / "lab", {"old/a": b"1"})
    replace_folder(tmp_path / "lab", {"b": b"2"})
    with pytest.raises(FileExistsError):
        replace_folder(tmp_path / "lab", {"c": b"3", "c/d": b"4"})
    assert read_folder(tmp_path).files == {"lab/b": b"2"}
