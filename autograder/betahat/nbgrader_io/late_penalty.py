"""The late penalty that a course has configured for nbgrader."""

import logging
from collections.abc import Callable

from betahat.errors import BetahatError
from betahat.nbgrader_io.autograde_settings import runs
from betahat.nbgrader_io.config import NbgraderConfig, inside_course

Penalty = Callable[[str, float, float], float]  # student, one notebook's score, seconds late


def configured_penalty(config: NbgraderConfig) -> Penalty | None:
    """nbgrader applies this to each notebook's score, manual marks included."""
    if not runs(config, "AssignLatePenalties"):
        return None
    if config.setting(["AssignLatePenalties"], "plugin_class") is not None:
        return _plugin_penalty(config)
    method = config.setting(["LateSubmissionPlugin"], "penalty_method", "none")
    if method == "zero":
        return lambda student, score, seconds_late: max(score, 0.0) if seconds_late > 0 else 0.0
    if method != "none":
        raise BetahatError(
            f"LateSubmissionPlugin.penalty_method must be 'none' or 'zero', not {method!r}."
        )
    return None


def _plugin_penalty(config: NbgraderConfig) -> Penalty:
    from nbgrader.preprocessors import AssignLatePenalties

    try:
        with inside_course(config.root):
            step = AssignLatePenalties(config=config.config, log=logging.getLogger(__name__))
            step.init_plugin()
    except Exception as error:
        raise BetahatError(f"The course's late plugin could not be loaded: {error}") from error

    def penalty(student: str, score: float, seconds_late: float) -> float:
        if seconds_late <= 0:
            return 0.0
        try:
            with inside_course(config.root):  # plugins read files such as a list of extensions
                points = step.plugin_inst.late_submission_penalty(student, score, seconds_late)
            return max(0.0, min(float(points or 0.0), score))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BetahatError(f"The course's late plugin failed for {student}. {cause}") from error

    return penalty
