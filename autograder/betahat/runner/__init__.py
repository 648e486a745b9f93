"""Runs notebook cells that nobody trusts, and returns their outputs and plain values."""

from betahat.runner.cores import usable_cores
from betahat.runner.jobs import (
    Cell,
    CellResult,
    Fault,
    Job,
    Limits,
    RunnerError,
    SandboxUnavailable,
    TemporaryFolderFull,
)
from betahat.runner.pool import Runner
from betahat.runner.sandbox import sandbox_problem

__all__ = [
    "Cell",
    "CellResult",
    "Fault",
    "Job",
    "Limits",
    "Runner",
    "RunnerError",
    "SandboxUnavailable",
    "TemporaryFolderFull",
    "sandbox_problem",
    "usable_cores",
]
