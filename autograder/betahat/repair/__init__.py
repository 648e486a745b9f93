"""Turns what a student handed in into a notebook that runs. Their code is only parsed here."""
