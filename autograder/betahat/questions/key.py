"""The right values for one data set."""

import traceback
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from betahat.errors import AuthorError
from betahat.questions.assignment import Assignment
from betahat.questions.dataset import Dataset
from betahat.questions.formula import Formula, Quantities
from betahat.questions.quantity import Mistake
from betahat.questions.question import Question
from betahat.questions.summaries import summaries

ALGEBRAICALLY_EQUAL = 1e-6  # as a fraction of the tolerance


class Key:
    def __init__(
        self,
        assignment: Assignment,
        dataset: Dataset,
        *,
        partial: bool = False,
        changed: Mapping[str, Any] | None = None,
    ) -> None:
        """With `partial`, questions that need a value which the data set lacks are left out.

        `changed` replaces some inputs or quantities, and what follows is worked out from those.
        """
        self.assignment = assignment
        self.dataset = dataset
        changed = dict(changed or {})
        self._unasked = assignment.unasked
        self._values = Quantities(dataset.inputs() | changed, self._unasked)
        # The data and the answers so far. A quantity that is not asked waits until it is needed.
        self.inputs = dict(self._values)
        self.right: dict[str, Any] = {}
        for question in assignment.automatic:
            name, formula = question.name, question.formulas[0]
            if partial and not self.inputs.keys() >= set(formula.parameters):
                continue
            self._unasked |= question.unasked  # some of which are asked for further down
            if name in changed:
                right = question.kind.expect(changed[name])
            elif (right := self.expected(question, formula)) is None:
                raise AuthorError(f"{formula.place}: question {name} returned None.")
            self.right[name] = right
            self.inputs[name] = self._values[name] = question.kind.as_input(right)

    @cached_property
    def quantities(self) -> dict[str, Any]:
        """The data, every quantity that follows from it, asked or not, and its usual summaries."""
        secret = self.dataset.truth.keys() - self.dataset.given.keys() - {"data", "x", "y", "n"}
        found = {name: self.inputs[name] for name in self.inputs if name not in secret}
        unasked = self.assignment.unasked
        for name in unasked:
            formula = unasked[name].through(unasked)
            # A catalogue may hold quantities that need what this data set does not give.
            if name not in found and self.inputs.keys() >= set(formula.parameters):
                found[name] = self.evaluate(formula, f"quantity {name}")
        plain = summaries(self.inputs["x"], self.inputs["y"])
        return found | {name: value for name, value in plain.items() if name not in found}

    def result(self, question: Question) -> Any:
        """What the question's formula returns, such as the function itself."""
        return self.evaluate(question.formulas[0], f"question {question.name}")

    def evaluate(self, formula: Formula, what: str) -> Any:
        """A formula's result on the right values. Any failure here is the author's."""
        for name in formula.parameters:
            if name not in self.inputs and name not in self._unasked:
                asker = next((f for f in formula.ingredients.values() if name in f.names), formula)
                raise AuthorError(
                    f"{asker.place}: {what} asks for {name!r}, which is neither an earlier "
                    "question, a quantity nor in the data set. It can have: "
                    f"{', '.join([*self.inputs, *self.assignment.unasked])}."
                )
        try:
            with np.errstate(all="ignore"):
                return formula.call(self._values)
        except Exception as error:
            raise _failure(formula, what, error) from error

    def expected(self, question: Question, formula: Formula) -> Any:
        what = f"question {question.name}"
        result = self.evaluate(formula, what)
        try:
            return None if result is None else question.kind.expect(result)
        except Exception as error:
            raise _failure(formula, f"the result of {what}", error) from error

    def mistaken(self, question: Question, *, screened: bool = False) -> list[tuple[Mistake, Any]]:
        """What each named mistake gives, made on otherwise right work.

        A slip from another quantity is left out where it makes no difference to this answer.
        With `screened`, only the values that screening must keep apart are worked out.
        """
        kind, right, found = question.kind, self.right[question.name], []
        for mistake in question.mistakes:
            if screened and not mistake.screened:
                continue
            inherited = mistake.spoils not in (None, question.name)
            slack = ALGEBRAICALLY_EQUAL if mistake.screened else 1
            for formula in mistake.formulas[: 1 if screened and inherited else None]:
                value = self.expected(question, formula)
                if value is not None and not (
                    inherited and kind.resembles(value, right, question.tolerance, slack)
                ):
                    found.append((mistake, value))
        return found

    def require_routes_agree(self) -> None:
        """Or students who do the same thing in two ways would get two different marks."""
        for question in self.assignment.automatic:
            kind, right = question.kind, self.right[question.name]
            for route in [] if question.void else question.formulas[1:]:
                value = self.expected(question, route)
                if value is not None and not kind.resembles(value, right, question.tolerance):
                    raise AuthorError(
                        f"{route.place}: this route to question {question.name} gives "
                        f"{kind.show(value)} where the question gives {kind.show(right)}. "
                        "On right work, all routes must agree."
                    )

    def moves(self, question: Question, other: "Key") -> bool:
        """Whether a computed answer has to differ between this data set and the other."""
        one, another = self.right[question.name], other.right[question.name]
        return question.must_move and not question.kind.resembles(one, another, question.tolerance)

    def shown(self) -> dict[str, Any]:
        """The right values that have a plain form; plots have none."""
        questions = self.assignment.questions
        plain = {name: questions[name].kind.show(value) for name, value in self.right.items()}
        return {name: value for name, value in plain.items() if value is not None}


def _failure(formula: Formula, what: str, error: Exception) -> AuthorError:
    running = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
    culprit = next(
        (f for f in formula.ingredients.values() if f.function.__code__ in running), formula
    )
    return AuthorError(f"{culprit.place}: {what} failed with {type(error).__name__}: {error}")
