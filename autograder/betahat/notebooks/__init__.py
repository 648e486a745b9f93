"""Parses notebooks and their code, and makes them safe to show. Nothing here runs them."""
