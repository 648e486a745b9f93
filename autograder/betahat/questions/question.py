"""A question: a quantity that students are asked for, with its points and its terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from betahat.answers.kinds import Written
from betahat.errors import AuthorError
from betahat.questions.formula import Body, Formula, SpoiledFormula
from betahat.questions.quantity import Mistake, Quantity

__all__ = ["Body", "Formula", "Mistake", "Question"]


@dataclass(kw_only=True)
class Question(Quantity):
    points: float
    by_hand: bool = False
    allow_typed: bool = False
    follow_through: float = 1.0
    void: bool = False
    rubric: tuple[tuple[float, str], ...] = ()  # for a written answer: points, and what earns them
    # What the assignment knew when this was asked, and which of that it had not asked for yet.
    known: Mapping[str, Quantity] = field(default_factory=dict, repr=False)
    unasked: Mapping[str, Formula] = field(default_factory=dict, repr=False)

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
        """Decorate another right method. It differs from the first only after a slip."""
        self.add_route(Formula(body))
        return body

    def add_route(self, written: Formula) -> None:
        """Add a right method, and what each slip in a quantity that it uses makes of it."""
        route = written.through(self.unasked)
        self.formulas.append(route)
        for quantity in self.known.values():
            if quantity.name != self.name and route.uses(quantity.name):
                for slip in quantity.slips:
                    self._inherited(slip, quantity).formulas += [
                        SpoiledFormula(route, quantity.name, wrong.through(self.unasked))
                        for wrong in slip.formulas
                    ]
                quantity.used_by = quantity.used_by or self.name

    def add_mistake(self, stated: Mistake) -> Mistake:
        """Add this question's own copy of a mistake that other assignments may share."""
        return self._keep(stated.copy_for(self.name))

    def _keep(self, mistake: Mistake) -> Mistake:
        mistake.unasked = self.unasked
        mistake.formulas = [formula.through(self.unasked) for formula in mistake.formulas]
        return super()._keep(mistake)

    def _inherited(self, slip: Mistake, spoiled: Quantity) -> Mistake:
        new = replace(slip.copy_for(self.name), formulas=[], same_slip_as=slip)
        for mistake in self.mistakes:
            if mistake.copy_of is slip:
                return mistake
            if mistake.name == new.name:
                raise AuthorError(
                    f"{slip.formulas[0].place}: slip {new.name} reaches question {self.name}, "
                    "which has a mistake of that name already."
                )
        # It must show where it is first met. Further on it may fade, as n − 1 does in a margin.
        first = spoiled.used_by in (None, self.name) and not isinstance(spoiled, Question)
        new.screened = first or self.name in slip.names
        return self._keep(new)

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
