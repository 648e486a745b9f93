import pytest

from betahat.authoring.verify import verify
from betahat.errors import AuthorError
from tests.starter import MODULE, NAME, NOTEBOOK, edited_starter

LAST = 'lesson.written("meaning", points=2, rubric=RUBRIC)'
FAULTS = {
    "a wrong model answer": (
        (NOTEBOOK, "x_bar = np.mean(x)", "x_bar = np.median(x) + 1"),
        rf"{NOTEBOOK}: the model answer to question x_bar does not earn full marks",
    ),
    "a route that disagrees": (
        (MODULE, LAST, f"{LAST}\nslope.route(lambda x, y: np.polyfit(y, x, 1)[0])"),
        rf"{NAME}.py, line \d+: this route to question slope gives",
    ),
    "a guessable choice": (
        (MODULE, "rng.choice([-1, 1]) * ", ""),
        rf"{NAME}.py, line \d+: question direction can be guessed, because 'taller'",
    ),
    "a leaked solution": (
        (NOTEBOOK, "Compute $", "### begin solution np.mean(x). Compute $"),
        rf"{NOTEBOOK}: cell x_bar_prompt would reach students",
    ),
    "a blank that earns marks": (
        (NOTEBOOK, "show_story()", "x_bar = x.mean(); show_story()"),
        rf"{NOTEBOOK}: question x_bar already has an answer",
    ),
    "a mistake that is the right answer": (
        (MODULE, "slope * n / (n - 1)", "slope * 1.0001"),
        rf"{NAME}.py, line \d+: in question slope, mistake mixed_divisors is too close",
    ),
}


@pytest.mark.parametrize(("edit", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_file_and_question(room, edit, message):
    lesson = edited_starter(room, *edit)
    with pytest.raises(AuthorError, match=message):
        verify(lesson, 40)
