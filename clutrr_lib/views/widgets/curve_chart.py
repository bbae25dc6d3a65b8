"""The curve explorer's chart, in plotly: our curves, with the papers' numbers beside them."""

import json
from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import plotly.io

from clutrr_lib.views import summary
from clutrr_lib.views.style import GREY, styles

SYMBOLS = {"o": "circle", "s": "square", "D": "diamond", "d": "diamond-tall", "p": "pentagon", "*": "star"}
SYMBOLS |= {"^": "triangle-up", "v": "triangle-down", "<": "triangle-left", ">": "triangle-right"}
SYMBOLS |= {"P": "cross", "X": "x", "h": "hexagon", "H": "hexagon2", "8": "octagon", ".": "circle"}
PAPER_DASHES = {"Sinha 2019": "dot", "Dong 2020": "dashdot"}
Published = list[tuple[str, str, pd.DataFrame]]  # a paper, a model, and its numbers


def published_numbers(models: Sequence[str], data: str, train_k: str, noise: str) -> Published:
    """The papers' curves for this setting. On robustness data, their tables' one number instead."""
    if not models:
        return []
    wanted = pd.DataFrame([(model, k) for model in models for k in range(2, 11)], columns=["model", "k"])
    wanted = wanted.assign(data=data, train_k=train_k, train_noise=noise, noise=noise)
    return summary.published_for(wanted, "k") or summary.published_for(wanted, "noise")


def chart(rows: pd.DataFrame, theirs: Published, lengths: list[int]) -> go.Figure:
    """Accuracy against k for each model in the `rows`, with the training `lengths` shaded."""
    rows = summary.splits_apart(rows)
    inputs = dict.fromkeys(model for _, model, _ in theirs) | dict(zip(rows.model, rows.inputs, strict=True))
    looks = styles(inputs.items())
    traces = []
    if len(rows):
        for model, points in summary.summarize(rows, "k").sort_values("k").groupby("model"):
            traces += [_band(points, model, looks[model]), _line(points, model, looks[model])]
        for number, floor in enumerate(summary.floors(rows, "k")):
            xy = {"x": list(map(int, floor.index)), "y": list(floor), "showlegend": number == 0}
            traces.append(
                xy | {"name": "majority answer", "mode": "lines", "line": {"color": GREY, "dash": "dot"}}
            )
    for paper, model, points in theirs:
        name = f"{model}, published ({paper})"
        if points.k.isna().all():  # a table's one number, which is for no single length
            name = f"{model}, published ({paper}, {points['item'].iloc[0]})"
            points = pd.DataFrame({"k": lengths, "accuracy": points.accuracy.iloc[0]})
        traces.append(_line(points.sort_values("k"), name, looks[model], PAPER_DASHES[paper]))

    shade = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "fillcolor": "#EBEBEB"}
    layout = {
        "template": "none",
        "height": 400,
        "margin": {"l": 50, "r": 10, "t": 25, "b": 45},
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1},  # whole names
        "showlegend": True,
        "legend": {"tracegroupgap": 0, "orientation": "h", "y": -0.2, "yanchor": "top"},
        "xaxis": {"title": {"text": "chain length k", "standoff": 4}, "dtick": 1, "showgrid": False},
        "yaxis": {"title": "accuracy", "range": [-0.02, 1.04], "hoverformat": ".2f"},
        "shapes": [shade | {"x0": k - 0.5, "x1": k + 0.5, "line_width": 0} for k in lengths],
    }
    return go.Figure([go.Scatter(trace) for trace in traces], layout)


def caption(rows: pd.DataFrame, theirs: Published, asked: bool) -> str:
    """What the chart shows. `asked` is whether the published numbers were asked for."""
    parts = [summary.caption(rows) if len(rows) else "No runs yet.", "Shaded: training lengths."]
    if theirs:
        parts.append("Hollow marks: published, on the papers' data.")
    elif asked:
        parts.append("The papers give no numbers for these models in this setting.")
    if any(points.k.isna().all() for _, _, points in theirs):
        parts.append(
            "Their tables give one accuracy for this noise, not one for each k, so it is drawn level."
        )
    return " ".join(parts)


def _line(points: pd.DataFrame, name: str, look: dict[str, Any], paper_dash: str = "") -> dict[str, Any]:
    marker = {"symbol": SYMBOLS[look["marker"]], "size": 9}
    pen = {"color": look["color"], "dash": "dash" if look["linestyle"] == "--" else "solid", "width": 2.5}
    if paper_dash:
        marker["symbol"] = f"{marker['symbol']}-open"
        pen |= {"dash": paper_dash, "width": 1.2}
    xy = {"x": list(map(int, points.k)), "y": list(points.accuracy), "mode": "lines+markers"}
    return xy | {"name": _literal(name), "legendgroup": name, "line": pen, "marker": marker}


def bundle(figure: go.Figure) -> dict[str, Any]:
    """The chart as a cell's output. JupyterLab draws plotly's own format, and Colab needs HTML."""
    if plotly.io.renderers.default == "colab":
        return plotly.io.renderers["colab"].to_mimebundle(figure.to_dict())
    return {"application/vnd.plotly.v1+json": json.loads(figure.to_json())}


def _band(points: pd.DataFrame, name: str, look: dict[str, Any]) -> dict[str, Any]:
    ks = list(map(int, points.k))
    outline = {"x": ks + ks[::-1], "y": [*points.low, *points.high[::-1]], "mode": "none"}
    fill = {"fill": "toself", "fillcolor": look["color"], "opacity": 0.15}
    return outline | fill | {"legendgroup": name, "showlegend": False, "hoverinfo": "skip"}


def _literal(text: str) -> str:
    """Text that plotly shows as typed, and reads neither as HTML nor as mathematics."""
    return escape(text, quote=False).replace("$", "&#36;")
