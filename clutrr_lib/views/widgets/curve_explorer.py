"""A widget that plots generalization curves, and trains those that are missing."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import ipywidgets as ui
import pandas as pd
from matplotlib.figure import Figure

from clutrr_lib.data.puzzle import NOISES, Dataset
from clutrr_lib.errors import ClutrrError, as_list, check_choice
from clutrr_lib.experiments.record import UNKNOWN
from clutrr_lib.experiments.results import results as stored_results
from clutrr_lib.models.registry import MODELS
from clutrr_lib.views import summary
from clutrr_lib.views.plots import plot_generalization
from clutrr_lib.views.style import describe, new_figure
from clutrr_lib.views.widgets.curve_chart import bundle, caption, chart, published_numbers
from clutrr_lib.views.widgets.curve_data import (
    Curves,
    as_text,
    curves_by_data,
    data_of,
    read_lengths,
    with_remembered,
)
from clutrr_lib.views.widgets.panel import Panel, button, column, guarded, labelled, paragraphs, row, watch

TELLING = (
    "lstm-attn",
    "gat",
    "rule-learner",
    "reader",
)  # a text and a graph model that fail, and that do not
DOWNLOADS = ("bert", "bert-lstm")  # to train these, a pretrained encoder is fetched


def curve_explorer(
    results: Any = None, *, data: Dataset | Sequence[Dataset] = (), preset: str = "class"
) -> Panel:
    """Explore a results table or runs; by default the project's own.

    The controls are `train_k`, `noise`, `data`, `models` and `published`. The button `train` adds the missing
    models to the data in view. What it trains is cached, and is
    there again after a restart. `figure` is the chart, and `results` its table.

    Args:
        results: A table from `compare` or `results`, or runs.
        data: The data sets of your own runs, so that `train` can add models on them.
        preset: "class" or "smoke", for the models that it trains.
    """
    check_choice("preset for the explorer", preset, ("class", "smoke"))
    given = as_list(data)
    if not all(isinstance(one, Dataset) for one in given):
        raise ClutrrError("`data` takes data sets, from cl.generate(...) or cl.load(...).")
    table = summary.as_table(stored_results() if results is None else results)
    table = _best_first(table[table.k.notna()])
    train_k, noise, models = _opening(_curves(table))
    table = with_remembered(table, preset)
    names = _union(models, MODELS, sorted(_curves(table).model))
    listed = [(f"{name} (downloads)" if name in DOWNLOADS else name, name) for name in names]
    panel = Panel(
        train_k=ui.Combobox(
            value=train_k,
            options=_union(_curves(table).train_k),
            placeholder="2,3 or 2-5",
            continuous_update=False,
            **labelled("train on k", 160),
        ),
        noise=ui.Dropdown(
            options=_union(NOISES[:4], _curves(table).noise), value=noise, **labelled("noise", 160)
        ),
        data=ui.Dropdown(**labelled("data", 360)),
        published=ui.Checkbox(True, indent=False, **labelled("published", 100)),
        models=ui.SelectMultiple(options=listed, value=models, rows=20, layout={"width": "auto"}),
        train=button(f"Train on this data ({preset} preset)"),
        status=column(),
        progress=ui.Output(),
        chart=ui.Output(layout={"flex": "1 1 400px", "min_width": "0"}),
        caption=ui.HTML(),
        error=ui.HTML(),
        results=table,
    )

    def on_offer() -> dict[str, Curves]:
        return curves_by_data(
            _curves(panel.results), read_lengths(panel.train_k.value), panel.noise.value, preset
        )

    def in_view() -> Curves:
        return on_offer()[panel.data.value]

    def shown() -> pd.DataFrame:
        rows = in_view().rows
        return rows[rows.choice.isin(panel.models.value)]

    def missing() -> list[str]:
        have = set(in_view().rows.choice)
        return [model for model in panel.models.value if model not in have]

    def to_train() -> list[str]:
        return [model for model in missing() if model in MODELS]

    def list_data() -> None:
        """Offer the data sets of this setting, and show the first."""
        panel.chart.outputs, panel.caption.value, panel.status.value = (), "", ""
        panel.train.disabled = True
        titles = list(on_offer())
        panel.data.unobserve(on_data, "value")  # one redraw is enough
        panel.data.options = titles
        panel.data.value = titles[0]
        panel.data.observe(on_data, "value")
        redraw()

    def redraw() -> None:
        rows, lengths, published = shown(), in_view().lengths, panel.published.value
        theirs = (
            published_numbers(panel.models.value, in_view().name, as_text(lengths), panel.noise.value)
            if published
            else []
        )
        panel.figure = chart(rows, theirs, lengths)
        panel.chart.outputs = ({"output_type": "display_data", "data": bundle(panel.figure), "metadata": {}},)
        panel.caption.value = paragraphs(escape(caption(rows, theirs, published)))
        panel.train.disabled = not to_train()
        text = f"Not run on this data: {', '.join(absent)}." if (absent := missing()) else ""
        if others := [model for model in absent if model not in MODELS]:
            text += f" Use cl.train for {', '.join(others)}."
        say(text)

    def say(text: str) -> None:
        panel.status.value = paragraphs(escape(text))

    def train() -> str:
        models, chosen, notes = to_train(), in_view(), []
        say(f"Getting the data ready for {', '.join(models)}…")
        from clutrr_lib.experiments.train import train as train_one

        puzzles = data_of(chosen, preset, given)
        for number, model in enumerate(models, 1):
            redraw()
            panel.train.disabled = True
            say(f"Training {model} ({number} of {len(models)}). To stop, interrupt the kernel.")
            run = train_one(model, puzzles, preset=preset, seed=chosen.seed, resume=True)
            parts = [panel.results, summary.as_table(run).assign(data=chosen.name)]
            panel.results = pd.concat([part for part in parts if len(part)], ignore_index=True)
            notes.append(run.record.get("warning") or "")
        return f"Trained {', '.join(models)}. {' '.join(notes)}"

    def train_until_stopped() -> None:
        if not to_train():  # a second click, which waited for the first
            return
        panel.train.disabled = True
        try:
            outcome = train()
        except KeyboardInterrupt:
            outcome = "Stopped. Press Train to go on from the last whole epoch."
        finally:
            redraw()
        say(outcome)

    def on_train(_: Any) -> None:
        with panel.progress:  # catches the training loop's progress bars
            guarded(train_until_stopped, panel.error)()
        panel.progress.clear_output()

    def still() -> Figure:
        if len(rows := shown()):
            has_curves = panel.published.value and bool(summary.published_for(rows, "k"))
            return plot_generalization(
                rows.assign(preset=", ".join(rows.preset.unique())), published=has_curves
            )
        figure, text = new_figure(8, 0.8), "The curve explorer has no runs of these models yet: press Train."
        figure.text(0.5, 0.5, text, ha="center", va="center")
        return describe(figure, text)

    on_data = guarded(redraw, panel.error)
    for control in (panel.data, panel.models, panel.published):
        control.observe(on_data, "value")
    watch([panel.train_k, panel.noise], list_data, panel.error)
    panel.train.on_click(on_train)
    top = [row(panel.train_k, panel.noise, panel.data, panel.published)]
    top += [row(panel.train, panel.status), panel.error, panel.progress]
    choices = ui.VBox([ui.Label("models (Ctrl- or ⌘-click for more)"), panel.models])
    panel.view = ui.VBox([*top, row(choices, panel.chart), panel.caption])
    panel.still = still
    return panel


def _curves(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that were tested with the noise that they were trained with, and have a length."""
    is_alike = (table.noise == table.train_noise) | (table.train_noise == UNKNOWN)
    return table[is_alike & table.k.notna()]


def _best_first(table: pd.DataFrame) -> pd.DataFrame:
    """The user's runs in their order; then the project's, led by `sound`, which needs no download."""
    if "version" not in table:  # made by hand
        return table
    is_stored = table.version == ""  # as the project's records have it
    stored = table[is_stored]
    return pd.concat([table[~is_stored], stored[stored.data == "sound"], stored[stored.data != "sound"]])


def _opening(curves: pd.DataFrame) -> tuple[str, str, list[str]]:
    """The training lengths, the noise and the models to open with: those of the first data set."""
    if curves.empty:
        return "2,3", "clean", list(TELLING[:2])
    first = curves.iloc[0]
    have = list(
        curves[(curves.fingerprint == first.fingerprint) & (curves.preset == first.preset)].model.unique()
    )
    if len(have) > len(TELLING):
        own = [model for model in have if model.split(" (")[0].split("+")[0] not in MODELS]
        have = _union(own, [model for model in TELLING if model in have], have)[: len(TELLING)]
    return first.train_k, first.noise, have


def _union(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
