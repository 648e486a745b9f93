import json
from types import SimpleNamespace

from betahat.grading import preload


def test_only_listed_modules_are_preloaded_whatever_the_code_names():
    source = "import numpy.f2py.__main__, os\nfrom scipy.stats import *\nimport pandasql"
    assert preload.installed_imports([source], []) == ["numpy", "scipy", "scipy.stats"]


def test_a_class_is_read_by_the_same_rule(monkeypatch):
    cells = [
        {"cell_type": "code", "source": ["import seaborn\n", "from scipy import stats"]},
        {"cell_type": "markdown", "source": "import sympy"},
    ]
    work = {
        "ann": {"a.ipynb": json.dumps({"cells": cells}).encode(), "seaborn.py": b""},
        "bob": {"a.ipynb": b'{"cells": [', "b.ipynb": b"[]"},
    }
    monkeypatch.setattr(preload, "read_submission", lambda _, s: SimpleNamespace(files=work[s]))
    course = SimpleNamespace(folder=lambda step, assignment, student: student)
    assert list(preload.class_imports(course, "a", list(work))) == ["scipy", "scipy.stats"]


def test_a_library_that_every_fourth_student_uses_is_found(monkeypatch):
    def submission(_, student):
        source = "import statsmodels.api as sm" if int(student) % 4 == 3 else ""
        cells = [{"cell_type": "code", "source": source}]
        return SimpleNamespace(files={"a.ipynb": json.dumps({"cells": cells}).encode()})

    monkeypatch.setattr(preload, "read_submission", submission)
    course = SimpleNamespace(folder=lambda step, assignment, student: student)
    students = [str(number) for number in range(200)]
    assert "statsmodels.api" in list(preload.class_imports(course, "a", students))
