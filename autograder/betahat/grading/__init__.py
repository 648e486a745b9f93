"""Runs and marks one submission, whether it has its own data or is plain nbgrader."""
