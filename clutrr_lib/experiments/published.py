"""The numbers in the two papers."""

from pathlib import Path

import pandas as pd


def published() -> pd.DataFrame:
    """The accuracies in Sinha et al. (2019) and Dong et al. (2020), under our names for models and columns.

    `how` says whether a number was printed or read off a plot. Rows of the robustness tables have no `k`.
    """
    return pd.read_csv(Path(__file__).with_suffix(".csv"), dtype={"k": "Int64"})
