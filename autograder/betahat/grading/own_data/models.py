"""The right fit, in the forms in which students keep theirs."""

import sys
from typing import Any

import numpy as np
import pandas as pd


def right_fits(x: Any, y: Any, names: Any) -> dict[str, Any]:
    """The line and the libraries' fits of it. `names` are those of the data's first two columns.

    A library that has not been imported is one that no variable of the student's comes from.
    """
    slope, intercept = np.polyfit(x, y, 1)
    found: dict[str, Any] = {
        "line": lambda at: intercept + slope * np.asarray(at),
        "slope and intercept": np.array([slope, intercept]),
        "intercept and slope": np.array([intercept, slope]),
    }
    if stats := sys.modules.get("scipy.stats"):
        found["linregress"] = stats.linregress(x, y)
    if models := sys.modules.get("statsmodels.regression.linear_model"):
        found["OLS"] = models.OLS(y, np.column_stack([np.ones(len(x)), x])).fit()
        for across, up in {("x", "y"), tuple(names)} if all(map(str.isidentifier, names)) else ():
            formula, table = f"{up} ~ {across}", pd.DataFrame({across: x, up: y})
            found[formula] = models.OLS.from_formula(formula, table).fit()
    return dict(sorted(found.items()))


def in_their_form(right: Any, theirs: Any) -> Any:
    """`right` fitted again, so that code which was written for `theirs` can read it.

    statsmodels gives arrays for arrays and labelled tables for a formula, and each predicts from
    its own sort of input. `theirs` may be unfitted. If it is no model at all, arrays are taken.
    """
    source, model = getattr(right, "model", None), getattr(theirs, "model", theirs)
    if source is None or not hasattr(source, "exog"):
        return right
    build, response, design = type(source), source.endog, source.exog
    if getattr(model, "exog", None) is None:
        return build(response, design).fit()
    if np.shape(model.exog)[1:] != design.shape[1:]:
        return right  # their code counts its coefficients differently
    names = list(model.exog_names)
    if getattr(model, "formula", None):
        table = pd.DataFrame({"_response": response, names[-1]: design[:, -1]})
        return build.from_formula(f"_response ~ {names[-1]}", table).fit()
    if model.data.const_idx:  # the constant comes last
        design = design[:, ::-1]
    if isinstance(model.data.orig_exog, pd.DataFrame):
        return build(pd.Series(response), pd.DataFrame(design, columns=names)).fit()
    return build(response, design).fit()
