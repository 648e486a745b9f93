"""The summaries of `x` and `y` that students keep in variables, whatever the assignment."""

from typing import Any

import numpy as np


def summaries(x: Any, y: Any) -> dict[str, Any]:
    dx, dy = x - x.mean(), y - y.mean()
    found = {"x_bar": x.mean(), "y_bar": y.mean(), "dx": dx, "dy": dy}
    found |= {"Sxx": dx @ dx, "Sxy": dx @ dy, "Syy": dy @ dy, "sum_xy": x @ y}
    for name, values in (("x", x), ("y", y)):
        found |= {f"sum_{name}": values.sum(), f"sum_{name}{name}": values @ values}
        for ddof, suffix in ((1, ""), (0, "_on_n")):
            variance = values.var(ddof=ddof)
            found |= {f"var_{name}{suffix}": variance, f"sd_{name}{suffix}": np.sqrt(variance)}
    return found
