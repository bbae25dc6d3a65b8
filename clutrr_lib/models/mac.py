"""The MAC network of Hudson and Manning (2018), reading a story's tokens as its knowledge base."""

import torch
from torch import Tensor, nn

from clutrr_lib.models.batch import Batch, Output
from clutrr_lib.models.layers import StoryEncoder, classifier, masked_softmax, query_vectors, weighted_sum
from clutrr_lib.models.settings import Settings


class MACCell(nn.Module):
    """One step: decide what to look for (control), find it (read), remember it (write)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.intent = nn.Linear(2 * width, width)
        self.control_score = nn.Linear(width, 1, bias=False)
        self.recall = nn.Linear(width, width)
        self.read_linked = nn.Linear(width, width, bias=False)
        self.read_direct = nn.Linear(width, width, bias=False)
        self.write = nn.Linear(2 * width, width)

    def control(self, control: Tensor, question: Tensor, people: Tensor) -> Tensor:
        """Attend over the two people [B, 2, D]."""
        intent = self.intent(torch.cat([control, question], -1))
        return weighted_sum(people, self.control_score(intent[:, None] * people).squeeze(-1).softmax(-1))

    def read(self, control: Tensor, memory: Tensor, knowledge: Tensor, mask: Tensor) -> Tensor:
        """Attention [B, L] over the tokens k_i, scored c . (A (m * k_i) + B k_i).

        That equals (A'c * m + B'c) . k_i: one probe for each story, so no matrix meets every token.
        """
        probe = self.read_linked(control) * self.recall(self.dropout(memory)) + self.read_direct(control)
        return masked_softmax((probe[:, None] @ knowledge.transpose(1, 2)).squeeze(1), mask)

    def forward(
        self,
        control: Tensor,
        memory: Tensor,
        question: Tensor,
        people: Tensor,
        knowledge: Tensor,
        mask: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        control = self.dropout(self.control(control, question, people))
        attention = self.read(control, memory, knowledge, mask)
        found = self.dropout((attention[:, None] @ knowledge).squeeze(1))
        return control, self.write(torch.cat([found, memory], -1)), attention


class MAC(nn.Module):
    """`depth` steps of one cell. The story is the last memory."""

    inputs = "text"

    def __init__(self, vocabulary: list[str], settings: Settings) -> None:
        super().__init__()
        self.encoder = StoryEncoder(vocabulary, settings)
        width, self.steps = self.encoder.width, settings.depth
        self.question = nn.Linear(2 * width, width)
        self.start = nn.Parameter(torch.zeros(2, 1, width))
        self.cell = MACCell(width, settings.dropout)
        self.classify = classifier(3 * width, settings)

    def forward(self, batch: Batch) -> Output:
        knowledge, mask = self.encoder(batch), batch.mask  # [B, L, D]
        people = query_vectors(knowledge, batch)  # [B, 2, D]
        question = self.question(people.flatten(1))  # [B, D]
        control, memory = self.start.expand(-1, len(question), -1)
        attentions = []
        for _ in range(self.steps):
            control, memory, attention = self.cell(control, memory, question, people, knowledge, mask)
            attentions.append(attention)
        logits = self.classify(torch.cat([memory, people.flatten(1)], -1))
        return Output(logits, memory, torch.stack(attentions).mean(0))
