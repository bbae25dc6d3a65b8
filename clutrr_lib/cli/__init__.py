"""The `clutrr` command. Bad input exits 2 with one line; with --json, standard output is one JSON object."""

import io
import os
import sys
import warnings
from contextlib import redirect_stdout

from clutrr_lib.cli.arguments import Parser
from clutrr_lib.cli.course import add_course_commands
from clutrr_lib.cli.data import add_data_commands, generate
from clutrr_lib.cli.figures import add_figure_command
from clutrr_lib.cli.llm import add_language_commands
from clutrr_lib.cli.runs import add_run_commands, predict
from clutrr_lib.errors import ClutrrError


def parser() -> Parser:
    root = Parser(prog="clutrr", description="Generate, audit, train on and score CLUTRR puzzles.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    add_data_commands(commands)
    add_run_commands(commands)
    add_language_commands(commands)
    add_figure_command(commands)
    add_course_commands(commands)
    return root


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, as in the files that we write
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"clutrr: warning: {message}", file=sys.stderr)
        try:
            args, other_flags = parser().parse_known_args(argv)
            if other_flags and args.function is not generate:
                parser().error(f"unrecognized arguments: {' '.join(other_flags)}")
            args.other_flags = other_flags
            args.stdout = sys.stdout
            # What a user's model prints must not get into our JSON or CSV.
            is_for_programs = getattr(args, "json", False) or args.function is predict
            with redirect_stdout(sys.stderr if is_for_programs else sys.stdout):
                args.function(args)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `clutrr prompts DATA | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ClutrrError, OSError) as error:
            print("clutrr: " + " ".join(str(error).splitlines()), file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("clutrr: interrupted. Run it again to go on, with --resume if it trains.", file=sys.stderr)
            return 130
    return 0
