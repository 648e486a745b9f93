"""The course's settings for `nbgrader autograde`: those we follow, and those we must refuse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from betahat.errors import BetahatError
from betahat.nbgrader_io.config import NbgraderConfig

_AUTOGRADE = ("Autograde", "BaseConverter")
_EXECUTE = ("Execute", "ExecutePreprocessor", "NotebookClient")
STOCK_STEPS = {
    "sanitize_preprocessors": (
        "ClearOutput",
        "DeduplicateIds",
        "OverwriteKernelspec",
        "OverwriteCells",
        "CheckCellMetadata",
    ),
    "autograde_preprocessors": (
        "Execute",
        "IgnorePattern",
        "ClearMetadataPreprocessor",
        "LimitOutput",
        "SaveAutoGrades",
        "AssignLatePenalties",
        "CheckCellMetadata",
    ),
}
_STEPS_THAT_SCORE = ("OverwriteCells", "Execute", "SaveAutoGrades")


@dataclass(frozen=True)
class AutogradeSettings:
    ignore_stderr: str | None  # a regular expression
    skip_tag: str
    students_own_files: tuple[str, ...]  # not overwritten from source/

    @classmethod
    def read(cls, config: NbgraderConfig, assignment: str) -> "AutogradeSettings":
        if unsupported := list(_unsupported(config)):
            raise BetahatError(
                f"nbgrader_config.py {' and '.join(unsupported)}. betahat cannot follow that, and "
                "its scores might differ. Remove the setting, or use `nbgrader autograde`."
            )
        ignoring = config.setting(["IgnorePattern"], "enabled") and runs(config, "IgnorePattern")
        pattern = config.setting(["IgnorePattern"], "pattern") if ignoring else None
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise BetahatError(f"IgnorePattern.pattern is not valid: {error}") from error
        own_files = config.setting(_AUTOGRADE, "exclude_overwriting", {}).get(assignment, [])
        skip_tag = config.setting(_EXECUTE, "skip_cells_with_tag", "skip-execution")
        return cls(pattern, skip_tag, tuple(own_files))


def runs(config: NbgraderConfig, step: str) -> bool:
    """Whether the course keeps this stock step, or has handed the whole work to betahat."""
    steps = _steps(config)
    listed = step in steps or any(name.startswith("betahat.") for name in steps)
    return listed and config.setting([step], "enabled") is not False


def _unsupported(config: NbgraderConfig) -> Iterator[str]:
    stock = {step for steps in STOCK_STEPS.values() for step in steps}
    for step in _steps(config):
        if step not in stock and not step.startswith("betahat."):
            yield f"adds the preprocessor {step}"
    for step in _STEPS_THAT_SCORE:
        if not runs(config, step):
            yield f"turns off the preprocessor {step}"
    for name in ("pre_convert_hook", "post_convert_hook"):
        if config.setting(_AUTOGRADE, name):
            yield f"sets {name}"
    for name in ("kernel_manager_class", "timeout_func"):
        if config.setting(_EXECUTE, name):
            yield f"sets Execute.{name}"
    for argument in config.setting(_EXECUTE, "extra_arguments", []):
        if not argument.startswith("--HistoryManager."):
            yield f"starts the kernel with {argument}"


def _steps(config: NbgraderConfig) -> list[str]:
    return [
        _step_name(step)
        for name, stock in STOCK_STEPS.items()
        for step in config.setting(_AUTOGRADE, name, list(stock))
    ]


def _step_name(step: Any) -> str:
    """A step is given as a dotted name, a class or an instance. nbgrader's own lose their path."""
    if not isinstance(step, str):
        step = f"{step.__module__}.{getattr(step, '__name__', type(step).__name__)}"
    return step.rpartition(".")[2] if step.startswith(("nbgrader.", "nbconvert.")) else step
