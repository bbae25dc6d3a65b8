"""The reader's eyes: a BiLSTM that scores each kind of relation between nearby mentions of people.

M counts a story's mentions and K the 11 kinds; the other shapes are as in batch.py.
"""

import torch
from torch import Tensor, nn

from clutrr_lib.models.layers import BiLSTM, take
from clutrr_lib.models.rule_learner import INVERSES, K
from clutrr_lib.models.settings import Settings

WINDOW = 5  # a fact is read between mentions at most this many mentions apart
NEVER = -20.0  # the score of a fact between people who are never that close


def mentions_of(person: Tensor) -> tuple[Tensor, Tensor]:
    """[B, M] each: where the mentions are, and whom they name (padding is -1)."""
    places = (person < 0).int().argsort(dim=1, stable=True)[:, : int((person >= 0).sum(1).max())]
    return places, person.gather(1, places)


def following(values: Tensor, pad: float) -> Tensor:
    """Values [B, M, ...] give [B, M, WINDOW, ...]: for each mention, those of the next mentions."""
    padded = torch.cat([values, values.new_full((len(values), WINDOW, *values.shape[2:]), pad)], 1)
    return torch.stack([padded[:, gap : gap + values.shape[1]] for gap in range(1, WINDOW + 1)], 2)


class FactScorer(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = 2 * settings.hidden
        self.repeats = nn.Linear(2 * WINDOW, settings.embedding, bias=False)
        self.lstm = BiLSTM(settings.embedding, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.earlier, self.later = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)
        self.gap = nn.Embedding(WINDOW * 4, width)  # how many mentions and sentences lie between the two
        self.kind = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, K))
        self.gender = nn.Linear(width, 1)

    def score(self, words: Tensor, person: Tensor, sentence: Tensor, people: int) -> tuple[Tensor, Tensor]:
        """Scores for "j is i's kind" [B, P, P, K] and for "i is female" [B, P]."""
        places, who = mentions_of(person)
        previous_who, next_who = following(who.flip(1), -1).flip(1), following(who, -1)  # [B, M, WINDOW]

        # Everybody has the same token. A mention knows only which nearby mentions name the same person.
        same = (torch.cat([previous_who, next_who], -1) == who[..., None]) & (who[..., None] >= 0)
        repeats = self.repeats(same.float()).to(words.dtype)
        words = words.scatter_add(1, places[..., None].expand_as(repeats), repeats)
        states = self.dropout(take(self.lstm(words, sentence >= 0), places))  # [B, M, D]

        # Score every nearby pair of mentions.
        a, a_gate = self.earlier(states)[:, :, None].chunk(2, -1)
        b, b_gate = following(self.later(states), 0).chunk(2, -1)
        sentences = sentence.gather(1, places)
        apart = (following(sentences, 0) - sentences[..., None]).clamp(0, 3)
        gap = self.gap(4 * torch.arange(WINDOW, device=apart.device) + apart)
        scores = self.kind(a + b + a_gate * b_gate + gap).float()  # [B, M, WINDOW, K]
        scores = scores.masked_fill(((next_who < 0) | (next_who == who[..., None]))[..., None], NEVER)

        # A pair of people gets the best score of their mentions, and the two directions share it.
        pair = (who[..., None] * people + next_who).clamp(min=0).flatten(1)[..., None].expand(-1, -1, K)
        facts = scores.new_full((len(who), people * people, K), NEVER)
        facts = facts.scatter_reduce(1, pair, scores.flatten(1, 2), "amax").unflatten(1, (people, people))
        female = self.gender(states).squeeze(-1).float() * (who >= 0)
        female = female.new_zeros(len(who), people).scatter_add(1, who.clamp(min=0), female)
        return facts.maximum(facts.transpose(1, 2)[..., INVERSES]), female

    def forward(
        self, words: Tensor, person: Tensor, sentence: Tensor, people: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """In training, read stories two at a time, to learn that neighbours in a text may be strangers.

        Gives the scores of facts and genders, and those [B / 2, P, P, K] between the two stories' people.
        """
        if not self.training or len(words) % 2:
            facts, female = self.score(words, person, sentence, people)
            return facts, female, facts[:0]
        second = (torch.arange(len(words), device=words.device) % 2)[:, None]
        before = sentence.amax(1, keepdim=True).roll(1, 0) + 1
        order = (sentence < 0).view(len(words) // 2, -1).int().argsort(dim=1, stable=True)  # padding last
        person, sentence = (
            torch.where(values >= 0, values + second * shift, -1).view_as(order).gather(1, order)
            for values, shift in [(person, torch.tensor(people)), (sentence, before)]
        )
        facts, female = self.score(take(words.view(*order.shape, -1), order), person, sentence, 2 * people)
        own = torch.stack([facts[:, :people, :people], facts[:, people:, people:]], 1).flatten(0, 1)
        return own, female.view(-1, people), facts[:, :people, people:]
