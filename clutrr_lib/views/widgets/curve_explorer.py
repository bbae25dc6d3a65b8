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
from clutrr_lib.views.widgets.curve_data import View, data_of, read_lengths, views_of, with_remembered
from clutrr_lib.views.widgets.markup import paragraphs
from clutrr_lib.views.widgets.panel import Panel, button, column, guarded, labelled, row, watch

# The models to open with: a text and a graph model that fail, and two that do not.
TELLING = ("lstm-attn", "gat", "rule-learner", "reader")
DOWNLOADS = ("bert", "bert-lstm")  # to train these, a pretrained encoder is fetched


def curve_explorer(
    results: Any = None, *, data: Dataset | Sequence[Dataset] = (), preset: str = "class"
) -> Panel:
    """Explore a results table or runs; by default the project's own.

    The controls are `train_k`, `noise`, `data`, `models` and `published`. The button `train` adds the missing
    models to the data in view. What it trains is cached, and is there again after a restart. `figure` is the
    chart, and `results` its table.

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
    curves = _curves(table)
    names = _union(models, MODELS, sorted(curves.model))
    listed = [(f"{name} (downloads)" if name in DOWNLOADS else name, name) for name in names]
    panel = Panel(
        train_k=ui.Combobox(
            value=train_k,
            options=_union(curves.train_k),
            placeholder="2,3 or 2-5",
            continuous_update=False,
            **labelled("train on k", 160),
        ),
        noise=ui.Dropdown(options=_union(NOISES[:4], curves.noise), value=noise, **labelled("noise", 160)),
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

    def on_offer() -> dict[str, View]:
        return views_of(_curves(panel.results), read_lengths(panel.train_k.value), panel.noise.value, preset)

    def list_data() -> None:
        """Offer the data sets of this setting, and show the first."""
        panel.chart.outputs, panel.caption.value, panel.status.value = (), "", ""
        panel.train.disabled = True
        panel.data.options = titles = list(on_offer())
        panel.data.value = titles[0]
        redraw()

    def redraw() -> None:
        view, models = on_offer()[panel.data.value], panel.models.value
        theirs = published_numbers(models, view) if panel.published.value else []
        panel.figure = chart(view.rows_of(models), theirs, view.lengths)
        panel.chart.outputs = ({"output_type": "display_data", "data": bundle(panel.figure), "metadata": {}},)
        panel.caption.value = paragraphs(escape(caption(view.rows_of(models), theirs, panel.published.value)))
        missing = view.lacks(models)
        text = f"Not run on this data: {', '.join(missing)}." if missing else ""
        if others := [model for model in missing if model not in MODELS]:
            text += f" Use cl.train for {', '.join(others)}."
        say(text, can_train=missing != others)

    def say(text: str, can_train: bool = False) -> None:
        panel.status.value, panel.train.disabled = paragraphs(escape(text)), not can_train

    def train() -> None:
        view, notes = on_offer()[panel.data.value], []
        models = [model for model in view.lacks(panel.models.value) if model in MODELS]
        if not models:  # a second click, which waited for the first
            return
        seed = int(view.rows.seed.min()) if len(view.rows) else 0
        try:
            say(f"Getting the data ready for {', '.join(models)}…")
            from clutrr_lib.experiments.train import train as train_one

            puzzles = data_of(view, preset, given)
            for number, model in enumerate(models, 1):
                redraw()
                say(f"Training {model} ({number} of {len(models)}). To stop, interrupt the kernel.")
                run = train_one(model, puzzles, preset=preset, seed=seed, resume=True)
                parts = [panel.results, summary.as_table(run).assign(data=view.name)]
                panel.results = pd.concat([part for part in parts if len(part)], ignore_index=True)
                if not view.train_k:  # predictions whose training is unknown move in beside the run
                    panel.results = summary.as_table(panel.results)
                    panel.train_k.value = panel.results.train_k[panel.results.data == view.name].iloc[0]
                notes.append(run.record.get("warning") or "")
            outcome = f"Trained {', '.join(models)}. {' '.join(notes)}"
        except KeyboardInterrupt:
            outcome = "Stopped. Press Train to go on from the last whole epoch."
        finally:
            panel.progress.clear_output()
            redraw()
        panel.status.value = paragraphs(escape(outcome))

    def still() -> Figure:
        if len(rows := on_offer()[panel.data.value].rows_of(panel.models.value)):
            in_one_panel = rows.assign(preset=", ".join(rows.preset.unique()))
            return plot_generalization(in_one_panel, published=panel.published.value)
        figure, text = new_figure(8, 0.8), "The curve explorer has no runs of these models yet: press Train."
        figure.text(0.5, 0.5, text, ha="center", va="center")
        return describe(figure, text)

    for control in (panel.data, panel.models, panel.published):
        control.observe(guarded(redraw, panel.error), "value")
    watch([panel.train_k, panel.noise], list_data, panel.error)
    panel.train.on_click(panel.progress.capture()(guarded(train, panel.error)))  # catches the progress bars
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
    is_stored = table.get("version") == ""  # as the project's records have it
    rank = is_stored * (1 + (table.data != "sound"))
    return table.iloc[rank.argsort(kind="stable")]


def _opening(curves: pd.DataFrame) -> tuple[str, str, list[str]]:
    """The training lengths, the noise and the models to open with: those of the first data set."""
    if curves.empty:
        return "2,3", "clean", list(TELLING[:2])
    first = curves.iloc[0]
    have = _union(curves.model[(curves.fingerprint == first.fingerprint) & (curves.preset == first.preset)])
    if len(have) > len(TELLING):
        own = [model for model in have if model.split(" (")[0].split("+")[0] not in MODELS]
        have = _union(own, [model for model in TELLING if model in have], have)[: len(TELLING)]
    return first.train_k, first.noise, have


def _union(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
