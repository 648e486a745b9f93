"""An assignment: how its data is drawn, and its questions in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import ModuleType

from betahat.answers.kinds import Kind, Number, Written
from betahat.answers.tolerance import Tolerance
from betahat.errors import AuthorError
from betahat.questions.formula import Body, Formula
from betahat.questions.quantity import Quantity, quantity
from betahat.questions.question import Question

MAX_RUBRIC_ITEMS = 20
RESERVED_NAMES = frozenset({"data", "x", "y", "setup", "check", "given"})


class Assignment:
    def __init__(
        self,
        title: str,
        *,
        catalogue: Sequence[ModuleType] = (),
        leave_out: Sequence[str] = (),
        files: Sequence[str] = (),
        library_fits: Mapping[str, str] | None = None,
        by_hand_allows: Sequence[str] | None = None,
        exam: bool = False,
    ) -> None:
        """
        catalogue: modules of quantities, which this assignment may use and `ask` for.
        leave_out: the names of any of their mistakes that it does not want.
        files: names in the course's data/ folder that every student also gets.
        library_fits: what "by hand" rules out, as {"module:function": response argument}.
        by_hand_allows: the only packages that may be handed the data by hand, if not all may.
        exam: the self-check looks at format only, and feedback waits for the instructor.
        """
        self.title = title
        self.files = tuple(files)
        self.library_fits = dict(library_fits or {})
        self.by_hand_allows = None if by_hand_allows is None else tuple(by_hand_allows)
        self.exam = exam
        self.questions: dict[str, Question] = {}
        self.quantities = _copies(catalogue, set(leave_out))  # asked or not
        self.draw: Formula | None = None
        self.screens: list[Formula] = []
        self.illustrate: Body | None = None

    @property
    def max_score(self) -> float:
        return sum(question.max_score for question in self.questions.values())

    @property
    def automatic(self) -> list[Question]:
        return [question for question in self.questions.values() if not question.written]

    @property
    def unasked(self) -> dict[str, Formula]:
        """The formula of each quantity that is no question."""
        known = self.quantities.values()
        return {each.name: each.formulas[0] for each in known if each.name not in self.questions}

    def data(self, body: Body) -> Body:
        """Decorate the function that makes a Dataset from `rng`, `story_rng` or both.

        `story_rng` repeats its stream for a student's hidden data and through screening, so draw
        from it all that a student may fairly type: the story, the number of rows, given values.
        """
        self.draw = Formula(body)
        return body

    def screen(self, body: Body) -> Body:
        """Decorate a formula that must be true of a data set for it to be issued."""
        self.screens.append(Formula(body))
        return body

    def class_plot(self, body: Body) -> Body:
        """Decorate `f(axes, datasets)`, which draws for the class report and returns a caption."""
        self.illustrate = body
        return body

    def quantity(self) -> Callable[[Body], Quantity]:
        """Decorate the formula for something that is not asked for, such as the degrees of freedom.

        It replaces the catalogue's quantity of the same name, for this assignment alone.
        """
        return lambda body: self._know(quantity()(body))

    def question(
        self,
        *,
        points: float,
        kind: Kind = Number(),  # noqa: B008 - frozen
        tolerance: Tolerance = Tolerance(),  # noqa: B008 - frozen
        by_hand: bool = False,
        allow_typed: bool = False,
        follow_through: float = 1.0,
    ) -> Callable[[Body], Question]:
        """Decorate the formula for a question. The function's name is the student's variable."""

        def add(body: Body) -> Question:
            self._know(quantity(kind=kind, tolerance=tolerance)(body))
            return self.ask(
                body.__name__,
                points=points,
                by_hand=by_hand,
                allow_typed=allow_typed,
                follow_through=follow_through,
            )

        return add

    def ask(
        self,
        name: str,
        *,
        points: float,
        tolerance: Tolerance | None = None,
        by_hand: bool = False,
        allow_typed: bool = False,
        follow_through: float = 1.0,
    ) -> Question:
        """Make a question of a quantity. What is done to the question changes no other lesson."""
        if name not in self.quantities:
            raise AuthorError(
                f"There is no quantity called {name!r} to ask for. The assignment knows: "
                f"{', '.join(self.quantities) or 'none'}."
            )
        asked = self.quantities[name]
        if not 0 <= follow_through <= 1:
            raise AuthorError(f"{asked.formulas[0].place}: follow_through is a credit from 0 to 1.")
        if by_hand and not self.library_fits:
            raise AuthorError(
                f"{asked.formulas[0].place}: question {name} is by hand, so the Assignment "
                "needs library_fits to say which functions that rules out."
            )
        unasked = self.unasked
        question = Question(
            name=name,
            formulas=[],
            kind=asked.kind,
            tolerance=tolerance or asked.tolerance,
            slips=list(asked.slips),
            points=points,
            by_hand=by_hand,
            allow_typed=allow_typed,
            follow_through=follow_through,
            known=dict(self.quantities),
            unasked={other: unasked[other] for other in unasked if other != name},
        )
        self.quantities[name] = self._add(question)
        for mistake in asked.mistakes:
            question.add_mistake(mistake)
        for formula in asked.formulas:
            question.add_route(formula)
        return question

    def written(
        self, name: str, *, points: float, rubric: Sequence[tuple[float, str]] = ()
    ) -> Question:
        """Add a question that a person marks, by ticking `rubric`: (points, sentence) items."""
        items = tuple((float(worth), sentence.strip()) for worth, sentence in rubric)
        earned = sum(worth for worth, _ in items if worth > 0)
        where = f"The rubric of question {name}"
        if len(items) > MAX_RUBRIC_ITEMS or not all(sentence for _, sentence in items):
            raise AuthorError(f"{where} may have {MAX_RUBRIC_ITEMS} items, each with a sentence.")
        if earned:  # so that an author can change `points` alone
            items = tuple((worth * points / earned, sentence) for worth, sentence in items)
        return self._add(
            Question(name=name, formulas=[], kind=Written(), points=points, rubric=items)
        )

    def _know(self, new: Quantity) -> Quantity:
        name, place = new.name, new.formulas[0].place
        if name in self.questions:
            raise AuthorError(f"Question {name} is defined twice.")
        if name in RESERVED_NAMES:
            raise AuthorError(f"{place}: a question or quantity cannot be called {name!r}.")
        if name in self.quantities and (user := self.quantities[name].used_by):
            raise AuthorError(f"{place}: put {name} above question {user}, which uses it.")
        self.quantities[name] = new
        return new

    def _add(self, question: Question) -> Question:
        name = question.name
        if name in self.questions:
            raise AuthorError(f"Question {name} is defined twice.")
        if name in RESERVED_NAMES or not (name.isidentifier() and name.isascii()):
            raise AuthorError(f"A question cannot be called {name!r}.")
        if question.points < 0:
            raise AuthorError(f"Question {name} has negative points.")
        self.questions[name] = question
        return question


def _copies(catalogue: Sequence[ModuleType], leave_out: set[str]) -> dict[str, Quantity]:
    shared = [q for module in catalogue for q in vars(module).values() if type(q) is Quantity]
    if unknown := leave_out - {mistake.name for q in shared for mistake in q.mistakes}:
        raise AuthorError(f"The catalogue has no mistake called {min(unknown)} to leave out.")
    return {
        q.name: replace(
            q,
            formulas=list(q.formulas),
            mistakes=[mistake for mistake in q.mistakes if mistake.name not in leave_out],
            slips=[slip for slip in q.slips if slip.name not in leave_out],
        )
        for q in shared
    }
