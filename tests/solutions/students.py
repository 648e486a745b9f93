"""Simulated students: their code is run here and marked by the real marking function."""

from functools import cache

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from betahat.answers.capture import take_reading
from betahat.questions.key import Key
from betahat.questions.variants import draw_variant


def drawn_key(assignment, number):
    return Key(assignment, draw_variant(assignment, b"tests", number).own)


def three_figures(value):
    if np.ndim(value):
        return np.array([three_figures(entry) for entry in value])
    return float(f"{value:.3g}")


def namespace_for(key):
    inputs = key.dataset.inputs()
    return {
        **{"np": np, "pd": pd, "stats": stats, "sm": sm, "smf": smf},
        "three_figures": three_figures,
        **{name: inputs[name] for name in ("data", "x", "y", "n")},
        **key.dataset.given,
    }


@cache
def _compiled(expression):
    return compile(expression, "<answer>", "eval")


def reading(key, name, expression, namespace):
    """Set the student's variable from an expression, and read it as the grader would."""
    namespace[name] = eval(_compiled(expression), namespace)
    return take_reading(namespace[name], key.assignment.questions[name].kind.recipe())


def marked(key, answers):
    """The results, by question, of a sheet of {question: expression} worked in order."""
    from tests.answers.cells import marked_cells  # which imports this module

    cells = [(name, f"{name} = {expression}") for name, expression in answers.items()]
    return {q.name: q for q in marked_cells(key, cells).questions if q.name in answers}
