"""From readings to marks. Nothing here does I/O or runs a student's code."""
