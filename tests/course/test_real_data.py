import json

import numpy as np
import pandas as pd
import pytest

from betahat import csv_data
from betahat.course.final_scores import final_scores
from betahat.errors import BetahatError
from betahat.workflow.collect import hand_in
from betahat.workflow.demo import answered
from betahat.workflow.grade import grade_class
from betahat.workflow.release import release
from tests.classroom import A, lost
from tests.cli.in_process import betahat
from tests.docs.manual import blocks, page
from tests.starter import MODULE, NAME, edited_starter

FROM_THE_MANUAL = next(code for code in blocks(page("authoring"), "python") if "csv_data" in code)


@pytest.mark.parametrize("sample", [None, 20])
def test_own_csv_is_released_and_graded_and_typed_numbers_are_caught(room, sample):
    code = FROM_THE_MANUAL.replace("sample=20", f"sample={sample}")
    lesson = edited_starter(room, MODULE, "@lesson.data\n", code)
    release(lesson)
    cars = pd.read_csv(room.root / "data" / "cars.csv")
    one, two = (pd.read_csv(room.root / "handouts" / s / NAME / "data.csv") for s in ("s1", "s2"))
    assert len(one) == (sample or 50)
    assert one.equals(two) == (sample is None)
    assert set(one.itertuples(index=False)) <= set(cars.itertuples(index=False))

    typed = {"slope": f"slope = {np.polyfit(two.speed, two.dist, 1)[0]}"}
    for student, answers in {"s1": {}, "s2": typed}.items():
        files = {f"{NAME}.ipynb": json.dumps(answered(lesson, answers)).encode()}
        hand_in(room.course, NAME, student, files)
    grade_class(room.course, NAME)
    results = final_scores(room.course, NAME, ["s1", "s2"])
    assert [lost(result) for result in results] == [{}, {"slope": "typed"}]


@pytest.mark.parametrize(
    ("rows", "sample", "message"),
    [
        ("1,2\n2,\n3,5\n4,4", None, r"line 3.*dist"),
        ("7,2\n7,3\n7,5", None, "column 'speed' is 7 in every row"),
        ("1,2\n2,3", None, "has 2 rows"),
        ("1,2\n2,3\n3,5", 4, "4 rows cannot be drawn from 3"),
    ],
)
def test_unusable_data_names_the_row_or_column(tmp_path, rows, sample, message):
    (tmp_path / "own.csv").write_text(f"speed,dist\n{rows}\n")
    draw = csv_data(tmp_path / "own.csv", x="speed", y="dist", sample=sample)
    with pytest.raises(BetahatError, match=message):
        draw(np.random.default_rng(0))


def test_key_on_cars_gives_the_figures_of_r(room):
    def key(name):
        arguments = ["--data", "data/cars.csv", "--x", "speed", "--y", "dist", "--json"]
        return json.loads(betahat("key", name, *arguments, cwd=room.root).stdout)

    values = key(A) | key("inference")
    known = {"beta1_hat": 3.93241, "beta0_hat": -17.5791, "sse": 11353.5, "s_e": 15.3796}
    known |= {"r2": 0.651079, "se_beta1": 0.415513, "t_stat": 9.46399, "p_value": 1.48984e-12}
    assert {name: values[name] for name in known} == pytest.approx(known, rel=1e-5, abs=0)
