"""The former home of `read_submissions`."""

from betahat.lms.downloads import read_submissions

__all__ = ["read_submissions"]
