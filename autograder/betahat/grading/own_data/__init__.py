"""Grades assignments in which every student has their own data."""
