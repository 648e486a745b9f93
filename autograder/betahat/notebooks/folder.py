"""The former home of `read_folder`."""

from betahat.files.reading import read_folder

__all__ = ["read_folder"]
