"""One student's feedback as a self-contained page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup, escape

from betahat.notebooks.headings import split_heading
from betahat.notebooks.parse import Notebook, as_text, grade_id, grading, is_task, is_test
from betahat.reports.cells import MOST_OUTPUTS, Block, output_blocks, plain_output, source_block
from betahat.reports.hidden_tests import Unreleased
from betahat.reports.markup import markdown
from betahat.reports.templating import render
from betahat.reports.wording import VERDICT_WORDS
from betahat.results import QuestionResult, StudentResult

Outcome = Literal["full", "carried", "part", "none", "waiting", "void"]

_TEST_WORDS = {"correct": "Tests passed", "wrong": "Tests not passed"}
_HIDDEN_TESTS = Block("remark", "This cell has hidden tests. They and its output are not shown.")
_QUOTES_TESTS = "This is not shown, because it quotes a hidden test."


@dataclass(frozen=True)
class FeedbackEntry:
    """A question as the page shows it."""

    result: QuestionResult
    anchor: str
    title: Markup
    prompt: str
    outcome: Outcome
    verdict: str
    message: str
    work: list[Block]
    work_shown_in: "FeedbackEntry | None"

    @property
    def parts(self) -> list[str]:
        """The inputs that a function was tried on, or the fields of a table."""
        values = (self.result.value, self.result.expected)
        return next((list(value) for value in values if isinstance(value, dict)), [])

    @property
    def is_function(self) -> bool:
        return not any(part[:1].isalpha() for part in self.parts)

    @property
    def lost_marks(self) -> bool:
        return self.outcome in ("part", "none")


def feedback_page(
    result: StudentResult,
    notebooks: Mapping[str, Notebook],
    *,
    title: str,
    show_answers: bool,
    released: Mapping[str, Notebook] | None = None,
) -> str:
    """The page for `result`, from the student's autograded `notebooks`.

    Right values and hidden tests appear only with `show_answers`. With the `released` notebooks,
    all that differs from them in an instructor's cell is hidden, whatever delimits it.
    """
    unreleased = Unreleased({} if show_answers else notebooks, released)
    questions = result.questions if result.status == "graded" else []
    reader = _Reader(notebooks, unreleased)
    entries = [reader.entry(question, f"q{at}") for at, question in enumerate(questions, 1)]
    withheld = [question for question in questions if question.sub_verdict == "withheld"]
    return render(
        "feedback.html",
        title=title,
        student=result,
        entries=entries,
        by_name={entry.result.name: entry for entry in entries},
        awaited=sum(q.max_score for q in questions if q.score is None and q not in withheld),
        withheld=withheld,
        several_notebooks=len({question.notebook for question in questions} - {""}) > 1,
        show_answers=show_answers,
    )


class _Reader:
    """Finds each question's prompt and work, and shows no cell twice."""

    def __init__(self, notebooks: Mapping[str, Notebook], unreleased: Unreleased) -> None:
        self._cells = {name: notebook["cells"] for name, notebook in notebooks.items()}
        self._unreleased = unreleased
        self._named = {
            (name, grade_id(cell)): index
            for name, cells in self._cells.items()
            for index, cell in enumerate(cells)
        }
        self._shown: dict[tuple[str, int], FeedbackEntry] = {}

    def entry(self, question: QuestionResult, anchor: str) -> FeedbackEntry:
        name = question.notebook
        cells = self._cells.get(name, [])
        places = [index for index in question.cells if 0 <= index < len(cells)]
        fresh = [index for index in places if (name, index) not in self._shown]
        earlier = [self._shown[name, index] for index in places if index not in fresh]
        title, prompt = self._title_and_prompt(question, fresh)
        quotes_tests = self._unreleased.is_given_away_by(question.message, name, places)
        entry = FeedbackEntry(
            result=question,
            anchor=anchor,
            title=title,
            prompt=prompt,
            outcome=_outcome(question),
            verdict=_verdict(question, tested=any(is_test(cells[index]) for index in places)),
            message="" if quotes_tests else question.message,
            work=[
                block
                for index in fresh
                if not is_task(cells[index])
                for block in self._blocks(name, index)
            ],
            work_shown_in=earlier[0] if earlier else None,
        )
        self._shown.update({(name, index): entry for index in fresh})
        return entry

    def _title_and_prompt(self, question: QuestionResult, places: list[int]) -> tuple[Markup, str]:
        name = question.notebook
        own_prompt = self._named.get((name, f"{question.name}_prompt"))
        index = self._nearby_prompt(name, places) if own_prompt is None else own_prompt
        known_as = (
            markdown(question.title, inline=True) if question.title else escape(question.name)
        )
        if index is None:
            return known_as, ""
        cell = self._cells[name][index]
        prompt = source_block(cell, self._unreleased.source(name, index, cell)).content
        heading, rest = split_heading(prompt)
        if own_prompt is not None and heading:
            return markdown(heading, inline=True), rest
        return known_as, prompt

    def _nearby_prompt(self, notebook: str, places: list[int]) -> int | None:
        """In a plain nbgrader assignment: the task cell, or the text just above the answer."""
        if not places:
            return None
        cells = self._cells[notebook]
        if is_task(cells[places[-1]]):
            return places[-1]
        above = places[0] - 1
        is_text = above >= 0 and cells[above]["cell_type"] == "markdown"
        marks = grading(cells[above])
        return above if is_text and not (marks.get("solution") or marks.get("task")) else None

    def _blocks(self, notebook: str, index: int) -> Iterator[Block]:
        cell = self._cells[notebook][index]
        if source := self._unreleased.source(notebook, index, cell).strip("\n"):
            yield source_block(cell, source)
        if self._unreleased.hides_part_of(notebook, index):
            yield _HIDDEN_TESTS
            return
        outputs = cell.get("outputs", [])
        for output in outputs[:MOST_OUTPUTS]:
            # A later cell can reach a hidden test through a traceback or IPython's history.
            rich = output.get("data", {}).items()
            texts = [as_text(content) for kind, content in rich if kind.startswith("text/")]
            if any(map(self._unreleased.is_quoted_in, [plain_output(output), *texts])):
                yield Block("remark", _QUOTES_TESTS)
            else:
                yield from output_blocks(output)
        if len(outputs) > MOST_OUTPUTS:
            yield Block("remark", f"Only the first {MOST_OUTPUTS} outputs of this cell are shown.")


def _outcome(question: QuestionResult) -> Outcome:
    if question.verdict == "void":
        return "void"
    if question.score is None:
        return "waiting"
    if question.score < question.max_score:
        return "part" if question.score > 0 else "none"
    if question.max_score == 0 and question.verdict not in ("correct", "follow_through", "manual"):
        return "none"
    return "carried" if question.verdict == "follow_through" else "full"


def _verdict(question: QuestionResult, *, tested: bool) -> str:
    if question.score is None:
        return "Shown later" if question.sub_verdict == "withheld" else "Still to be marked"
    if question.sub_verdict == "not_on_handout":
        return "Not on your handout"
    if question.auto_score not in (None, question.score) and question.verdict != "void":
        return VERDICT_WORDS["manual"]
    if tested and question.verdict in _TEST_WORDS:
        return _TEST_WORDS[question.verdict]
    if question.verdict == "unanswered" and question.sub_verdict == "cell_failed":
        return "The cell failed"
    if question.verdict == "follow_through" and question.sub_verdict == "same_slip":
        return "Same slip, counted once"
    return VERDICT_WORDS[question.verdict]
