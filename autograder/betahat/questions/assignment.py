"""An assignment: how its data is drawn, and its questions in order."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from betahat.answers.kinds import Kind, Number, Written
from betahat.answers.tolerance import Tolerance
from betahat.errors import AuthorError
from betahat.questions.question import Body, Formula, Question

RESERVED_NAMES = frozenset({"data", "x", "y", "setup", "check", "given"})


class Assignment:
    def __init__(
        self,
        title: str,
        *,
        files: Sequence[str] = (),
        library_fits: Mapping[str, str] | None = None,
        exam: bool = False,
    ) -> None:
        """
        files: names in the course's data/ folder that every student also gets.
        library_fits: what "by hand" rules out, as {"module:function": response argument}.
        exam: the self-check looks at format only, and feedback waits for the instructor.
        """
        self.title = title
        self.files = tuple(files)
        self.library_fits = dict(library_fits or {})
        self.exam = exam
        self.questions: dict[str, Question] = {}
        self.draw: Formula | None = None
        self.screens: list[Formula] = []
        self.illustrate: Body | None = None

    @property
    def max_score(self) -> float:
        return sum(question.max_score for question in self.questions.values())

    @property
    def automatic(self) -> list[Question]:
        return [question for question in self.questions.values() if not question.written]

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
            formula = Formula(body)
            if not 0 <= follow_through <= 1:
                raise AuthorError(f"{formula.place}: follow_through is a credit from 0 to 1.")
            if by_hand and not self.library_fits:
                raise AuthorError(
                    f"{formula.place}: question {body.__name__} is by hand, so the Assignment "
                    "needs library_fits to say which functions that rules out."
                )
            options: dict[str, Any] = {"by_hand": by_hand, "allow_typed": allow_typed}
            options |= {"tolerance": tolerance, "follow_through": follow_through}
            return self._add(Question(body.__name__, points, kind, [formula], **options))

        return add

    def written(self, name: str, *, points: float) -> Question:
        return self._add(Question(name, points, Written(), []))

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
