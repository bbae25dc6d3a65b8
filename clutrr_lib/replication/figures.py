"""Draw the papers' figures and tables from run records: one on request, or the whole of figures/."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from clutrr_lib.data import challenge
from clutrr_lib.errors import ClutrrError, as_list, check_choice
from clutrr_lib.experiments.record import NO_PRESET
from clutrr_lib.experiments.results import of_models, our_records, protect_figures, tell_apart
from clutrr_lib.experiments.results import results as stored_results
from clutrr_lib.replication import (
    accuracies,
    beyond_paths,
    claims,
    diagrams,
    distillation,
    forest,
    mac_cell,
    pages,
    sheets,
)
from clutrr_lib.replication.audit_counts import stored_audit
from clutrr_lib.replication.items import (
    CURVES,
    PRIORS,
    TABLES,
    Item,
    best_in_each_role,
    cells,
    coverage,
    on_its_tests,
    on_recorded_cell,
    planned,
    with_models,
)
from clutrr_lib.replication.printing import WIDTHS, finish
from clutrr_lib.replication.text import as_csv, literal, markdown, write
from clutrr_lib.views.style import save

ITEMS = {item.name: item for item in CURVES + TABLES}
NAMES = ["pipeline", "distillation", "audit", *ITEMS, "beyond_paths", "forest", "verdict"]
IN_A_COLUMN = ("beyond_paths", "forest")
FIXED_ROWS = ("pipeline", "distillation", "audit", "forest")  # the experiment's rows were fixed beforehand
FIXED_MODELS = (*FIXED_ROWS, "verdict")
SUFFIXES = (".pdf", ".png", ".svg", ".csv", ".tex")
OPENING = 10  # words
DOCUMENT = r"""% Every item in a two-column paper. Run pdflatex on this file in its folder.
\documentclass[twocolumn]{article}
\usepackage[textwidth=6.85in,textheight=9.4in,columnsep=0.25in]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
FLOATS
\end{document}
"""


class NotRun(ClutrrError):
    """No record has anything for an item to show."""


@dataclass
class Rendered:
    """An item, ready to be written in any form that it has."""

    width: float
    caption: str
    about: list[str]  # for the index: its source and title, the command for its records, and how many exist
    draw: Callable[[float], Figure] | None = None  # a table has none, and is drawn from its sheet
    sheet: sheets.Sheet | None = None
    sheet_caption: str = ""  # if it differs
    numbers: pd.DataFrame | None = None
    left_out: Sequence[
        str
    ] = ()  # models that were asked for, or are the user's, and have no runs on its data

    @cached_property
    def figure(self) -> Figure:
        if self.draw:
            return finish(self.draw(self.width), self.caption)
        assert self.sheet
        return finish(sheets.picture(self.sheet, self.width), self.caption)

    @property
    def suffixes(self) -> list[str]:
        """Those that figures/ has."""
        return [".png", ".pdf"] + [".csv"] * (self.numbers is not None) + [".tex"] * (self.draw is None)

    def warn_of_left_out(self, name: str) -> None:
        if self.left_out:
            models = ", ".join(dict.fromkeys(self.left_out))
            warnings.warn(f"{name} leaves out what was not run on its data: {models}.", stacklevel=3)

    def write(self, path: Path) -> None:
        """Write the form that the suffix names, and the caption beside it."""
        suffix, caption = path.suffix.lower(), self.caption
        if suffix == ".csv" and self.numbers is not None:
            write(path, as_csv(self.numbers))
            return
        if suffix == ".tex" and self.sheet:
            write(path, sheets.latex(self.sheet, self.width))
            caption = self.sheet_caption or caption
        elif suffix in (".csv", ".tex"):
            raise ClutrrError(f"This item has no {suffix} form. Choose .pdf, .png or .svg.")
        else:
            save(self.figure, path)
        write(path.with_suffix(".caption.txt"), caption + "\n")


def figure(
    item: str,
    out: str | Path | None = None,
    *,
    results: str | Path | pd.DataFrame | None = None,
    models: Sequence[str | type] | None = None,
    width: str | None = None,
    rows: str = "all",
) -> Figure | None:
    """Draw one of the papers' figures or tables for print. Returns it, unless it was written as CSV or LaTeX.

    Args:
        item: Its name, such as "headline" or "dong_table1". figures/README.md lists them.
        out: A file to write, ending in .pdf, .png, .svg, .csv or .tex. The caption goes beside it.
        results: A folder of your own records, or a table from `compare`. Its models join ours in every item
            whose data they were run on.
        models: Show these models, and not the item's own.
        width: "column" (3.3 inches) or "page" (6.3). By default it is the item's own.
        rows: Count "all" test rows, or only the "entailed" ones.
    """
    path = Path(out).expanduser() if out else None
    if path:
        check_choice("suffix", path.suffix.lower(), SUFFIXES)
    if isinstance(results, pd.DataFrame):
        table = tell_apart(pd.concat([stored_results(), results]))
    else:
        table = stored_results(results) if results else stored_results()
    rendered = render(item, table, models, width, rows)
    rendered.warn_of_left_out(item)
    if path:
        rendered.write(path)
    return None if path and path.suffix.lower() in (".csv", ".tex") else rendered.figure


def render(
    name: str, results: pd.DataFrame, models: Sequence[str | type] | None, width: str | None, rows: str
) -> Rendered:
    check_choice("item", name, NAMES)
    check_choice("value of rows", rows, ("all", "entailed"))
    if models and name in FIXED_MODELS:
        raise ClutrrError(f"{name} has no choice of models. Leave that option out.")
    if rows != "all" and name in FIXED_ROWS:
        raise ClutrrError(f"{name} has no choice of rows. Leave that option out.")
    if width:
        check_choice("width", width, WIDTHS)
    inches = WIDTHS[
        width or (ITEMS[name].width if name in ITEMS else "column" if name in IN_A_COLUMN else "page")
    ]
    if name in ITEMS:
        return _accuracies(ITEMS[name], results, models, inches, rows)
    if name == "beyond_paths":  # all its rows are entailed
        return _beyond_paths(results, models, inches)
    if name == "forest":
        return _forest(results, inches)
    if name == "verdict":
        comparisons = claims.compare_claims(results)
        sheet = pages.verdict_table(comparisons[comparisons.rows == rows])
        about = ["Ours: the claims on the released test rows", _commands(["all"]), ""]
        return Rendered(
            inches, f"{pages.VERDICT_CAPTION} {mac_cell.NOTE}", about, sheet=sheet, numbers=comparisons
        )
    if name == "audit":
        counts = stored_audit()
        command = "`python -m clutrr_lib.replication.audit_counts`"
        about = ["Ours: the labels of the six releases", command, ""]
        return Rendered(inches, diagrams.AUDIT, about, partial(diagrams.audit_chart, counts), numbers=counts)
    if name == "pipeline":
        return Rendered(
            inches, diagrams.PIPELINE, ["Sinha 2019, Figure 2: our drawing", "", ""], diagrams.pipeline
        )
    return Rendered(
        inches, diagrams.DISTILLATION, ["Dong 2020, Figure 1: our drawing", "", ""], diagrams.distillation
    )


def _accuracies(
    item: Item, results: pd.DataFrame, models: Sequence[str | type] | None, width: float, rows: str
) -> Rendered:
    ours, theirs = _ours_and_theirs(results)
    runs = pd.concat([ours, theirs])
    item = on_recorded_cell(item, ours)
    roles = best_in_each_role(item, ours) if item.name == "headline" else {}
    present, wanted = set(on_its_tests(item, runs).model), _wanted(runs, theirs, models)
    if models:  # a name may cover variants, but only those that are the item's own or the user's
        names = of_models(runs, as_list(models)).model
        known = {*item.models, *theirs.model, *(model for model in as_list(models) if isinstance(model, str))}
        item = with_models(item, [name for name in names if name in known and name in present])
    else:
        item = with_models(item, [*(roles or item.models), *on_its_tests(item, theirs).model])
    left_out = [name for name, labels in wanted.items() if labels.isdisjoint(item.models)]
    numbers = cells(item, runs) if item.models else None
    if numbers is None or (shown := accuracies.on_rows(numbers, rows)).accuracy.isna().all():
        data = ", ".join(item.tests)
        raise NotRun(f"{item.name} has nothing to show: none of its models was run on enough rows of {data}.")

    about = [f"{', '.join(item.source or ['Ours'])}: {item.title}", _commands(item.sweeps), coverage(numbers)]
    sheet, sheet_caption = accuracies.table(item, shown), accuracies.caption(item, shown, rows, as_table=True)
    if ITEMS[item.name] in TABLES:
        return Rendered(width, sheet_caption, about, None, sheet, numbers=numbers, left_out=left_out)
    caption = accuracies.caption(item, shown, rows, as_table=False)
    draw = partial(accuracies.curves, item, shown, roles=roles)
    return Rendered(width, caption, about, draw, sheet, sheet_caption, numbers, left_out)


def _wanted(
    runs: pd.DataFrame, theirs: pd.DataFrame, models: Sequence[str | type] | None
) -> dict[str, set[str]]:
    """What the user expects to see, each with the labels that would show it."""
    if not models:
        return {label: {label} for label in theirs.model}
    return {
        getattr(model, "__name__", model): set(of_models(runs, [model]).model) for model in as_list(models)
    }


def _ours_and_theirs(results: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Our full-size runs, and all of the user's. A small run of theirs says so in its label."""
    is_ours = results.key.isin(["", *(record["key"] for record in our_records())])
    theirs = results[~is_ours]
    is_small = ~theirs.preset.isin(["paper", NO_PRESET])
    labels = theirs.model.mask(is_small, theirs.model + " (" + theirs.preset + " preset)")
    return claims.paper_runs(results[is_ours]), theirs.assign(model=labels)


def _beyond_paths(results: pd.DataFrame, models: Sequence[str | type] | None, width: float) -> Rendered:
    ours, theirs = _ours_and_theirs(results)
    runs = pd.concat([ours, theirs])
    expected = _wanted(runs, theirs, models)
    runs = of_models(runs, as_list(models)) if models else runs
    if not (runs.data == challenge.NAME).any():
        raise NotRun(f"beyond_paths has nothing to show: none of its models was run on {challenge.NAME}.")
    numbers = beyond_paths.scores(runs)
    wanted = {model: len(seeds) for (data, model), seeds in planned().items() if data == challenge.NAME}
    done = (
        numbers.groupby("model").seeds.min().reindex(list(wanted), fill_value=0).clip(upper=pd.Series(wanted))
    )
    count = f"{done.sum()} of {sum(wanted.values())} runs"
    about = ["Ours: puzzles that need facts off the path", _commands(["off-path"]), count]
    draw = partial(beyond_paths.curves, numbers)
    left_out = [name for name, labels in expected.items() if labels.isdisjoint(numbers.model)]
    return Rendered(
        width, beyond_paths.CAPTION, about, draw, beyond_paths.sheet(numbers), "", numbers, left_out
    )


def _forest(results: pd.DataFrame, width: float) -> Rendered:
    effects = distillation.effects(results)
    if effects.low.isna().all():
        raise NotRun(
            "forest has nothing to show: no effect of `clutrr sweep distillation` has two replicates."
        )
    caption = forest.CAPTION + (f" {forest.LINEAR}" if effects.linear_mac.any() else "")
    if (effects.replicates < effects.planned).any():
        caption += " Not all the replicates have been run."
    runs = f"{distillation.runs_made(results)} of {len(distillation.RUNS)} runs"
    about = ["Ours: the effects of distillation, on large tests", _commands(["distillation"]), runs]
    return Rendered(
        width, caption, about, partial(forest.forest, effects), forest.table(effects), numbers=effects
    )


def _commands(sweeps: list[str]) -> str:
    return "<br>".join(f"`clutrr sweep {name} --out figures/results`" for name in sweeps)


def redraw(
    results: pd.DataFrame,
    folder: Path,
    preset: str,
    *,
    items: Sequence[str] | None = None,
    models: Sequence[str | type] | None = None,
    width: str | None = None,
    rows: str = "all",
) -> dict[str, Figure]:
    """Write some items into a folder; or all of them, with the pages. Returns the figures drawn, by name.

    The options are those of `figure`. With all items, one that has nothing to show is left out.
    No file is replaced that this function did not write.
    """
    protect_figures(folder, preset)
    rendered_items = {}
    for name in items or NAMES:
        # An item that cannot follow an option is drawn as it is, unless it was asked for by name.
        its_models = models if items or name not in FIXED_MODELS else None
        its_rows = rows if items or name not in FIXED_ROWS else "all"
        try:
            rendered = render(name, results, its_models, width, its_rows)
            if not items and not _fits(rendered):
                rendered = render(name, results, its_models, "page", its_rows)
            rendered_items[name] = rendered
            if items:
                rendered.warn_of_left_out(name)
        except NotRun:
            if items:
                raise
    _refuse_others_files(rendered_items, folder)
    for name, rendered in rendered_items.items():
        for suffix in rendered.suffixes:
            rendered.write(folder / f"{name}{suffix}")
    if not items:
        _write_pages(rendered_items, results, folder)
    return {name: rendered.figure for name, rendered in rendered_items.items()}


def _fits(rendered: Rendered) -> bool:
    try:
        return bool(rendered.figure)
    except ClutrrError:
        return False


def _write_pages(rendered_items: dict[str, Rendered], results: pd.DataFrame, folder: Path) -> None:
    index, floats = [], []
    for name, rendered in rendered_items.items():
        kinds = [*rendered.suffixes, ".caption.txt"]
        links = ", ".join(f"[{kind.split('.')[1]}]({name}{kind})" for kind in kinds)
        index.append([f"`{name}`", links, *rendered.about])
        kind = ("figure" if rendered.draw else "table") + ("*" if rendered.width == WIDTHS["page"] else "")
        body = rf"\includegraphics{{{name}.pdf}}" if rendered.draw else rf"\input{{{name}.tex}}"
        caption = rf"\caption{{{sheets.escape(rendered.caption)}}}"
        floats.append("\n".join([rf"\begin{{{kind}}}[p]\centering", body, caption, rf"\end{{{kind}}}"]))
    listing = markdown(pd.DataFrame(index, columns=["Item", "Files", "Shows", "Command", "Runs"]))
    if absent := [name for name in NAMES if name not in rendered_items]:
        listing += f"\n\nNot drawn, for lack of runs: {', '.join(absent)}."
    shown_data = {data for item in ITEMS.values() for data in item.tests} | {
        *distillation.REPLICATES,
        challenge.NAME,
    }
    if others := sorted(set(results.data) - shown_data):
        listing += f"\n\nNo item shows the runs on: {'; '.join(map(literal, others))}."

    full_size = claims.paper_runs(results)
    _write_page(folder / "README.md", pages.INDEX.format(items=listing))
    overall = markdown(pages.overall(full_size))
    _write_page(folder / "overall.md", pages.OVERALL.format(priors=PRIORS, table=overall))
    _write_page(
        folder / "verdict.md",
        pages.verdict_page(claims.compare_claims(results), distillation.effects(results)),
    )
    _write_page(folder / "all.tex", DOCUMENT.replace("FLOATS", "\n".join(floats)))


def _refuse_others_files(rendered_items: dict[str, Rendered], folder: Path) -> None:
    """An item's files are ours if its caption lies beside them."""
    for name, rendered in rendered_items.items():
        there = [path for suffix in rendered.suffixes if (path := folder / f"{name}{suffix}").exists()]
        if there and not (folder / f"{name}.caption.txt").exists():
            raise ClutrrError(f"{there[0]} is not one of our figures. Move it, or choose another folder.")


def _write_page(path: Path, text: str) -> None:
    """A page is ours if it opens as ours do. Any other is kept, and ours goes beside it."""
    if path.exists() and path.read_bytes().split()[:OPENING] != text.encode().split()[:OPENING]:
        _write_page(path.with_name(f"clutrr-{path.name}"), text)
        warnings.warn(f"Kept your {path}. Ours is beside it, as clutrr-{path.name}.", stacklevel=2)
    else:
        write(path, text)
