"""One module for each assignment, which picks its questions from the catalogue in common/."""
