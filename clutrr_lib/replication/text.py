"""Tables as Markdown and CSV, in which a user's names stay text."""

import re
from pathlib import Path

import pandas as pd

from clutrr_lib.data.formats.tables import as_text
from clutrr_lib.storage import atomic


def markdown(text: pd.DataFrame) -> str:
    """A table whose cells are Markdown already. Pass a user's text through `literal` first."""
    lines = [text.columns, ["---"] * text.shape[1], *text.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def literal(text: str) -> str:
    """Text that Markdown shows as typed."""
    return re.sub(r"[\\`*$<>|\[\]&]|\b_|_\b", r"\\\g<0>", text)


def as_csv(table: pd.DataFrame) -> str:
    names = {column: table[column].map(as_text) for column in ("model", "data") if column in table}
    return table.assign(**names).to_csv(index=False, float_format="%.4f", lineterminator="\n")


def write(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")
