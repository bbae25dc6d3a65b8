"""The two BERT baselines of Sinha et al. (2019). BERT reads each person as a number."""

from collections.abc import Sequence

import torch
from torch import nn

from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.models.batch import Batch, Output
from clutrr_lib.models.contract import Model
from clutrr_lib.models.encoding import Ragged, cast_of, tokenize
from clutrr_lib.models.layers import BiLSTM, Entities, classifier, masked_mean, query_vectors
from clutrr_lib.models.pretrained import SMALL_BERT, Pretrained
from clutrr_lib.models.settings import Settings

ENCODERS = {
    "paper": {"encoder": "google-bert/bert-base-uncased"},
    "class": {"encoder": SMALL_BERT},
    "smoke": {"encoder": SMALL_BERT},
}


def with_numbers(encoder: Pretrained, puzzles: Sequence[Puzzle]) -> dict[str, Ragged]:
    stories = []
    for puzzle in puzzles:
        cast = cast_of(puzzle, text=True)
        stories.append([str(cast.get(token, token)) for token in tokenize(puzzle.story)])
    return encoder.prepare([puzzle.id for puzzle in puzzles], stories)


class Bert(Model):
    """The story is the mean of BERT's outputs."""

    inputs = "text"
    packages = ("transformers",)
    presets = ENCODERS

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.bert = Pretrained(settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.classify = classifier(3 * self.bert.width, settings)

    def prepare(self, puzzles: Sequence[Puzzle]) -> dict[str, Ragged]:
        return with_numbers(self.bert, puzzles)

    def forward(self, batch: Batch) -> Output:
        states = self.dropout(self.bert(batch))  # [B, L, D]
        story = masked_mean(states, batch.mask)
        return Output(self.classify(torch.cat([story, query_vectors(states, batch).flatten(1)], -1)), story)


class BertLSTM(Model):
    """BERT's outputs, with entity vectors at the names, go through a BiLSTM."""

    inputs = "text"
    packages = ("transformers",)
    presets = ENCODERS

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.bert = Pretrained(settings)
        self.entities = Entities(self.bert.width, settings.entities)
        self.lstm = BiLSTM(self.bert.width, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.classify = classifier(6 * settings.hidden, settings)

    def prepare(self, puzzles: Sequence[Puzzle]) -> dict[str, Ragged]:
        return with_numbers(self.bert, puzzles)

    def forward(self, batch: Batch) -> Output:
        words = self.entities.at_mentions(self.bert(batch), batch)
        states = self.dropout(self.lstm(words, batch.mask))  # [B, L, D]
        story = masked_mean(states, batch.mask)
        return Output(self.classify(torch.cat([story, query_vectors(states, batch).flatten(1)], -1)), story)
