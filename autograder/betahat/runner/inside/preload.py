"""Imports libraries in the parent and uses each once, so that no child pays for a first use.

The caller chooses which: see `betahat.grading.preload`.
"""

import importlib
import linecache
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from betahat.runner.inside.child import ChildProcess
from betahat.runner.steps import Step

# Each runs if its module was preloaded. None may change a setting that a notebook could notice.
FIRST_USES = {
    "numpy": [
        "import numpy as np\nx = np.arange(20.0)\ny = x + np.sin(x)\nprint(x.mean(), y)\ny",
        "np.polyfit(x, y, 1), np.corrcoef(x, y), np.linalg.inv(np.eye(2)) @ np.eye(2)",
        "np.testing.assert_allclose(x, x)\nassert np.isclose(np.median(x), 9.5)",
        "def f(a):\n    raise NotImplementedError()\nf(1)",
        "1 +",
        "%time pass",
    ],
    "pandas": [
        "import io, pandas as pd\ndata = pd.DataFrame({'x': x, 'y': y, 'g': ['a', 'b'] * 10})",
        "data = pd.read_csv(io.StringIO(data.to_csv(index=False)))\ndata.head()",
        "data.describe()",
        "data['x'].to_numpy(), data.groupby('g')['y'].mean()",
    ],
    "scipy.stats": ["from scipy import stats\nstats.linregress(x, y), stats.t.ppf(0.9, 3)"],
    "statsmodels.api": [
        "import statsmodels.api as sm\nsm.OLS(y, sm.add_constant(x)).fit().summary()"
    ],
    "statsmodels.formula.api": [
        "import statsmodels.formula.api as smf\nsmf.ols('y ~ x', data).fit()"
    ],
    "matplotlib.pyplot": [
        "%matplotlib inline",
        "import matplotlib.pyplot as plt\nplt.scatter(x, y)\nplt.plot(x, -y, label='fit')\n"
        "plt.axhline(0)\nplt.xlabel('x')\nplt.ylabel('y')\nplt.title('t')\nplt.legend()\nplt.show()",
    ],
}


def preload(child: ChildProcess, modules: Sequence[str]) -> None:
    shell = child.shell
    for name in modules:
        # With `get_ipython` in sight, as in a cell. A failure is left for the notebook to meet.
        with shell.builtin_trap, suppress(Exception):
            importlib.import_module(name)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        from betahat.runner.inside.figures import register_png_formatter

        shell.enable_matplotlib("inline")
        register_png_formatter()
        # Put pyplot's redrawing last: by then the cell's figures have been shown and closed.
        pyplot.uninstall_repl_displayhook()
        pyplot.install_repl_displayhook()
    for module, cells in FIRST_USES.items():
        for source in cells if module in sys.modules else []:
            child.sender.send(child.perform(Step(source, "cell", keep_outputs=True)))
    child.perform(Step("len(globals())", "expression"))
    shell.reset()
    if pyplot:  # or %run would show an empty figure
        pyplot.draw_if_interactive.called = False
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)
    linecache.clearcache()
    with warnings.catch_warnings():  # entering it forgets which warnings were shown
        pass
