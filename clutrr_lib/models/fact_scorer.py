"""The reader's eyes. Any word may name a relation, and points at the two people whom it relates.

In "[Ann] phoned her son [Bob]", the word "son" should name the kind `child`, and point at Ann as its owner
and at Bob as the relative. Nobody says so: only the story's facts are given. Since what a word means is
kept apart from where it points, a construction learned with one word carries over to all the others.

M counts a story's mentions and K the 11 kinds; the other shapes are as in batch.py.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from clutrr_lib.models.layers import BiLSTM, take
from clutrr_lib.models.rule_learner import K, backwards
from clutrr_lib.models.settings import Settings

REACH = 4  # a word can point at this many mentions on each side of it
APART = 4  # sentences between a word and a mention are counted up to one less than this
POINTER = 48  # the width of the layer that scores a word against a mention


def mentions_of(person: Tensor) -> tuple[Tensor, Tensor]:
    """[B, M] each: where the mentions are, and whom they name (padding is -1)."""
    places = (person < 0).int().argsort(dim=1, stable=True)[:, : int((person >= 0).sum(1).max())]
    return places, person.gather(1, places)


class FactScorer(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = 2 * settings.hidden
        self.repeats = nn.Linear(2 * REACH + 1, settings.embedding, bias=False)
        self.lstm = BiLSTM(settings.embedding, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.word, self.mention = nn.Linear(width, POINTER), nn.Linear(width, POINTER)
        self.distance = nn.Embedding(2 * REACH * APART, POINTER)
        nn.init.normal_(self.distance.weight, std=0.5)
        self.role = nn.Sequential(nn.ReLU(), nn.Linear(POINTER, 2))
        # "son" could as well mean `parent` with the two people swapped. To make all words settle this the
        # same way, start by leaning to the mention before a word as its owner, and the one after as relative.
        self.lean = nn.Parameter(2 * pad(torch.eye(2), (0, 0, REACH - 1, REACH - 1)))
        self.kind = nn.Linear(width + settings.embedding, K)
        nn.init.constant_(self.kind.bias, -4)  # most words name no relation, which has the fixed score 0
        self.gender = nn.Linear(width + settings.embedding, 3)  # of the owner, the relative, or a name itself
        nn.init.zeros_(self.gender.weight)

    def point(self, states: Tensor, person: Tensor, sentence: Tensor, people: int) -> Tensor:
        """[B, L, 2, P] For each word, how likely each person is to be its owner, and to be its relative."""
        places, who = mentions_of(person)
        offsets = torch.arange(2 * REACH, device=person.device)
        near = (person >= 0).cumsum(1)[..., None] + offsets - REACH  # [B, L, 2 REACH] numbers of mentions
        missing = (near < 0) | (near >= (who >= 0).sum(1)[:, None, None])

        def nearby(values: Tensor) -> Tensor:  # [B, M, ...] -> [B, L, 2 REACH, ...]
            return take(values, near.clamp(0, who.shape[1] - 1).flatten(1)).unflatten(1, near.shape[1:])

        apart = (nearby(sentence.gather(1, places)) - sentence[..., None]).abs().clamp(max=APART - 1)
        pairs = self.word(states)[:, :, None] + nearby(self.mention(take(states, places)))
        scores = self.role(pairs + self.distance(APART * offsets + apart).to(pairs.dtype)).float() + self.lean
        weights = scores.masked_fill(missing[..., None], -1e4).mT.softmax(-1)  # [B, L, 2, 2 REACH]
        named = nearby(who).clamp(min=0)[:, :, None].expand_as(weights)
        return weights.new_zeros(*weights.shape[:3], people).scatter_add(3, named, weights)

    def forward(self, words: Tensor, person: Tensor, sentence: Tensor, hint: Tensor) -> tuple[Tensor, Tensor]:
        """How often the story says "j is i's kind" [B, P, P, K], and scores for "i is female" [B, P].

        `hint` [B, P] is what each name suggests, from -1 for a man to 1 for a woman.
        """
        people = hint.shape[1]
        # Everybody has the same token. A mention knows only which nearby mentions name the same person.
        places, who = mentions_of(person)
        around = pad(who, (REACH, REACH), value=-1).unfold(1, 2 * REACH + 1, 1)
        repeats = self.repeats(((around == who[..., None]) & (around >= 0)).float()).to(words.dtype)
        words = words.scatter_add(1, places[..., None].expand_as(repeats), repeats)
        states = self.dropout(self.lstm(words, sentence >= 0))  # [B, L, D]

        both = torch.cat([states, 4 * words.to(states.dtype)], -1)  # the word itself counts for much
        is_word = ((sentence >= 0) & (person < 0))[..., None]
        kind = pad(self.kind(both).float(), (0, 1)).softmax(-1)[..., :K] * is_word  # [B, L, K]
        gender = self.gender(both).float()
        pointed = self.point(states, person, sentence, people)
        if not self.training:  # "son" should point at a man: this settles many a new construction
            pointed = normalize(
                pointed * (gender[..., :2, None] * hint[:, None, None]).sigmoid(), p=1, dim=-1
            )
        owner, relative = pointed.unbind(2)  # [B, L, P] each

        # Add up over the words, given that a word's two people differ.
        kind = kind / (1.001 - (owner * relative).sum(-1, keepdim=True))
        with torch.autocast(words.device.type, enabled=False):
            counts = owner.mT @ (relative[..., None] * kind[:, :, None]).flatten(2)
        everybody = torch.arange(people, device=person.device)
        counts = counts.unflatten(2, (people, K)) * (everybody[:, None] != everybody)[..., None]
        meant = torch.stack([owner * is_word, relative * is_word, person[..., None] == everybody], -1)
        return counts + backwards(counts), (meant * gender[:, :, None]).sum((1, 3))
