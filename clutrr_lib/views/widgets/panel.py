"""What the three widgets share: the bundle they display as, and errors shown in place."""

import base64
from collections.abc import Callable
from html import escape
from types import SimpleNamespace
from typing import Any

import ipywidgets as ui
from matplotlib.figure import Figure

from clutrr_lib.data.puzzle import NAME
from clutrr_lib.errors import ClutrrError
from clutrr_lib.views.style import display_still, png

# Text keeps the theme's own colour, and tints are translucent, so both read in light and dark themes.
ALERT = "line-height:1.35;padding:2px 6px;border-left:4px solid #E5484D;background:rgba(229,72,77,0.18)"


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


def paragraphs(*parts: str) -> str:
    """Some parts, which are HTML already, one under another."""
    body = "".join(f'<div style="margin-top:3px">{part}</div>' for part in parts if part)
    return f'<div style="line-height:1.35;overflow-wrap:anywhere">{body}</div>'


def section(heading: str, *parts: str) -> str:
    """A heading, which is escaped here, over parts that are HTML already."""
    return paragraphs(f"<b>{escape(heading)}</b>", *parts)


def warning(text: str) -> str:
    """HTML for some text that should not be missed; nothing if there is none."""
    return f'<div style="{ALERT}">{escape(text)}</div>' if text else ""


def story_html(story: str) -> str:
    return NAME.sub(r"<b>\1</b>", escape(story))


def image(figure: Figure) -> str:
    source, alt = base64.b64encode(png(figure)).decode(), escape(str(figure.get_label()))
    return f'<img style="max-width:100%;display:block" alt="{alt}" src="data:image/png;base64,{source}">'
