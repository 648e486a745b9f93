"""A question: the ways to get it right and the known ways to get it wrong."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from betahat.answers.kinds import Kind, Written
from betahat.answers.tolerance import Tolerance
from betahat.errors import AuthorError

Body = Callable[..., Any]


class Formula:
    """A function whose parameters name the data and earlier questions."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.parameters = tuple(inspect.signature(body).parameters)

    @property
    def place(self) -> str:
        code = self.body.__code__
        return f"{Path(code.co_filename).name}, line {code.co_firstlineno}"


@dataclass
class Mistake:
    name: str
    hint: str
    credit: float
    formulas: list[Formula]
    same_slip_as: "Mistake | None" = None

    @property
    def origin(self) -> "Mistake":
        """Mistakes with one origin are one slip, whichever of them a student makes first."""
        return self.same_slip_as.origin if self.same_slip_as else self

    def route(self, body: Body) -> Body:
        """Decorate another way of making the same mistake."""
        self.formulas.append(Formula(body))
        return body


@dataclass
class Question:
    name: str
    points: float
    kind: Kind
    formulas: list[Formula]  # the first gives the right value; a written question has none
    tolerance: Tolerance = field(default_factory=Tolerance)
    by_hand: bool = False
    allow_typed: bool = False
    follow_through: float = 1.0
    mistakes: list[Mistake] = field(default_factory=list)
    void: bool = False

    @property
    def written(self) -> bool:
        return isinstance(self.kind, Written)

    @property
    def is_plot(self) -> bool:
        return bool(self.kind.recipe().get("plot"))

    @property
    def sets_variable(self) -> bool:
        return not (self.written or self.is_plot)

    @property
    def must_move(self) -> bool:
        """Whether an answer that ignores the data loses its marks."""
        return self.kind.computed and not self.allow_typed

    @property
    def max_score(self) -> float:
        return 0.0 if self.void else float(self.points)

    def route(self, body: Body) -> Body:
        """Decorate another right method. It differs from the first only after an earlier slip."""
        self.formulas.append(Formula(body))
        return body

    def mistake(
        self, *, credit: float = 0.0, same_slip_as: Mistake | None = None
    ) -> Callable[[Body], Mistake]:
        """Decorate a wrong method. Its docstring is the hint; it may return None for "not here".

        A parameter named after this question receives the right answer.
        """

        def add(body: Body) -> Mistake:
            formula = Formula(body)
            where = f"{formula.place}: mistake {body.__name__} of question {self.name}"
            if not body.__doc__:
                raise AuthorError(f"{where} needs a docstring, which is the student's hint.")
            if not 0 <= credit < 1:
                raise AuthorError(f"{where} needs a credit from 0 up to, but not including, 1.")
            if any(known.name == body.__name__ for known in self.mistakes):
                raise AuthorError(f"{where} is defined twice.")
            hint = " ".join(body.__doc__.split())
            self.mistakes.append(Mistake(body.__name__, hint, credit, [formula], same_slip_as))
            return self.mistakes[-1]

        return add

    def terms(self) -> str:
        """The line that release adds to the prompt."""
        if self.void:
            return "**Not marked.** This question has been withdrawn."
        points = f"**{self.points:g} point{'' if self.points == 1 else 's'}.**"
        wanted = self.kind.statement(self.tolerance)
        if self.sets_variable:
            line = f"{points} Set `{self.name}` to {wanted}."
        else:
            line = f"{points} Answer {'' if self.written else 'with '}{wanted}."
        if self.by_hand:
            line += " Work it out by hand: a value taken from a library fit earns nothing."
        if self.allow_typed and self.kind.computed:
            line += " You may type the value in."
        return line
