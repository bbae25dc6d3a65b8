"""CLUTRR: generate family puzzles, train models on them and study the results.

Only the names in `__all__` are public. Each is imported on first use, so torch loads only when needed.
"""

from importlib import import_module
from typing import Any

_PLACES = {
    "errors": ["ClutrrError"],
    "kinship.relations": ["Fact", "WORDS"],
    "kinship.solver": ["solve"],
    "data.puzzle": ["Dataset", "Puzzle"],
    "data.generate": ["generate", "make_puzzle"],
    "data.releases": ["load"],
    "data.formats": ["save"],
    "data.audit": ["audit", "entailed"],
    "data.scoring": ["score"],
    "models.batch": ["Batch", "Output"],
    "models.settings": ["Settings"],
    "models.prompting": ["ask", "prompts"],
    "experiments.train": ["train"],
    "experiments.runs": ["Run", "load_run"],
    "experiments.check": ["check_model"],
    "experiments.results": ["compare"],
    "experiments.records": ["published", "results"],
    "experiments.sweep": ["sweep"],
    "views.puzzles": ["show"],
    "views.style": ["describe"],
    "views.plots": ["plot_confusion", "plot_generalization", "plot_history", "plot_robustness"],
    "views.widgets": ["curve_explorer", "puzzle_explorer", "workbench"],
}
_MODULE_OF = {name: module for module, names in _PLACES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
