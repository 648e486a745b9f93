"""A quantity that an assignment knows: the ways to get it right, and the known wrong ways."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from betahat.answers.kinds import Kind, Number
from betahat.answers.tolerance import Tolerance
from betahat.errors import AuthorError
from betahat.questions.formula import Body, Formula


@dataclass(eq=False)
class Mistake:
    name: str
    hint: str
    credit: float
    formulas: list[Formula]
    same_slip_as: "Mistake | None" = None
    spoils: str | None = None  # for a slip, the quantity that it was stated on
    names: Mapping[str, str] = field(default_factory=dict)  # a slip's own name in a question
    credits: Mapping[str, float] = field(default_factory=dict)  # and its own credit
    screened: bool = True  # data is drawn again until this can be told from the right answer
    copy_of: "Mistake | None" = field(default=None, repr=False)
    unasked: Mapping[str, Formula] = field(default_factory=dict, repr=False)

    @property
    def origin(self) -> "Mistake":
        """Mistakes with one origin are one slip, whichever of them a student makes first."""
        earlier = self.same_slip_as or self.copy_of
        return earlier.origin if earlier else self

    def copy_for(self, question: str) -> "Mistake":
        """The same slip, under the name and credit that it has in this question."""
        name, credit = self.names.get(question, self.name), self.credits.get(question, self.credit)
        return replace(self, name=name, credit=credit, copy_of=self)

    def route(self, body: Body) -> Body:
        """Decorate another way of making the same mistake."""
        self.formulas.append(Formula(body).through(self.unasked))
        return body


@dataclass(kw_only=True)
class Quantity:
    name: str
    formulas: list[Formula]  # the first gives the right value; a written question has none
    kind: Kind = field(default_factory=Number)
    tolerance: Tolerance = field(default_factory=Tolerance)
    mistakes: list[Mistake] = field(default_factory=list)
    slips: list[Mistake] = field(default_factory=list)
    used_by: str | None = None  # the first question that took its slips

    def route(self, body: Body) -> Body:
        """Decorate another right method. It differs from the first only after a slip."""
        self.formulas.append(Formula(body))
        return body

    def mistake(
        self, *, credit: float = 0.0, same_slip_as: Mistake | None = None
    ) -> Callable[[Body], Mistake]:
        """Decorate a wrong answer. Its docstring is the hint; it may return None for "not here".

        A parameter named after this quantity receives the right answer.
        """
        return lambda body: self._keep(self._read(body, same_slip_as, credit))

    def slip(
        self,
        *,
        credit: float = 0.0,
        same_slip_as: Mistake | None = None,
        names: Mapping[str, str] | None = None,
        credits: Mapping[str, float] | None = None,
    ) -> Callable[[Body], Mistake]:
        """Decorate a mistake that also spoils the questions which use this quantity.

        It costs marks only once. `names` and `credits` are by question, where they differ.
        """

        def add(body: Body) -> Mistake:
            slip = self._read(body, same_slip_as, credit, *(credits or {}).values())
            if self.used_by:
                raise AuthorError(
                    f"{slip.formulas[0].place}: put slip {slip.name} above question "
                    f"{self.used_by}, which uses {self.name}."
                )
            slip.spoils, slip.names, slip.credits = self.name, names or {}, credits or {}
            self.slips.append(slip)
            return self._keep(slip)

        return add

    def _read(self, body: Body, same_slip_as: Mistake | None, *credits: float) -> Mistake:
        formula = Formula(body)
        problem = None
        if not body.__doc__:
            problem = "needs a docstring, which is the student's hint"
        elif not all(0 <= credit < 1 for credit in credits):
            problem = "needs a credit from 0 up to, but not including, 1"
        elif any(known.name == body.__name__ for known in self.mistakes):
            problem = "is defined twice"
        if problem:
            where = f"{formula.place}: mistake {body.__name__} of question {self.name}"
            raise AuthorError(f"{where} {problem}.")
        hint = " ".join(str(body.__doc__).split())
        return Mistake(body.__name__, hint, credits[0], [formula], same_slip_as)

    def _keep(self, mistake: Mistake) -> Mistake:
        self.mistakes.append(mistake)
        return mistake


def quantity(
    *,
    kind: Kind = Number(),  # noqa: B008 - frozen
    tolerance: Tolerance = Tolerance(),  # noqa: B008 - frozen
) -> Callable[[Body], Quantity]:
    """Decorate a formula in a module that assignments share. The options apply if it is asked."""
    return lambda body: Quantity(
        name=body.__name__, formulas=[Formula(body)], kind=kind, tolerance=tolerance
    )
