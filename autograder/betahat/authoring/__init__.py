"""Helps an author start an assignment and check it before any student meets it."""
