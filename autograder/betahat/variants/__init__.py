"""Draws each student's data, and the hidden data beside it, and screens both."""
