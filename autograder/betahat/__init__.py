"""betahat: own data for every student, marked like a good teaching assistant.

The names here are what an assignment's author imports.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from betahat.answers.kinds import (
        Choice,
        Flaw,
        Interval,
        Kind,
        Malformed,
        Number,
        Vector,
        read_array,
        read_calls,
    )
    from betahat.answers.plots import Drawing, Plot
    from betahat.answers.tables import Function, Table
    from betahat.answers.tolerance import Tolerance
    from betahat.course.real_data import csv_data
    from betahat.questions.assignment import Assignment
    from betahat.questions.dataset import Dataset
    from betahat.questions.quantity import Mistake, Quantity, quantity
    from betahat.questions.question import Question

__version__ = "0.2.0"
__all__ = [
    "Assignment",
    "Choice",
    "Dataset",
    "Drawing",
    "Flaw",
    "Function",
    "Interval",
    "Kind",
    "Malformed",
    "Mistake",
    "Number",
    "Plot",
    "Quantity",
    "Question",
    "Table",
    "Tolerance",
    "Vector",
    "csv_data",
    "quantity",
    "read_array",
    "read_calls",
]
_HOMES = (
    "answers.tolerance",
    "answers.kinds",
    "answers.plots",
    "answers.tables",
    "questions.quantity",
    "questions.question",
    "questions.assignment",
    "questions.dataset",
    "course.real_data",
)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `betahat --help` does not wait for NumPy and pandas.
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := importlib.import_module(f"betahat.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'betahat' has no attribute {name!r}")
