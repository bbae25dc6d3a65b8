"""A text model that reads facts out of the story and hands them to the rule learner.

It learns to read from the training graphs; at test time it gets the story and two names. R counts its
fact scorers and K the 11 kinds; the other shapes are as in batch.py.
"""

from collections.abc import Sequence
from itertools import compress

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.models.augment import join, stretch
from clutrr_lib.models.batch import PERSON, UNKNOWN, Batch, Output
from clutrr_lib.models.encoding import Ragged, tokenize
from clutrr_lib.models.fact_scorer import FactScorer
from clutrr_lib.models.layers import take
from clutrr_lib.models.pretrained import Pretrained, WordVectors, tokenizer_of
from clutrr_lib.models.rule_learner import INVERSES, RuleLearner, backwards, close, compose, stated_facts
from clutrr_lib.models.settings import Settings
from clutrr_lib.models.spelling import respell

TELLING = 3.0  # with n tellings of a fact, the chance that there is none is exp(-TELLING n)
SURE_OF_NAME = 4.0  # the largest score for a gender from a name alone, so that plain words can overrule it
RARE = 0.0002  # a word with less than this share of the training text is hidden most of the time
SECOND_BEST = 0.9  # the credit for reading other facts than the graph's, to the same effect
PLAIN = 0.9  # this much belief counts as certain, so that a long true proof beats a doubtful short cut
VETO = 0.001  # in a vote, a scorer's belief counts as at least this


def chances(counts: Tensor) -> tuple[Tensor, Tensor]:
    """From how often facts are told [..., K]: the chance of each kind [..., K], and of no fact [...]."""
    total = counts.sum(-1, keepdim=True) + 1e-9
    return -counts / total * torch.expm1(-TELLING * total), torch.exp(-TELLING * total[..., 0])


class Reader(nn.Module):
    """`readers` fact scorers, each trained on its own, vote on the facts."""

    inputs = "text"
    trains_on_facts = True
    builds_on = "rule-learner"  # trained first, on the same data, and loaded into `reasoner`

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.settings, width, readers = settings, settings.embedding, range(settings.readers)
        self.vocabulary = vocabulary
        self.words = nn.ModuleList(nn.Embedding(len(vocabulary), width) for _ in readers)
        for weight in self.words.parameters():
            nn.init.normal_(weight, std=0.1)
        self.seen = nn.Buffer(torch.zeros(len(vocabulary)))  # how often training has met each word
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
        # The encoder's vocabulary is the dictionary: a real word is one piece, a misspelt one several.
        pieces = tokenizer_of(self.settings.encoder).tokenize
        common = list(compress(self.vocabulary, (self.seen > RARE * self.seen.sum()).tolist()))
        index = {word: number for number, word in enumerate(self.vocabulary)}
        stories = [list(tokenize(puzzle.story)) for puzzle in puzzles]
        stories = respell(stories, set(index), common, lambda token: len(pieces(token)) == 1)
        respelt = Ragged.of([[index.get(token, UNKNOWN) for token in story] for story in stories])
        bare = [[token.strip("[]") or token for token in story] for story in stories]
        return self.pretrained.prepare([puzzle.id for puzzle in puzzles], bare) | {"respelt": respelt}

    def by_name(self, batch: Batch, vectors: Tensor | None) -> Tensor:
        """[B, P] Scores for "i is female", from the name alone."""
        if vectors is None:
            return 10 * self.name_gender[batch.name]
        mentions = (
            batch.person[:, None] == torch.arange(batch.entity.shape[1], device=vectors.device)[:, None]
        )
        names = (mentions / mentions.sum(-1, keepdim=True).clamp(min=1)) @ vectors
        return (self.dropout(names) @ self.name_gender).float()

    def embed(self, i: int, batch: Batch, vectors: Tensor | None, hint: Tensor) -> tuple[Tensor, Tensor]:
        """Scorer i's word vectors [B, L, D], and the words [B, L] that are hidden from it in training."""
        luck = torch.rand(*batch.tokens.shape, 2, device=hint.device) if self.training else hint.new_ones(2)
        tokens = batch.tokens.where(batch.tokens != UNKNOWN, batch.extra.get("respelt", UNKNOWN))
        share = self.seen[tokens] / (self.seen.sum() + 1)
        rate = (self.settings.word_dropout + 0.8 * RARE / (RARE + share)).clamp(max=1)
        hidden = (luck[..., 0] < rate) & (tokens > PERSON)
        words = self.words[i](tokens.masked_fill(hidden, UNKNOWN))
        hint = take(hint, batch.person.clamp(min=0)) * (batch.person >= 0)
        words = words + self.mark * (hint * (luck[..., 1] > 0.5))[..., None]
        if vectors is not None:  # a hidden word sometimes keeps its pretrained vector, as a new word will
            shown = (batch.person < 0) & ~(hidden & (luck[..., 1] < 0.8))
            words = words + 0.3 * self.project[i](vectors) * shown[..., None]
        return self.dropout(words), hidden

    def scores(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Counts of facts [R, B, P, P, K], genders by text [R, B, P] and by name, and facts of strangers."""
        vectors = self.pretrained(batch) if self.pretrained else None
        by_name, people = self.by_name(batch, vectors), batch.entity.shape[1]
        if self.training:
            self.seen.add_(torch.bincount(batch.tokens[batch.mask], minlength=len(self.seen)))
        hint = by_name.detach().tanh()
        results: list[tuple[Tensor, ...]] = []
        for i, scorer in enumerate(self.scorers):
            words, hidden = self.embed(i, batch, vectors, hint)
            stories = words, batch.person, batch.sentence
            stories = stretch(*stories, hidden) if self.training else stories
            if self.training and len(words) % 2 == 0:
                counts, female = scorer(*join(*stories, people), hint.view(-1, 2 * people))
                own = torch.stack([counts[:, :people, :people], counts[:, people:, people:]], 1).flatten(0, 1)
                results.append((own, female.view(-1, people), counts[:, :people, people:].sum()))
            else:
                results.append((*scorer(*stories, hint), by_name.new_zeros(())))
        counts, by_text, strangers = map(torch.stack, zip(*results, strict=True))
        return counts, by_text, by_name, strangers

    def doubted(self, told: Tensor) -> Tensor:
        """A sentence may tell its fact backwards, as some of the crowd's do."""
        return (1 - self.settings.doubt) * told + self.settings.doubt * told[..., INVERSES]

    def vote(self, counts: Tensor, by_text: Tensor, by_name: Tensor) -> tuple[Tensor, Tensor]:
        """The geometric mean, so that a fact needs every scorer's support."""
        facts = VETO * (self.doubted(chances(counts)[0]) / VETO).log1p().mean(0).expm1()
        facts = (facts / PLAIN).clamp(max=0.999)
        female = by_text.mean(0) + by_name.clamp(-SURE_OF_NAME, SURE_OF_NAME)
        return facts, torch.stack([-female, female], -1).sigmoid()

    def read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Beliefs in facts [B, P, P, K] and genders [B, P, 2]."""
        return self.vote(*self.scores(batch)[:3])

    def fact_loss(self, counts: Tensor, stated: Tensor) -> Tensor:
        """-log P(the graph's facts, and no others). People put things their own way: where the graph says
        "brother", a story may say "her son" twice. So facts that follow by the learned rules will do too."""
        told, none = chances(counts)
        rules = self.reasoner.rules().round()
        direct, derived = self.doubted(told), compose(told.flatten(0, 1), rules).view_as(told)
        found = direct + SECOND_BEST * (1 - direct) * derived.maximum(backwards(derived))
        implied = close(stated, rules)
        harmless = none + SECOND_BEST * (told * implied.maximum(backwards(implied))).sum(-1)
        right = torch.where(stated.any(-1), (found * stated).sum(-1), harmless)
        return -(right + 1e-12).log().sum() / 2  # a pair of people is there both ways

    def forward(self, batch: Batch) -> Output:
        counts, by_text, by_name, strangers = self.scores(batch)
        facts, genders = self.vote(counts, by_text, by_name)
        logits = self.reasoner.answer(facts, genders, batch.query)
        story = facts.sum((1, 2))  # how many facts of each kind it tells
        if not batch.facts.shape[1]:
            return Output(logits, story)

        # The training graph says which facts to read, which not to, and who is female.
        known = batch.gender >= 0
        guesses = torch.cat([by_text, by_name[None]])[:, known]
        female = batch.gender[known].float().expand_as(guesses)
        loss = binary_cross_entropy_with_logits(guesses, female, reduction="sum")
        loss = loss + self.fact_loss(counts, stated_facts(batch)) + TELLING * strangers.sum()
        return Output(logits, story, loss=loss / len(counts) / len(logits))
