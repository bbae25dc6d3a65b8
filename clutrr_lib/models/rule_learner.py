"""A graph model that learns how relations compose, from answers alone.

It holds a belief in each kind of relation for each pair of people, and a table
P(result | first, second) with a "no rule" outcome. A proof is as strong as the product of its
facts and rules, and a belief is as strong as its best proof. K counts the 11 kinds.
"""

import torch
from torch import Tensor, nn

from clutrr_lib.kinship.relations import INVERSE, KINDS
from clutrr_lib.models.batch import Batch, Output
from clutrr_lib.models.settings import Settings

K = len(KINDS)
INVERSES = [KINDS.index(INVERSE[kind]) for kind in KINDS]
FAINT = 0.001  # a rule fainter than this is dropped, which is what makes the closure fast


def backwards(beliefs: Tensor) -> Tensor:
    """[..., P, P, K] The same beliefs from the other person's side: a child's parent, and so on."""
    return beliefs.transpose(-2, -3)[..., INVERSES]


def stated_facts(batch: Batch) -> Tensor:
    """[B, P, P, K] 1 where person j is person i's kind, by a stated fact or its inverse."""
    stories, people = batch.entity.shape
    story, place = (batch.facts[..., 0] >= 0).nonzero(as_tuple=True)
    a, word, b = batch.facts[story, place].T
    beliefs = torch.zeros(stories, people, people, K, device=word.device)
    beliefs[story, a, b, word // 2] = 1
    return beliefs.maximum(backwards(beliefs))


def compose(beliefs: Tensor, rules: Tensor) -> Tensor:
    """One round: new[i, j, c] = max over m, a and b of beliefs[i, m, a] beliefs[m, j, b] rules[a, b, c]."""
    people = beliefs.shape[1]
    first, second = rules.any(-1).nonzero(as_tuple=True)  # the R pairs of kinds that have a rule
    if not len(first):
        return torch.zeros_like(beliefs)
    left, right = beliefs[..., first], beliefs[..., second]  # [B, P, P, R]
    paths = left[:, :, 0, None] * right[:, None, 0]
    for middle in range(1, people):
        paths = paths.maximum(left[:, :, middle, None] * right[:, None, middle])
    new = (paths[..., None, :] * rules[first, second].T).max(-1).values  # [B, P, P, K]
    return new * (1 - torch.eye(people, device=new.device))[..., None]  # nobody is their own relative


def close(beliefs: Tensor, rules: Tensor) -> Tensor:
    """Compose until no belief grows. This ends, since a longer proof of the same fact is no stronger."""
    while ((new := compose(beliefs, rules)) > beliefs).any():
        beliefs = torch.where(new > beliefs, new, beliefs)
    return beliefs


class RuleLearner(nn.Module):
    inputs = "graph"

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.sparsity = settings.sparsity
        self.table = nn.Parameter(0.1 * torch.randn(K, K, K) - 4)  # "no rule" has the fixed score 0

    def rules(self) -> Tensor:
        """[K, K, K] P(result | first, second). What is missing from 1 is P(no rule)."""
        rules = nn.functional.pad(self.table, (0, 1)).softmax(-1)[..., :K]
        return rules * (rules > FAINT)

    def answer(self, facts: Tensor, gender: Tensor, query: Tensor) -> Tensor:
        """[B, 22] log-probabilities, from beliefs in facts [B, P, P, K] and genders [B, P, 2]."""
        stories = torch.arange(len(query), device=query.device)
        belief = close(facts, self.rules())[stories, query[:, 0], query[:, 1]].double()  # [B, K]
        unproved = (1 - belief.sum(-1, keepdim=True)).clamp(min=1e-6)  # spread evenly over the kinds
        words = (belief + unproved / K)[:, :, None] * gender[stories, query[:, 1], None, :].clamp(min=1e-6)
        return words.flatten(1).log()

    def read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Beliefs in facts and genders. In a graph, they are given."""
        female = torch.where(batch.gender < 0, 0.5, batch.gender)
        return stated_facts(batch), torch.stack([1 - female, female], -1)

    def forward(self, batch: Batch) -> Output:
        return Output(self.answer(*self.read(batch), batch.query), loss=self.sparsity * self.rules().sum())
