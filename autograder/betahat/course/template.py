"""Where the shipped assignments are, which `init` copies and student code must never read."""

import os
import sys
from pathlib import Path

FOLDERS = ("source", "solutions", "data")
_PACKAGE = Path(__file__).resolve().parents[1]


def template_root() -> Path:
    """Inside the installed package, or at the top of the checkout that it runs from."""
    return _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]


def template_copies() -> list[Path]:
    # An editable install leaves a copy in site-packages as well as the one in the checkout.
    installed = [Path(entry, "betahat", "template") for entry in sys.path]
    return [template_root() / name for name in FOLDERS] + [*filter(os.path.isdir, installed)]
