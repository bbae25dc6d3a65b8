"""The MAC network of Hudson and Manning (2018), reading a story's tokens as its knowledge base."""

import torch
from torch import Tensor, nn

from clutrr_lib.models.batch import Batch, Output
from clutrr_lib.models.contract import Model
from clutrr_lib.models.layers import StoryEncoder, classifier, masked_softmax, query_vectors, weighted_sum
from clutrr_lib.models.settings import Settings


class MACCell(nn.Module):
    """One step: decide what to look for (control), find it (read), remember it (write).

    This is the linear cell. The papers' is below.
    """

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
        return self.dropout(self.attend_to_people(intent, people))

    def attend_to_people(self, intent: Tensor, people: Tensor) -> Tensor:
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
        control = self.control(control, question, people)
        attention = self.read(control, memory, knowledge, mask)
        found = self.dropout((attention[:, None] @ knowledge).squeeze(1))
        return control, self.write(torch.cat([found, memory], -1)), attention


class NonlinearCell(MACCell):
    """The cell of Sinha et al. (2019): two ReLUs in the read, and a tanh but no dropout in control."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width, dropout)
        self.key = nn.Linear(width, width)
        self.read_score = nn.Linear(width, 1, bias=False)

    def control(self, control: Tensor, question: Tensor, people: Tensor) -> Tensor:
        return self.attend_to_people(self.intent(torch.cat([control, question], -1)).tanh(), people)

    def read(self, control: Tensor, memory: Tensor, knowledge: Tensor, mask: Tensor) -> Tensor:
        """Attention [B, L] over the tokens k_i, scored w . relu(c * (A relu(m * K k_i) + B k_i))."""
        linked = (self.recall(self.dropout(memory))[:, None] * self.key(knowledge)).relu()  # [B, L, D]
        evidence = self.read_linked(linked) + self.read_direct(knowledge)
        return masked_softmax(self.read_score((control[:, None] * evidence).relu()).squeeze(-1), mask)


class MAC(Model):
    """`depth` steps of one cell. The story is the last memory.

    `nonlinear_read=False` takes a linear cell in place of the papers'. It is faster, and scores lower.
    """

    inputs = "text"
    presets = {"paper": {"depth": 6, "dropout": 0.2}}

    def __init__(self, vocabulary: list[str], settings: Settings, nonlinear_read: bool = True) -> None:
        super().__init__()
        self.encoder = StoryEncoder(vocabulary, settings)
        width, self.steps = self.encoder.width, settings.depth
        self.question = nn.Linear(2 * width, width)
        self.start = nn.Parameter(torch.zeros(2, 1, width))
        self.cell = (NonlinearCell if nonlinear_read else MACCell)(width, settings.dropout)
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
