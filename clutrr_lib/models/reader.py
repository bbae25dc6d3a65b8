"""A text model that reads facts out of the story and hands them to the rule learner.

It learns to read from the training graphs; at test time it gets the story and two names.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.models.batch import PERSON, UNKNOWN, Batch, Output
from clutrr_lib.models.encoding import Ragged, tokenize
from clutrr_lib.models.fact_scorer import NEVER, FactScorer
from clutrr_lib.models.layers import take
from clutrr_lib.models.pretrained import Pretrained, WordVectors
from clutrr_lib.models.rule_learner import INVERSES, K, RuleLearner, stated_facts
from clutrr_lib.models.settings import Settings

SURE_OF_NAME = 4.0  # the largest score for a gender from a name alone, so that plain words can overrule it


class Reader(nn.Module):
    """`readers` fact scorers, each trained on its own, vote on the facts."""

    inputs = "text"
    trains_on_facts = True
    builds_on = "rule-learner"  # trained first, on the same data, and loaded into `reasoner`

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.settings, width, readers = settings, settings.embedding, range(settings.readers)
        self.words = nn.ModuleList(nn.Embedding(len(vocabulary), width) for _ in readers)
        for weight in self.words.parameters():
            nn.init.normal_(weight, std=0.1)
        self.scorers = nn.ModuleList(FactScorer(settings) for _ in readers)
        self.dropout = nn.Dropout(settings.dropout)
        self.mark = nn.Parameter(0.1 * torch.randn(width))  # tells the scorers what a name suggests
        self.pretrained: Pretrained | WordVectors | None = None
        if settings.encoder:
            self.pretrained = (Pretrained if settings.finetune else WordVectors)(settings)
            self.project = nn.ModuleList(nn.Linear(self.pretrained.width, width) for _ in readers)
        # A name's gender is read off its pretrained vector, or else learned name by name.
        self.name_gender = nn.Parameter(
            torch.zeros(self.pretrained.width if self.pretrained else len(vocabulary))
        )
        self.reasoner = RuleLearner(vocabulary, settings).requires_grad_(False)

    def prepare(self, puzzles: Sequence[Puzzle]) -> dict[str, Ragged]:
        if not self.pretrained:
            return {}
        stories = [[token.strip("[]") or token for token in tokenize(puzzle.story)] for puzzle in puzzles]
        return self.pretrained.prepare([puzzle.id for puzzle in puzzles], stories)

    def scores(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each scorer's facts, genders and strangers, stacked; and the genders [B, P] that names suggest."""
        people = batch.entity.shape[1]
        if self.pretrained:
            vectors = self.pretrained(batch)  # [B, L, D]
            mentions = batch.person[:, None] == torch.arange(people, device=vectors.device)[:, None]
            names = (mentions / mentions.sum(-1, keepdim=True).clamp(min=1)) @ vectors
            by_name = (self.dropout(names) @ self.name_gender).float()
        else:
            by_name = 10 * self.name_gender[batch.name]
        hints = (
            take(by_name.detach().tanh()[..., None], batch.person.clamp(min=0))
            * (batch.person >= 0)[..., None]
        )

        results = []
        for i, scorer in enumerate(self.scorers):
            # In training, hide some words and names, as some will be new at test time.
            chance = (
                torch.rand(batch.tokens.shape, device=hints.device) if self.training else hints.new_ones(1, 1)
            )
            hidden = (chance < self.settings.word_dropout) & (batch.tokens > PERSON)
            words = self.words[i](batch.tokens.masked_fill(hidden, UNKNOWN))
            words = words + self.mark * hints * (chance >= 0.5)[..., None]
            if self.pretrained:
                words = words + 0.3 * self.project[i](vectors) * (batch.person < 0)[..., None]
            results.append(scorer(self.dropout(words), batch.person, batch.sentence, people))
        facts, by_text, strangers = map(torch.stack, zip(*results, strict=True))
        return facts, by_text, strangers, by_name

    def beliefs(self, facts: Tensor) -> Tensor:
        """Scores become probabilities. "No fact" has the score 0, and a fact may be told backwards."""
        told = pad(facts, (0, 1)).softmax(-1)[..., :K] * (facts.amax(-1, keepdim=True) > NEVER)
        return (1 - self.settings.doubt) * told + self.settings.doubt * told[..., INVERSES]

    def vote(self, facts: Tensor, by_text: Tensor, by_name: Tensor) -> tuple[Tensor, Tensor]:
        female = by_text.mean(0) + by_name.clamp(-SURE_OF_NAME, SURE_OF_NAME)
        return self.beliefs(facts).mean(0), torch.stack([-female, female], -1).sigmoid()

    def read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Beliefs in facts [B, P, P, K] and genders [B, P, 2]."""
        facts, by_text, _, by_name = self.scores(batch)
        return self.vote(facts, by_text, by_name)

    def forward(self, batch: Batch) -> Output:
        facts, by_text, strangers, by_name = self.scores(batch)
        beliefs, genders = self.vote(facts, by_text, by_name)
        logits = self.reasoner.answer(beliefs, genders, batch.query)
        story = beliefs.sum((1, 2))  # how many facts of each kind it tells
        if not batch.facts.shape[1]:
            return Output(logits, story)

        # The training graph says which facts to read, which not to, and who is female.
        stated, known = stated_facts(batch) > 0, batch.gender >= 0
        missed = -(self.beliefs(facts)[:, stated] + 1e-12).log().sum() / 2  # a pair is there both ways
        invented = surprise(facts[:, ~stated.any(-1)]) / 2 + surprise(strangers)
        guesses = torch.cat([by_text, by_name[None]])[:, known]
        female = batch.gender[known].float().expand_as(guesses)
        gender = binary_cross_entropy_with_logits(guesses, female, reduction="sum")
        return Output(logits, story, loss=(missed + invented + gender) / len(facts) / len(logits))


def surprise(scores: Tensor) -> Tensor:
    """The sum of -log P(no fact) over pairs of people."""
    return pad(scores, (0, 1)).logsumexp(-1).sum()
