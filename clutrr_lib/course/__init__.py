"""Running and copying the notebooks, and checking exercises."""

from clutrr_lib.course.exercises import check, expect

__all__ = ["check", "expect"]
