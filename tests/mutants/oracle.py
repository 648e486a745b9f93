"""Says which answers a change moves, by running the code here. It uses nothing of the marker's.

The tolerance is the one that the prompts state: three significant figures, at the scale of the
largest entry. Where a fair marker could go either way, the outcome is UNCLEAR and demands nothing.
"""

import ast
import contextlib
import copy
import io
import itertools
import math
import random
import tempfile
import types
import warnings
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from betahat.notebooks.parse import grade_id
from tests.mutants.mutations import Scope

DRAWS = ("y_sim", "simulate", "slopes", "slopes_4n")
FROM_DRAWS = {
    "y_sim": ("beta1_hat", "beta0_hat", "lines_plot"),
    "slopes": ("slopes_histogram", "bias", "sd_simulated"),
}
PAIRS = ("slope_ci", "mean_ci", "prediction_interval")


class Change(IntEnum):
    SAME = 0
    WITHIN_TOLERANCE = 1
    UNCLEAR = 2
    MOVED = 3


@dataclass
class Outcome:
    readings: dict = field(default_factory=dict)  # None for an answer that cannot be read
    failed: list = field(default_factory=list)  # the cells that raised
    scopes: dict = field(default_factory=dict)  # for each cell, one for each statement
    sizes: dict = field(default_factory=dict)  # (question, name): size of a quantity it computes

    @property
    def has_unlabelled_plot(self):
        return any(isinstance(r, Picture) and not r.labelled for r in self.readings.values())


@dataclass
class Picture:
    points: np.ndarray
    lines: list  # the vertices of each
    bars: np.ndarray  # left edge, width and height
    labelled: bool
    wording: list


class Oracle:
    """One student's notebook and data. The lesson's own cells are run once."""

    def __init__(self, notebook, files, given, questions):
        worksheet = types.SimpleNamespace(given=given, check=print, show_story=print)
        self._added, namespace, seen = {}, {}, {}
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), _quietly():
            for name, content in files.items():
                Path(name).write_bytes(content)
            for cell in notebook["cells"]:
                if (name := grade_id(cell)) in questions:
                    new = {k: v for k, v in namespace.items() if k not in seen or seen[k] is not v}
                    self._added[name], seen = new, dict(namespace)
                elif cell["cell_type"] == "code":
                    source = cell["source"].replace("from worksheet import", "# ")
                    exec(source, namespace.update(vars(worksheet)) or namespace)
                    if name == "setup":
                        self._setup = dict(namespace)

    def run(self, answers):
        outcome, namespace, examples = Outcome(), {}, set()
        with _quietly():
            for number, (question, added) in enumerate(self._added.items()):
                namespace |= {name: _own_copy(value) for name, value in added.items()}
                examples |= added.keys() - self._setup.keys()
                _seed(namespace, number)
                outcome.scopes[question], bound = [], set()
                try:
                    for statement in ast.parse(answers[question]).body:
                        before = _sorts(namespace)
                        exec(ast.unparse(statement), namespace)
                        bound |= (names := _assigned(statement))
                        examples -= names
                        own = {k: v for k, v in before.items() if k not in examples}
                        theirs = {k: v for k, v in before.items() if k in examples}
                        outcome.scopes[question].append(Scope(own, _sorts(namespace), theirs))
                except Exception:
                    outcome.failed.append(question)
                for name in sorted(bound):
                    if size := _size(namespace.get(name)):
                        outcome.sizes[question, name] = size
                try:
                    outcome.readings[question] = self._read(question, namespace)
                except Exception:
                    outcome.readings[question] = None
                plt.close("all")
        return outcome

    def _read(self, question, namespace):
        if question.endswith(("plot", "histogram")):
            return _picture()
        value = namespace[question]
        if question in DRAWS:
            return self._standardised(question, value)
        if isinstance(value, str):
            return value
        if question in ("predict", "x_for"):
            column = self._setup["x" if question == "predict" else "y"]
            parts = [value(float(at)) for at in (column.min(), column.max(), 2 * column.max())]
        elif question == "model":
            parts = [*value.params, value.resid]
        elif question == "result":
            parts = [*value, value.intercept_stderr]
        elif question == "worst_fit":
            parts = [value[key] for key in ("x", "y", "residual")]
        else:
            parts = [np.sort(np.ravel(value)) if question in PAIRS else value]
        return [np.array(part, dtype=float).squeeze() for part in parts]

    def _standardised(self, question, value):
        """Draws from the right model become standard normal."""
        x, beta0, beta1, sigma = (self._setup[k] for k in ("x", "beta0", "beta1", "sigma"))
        if question == "simulate":
            x, beta0, beta1, sigma = np.linspace(1, 9, 400), 7.0, -3.0, 2.5
            value = value(x, beta0, beta1, sigma)
        value = np.array(value, dtype=float).squeeze()
        if question.startswith("slopes"):
            copies = 4 if question == "slopes_4n" else 1
            return (value - beta1) * math.sqrt(copies * x.size * x.var()) / sigma
        return (value - beta0 - beta1 * x) / sigma if value.shape == x.shape else None


def changes(original, mutant):
    """How each answer of one outcome differs from that of another."""
    with _quietly():
        found = {q: _change(q, old, mutant.readings[q]) for q, old in original.readings.items()}
    for draws, questions in FROM_DRAWS.items():
        for question in questions if draws in found else ():
            old, new = original.readings[question], mutant.readings[question]
            # The grader's draws are not these, so only a change that any draws would show is sure.
            if found[question] and new is not None:
                sure = not found[draws] and _change(question, old, new, 10) == Change.MOVED
                found[question] = Change.MOVED if sure else Change.UNCLEAR
    return found


def _change(question, old, new, slack=1):
    if old is None or new is None:
        return Change.SAME if old is new else Change.MOVED
    if isinstance(old, str) or isinstance(new, str):
        return Change.SAME if type(old) is type(new) and old == new else Change.MOVED
    if isinstance(old, Picture):
        return _picture_change(old, new, slack)
    if question in DRAWS:
        return _draws_change(old, new)
    if len(old) != len(new):
        return Change.MOVED
    error = max(map(_error, old, new))
    if error < 1e-5:
        return Change.SAME
    if question in ("predict", "x_for") and error < 5:  # the grader calls it with other values
        return Change.UNCLEAR
    return Change.WITHIN_TOLERANCE if error <= slack else Change.MOVED


def _error(old, new):
    """As a multiple of the tolerance."""
    if old.shape != new.shape or not np.isfinite(old).all() or not np.isfinite(new).all():
        return 0 if np.array_equal(old, new, equal_nan=True) else math.inf
    return np.abs(new - old).max(initial=0) / _allowance(old)


def _allowance(values):
    size = np.abs(values).max(initial=0)
    return 0.5 * 10.0 ** (math.floor(math.log10(size)) - 2) if 0 < size < math.inf else 1e-9


def _draws_change(old, new):
    if old.shape == new.shape and np.allclose(old, new, equal_nan=True):
        return Change.SAME
    if new.shape != old.shape or not np.isfinite(new).all():
        return Change.MOVED
    # Nine standard errors: beyond the luck of either these draws or the grader's.
    limit = 9 / math.sqrt(new.size)
    if abs(new.mean()) > limit or abs(np.log(new.std())) > limit / math.sqrt(2):
        return Change.MOVED
    return Change.UNCLEAR


def _picture():
    axes = next(a for n in plt.get_fignums() for a in plt.figure(n).axes if a.has_data())
    drawn = [line for line in axes.lines if line.get_transform() == axes.transData]
    dots = [line.get_xydata() for line in drawn if line.get_linestyle() == "None"]
    dots += [np.asarray(collection.get_offsets()) for collection in axes.collections]
    legend = axes.get_legend()
    labels = [axes.get_xlabel(), axes.get_ylabel()]
    return Picture(
        np.concatenate([np.empty((0, 2)), *dots]),
        [line.get_xydata() for line in drawn if line.get_linestyle() != "None"],
        np.array([(bar.get_x(), bar.get_width(), bar.get_height()) for bar in axes.patches]),
        all(labels),
        labels + [text.get_text() for text in (legend.get_texts() if legend else [])],
    )


def _picture_change(old, new, slack):
    before, after = ([p.points, p.bars, *p.lines] for p in (old, new))
    same = len(before) == len(after) and max(map(_error, before, after)) < 1e-5
    if same and old.wording == new.wording:
        return Change.SAME
    kept = (
        new.labelled >= old.labelled
        and _among(old.points, new.points, slack)
        and _has_lines(old.lines, new, slack)
        and (not old.bars.size or _same_span(old.bars, new.bars))
    )
    return Change.UNCLEAR if kept else Change.MOVED


def _among(wanted, drawn, slack):
    allowances = [slack * _allowance(column) for column in wanted.T]
    return (np.abs(wanted[:, None] - drawn) <= allowances).all(axis=2).any(axis=1).all()


def _has_lines(lines, picture, slack):
    """Each by a line of its own, unless it only joins up points in row order."""
    straight = [line for line in lines if _is_straight(line)]
    drawn = np.concatenate([picture.points, *picture.lines])
    return all(
        any(_among(line + np.array([start, 0]), drawn, slack) for start in (-1, 0, 1))
        for line in lines
        if not _is_straight(line)
    ) and any(
        # The intercept, the slope and the height may each be off by their tolerance.
        all(_distance(old, new) <= 10 + slack for old, new in zip(straight, chosen, strict=True))
        for chosen in itertools.permutations(picture.lines, len(straight))
    )


def _is_straight(line):
    return np.isfinite(line).all() and np.ptp(line[:, 0]) and _distance(line, line) <= 1


def _distance(line, vertices):
    """From a straight line, as a multiple of the tolerance."""
    heights = np.polyval(np.polyfit(*line.T, 1), vertices[:, 0])
    return np.abs(heights - vertices[:, 1]).max(initial=0) / _allowance(line[:, 1])


def _same_span(old, new):
    """Any bins will do, so histograms differ for sure only where they end in different places."""
    if not new.size:
        return False
    ends = [np.array([bars[:, 0].min(), (bars[:, 0] + bars[:, 1]).max()]) for bars in (old, new)]
    return np.abs(ends[0] - ends[1]).max() <= old[0, 1]


def _sorts(namespace):
    return {k: sort for k, v in namespace.items() if k[0] != "_" and (sort := _sort(v))}


def _sort(value):
    if isinstance(value, int | float | np.number):
        return "number"
    if isinstance(value, np.ndarray) and value.ndim != 1:
        return "matrix" if value.ndim else "number"
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        return "vector" if len(value) > 6 else "few numbers"
    if isinstance(value, types.FunctionType):
        return "function"
    if isinstance(value, str | pd.DataFrame) or hasattr(value, "params"):
        return type(value).__name__
    return None


def _assigned(statement):
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    names = [n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _size(value):
    """The largest entry of a computed number or vector, which a student might round."""
    if _sort(value) in ("number", "vector", "few numbers") and not hasattr(value, "_fields"):
        with contextlib.suppress(TypeError, ValueError):
            array = np.asarray(value)
            # Short decimals are the data or constants, under another name.
            if array.dtype.kind == "f" and not np.array_equal(array, array.round(1)):
                return float(np.abs(array).max())
    return None


def _own_copy(value):
    return copy.copy(value) if isinstance(value, np.ndarray | pd.DataFrame | list) else value


def _seed(namespace, number):
    random.seed(number)
    np.random.seed(number)
    if "rng" in namespace:
        namespace["rng"] = np.random.default_rng(number)


@contextlib.contextmanager
def _quietly():
    plt.switch_backend("agg")
    with (
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
        mock.patch.object(plt, "show"),
    ):
        try:
            yield
        finally:
            plt.close("all")
