"""Running and copying the notebooks, and checking exercises."""
