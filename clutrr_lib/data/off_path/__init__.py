"""Puzzles whose chain leaves the answer open, so that facts off the path must settle it."""
