"""Sends nbgrader's commands and Formgrader's buttons through betahat, from nbgrader_config.py."""

import sys
from typing import Any


def use_betahat(config: Any, *, plain: bool = True, sandbox: bool = True) -> None:
    """Without `plain`, assignments that have no own data are left to nbgrader."""
    config.Betahat.plain = plain
    config.Betahat.sandbox = sandbox
    # betahat's own commands read the same file, and must not wait for nbgrader to be imported.
    if "nbgrader" in sys.modules:
        from betahat.formgrader.takeover import take_over

        take_over()
