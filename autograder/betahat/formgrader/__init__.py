"""Sends nbgrader's commands and Formgrader's buttons through betahat, from nbgrader_config.py."""

import sys
from pathlib import Path
from typing import Any


def use_betahat(config: Any, *, plain: bool = True, sandbox: bool = True) -> None:
    """Without `plain`, assignments that have no own data are left to nbgrader."""
    config.Betahat.plain = plain
    config.Betahat.sandbox = sandbox
    # betahat's own commands read the same file, and must not wait for nbgrader to be imported.
    if "nbgrader" in sys.modules:
        from betahat.formgrader.takeover import take_over

        take_over()
        _name_the_gradebook(config, sys._getframe(1).f_globals.get("__file__"))


def _name_the_gradebook(config: Any, config_file: str | None) -> None:
    """nbgrader pastes the course's path into a URL, where a `?` or `%` leads somewhere else."""
    folder = Path(config_file or ".").absolute().parent
    is_course = (folder / "betahat.toml").is_file()
    if is_course and {"?", "%"} & set(str(folder)) and "db_url" not in config.CourseDirectory:
        from sqlalchemy import URL

        url = URL.create("sqlite", database=str(folder / "gradebook.db"))
        config.CourseDirectory.db_url = url.render_as_string()
