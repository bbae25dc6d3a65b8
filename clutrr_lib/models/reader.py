"""A text model that reads facts out of the story and hands them to the rule learner.

It learns to read from the training graphs; at test time it gets the story and two names.
M counts a story's mentions of people and K the 11 kinds.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.models.batch import PERSON, UNKNOWN, Batch, Output
from clutrr_lib.models.encoding import Ragged, tokenize
from clutrr_lib.models.layers import BiLSTM, take
from clutrr_lib.models.pretrained import Pretrained
from clutrr_lib.models.rule_learner import INVERSES, K, RuleLearner, stated_facts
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


class Reader(nn.Module):
    inputs = "text"
    trains_on_facts = True
    builds_on = "rule-learner"  # trained first, on the same data, and loaded into `reasoner`

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.settings, width, pair = settings, settings.embedding, 2 * settings.hidden
        self.words = nn.Embedding(len(vocabulary), width)
        nn.init.normal_(self.words.weight, std=0.1)
        self.pretrained = Pretrained(settings) if settings.encoder else None
        self.project = nn.Linear(self.pretrained.width, width) if self.pretrained else None
        self.repeats = nn.Linear(2 * WINDOW, width, bias=False)
        self.name_gender = nn.Embedding(len(vocabulary), 1, _weight=torch.zeros(len(vocabulary), 1))
        self.lstm = BiLSTM(width, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.earlier, self.later = nn.Linear(pair, 2 * pair), nn.Linear(pair, 2 * pair)
        self.gap = nn.Embedding(WINDOW * 4, pair)  # how many mentions and sentences lie between the two
        self.kind = nn.Sequential(nn.ReLU(), nn.Linear(pair, pair), nn.ReLU(), nn.Linear(pair, K))
        self.gender = nn.Linear(pair, 1)
        self.reasoner = RuleLearner(vocabulary, settings).requires_grad_(False)

    def prepare(self, puzzles: Sequence[Puzzle]) -> dict[str, Ragged]:
        if not self.pretrained:
            return {}
        stories = [[token.strip("[]") or token for token in tokenize(puzzle.story)] for puzzle in puzzles]
        return self.pretrained.prepare([puzzle.id for puzzle in puzzles], stories)

    def hide(self, tokens: Tensor, chance: float) -> Tensor:
        """In training, make some words unknown, as some will be at test time."""
        if not self.training:
            return tokens
        return tokens.masked_fill((torch.rand_like(tokens.float()) < chance) & (tokens > PERSON), UNKNOWN)

    def score(self, words: Tensor, person: Tensor, sentence: Tensor, people: int) -> tuple[Tensor, Tensor]:
        """Scores for "j is i's kind" [B, P, P, K] and for "i is female" [B, P]."""
        places, who = mentions_of(person)
        next_who = following(who, -1)  # [B, M, WINDOW]

        # Everybody has the same token. A mention only knows which nearby mentions name the same person.
        previous_who = following(who.flip(1), -1).flip(1)
        same = (torch.cat([previous_who, next_who], -1) == who[..., None]) & (who[..., None] >= 0)
        words = words.scatter_add(
            1, places[..., None].expand(-1, -1, words.shape[-1]), self.repeats(same.float())
        )
        states = self.dropout(take(self.lstm(words, sentence >= 0), places))  # [B, M, D]

        # Score every nearby pair of mentions.
        (a, a_gate), (b, b_gate) = (
            self.earlier(states).chunk(2, -1),
            following(self.later(states), 0).chunk(2, -1),
        )
        sentences = sentence.gather(1, places)
        apart = (following(sentences, 0) - sentences[..., None]).clamp(0, 3)
        gap = self.gap(4 * torch.arange(WINDOW, device=apart.device) + apart)
        scores = self.kind(a[:, :, None] + b + a_gate[:, :, None] * b_gate + gap)  # [B, M, WINDOW, K]
        scores = scores.masked_fill(((next_who < 0) | (next_who == who[..., None]))[..., None], NEVER)

        # A pair of people gets the best score of their mentions, and the two directions share it.
        pair = (who[..., None] * people + next_who).clamp(min=0).flatten(1)[..., None].expand(-1, -1, K)
        facts = scores.new_full((len(who), people * people, K), NEVER)
        facts = facts.scatter_reduce(1, pair, scores.flatten(1, 2), "amax").unflatten(1, (people, people))
        female = self.gender(states).squeeze(-1) * (who >= 0)
        female = female.new_zeros(len(who), people).scatter_add(1, who.clamp(min=0), female)
        return facts.maximum(facts.transpose(1, 2)[..., INVERSES]), female

    def score_joined(self, words: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Read stories two at a time, to learn that neighbours in a text may be strangers.

        Also gives the scores [B / 2, P, P, K] between people of different stories.
        """
        people = batch.entity.shape[1]
        second = (torch.arange(len(words), device=words.device) % 2)[:, None]
        person = torch.where(batch.person >= 0, batch.person + second * people, -1)
        before = batch.sentence.amax(1, keepdim=True).roll(1, 0) + 1
        sentence = torch.where(batch.mask, batch.sentence + second * before, -1)
        order = (~batch.mask).view(len(words) // 2, -1).int().argsort(dim=1, stable=True)  # padding last
        person, sentence = (values.view_as(order).gather(1, order) for values in (person, sentence))
        facts, female = self.score(take(words.view(*order.shape, -1), order), person, sentence, 2 * people)
        own = torch.stack([facts[:, :people, :people], facts[:, people:, people:]], 1).flatten(0, 1)
        return own, female.view(-1, people), facts[:, :people, people:]

    def scores(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        words = self.words(self.hide(batch.tokens, self.settings.word_dropout))
        if self.pretrained and self.project:
            words = words + self.project(self.dropout(self.pretrained(batch)))
        words = self.dropout(words)
        if self.training and len(words) % 2 == 0:
            facts, female, strangers = self.score_joined(words, batch)
        else:
            facts, female = self.score(words, batch.person, batch.sentence, batch.entity.shape[1])
            strangers = facts[:0]
        return facts, female + 10 * self.name_gender(self.hide(batch.name, 0.5)).squeeze(-1), strangers

    def believe(self, facts: Tensor, female: Tensor) -> tuple[Tensor, Tensor]:
        """Scores become probabilities. "No fact" has the score 0, and a fact may be told backwards."""
        told = nn.functional.pad(facts, (0, 1)).softmax(-1)[..., :K]
        beliefs = (1 - self.settings.doubt) * told + self.settings.doubt * told[..., INVERSES]
        beliefs = beliefs * (facts.amax(-1, keepdim=True) > NEVER)
        return beliefs, torch.stack([-female, female], -1).sigmoid()

    def read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Beliefs in facts [B, P, P, K] and genders [B, P, 2]."""
        return self.believe(*self.scores(batch)[:2])

    def forward(self, batch: Batch) -> Output:
        facts, female, strangers = self.scores(batch)
        beliefs, genders = self.believe(facts, female)
        logits = self.reasoner.answer(beliefs, genders, batch.query)
        story = beliefs.sum((1, 2))  # how many facts of each kind it tells
        if not batch.facts.shape[1]:
            return Output(logits, story)

        # The training graph says which facts to read, which not to, and who is female.
        stated, known = stated_facts(batch) > 0, batch.gender >= 0
        missed = -(beliefs[stated] + 1e-12).log().sum() / 2  # each pair is there in both directions
        invented = surprise(facts[~stated.any(-1)]) / 2 + surprise(strangers)
        gender = nn.functional.binary_cross_entropy_with_logits(
            female[known], batch.gender[known].float(), reduction="sum"
        )
        return Output(logits, story, loss=(missed + invented + gender) / len(logits))


def surprise(scores: Tensor) -> Tensor:
    """The sum of -log P(no fact) over pairs of people."""
    return nn.functional.pad(scores, (0, 1)).logsumexp(-1).sum()
