"""An author's function, and how it gets the values that its parameters name."""

import copy
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from betahat.errors import AuthorError

Body = Callable[..., Any]


class Formula:
    """A function whose parameters name the data and other quantities.

    `ingredients` holds the formulas of the quantities that it works out on the way, because
    nobody was asked for them. `parameters` is what it then needs: data and earlier answers.
    """

    def __init__(self, function: Body) -> None:
        self.function = function
        self.names = tuple(inspect.signature(function).parameters)
        self.parameters = self.names
        self.ingredients: dict[str, Formula] = {}

    @property
    def place(self) -> str:
        code = self.function.__code__
        return f"{Path(code.co_filename).name}, line {code.co_firstlineno}"

    @property
    def body(self) -> Body:
        """The whole calculation, as a function of one value for each of `parameters`."""
        if type(self) is Formula and not self.ingredients:
            return self.function
        return lambda *arguments: self.on(dict(zip(self.parameters, arguments, strict=True)))

    def on(self, values: Mapping[str, Any]) -> Any:
        """The result, from `values` for its parameters and for any ingredients to be fixed."""
        return self.call(Quantities(values, self.ingredients))

    def call(self, quantities: "Quantities") -> Any:
        return self.function(*[quantities[name] for name in self.names])

    def through(self, unasked: Mapping[str, "Formula"]) -> "Formula":
        """A copy that works out for itself whichever of these quantities it needs."""
        parameters: dict[str, None] = {}
        ingredients: dict[str, Formula] = {}

        def visit(formula: Formula, path: tuple[str, ...]) -> None:
            for name in formula.names:
                if name in path:
                    raise AuthorError(f"{formula.place}: {name} is worked out from itself.")
                if name not in unasked:
                    parameters[name] = None
                elif name not in ingredients:
                    visit(unasked[name], (*path, name))
                    ingredients[name] = unasked[name]  # after all that it needs

        visit(self, ())
        expanded = copy.copy(self)
        expanded.parameters, expanded.ingredients = tuple(parameters), ingredients
        return expanded

    def uses(self, name: str) -> bool:
        return name in self.parameters or name in self.ingredients


class SpoiledFormula(Formula):
    """A right formula, with one quantity in it worked out by a wrong one."""

    def __init__(self, right: Formula, name: str, wrong: Formula) -> None:
        self._right, self._name, self._wrong = right, name, wrong
        self.function, self.names = wrong.function, wrong.names
        self.parameters = tuple(dict.fromkeys(right.parameters + wrong.parameters))
        self.ingredients = right.ingredients | wrong.ingredients
        self._reworked: dict[str, Formula] = {}
        for other, formula in right.ingredients.items():
            if any(used == name or used in self._reworked for used in formula.names):
                self._reworked[other] = formula

    def call(self, quantities: "Quantities") -> Any:
        spoiled = {self._name: self._wrong.call(quantities)}
        if spoiled[self._name] is None:
            return None

        def rework(formula: Formula) -> Any:
            return formula.function(
                *[spoiled[name] if name in spoiled else quantities[name] for name in formula.names]
            )

        for name, formula in self._reworked.items():
            spoiled[name] = rework(formula)
        return rework(self._right)


class Quantities(dict[str, Any]):
    """Values by name. One that has a formula is worked out when it is first looked up."""

    def __init__(self, values: Mapping[str, Any], formulas: Mapping[str, Formula]) -> None:
        super().__init__(values)
        self._formulas = formulas

    def __missing__(self, name: str) -> Any:
        self[name] = self._formulas[name].call(self)
        return self[name]
