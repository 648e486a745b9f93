"""Reads and writes what nbgrader owns: its configuration, its gradebook and its timestamps."""
