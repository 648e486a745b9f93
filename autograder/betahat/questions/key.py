"""The right values for one data set."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from betahat.errors import AuthorError
from betahat.questions.assignment import Assignment
from betahat.questions.dataset import Dataset
from betahat.questions.question import Formula, Mistake, Question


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

        `changed` replaces some of the data set's inputs with a student's own.
        """
        self.assignment = assignment
        self.dataset = dataset
        self.inputs = dataset.inputs() | dict(changed or {})
        self.right: dict[str, Any] = {}
        for question in assignment.automatic:
            formula = question.formulas[0]
            if partial and not self.inputs.keys() >= set(formula.parameters):
                continue
            right = self.expected(question, formula)
            if right is None:
                raise AuthorError(f"{formula.place}: question {question.name} returned None.")
            self.right[question.name] = right
            self.inputs[question.name] = question.kind.as_input(right)

    def evaluate(self, formula: Formula, what: str) -> Any:
        """A formula's result on the right values. Any failure here is the author's."""
        if unknown := [name for name in formula.parameters if name not in self.inputs]:
            raise AuthorError(
                f"{formula.place}: {what} asks for {unknown[0]!r}, which is neither an earlier "
                f"question nor in the data set. It can have: {', '.join(self.inputs)}."
            )
        try:
            with np.errstate(all="ignore"):
                return formula.body(*(self.inputs[name] for name in formula.parameters))
        except Exception as error:
            raise _failure(formula, what, error) from error

    def expected(self, question: Question, formula: Formula) -> Any:
        what = f"question {question.name}"
        result = self.evaluate(formula, what)
        try:
            return None if result is None else question.kind.expect(result)
        except Exception as error:
            raise _failure(formula, f"the result of {what}", error) from error

    def mistaken(self, question: Question) -> list[tuple[Mistake, Any]]:
        """What each named mistake gives, made on otherwise right work."""
        return [
            (mistake, value)
            for mistake in question.mistakes
            for formula in mistake.formulas
            if (value := self.expected(question, formula)) is not None
        ]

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
    return AuthorError(f"{formula.place}: {what} failed with {type(error).__name__}: {error}")
