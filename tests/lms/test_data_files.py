import pytest
from hypothesis import given
from hypothesis import strategies as st

from betahat.errors import BetahatError
from betahat.lms.data_files import read_data
from betahat.lms.tables import parse_number
from tests.lms.samples import saved


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,1200\n-2,34000\n",
        "Y;X\n1200;1,5\n34000;−2\n",
        "x;y\n1,5;1.200\n-2;34.000\n",
        'x,y\n1.5,"1,200"\n-2,"34,000"\n',
        'x,y\n"1,5",1 200\n-2,3.4e4\n',
        'Braking, 1920s\n\n"",x,y,note\n1,1.5,1200,\n2,-2,34000,wet\n',
        "label,x,y\n,(m),(kg)\na,1.5,1200\nb,-2,34000\nTotal,-0.5,35200\n",
        "x   y\n1.5  1200\n-2 34000\n",
    ],
)
def test_spellings_of_the_same_data(tmp_path, content):
    frame = read_data(saved(tmp_path, content), ["x", "y"])
    assert list(frame) == ["x", "y"]
    assert frame.to_numpy().tolist() == [[1.5, 1200], [-2, 34000]]


def test_three_decimals_in_an_ordinary_csv_are_decimals(tmp_path):
    frame = read_data(saved(tmp_path, "x,y\n1.234,1\n2.345,2\n"), ["x"])
    assert frame["x"].tolist() == [1.234, 2.345]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3,\n", 'line 3, column "y": the value is missing'),
        ("x,y\n1,2\n\nNA,4\n", "line 4, column \"x\": 'NA' is not a number"),
        ("x,y\n1,inf\n", "'inf' is not a number"),
        ("x;y\n1.234;1\n2;2\n", "line 2.*could be 1.234 or 1234"),
        ("x;y\n1,234;1\n2;2\n", "could be 1234 or 1.234"),
        ("x;y\n1,5;1\n2.5;2\n", "different decimal marks"),
        ("speed,y\n1,2\n", 'no column "x". Its columns are "speed", "y"'),
        ("x,x,y\n1,2,3\n", '2 columns named "x"'),
        ("1,2\n3,4\n", "names its columns"),
        ("x,y\n", "no data"),
    ],
)
def test_faults_name_their_place(tmp_path, content, message):
    with pytest.raises(BetahatError, match=message):
        read_data(saved(tmp_path, content), ["x", "y"])


def test_other_columns_may_hold_anything(tmp_path):
    frame = read_data(saved(tmp_path, "car;mpg;cyl\nFiat 128;32,4;4\nValiant;18,1;NA\n"), ["mpg"])
    assert frame.to_dict("list") == {"mpg": [32.4, 18.1]}


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_reads_back_exactly_with_either_mark(value):
    for text in (repr(value), f"{value:,}"):
        assert parse_number(text, ".") == value
        assert parse_number(text.translate(str.maketrans(".,", ",.")), ",") == value


def test_a_category_named_average_is_data(tmp_path):
    frame = read_data(saved(tmp_path, "rating,x\naverage,1\ngood,2\naverage,3\n"), ["x"])
    assert frame["x"].tolist() == [1, 2, 3]


def test_a_factor_is_kept_but_a_typo_makes_none(tmp_path):
    path = saved(tmp_path, "x,smoker,age\n1,No,30\n2,Yes,3l\n")
    assert read_data(path, ["x"], ["smoker"]).to_dict("list") == {
        "x": [1, 2],
        "smoker": ["No", "Yes"],
    }
    with pytest.raises(BetahatError, match="'3l' is not a number"):
        read_data(path, ["x"], ["age"])
