"""Reads and writes the files of a learning management system: rosters, downloads and sheets."""
