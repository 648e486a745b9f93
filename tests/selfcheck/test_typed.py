import pytest

from betahat.selfcheck.student.typed import TypedNames


def is_typed(*cells):
    names = TypedNames({"answer", "earlier"})
    for cell in cells:
        names.follow(cell)
    return "answer" in names


@pytest.mark.parametrize(
    "code",
    [
        "answer = -3.93",
        "answer = 5387.4 / 1370",
        "answer = np.array([1.2, 3.4])",
        "answer = round(np.sqrt(236.5), 2)",
        "earlier, answer = 1.5, 2.5",
        "m = 3.93\nanswer = m",
        "x = np.array([1, 2, 3])\nanswer = x.mean()",
        "answer = x.mean()\nanswer = 15.4\nprint(answer)",
        "def answer(at):\n    return -17.6 + 3.93 * at",
        "answer = lambda at: -17.6 + 3.93 * at",
    ],
)
def test_literals_are_typed(code):
    assert is_typed(code)


@pytest.mark.parametrize(
    "code",
    [
        "answer = x.sum() / 20",
        "n = 20\nanswer = sum(x) / n",
        "answer = 0\nfor v in x:\n    answer += v",
        "answer = []\nfor v in x:\n    answer.append(v)",
        "answer = [0, 0]\nanswer[0] = x[0]",
        "total = 0\nfor v in x:\n    total = total + v\nanswer = total / 20",
        "earlier = 3.93\nanswer = earlier * 2",
        "answer = np.random.normal(0, 3, 21)",
        "answer = pd.read_csv('data.csv').mean()",
        "def answer(at):\n    return b0 + b1 * at",
        "answer = 1 +",
    ],
)
def test_computed_answers_are_not(code):
    assert not is_typed(code)


def test_a_later_cell_puts_it_right():
    assert not is_typed("answer = 15.4", "answer = x.mean()")
