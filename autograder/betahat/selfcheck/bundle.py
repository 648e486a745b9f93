"""The self-check's code as a zip inside worksheet.py, with the lines that import from it."""

import base64
import functools
from importlib import resources

from betahat.files.writing import zipped

# All the code that reaches students. None of it holds a formula.
PACKAGES = ("answers", "selfcheck/student")
MODULES = ("notebooks/names.py",)

_HEADER = '''\
"""Your story and self-check. Keep this file beside the notebook; there is no need to read it."""

import base64
import importlib
import pathlib
import sys
import tempfile

_ZIP = "{archive}"


def _take_out_betahat():
    names = [name for name in sys.modules if name.partition(".")[0] == "betahat"]
    return {{name: sys.modules.pop(name) for name in names}}


def _import(module):
    """Import from the zip above, and leave any installed betahat as it was."""
    installed = _take_out_betahat()
    with tempfile.TemporaryDirectory() as folder:
        archive = pathlib.Path(folder, "selfcheck.zip")
        archive.write_bytes(base64.b64decode(_ZIP))
        sys.path.insert(0, str(archive))
        try:
            return importlib.import_module("betahat.selfcheck.student." + module)
        finally:
            sys.path.remove(str(archive))
            _take_out_betahat()
            sys.modules.update(installed)


'''


@functools.cache
def header() -> str:
    """The start of every worksheet.py. It defines `_import(module)`, for modules of `student`."""
    return _HEADER.format(archive=base64.b64encode(zipped(sources())).decode())


def sources() -> dict[str, bytes]:
    """The files of the zip. Each `__init__.py` is empty, since ours import the whole kit."""
    root = resources.files("betahat")
    paths = [f"{p}/{file.name}" for p in PACKAGES for file in root.joinpath(p).iterdir()]
    files = {
        f"betahat/{path}": root.joinpath(path).read_bytes()
        for path in sorted([*paths, *MODULES])
        if path.endswith(".py")
    }
    folders = sorted({"betahat", "betahat/selfcheck", *(p.rpartition("/")[0] for p in files)})
    return files | {f"{folder}/__init__.py": b"" for folder in folders}
