"""The slips that any plot of residuals against fitted values invites."""

from betahat import Drawing, Question

from .formulas import Array


def add_wrong_horizontal_axes(residual_plot: Question) -> None:
    @residual_plot.mistake(credit=0.5)
    def against_x(x: Array, residuals: Array) -> Drawing:
        """This plots the residuals against x. It shows the same pattern here, but the question
        asks for the fitted values, which still works with several predictors."""
        return Drawing(x, residuals)

    @residual_plot.mistake()
    def against_observed(y: Array, residuals: Array) -> Drawing:
        """This plots the residuals against the observed y, which shows a trend even when the
        model is right. Put the fitted values along the bottom."""
        return Drawing(y, residuals)
