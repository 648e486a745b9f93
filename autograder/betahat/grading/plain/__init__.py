"""Grades assignments made for stock nbgrader, whose test cells give the marks."""
