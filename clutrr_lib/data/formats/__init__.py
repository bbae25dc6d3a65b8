"""Data sets as files: reading, writing, and the releases."""

from clutrr_lib.data.formats.writing import write

__all__ = ["write"]
