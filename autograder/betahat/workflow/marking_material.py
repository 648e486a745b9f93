"""What a marker reads to judge one answer: the prompt and notes, the story, and the work."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from betahat.course.attempts import hand_in_as_of
from betahat.course.course import Course
from betahat.course.final_scores import Scorer
from betahat.course.marks import automatic_result
from betahat.course.records import Mark, StoredDataset
from betahat.errors import Ungradable
from betahat.grading.scheme import is_ours
from betahat.notebooks.parse import (
    Cell,
    grade_id,
    grading,
    is_locked,
    is_task,
    is_test,
    parse_notebook,
)
from betahat.reports.cells import MOST_OUTPUTS, Block, output_blocks, plain_output
from betahat.results import QuestionResult, StudentResult
from betahat.workflow.marking_queue import OpenAnswer
from betahat.workflow.prose_numbers import Passage, check_numbers
from betahat.workflow.review import notebooks_of

MOST_PLOTS = 3
MOST_POINTS = 2_000
LONGEST_VALUE = 60
LONGEST_OUTPUT = 4_000
SHORTEST_HIDDEN = 5  # characters. Hiding an id such as 12 would hide the answer's numbers too.
# What people call the quantities of a regression. Any other goes by its name in the notebook.
_USUAL_NAMES = {
    "beta1_hat": "slope",
    "beta0_hat": "intercept",
    "r2": "R²",
    "adj_r2": "adjusted R²",
    "x_bar": "mean of x",
    "y_bar": "mean of y",
    "se_beta1": "slope's standard error",
    "t_stat": "t statistic",
    "p_value": "p-value",
    "slope_ci": "slope's interval",
    "mean_ci": "interval for the mean",
    "prediction_interval": "prediction interval",
}


@dataclass(frozen=True)
class Prompt:
    text: str = ""
    notes: str = ""  # the source notebook's text in place of a written answer
    solution: str = ""  # its code in place of any other, which is not for markers
    levels: str = ""  # such as 95% and 0.05, from any of the notebook's prompts


@dataclass(frozen=True)
class OwnValue:
    label: str
    value: float | str | list[float]
    lost_marks: bool

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value[:LONGEST_VALUE]
        ends = self.value if isinstance(self.value, list) else [self.value]
        return " to ".join(f"{end:.0f}" if 1e4 <= abs(end) < 1e9 else f"{end:.4g}" for end in ends)


@dataclass(frozen=True)
class Material:
    who: str  # empty while marking is anonymous
    prompt: Prompt
    story: str
    values: list[OwnValue]
    plots: list[str]  # data: addresses
    points: list[tuple[str, list[float]]]  # their x and y by name, if there are not too many
    work: list[Block]  # "markdown" is prose, to be shown as it was typed
    passages: dict[str, list[Passage]]  # by the text of each block of prose
    message: str  # the grader's
    request: str
    earlier_work: list[Block]
    notebook: list[Block]  # all their code, if the answer is code


def material(course: Course, assignment: str, found: OpenAnswer, *, anonymous: bool) -> Material:
    """Nothing in it comes from the key, and only `prompt.solution` from the solutions."""
    result, question, earlier = found.result, found.answer.question, found.answer.earlier
    names = [result.email, result.name, result.id] if anonymous else []

    def unsigned(text: str) -> str:
        for name in names:
            if len(name) >= SHORTEST_HIDDEN and name.lower() in text.lower():
                text = re.sub(rf"(?i)(?<![^\W_]){re.escape(name)}(?![^\W_])", "[name]", text)
        return text

    def shown(cells: Sequence[Cell]) -> list[Block]:
        blocks = _own_work(cells)
        return [b if b.kind == "picture" else Block(b.kind, unsigned(b.content)) for b in blocks]

    cells = _cells(course, assignment, result, question)
    prompt, data = prompt_of(course, assignment, question), _data(course, assignment, result)
    own = _answer_cells(cells, result, question)
    lost = Block("remark", f"This work's run is lost. `betahat grade {assignment}` makes it again.")
    work, earlier_work = shown(own) if cells else [lost], []
    if earlier and (then := _result_then(course, assignment, result.id, earlier)):
        cells_then = _cells(course, assignment, then, question)
        earlier_work = shown(_answer_cells(cells_then, then, question))
    rests_on_others = own != cells and any(cell["cell_type"] == "code" for cell in own)
    values, story = list(_own_values(result)), data.text if data else ""
    numbers, told = _numbers(values, data), f"{story} {prompt.text} {prompt.levels}"
    columns = list(data.columns.items())[:2] if data else []
    return Material(
        who="" if anonymous else f"{result.id} {result.name}".strip(),
        prompt=prompt,
        story=story,
        values=[
            OwnValue(v.label, unsigned(v.value), v.lost_marks) if isinstance(v.value, str) else v
            for v in values
        ],
        plots=_plots(cells, result, question),
        points=[(name, column) for name, column in columns if len(column) <= MOST_POINTS],
        work=work,
        passages={
            block.content: check_numbers(block.content, numbers, told)
            for block in work
            if block.kind == "markdown" and numbers
        },
        message=unsigned(question.message),
        request=unsigned(found.answer.request.text) if found.answer.request else "",
        earlier_work=earlier_work,
        notebook=shown([c for c in cells if c["cell_type"] == "code"]) if rests_on_others else [],
    )


def prompt_of(course: Course, assignment: str, question: QuestionResult) -> Prompt:
    """From the source notebook, which a plain nbgrader course may no longer have."""
    path = course.folder("source", assignment) / f"{question.notebook}.ipynb"
    try:
        cells = parse_notebook(path.read_bytes())["cells"]
    except (FileNotFoundError, Ungradable):
        return Prompt()
    texts = " ".join(c["source"] for c in cells if c["cell_type"] == "markdown")
    above, levels = "", " ".join(re.findall(r"\b\d{1,2}\\?%|\b0\.0\d\b", texts))
    for cell in cells:
        if grade_id(cell) in (question.name, *question.answers):
            if is_task(cell):
                return Prompt(cell["source"])
            if question.title:  # which is the prompt's heading
                above = re.sub(r"\A\s*#+ .*", "", above).strip()
            if cell["cell_type"] == "markdown":
                return Prompt(above, notes=cell["source"], levels=levels)
            return Prompt(above, solution=cell["source"])
        is_answer = grading(cell).get("solution")
        above = cell["source"] if cell["cell_type"] == "markdown" and not is_answer else ""
    return Prompt()


def _data(course: Course, assignment: str, result: StudentResult) -> StoredDataset | None:
    """What this work was done with."""
    issued = course.store.issued.get(assignment, result.id)
    graded = issued and automatic_result(course, assignment, result.id, result.content)
    return [*issued.replaced, issued.own][graded.draw if graded else -1] if issued else None


def _result_then(course: Course, assignment: str, student: str, mark: Mark) -> StudentResult | None:
    hand_in = hand_in_as_of(course, assignment, student, mark.attempt, mark.content)
    return Scorer(course, assignment).score(student, hand_in) if hand_in else None


def _cells(
    course: Course, assignment: str, result: StudentResult, question: QuestionResult
) -> list[Cell]:
    notebook = notebooks_of(course, assignment, result).get(question.notebook)
    return notebook["cells"] if notebook else []


def _answer_cells(cells: list[Cell], result: StudentResult, question: QuestionResult) -> list[Cell]:
    """All of them for a task, whose work may be anywhere, and for an answer that was not found."""
    cell = (question.notebook, question.name)
    places = [at for q in result.questions if (q.notebook, q.name) == cell for at in q.cells]
    own = [cells[at] for at in places if at < len(cells)]
    return cells if not own or any(map(is_task, own)) else own


def _own_work(cells: Sequence[Cell]) -> Iterator[Block]:
    """The run also holds hidden tests and mark schemes, which are left out."""
    for cell in cells:
        if is_locked(cell) or is_test(cell) or is_task(cell):
            continue
        yield Block("code" if cell["cell_type"] == "code" else "markdown", cell["source"])
        attached = [
            {"output_type": "display_data", "data": bundle}
            for bundle in cell.get("attachments", {}).values()
        ]
        for output in [*attached, *cell.get("outputs", [])][:MOST_OUTPUTS]:
            for block in [] if is_ours(output) else output_blocks(output):
                text = Block("text", plain_output(output)[-LONGEST_OUTPUT:])
                yield block if block.kind == "picture" else text


def _plots(cells: Sequence[Cell], result: StudentResult, question: QuestionResult) -> list[str]:
    others = [
        other
        for other in result.questions
        if other.notebook == question.notebook and other.cells and other.name != question.name
    ]
    places = sorted({at for q in others for at in q.cells if at < len(cells)} - {*question.cells})
    outputs = [
        output
        for at in places
        if not is_test(cells[at])
        for output in cells[at].get("outputs", [])
        if any(kind.startswith("image/") for kind in output.get("data", {}))
    ]
    blocks = [block for output in outputs[:MOST_PLOTS] for block in output_blocks(output)]
    return [block.content for block in blocks if block.kind == "picture"]


def _own_values(result: StudentResult) -> Iterator[OwnValue]:
    """Their numbers, intervals and choices, right or wrong."""
    for question in result.questions:
        value = question.value
        is_pair = isinstance(value, list) and len(value) == 2 and all(map(_is_number, value))
        if _is_number(value) or is_pair or isinstance(value, str):
            lost = question.score is not None and question.score < question.max_score
            yield OwnValue(_USUAL_NAMES.get(question.name, question.name), value, lost)


def _numbers(values: Sequence[OwnValue], data: StoredDataset | None) -> dict[str, float]:
    """By what the marker is told that it is."""
    numbers = {}
    for own in values:
        if isinstance(own.value, list):
            numbers[f"the lower end of their {own.label}"] = own.value[0]
            numbers[f"the upper end of their {own.label}"] = own.value[1]
        elif not isinstance(own.value, str):
            numbers[f"their {own.label}"] = own.value
    if "their R²" in numbers:
        numbers["1 − their R²"] = 1 - numbers["their R²"]
    if data:
        numbers |= {f"their {name}": v for name, v in data.given.items() if _is_number(v)}
        numbers["their n"] = len(next(iter(data.columns.values())))
    return numbers


def _is_number(value: object) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < 10**300)
