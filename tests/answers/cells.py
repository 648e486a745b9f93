"""Runs a simulated student's cells in this process, plots included, and marks them."""

import json
from contextlib import contextmanager

import matplotlib.pyplot as plt
import pytest
import seaborn as sns
from matplotlib.axes import Axes

from betahat.answers.capture import read_answer
from betahat.answers.figures import FigureLog
from betahat.grading.own_data.variables import Variables
from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.readings import sound_reading
from betahat.marking.sheet import mark_sheet
from tests.solutions.students import namespace_for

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


def run_cells(key, cells, names):
    """`cells` are (question, code) pairs. Figures are closed after each, as in a notebook."""
    namespace = namespace_for(key) | {"plt": plt, "sns": sns} | names
    readings, variables = {}, Variables(namespace)
    variables.note_data()
    with figure_log() as log:
        for name, code in cells:
            log.new_batch()
            exec(code, namespace)
            plt.close("all")
            if question := key.assignment.questions.get(name):
                recipe = question.kind.recipe()
                reading = read_answer(namespace, name, recipe, log)
                sent = json.dumps(variables.attach_changes(name, recipe, reading))
                readings[name] = sound_reading(json.loads(sent), recipe)
    return readings


def marked_cells(key, cells, hidden_key=None, **names):
    own = run_cells(key, cells, names)
    hidden = run_cells(hidden_key, cells, names) if hidden_key else {}
    answers = {
        name: Answer(attempts=[Observation(own=own[name], hidden=hidden.get(name))]) for name in own
    }
    return mark_sheet(key, Evidence(answers=answers), hidden_key)


def outcomes(key, cells, hidden_key=None, **names):
    """For each question that was answered, the name of its mistake or else its verdict."""
    sheet = marked_cells(key, cells, hidden_key, **names)
    return {q.name: q.mistake or q.verdict for q in sheet.questions if q.name in dict(cells)}
