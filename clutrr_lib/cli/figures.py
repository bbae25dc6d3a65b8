"""The command for the papers' figures and tables."""

import argparse
from typing import Any

import clutrr_lib as cl
from clutrr_lib.cli.arguments import command, report


def figure(args: argparse.Namespace) -> None:
    cl.figure(args.item, args.out, results=args.results, models=args.models, width=args.width, rows=args.rows)
    report(args, {"item": args.item, "out": args.out}, f"Wrote {args.out}")


def add_figure_command(commands: Any) -> None:
    add = command(
        commands, figure, "Draw one of the papers' figures or tables for print, with its caption beside it."
    )
    add("item", help="such as headline, sinha_figure5, dong_table1 or forest; figures/README.md lists them")
    add("--out", required=True, metavar="FILE", help="ending in .pdf, .png, .svg, .csv or .tex")
    add("--results", metavar="DIR", help="a folder of your own records, whose models join ours")
    add("--models", nargs="+", help="show these models instead")
    add("--width", choices=["column", "page"], help="3.3 or 6.3 inches; by default the item's own")
    add("--rows", choices=["all", "entailed"], default="all", help="the test rows to count")
