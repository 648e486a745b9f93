"""Joins the self-check and the grader's own comparison modules into one file's worth of source."""

import functools
import graphlib
import importlib.util
import re
from pathlib import Path

_OUR_IMPORT = re.compile(r"^( *from )(betahat[\w.]*)(?= import )", re.M)
_MAY_REACH_STUDENTS = ("betahat.answers.", "betahat.selfcheck.student.")

_OPENING = '''\
"""Your story and self-check. Keep this file beside the notebook; there is no need to read it."""

import sys
import types


def _module(name, source):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, f"<{name}>", "exec"), module.__dict__)

'''


def standalone(module: str) -> str:
    """A module's name inside a handout, which must not clash with an installed betahat."""
    return "_worksheet_" + module.replace(".", "_")


@functools.cache
def as_modules(entry: str) -> str:
    """Source that defines `entry` and all that it imports of ours, under their standalone names."""
    needs: dict[str, list[str]] = {}
    waiting = [entry]
    while waiting:
        if (module := waiting.pop()) not in needs:
            needs[module] = [name for _, name in _OUR_IMPORT.findall(_source(module))]
            waiting += needs[module]
    parts = [_OPENING]
    for module in graphlib.TopologicalSorter(needs).static_order():
        source = _OUR_IMPORT.sub(lambda found: found[1] + standalone(found[2]), _source(module))
        quoted = source.replace("\\", "\\\\").replace("'''", r"\'\'\'")
        parts.append(f"_module(\"{standalone(module)}\", '''\\\n{quoted}''')\n")
    return "\n".join(parts)


def _source(module: str) -> str:
    spec = importlib.util.find_spec(module)
    if not module.startswith(_MAY_REACH_STUDENTS) or spec is None or spec.origin is None:
        raise ImportError(f"{module} is not code that may be copied into a handout")
    return Path(spec.origin).read_text(encoding="utf-8")
