"""What the three widgets share: the bundle they display as, errors shown in place, and controls."""

from collections.abc import Callable
from html import escape
from types import SimpleNamespace
from typing import Any

import ipywidgets as ui

from clutrr_lib.errors import ClutrrError
from clutrr_lib.views.style import display_still
from clutrr_lib.views.widgets.markup import ALERT


class Panel(SimpleNamespace):
    """A widget's controls and outputs as attributes, as in `explorer.k.value = 5`.

    `view` is the whole, and `still()` draws it for GitHub.
    """

    def _ipython_display_(self) -> None:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.view.model_id}
        display_still(self.still(), {"application/vnd.jupyter.widget-view+json": view})

    def __repr__(self) -> str:
        return f"Panel({', '.join(vars(self))})"


def guarded(action: Callable[[], None], error: ui.HTML) -> Callable[..., None]:
    """The action as a callback. Jupyter hides a callback's error in its log, so this shows it in `error`."""

    def callback(*_: Any) -> None:
        error.value = ""
        try:
            action()
        except Exception as problem:
            text = str(problem) if isinstance(problem, ClutrrError) else repr(problem)
            error.value = f'<div role="alert" style="{ALERT}"><b>Error:</b> {escape(text)}</div>'

    return callback


def watch(controls: list[Any], action: Callable[[], None], error: ui.HTML) -> None:
    """Do the action now, and whenever a control changes."""
    callback = guarded(action, error)
    for control in controls:
        control.observe(callback, "value")
    callback()


def row(*children: Any) -> ui.HBox:
    return ui.HBox(children, layout={"flex_flow": "row wrap", "grid_gap": "0 12px"})


def labelled(description: str, width: int = 200) -> dict[str, Any]:
    """Keywords for a control whose label is never cut short."""
    return {
        "description": description,
        "style": {"description_width": "auto"},
        "layout": {"width": f"{width}px"},
    }


def column() -> ui.HTML:
    return ui.HTML(layout={"flex": "1 1 280px", "min_width": "0"})


def button(description: str, **options: Any) -> ui.Button:
    return ui.Button(description=description, layout={"width": "auto"}, **options)
