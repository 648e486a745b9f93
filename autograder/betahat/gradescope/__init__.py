"""Grading on Gradescope: the autograder zip, and the files that it reads and writes there."""
