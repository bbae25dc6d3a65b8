"""The widgets. Each returns a `Panel`, whose controls are attributes: `explorer.k.value = 5`."""

from clutrr_lib.views.curve_explorer import curve_explorer
from clutrr_lib.views.puzzle_explorer import puzzle_explorer
from clutrr_lib.views.workbench import workbench

__all__ = ["curve_explorer", "puzzle_explorer", "workbench"]
