"""The two BiLSTM baselines of Sinha et al. (2019). They differ in how they pool the story."""

import torch
from torch import nn

from clutrr_lib.models.batch import Batch, Output
from clutrr_lib.models.contract import Model
from clutrr_lib.models.layers import (
    StoryEncoder,
    classifier,
    masked_mean,
    masked_softmax,
    query_vectors,
    weighted_sum,
)
from clutrr_lib.models.settings import Settings


class LSTMMean(Model):
    """The story is the mean of its tokens' states."""

    inputs = "text"

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.encoder = StoryEncoder(vocabulary, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.classify = classifier(3 * self.encoder.width, settings)

    def forward(self, batch: Batch) -> Output:
        states = self.dropout(self.encoder(batch))  # [B, L, D]
        query = query_vectors(states, batch).flatten(1)  # [B, 2D]
        story = masked_mean(states, batch.mask)  # [B, D]
        return Output(self.classify(torch.cat([story, query], -1)), story)


class LSTMAttention(Model):
    """The story is sum_i a_i h_i, where a = softmax_i(v . tanh(W h_i + U q))."""

    inputs = "text"

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.encoder = StoryEncoder(vocabulary, settings)
        self.dropout = nn.Dropout(settings.dropout)
        width = self.encoder.width
        self.w = nn.Linear(width, settings.hidden, bias=False)
        self.u = nn.Linear(2 * width, settings.hidden)
        self.v = nn.Linear(settings.hidden, 1, bias=False)
        self.classify = classifier(3 * width, settings)

    def forward(self, batch: Batch) -> Output:
        states = self.dropout(self.encoder(batch))  # [B, L, D]
        query = query_vectors(states, batch).flatten(1)  # [B, 2D]
        scores = self.v(torch.tanh(self.w(states) + self.u(query)[:, None])).squeeze(-1)  # [B, L]
        attention = masked_softmax(scores, batch.mask)
        story = weighted_sum(states, attention)  # [B, D]
        return Output(self.classify(torch.cat([story, query], -1)), story, attention)
