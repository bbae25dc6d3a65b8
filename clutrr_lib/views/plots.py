"""Charts of results and of runs. Each returns a matplotlib figure that carries its alt text."""

import textwrap
import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from clutrr_lib.data.puzzle import NOISES
from clutrr_lib.errors import ClutrrError
from clutrr_lib.views import summary
from clutrr_lib.views.style import (
    GREY,
    add_caption,
    add_legend,
    describe,
    legend_keys,
    new_figure,
    styles,
    tidy,
)

PAPER_LINES = {"Sinha 2019": (0, (1, 1.5)), "Dong 2020": (0, (4, 1.5, 1, 1.5, 1, 1.5))}
FLOOR = "majority answer"
READABLE_PANELS = 9


def plot_generalization(
    results: Any,
    *,
    published: bool = False,
    entailed: bool = False,
    ax: Axes | None = None,
    title: str | None = None,
) -> Figure:
    """Accuracy against chain length, with a panel for each data set and test noise.

    Args:
        results: A table from `compare` or `results`, or runs.
        published: Add the papers' numbers for the same models.
        entailed: Count only the test rows whose answer follows from their facts.
        ax: Draw on these matplotlib axes, if there is only one panel.
        title: The figure's title.
    """
    table = summary.as_table(results)
    return _chart(table[table.k.notna()], "k", published, entailed, ax, title)


def plot_robustness(
    results: Any,
    *,
    published: bool = False,
    entailed: bool = False,
    ax: Axes | None = None,
    title: str | None = None,
) -> Figure:
    """Accuracy under each test noise, with a panel for each data set.

    Only the lengths tested under every noise are counted, so that the noise is all that differs.

    Args:
        results: A table from `compare` or `results`, or runs.
        published: Add the papers' numbers for the same models.
        entailed: Count only the test rows whose answer follows from their facts.
        ax: Draw on these matplotlib axes, if there is only one panel.
        title: The figure's title.
    """
    table = summary.as_table(results).reset_index(drop=True)
    noises, at_k = (
        table.groupby(by, dropna=False).noise.transform("nunique")
        for by in (summary.SETTING, [*summary.SETTING, "k"])
    )
    shared = table[noises == at_k]
    if len(summary.panels(shared, summary.SETTING)) < len(summary.panels(table, summary.SETTING)):
        raise ClutrrError("No length was tested under every noise. Keep only the noises that share one.")
    return _chart(shared, "noise", published, entailed, ax, title)


def _chart(
    table: pd.DataFrame, x: str, published: bool, entailed: bool, ax: Axes | None, title: str | None
) -> Figure:
    if table.empty or entailed and not table.entailed_rows.any():
        raise ClutrrError(f"There are no results{' on entailed rows' * entailed} by {x} to plot.")
    table = summary.splits_apart(table)
    panels = summary.panels(table, summary.SETTING + ["noise"] * (x == "k"))
    if ax is not None and len(panels) > 1:
        raise ClutrrError(
            f"The results need {len(panels)} panels, one a data set and noise: filter, or drop ax."
        )
    if len(panels) > READABLE_PANELS:
        advice = "To choose, use cl.results(folder, data=..., models=...), or filter the table."
        warnings.warn(
            f"The results need {len(panels)} panels, one a data set and noise. {advice}", stacklevel=3
        )
    columns = 1 if len(panels) == 1 else 2 if len(panels) <= 4 else 3
    lines = -(-len(panels) // columns)
    figure = new_figure((8.4, 10.5, 12.5)[columns - 1], 4.4 if lines == 1 else 3.1 * lines + 0.6)
    axes = [ax] if ax else [figure.add_subplot(lines, columns, i + 1) for i in range(len(panels))]
    looks, told, papers = styles(zip(table.model, table.inputs, strict=True)), [], []
    for panel, (heading, rows) in zip(axes, panels, strict=True):
        points = summary.summarize(rows, x, entailed)
        theirs = summary.published_for(rows, x) if published else []
        (_curves if x == "k" else _dots)(panel, rows, points, theirs, looks)
        tidy(panel, "accuracy on entailed rows" if entailed else "accuracy")
        heading = title if title and len(panels) == 1 else textwrap.fill(heading, 42)
        panel.set_title(heading, size=10, parse_math=False)
        told += [heading] * bool(heading) + [
            _in_words(one, x) for _, one in points.groupby("model", sort=False)
        ]
        papers += theirs

    note = summary.caption(table, "Band" if x == "k" else "Bars")
    note += " The majority floor is over all rows." * entailed
    if published:
        note += (
            " Hollow marks: published, on the papers' data." if papers else " The papers give no such curve."
        )
    keys = legend_keys(axes)
    if ax:
        add_legend(ax, keys, fontsize=8, framealpha=0.7, edgecolor="none")
        add_caption(ax, note, int(16 * ax.bbox.width / ax.figure.dpi))
    else:
        add_legend(figure, keys, loc="outside right center", frameon=False, fontsize=8.5)
        add_caption(figure, note, int(14.5 * figure.get_figwidth()))
        if title and len(panels) > 1:
            figure.suptitle(title, parse_math=False)
    alt = f"Accuracy by {'chain length' if x == 'k' else 'test noise'}. {'. '.join(told)}. {note}"
    return describe(ax or figure, f"{ax.figure.get_label()} {alt}".strip() if ax else alt)


def _curves(ax: Axes, rows: pd.DataFrame, points: pd.DataFrame, theirs: list[Any], looks: dict) -> None:
    for model, curve in points.groupby("model", sort=False):
        curve = curve.sort_values("k").astype({"k": int})
        ax.plot(curve.k, curve.accuracy, label=_named(model, rows), **looks[model])
        ax.fill_between(curve.k, curve.low, curve.high, color=looks[model]["color"], alpha=0.15, linewidth=0)
    for paper, model, curve in theirs:
        curve, look = curve.sort_values("k"), _hollow(looks[model])
        look["linestyle"] = PAPER_LINES[paper]
        ax.plot(curve.k, curve.accuracy, label=f"{model}, published ({paper})", **look)
    for floor in summary.floors(rows, "k"):
        ax.plot(floor, color=GREY, linestyle=":", linewidth=2, label=FLOOR)
    for k in map(int, filter(None, str(rows.train_k.iloc[0]).split(","))):
        ax.axvspan(k - 0.5, k + 0.5, color="#EBEBEB", linewidth=0, zorder=0, label="training lengths")
    _drop_repeats(ax.patches)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.set_xlabel("chain length k")
    ax.margins(x=0.02)


def _dots(ax: Axes, rows: pd.DataFrame, points: pd.DataFrame, theirs: list[Any], looks: dict) -> None:
    noises = sorted(rows.noise.unique(), key=lambda noise: (*NOISES, noise).index(noise))
    place = {noise: i for i, noise in enumerate(noises)}
    slots = points.model.nunique() + len(theirs)
    offsets = iter((np.arange(slots) - (slots - 1) / 2) * min(0.16, 0.8 / max(slots, 1)))
    for model, dots in points.groupby("model", sort=False):
        at, look = dots.noise.map(place) + next(offsets), looks[model] | {"linestyle": "none"}
        ax.vlines(at, dots.low, dots.high, color=look["color"], linewidth=1.3)
        ax.plot(at, dots.accuracy, label=_named(model, rows), **look)
        for paper, _, numbers in (entry for entry in theirs if entry[1] == model):
            at, mark = numbers.noise.map(place) + next(offsets), _hollow(look)
            mark["markersize"] *= 1.3 if paper == "Dong 2020" else 0.85
            ax.plot(at, numbers.accuracy, label=f"{model}, published ({paper})", **mark)
    at = np.arange(len(noises))
    for floor in summary.floors(rows, "noise"):
        ax.hlines(
            floor.reindex(noises), at - 0.45, at + 0.45, color=GREY, linestyle=":", linewidth=2, label=FLOOR
        )
    for i in (place[noise] for noise in rows.train_noise.iloc[0].split("+") if noise in place):
        ax.axvspan(i - 0.5, i + 0.5, color="#EBEBEB", linewidth=0, zorder=0, label="training noise")
    _drop_repeats(ax.patches)
    lengths = ",".join(str(int(k)) for k in sorted(rows.k.dropna().unique()))
    ax.set_xticks(at, noises, size=9)
    ax.set(xlim=(-0.5, len(noises) - 0.5), xlabel="test noise" + f" (k={lengths})" * bool(lengths))


def _named(model: str, rows: pd.DataFrame) -> str:
    first = rows[rows.model == model].iloc[0]
    taught = f", {note}" if (note := summary.taught(first.supervision)) else ""
    return model if first.inputs == "none" else f"{model} · {first.inputs}{taught}"


def _hollow(look: dict[str, Any]) -> dict[str, Any]:
    return look | {"fillstyle": "full", "markerfacecolor": "white", "linewidth": 1.1}


def _drop_repeats(spans: Any) -> None:
    for span in [span for span in spans if span.get_label().startswith("training")][1:]:
        span.set_label("_nolegend_")


def _in_words(points: pd.DataFrame, x: str) -> str:
    points = points.sort_values("k").iloc[[0, -1]].drop_duplicates() if x == "k" else points
    where = [f"at k={int(value)}" if x == "k" else f"on {value}" for value in points[x]]
    scores = (f"{accuracy:.2f} {at}" for accuracy, at in zip(points.accuracy, where, strict=True))
    return f"{points.model.iloc[0]}: {', '.join(scores)}"
