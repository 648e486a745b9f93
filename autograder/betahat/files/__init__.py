"""Reads folders and zips that nobody trusts, and writes files atomically."""
