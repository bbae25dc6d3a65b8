"""The widgets. Each returns a `Panel`, whose controls are attributes: `explorer.k.value = 5`."""

from clutrr_lib.views.puzzle_explorer import puzzle_explorer

__all__ = ["puzzle_explorer"]
