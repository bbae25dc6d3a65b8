"""The `clutrr course` commands."""

from typing import Any


def add_course_commands(commands: Any) -> None:
    commands.add_parser("course", help="Run or copy the notebooks.")
