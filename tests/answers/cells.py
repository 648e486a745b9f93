"""Runs a simulated student's cells in this process, plots included, and marks them."""

import builtins
import importlib
import json
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.axes import Axes

from betahat import Assignment
from betahat.answers.capture import read_answer
from betahat.answers.figures import FigureLog
from betahat.grading.own_data.replayer import Replayer
from betahat.grading.own_data.replays import NotebookReplays, model_code
from betahat.grading.own_data.run_plan import Work
from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.readings import sound_reading
from betahat.marking.sheet import mark_sheet
from betahat.notebooks.code import read_code
from betahat.notebooks.parse import grade_id, parse_notebook
from tests.solutions.students import namespace_for

ROOT = Path(__file__).parents[2]
LABELS = "; plt.xlabel('along'); plt.ylabel('up')"
WATCHED = ("add_collection", "add_line", "add_patch", "set_xlabel", "set_ylabel", "clear")


@contextmanager
def figure_log():
    plt.switch_backend("agg")
    with pytest.MonkeyPatch.context() as patch:
        for method in WATCHED:
            patch.setattr(Axes, method, getattr(Axes, method))  # so that the watching is undone
        patch.setattr(plt, "show", lambda: plt.close("all"))
        log = FigureLog()
        log.watch()
        yield log


def setup_cell(key, names):
    """As a lesson's first cell does, it sets each name in a statement of its own."""
    return "\n".join(f"{name} = __given__({name!r})" for name in [*namespace_for(key), *names])


def fresh_namespace(key, names):
    values = namespace_for(key) | names
    changeable = np.ndarray | pd.DataFrame
    return {"__given__": lambda n: v.copy() if isinstance(v := values[n], changeable) else v}


def own_run(key, cells, names):
    """`cells` are (question, code) pairs. Figures are closed after each, as in a notebook."""
    namespace = fresh_namespace(key, names)
    sources = dict(enumerate([setup_cell(key, names), *(code for _, code in cells)]))
    exec(sources[0], namespace)
    answers = {}
    with figure_log() as log:
        for at, (name, code) in enumerate(cells, start=1):
            log.new_batch()
            exec(code, namespace)
            plt.close("all")
            for earlier in (answers.keys() - {name}) & read_code(code).names.sets:
                recipe = key.assignment.questions[earlier].kind.recipe()
                again = read_answer(namespace, earlier, recipe, log)
                answers[earlier].reuses.append(Observation(own=again, cell=at))
            if question := key.assignment.questions.get(name):
                recipe = question.kind.recipe()
                sent = json.dumps(read_answer(namespace, name, recipe, log))
                seen = Observation(own=sound_reading(json.loads(sent), recipe), cell=at)
                answers[name] = Answer(attempts=[seen], cells=[at])
    return Evidence(answers=answers), Work(sources=sources, given=[0], examples=[])


@cache
def model_answers(title):
    """The cells of the shipped notebook whose assignment has this title, by their ids."""
    for path in ROOT.glob("source/*/*.ipynb"):
        module = importlib.import_module(f"solutions.{path.stem}")
        if any(isinstance(v, Assignment) and v.title == title for v in vars(module).values()):
            cells = parse_notebook(path.read_bytes())["cells"]
            return {grade_id(c): c["source"] for c in cells if c["cell_type"] == "code"}
    return {}


def marked_cells(key, cells, hidden_key=None, **names):
    """With real replays, which run in this process. No library fit is watched."""
    names = {"plt": plt, "sns": sns, "rng": np.random.default_rng(5)} | names
    names = dict(zip(["x_name", "y_name"], key.dataset.data, strict=False)) | names
    evidence, work = own_run(key, cells, names)

    def model(name):
        asked = model_answers(key.assignment.title)
        sources = [work.sources[0], *(asked[q] for q in key.assignment.questions if q in asked)]
        at = sources.index(asked[name])
        given = "__given__ = __import__('builtins').__replayer__._empty['__given__']"
        return [given, *model_code(dict(enumerate(sources)), name, at)]

    def play(on, _prelude, jobs):
        with figure_log(), pytest.MonkeyPatch.context() as patch:
            rows = len(on.dataset.data)
            replayer = Replayer(fresh_namespace(on, names), rows, ["x", "y"], {}, None)
            patch.setattr(builtins, "__replayer__", replayer, raising=False)
            return [json.loads(json.dumps(eval(job.expressions["report"]))) for job in jobs]

    replays = NotebookReplays(key, hidden_key or key, evidence, work, model, play)
    return mark_sheet(key, evidence, hidden_key, replays)


def outcomes(key, cells, hidden_key=None, **names):
    """For each question that was answered, the name of its mistake or else its verdict."""
    sheet = marked_cells(key, cells, hidden_key, **names)
    return {q.name: q.mistake or q.verdict for q in sheet.questions if q.name in dict(cells)}
