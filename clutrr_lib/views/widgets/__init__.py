"""The three panels for JupyterLab: the puzzle explorer, the curve explorer and the workbench."""
