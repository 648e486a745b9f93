"""Loads an assignment from the course's own solutions/, so an upgrade changes no formula."""

import importlib
import importlib.machinery
import importlib.util
import sys
import threading
import traceback
from pathlib import Path

from betahat.errors import AuthorError, BetahatError
from betahat.questions.assignment import Assignment

PACKAGE = "solutions"
_importing = threading.Lock()


def load_assignment(root: Path, name: str) -> tuple[Assignment, list[str]]:
    """A fresh copy of the assignment, and the names of the files that it was built from."""
    folder = root / PACKAGE
    if not (folder / f"{name}.py").is_file():
        raise BetahatError(f"There is no {PACKAGE}/{name}.py, so {name} has no data of its own.")
    spec = importlib.machinery.ModuleSpec(PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    with _importing:
        another_course = _take_out_of_sys_modules()
        # Python trusts bytecode by size and second, so it would miss a quick `points=2` to 3.
        wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
            importlib.invalidate_caches()
            module = importlib.import_module(f"{PACKAGE}.{name}")
        except BetahatError:
            raise
        except Exception as error:
            raise AuthorError(f"{_place(error, folder, name)}: {_cause(error)}") from error
        finally:
            sys.dont_write_bytecode = wrote_none
            loaded = _take_out_of_sys_modules()
            sys.modules.update(another_course)  # type: ignore[arg-type]
    found = [value for value in vars(module).values() if isinstance(value, Assignment)]
    if len(found) != 1:
        raise AuthorError(f"{PACKAGE}/{name}.py must hold one Assignment, not {len(found)}.")
    paths = [Path(file) for m in loaded.values() if (file := getattr(m, "__file__", None))]
    return found[0], sorted(path.relative_to(folder).as_posix() for path in paths)


def _take_out_of_sys_modules() -> dict[str, object]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] == PACKAGE]
    return {name: sys.modules.pop(name) for name in names}


def _place(error: Exception, folder: Path, name: str) -> str:
    frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    for file, line in reversed(frames):
        if Path(file).is_relative_to(folder):
            return f"{PACKAGE}/{Path(file).relative_to(folder)}, line {line}"
    return f"{PACKAGE}/{name}.py"


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
