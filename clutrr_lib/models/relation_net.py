"""The relation network of Santoro et al. (2017), with sentences as its objects."""

import torch
from torch import nn

from clutrr_lib.models.batch import Batch, Output
from clutrr_lib.models.contract import Model
from clutrr_lib.models.layers import StoryEncoder, classifier, query_vectors
from clutrr_lib.models.settings import Settings

G, F = 64, 256  # the widths of g and of f's hidden layer


class RelationNet(Model):
    """The story is f(sum_ij g(o_i, o_j, q)), over all ordered pairs of sentences."""

    inputs = "text"

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.encoder = StoryEncoder(vocabulary, settings)
        self.dropout = nn.Dropout(settings.dropout)
        width = self.encoder.width
        # g's first layer is linear in [o_i, o_j, q], so its three parts run once an object, not once a pair.
        self.first = nn.Linear(width, G, bias=False)
        self.second = nn.Linear(width, G, bias=False)
        self.asked = nn.Linear(2 * width, G)
        self.g = nn.Sequential(nn.ReLU(), nn.Linear(G, G), nn.ReLU(), nn.Linear(G, G), nn.ReLU())
        self.f = nn.Sequential(nn.Linear(G, F), nn.ReLU(), nn.Linear(F, G))
        self.classify = classifier(G + 2 * width, settings)

    def forward(self, batch: Batch) -> Output:
        states = self.dropout(self.encoder(batch))  # [B, L, D]
        query = query_vectors(states, batch).flatten(1)  # [B, 2D]
        numbers = torch.arange(int(batch.sentence.max()) + 1, device=states.device)
        member = batch.sentence[:, None, :] == numbers[:, None]  # [B, S, L]
        objects = (member / member.sum(-1, keepdim=True).clamp(min=1)) @ states  # [B, S, D]

        first = self.first(objects) + self.asked(query)[:, None]
        pairs = self.g(first[:, :, None] + self.second(objects)[:, None, :])  # [B, S, S, G]
        real = member.any(-1)  # [B, S]
        story = self.f((pairs * (real[:, :, None] & real[:, None, :])[..., None]).sum((1, 2)))  # [B, G]
        return Output(self.classify(torch.cat([story, query], -1)), story)
