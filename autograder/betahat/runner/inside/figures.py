"""Inline figures at less cost."""


def draw_figures_once() -> None:
    pass
