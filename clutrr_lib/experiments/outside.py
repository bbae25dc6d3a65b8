"""The record of predictions that were made outside this library. It needs no torch."""

from dataclasses import asdict
from typing import cast

import pandas as pd

from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.data.scoring import count_scores
from clutrr_lib.experiments.record import NO_PRESET, Record, about_data, data_details
from clutrr_lib.models.settings import Settings
from clutrr_lib.storage import digest


def record_of_predictions(
    data: Dataset,
    marked: pd.DataFrame,
    name: str,
    inputs: str,
    supervision: str,
    seed: int,
    trained_on: Dataset | None = None,
) -> Record:
    """`marked` is what `scoring.mark` returns."""
    record = {
        "model": name,
        "built_in": False,
        "label": name,
        "inputs": inputs,
        "supervision": supervision,
        "preset": NO_PRESET,
        "settings": asdict(Settings()),
        "own_settings": {},
        "teacher": None,
        "code": "",
        "version": digest(name, inputs, supervision),
        **about_data(data, trained_on),
        "seed": seed,
        "scores": count_scores(marked, data.train),
        "history": [],
        "validation_accuracy": None,
    }
    answers = marked.prediction.fillna("").tolist()
    return cast(Record, record | {"key": digest(record, answers, data_details(data))})
