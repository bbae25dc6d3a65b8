"""Each fast layer against the plain way of writing it."""

from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import clutrr_lib as cl
from clutrr_lib.models.encoding import Encoded, build_vocabulary
from clutrr_lib.models.gnn import GAT, GIN, GINLayer, to_graph
from clutrr_lib.models.layers import BiLSTM, Entities, query_vectors
from clutrr_lib.models.mac import MACCell, NonlinearCell
from clutrr_lib.models.relation_net import RelationNet

SETTINGS = cl.Settings(embedding=6, hidden=5, mlp=7)


@pytest.fixture
def batch(small):
    torch.manual_seed(0)
    return Encoded(small.test, build_vocabulary(small.test), True, True).batch(torch.tensor([0, 15, 1]))


def test_bilstm_equals_a_packed_one():
    ours, packed = BiLSTM(6, SETTINGS), nn.LSTM(6, 5, 2, bidirectional=True, batch_first=True)
    for suffix, layers in [("", ours.forwards), ("_reverse", ours.backwards)]:
        for i, layer in enumerate(layers):
            for name, weight in layer.named_parameters():
                getattr(packed, f"{name[:-1]}{i}{suffix}").data = weight.data
    x, lengths = torch.randn(3, 9, 6), torch.tensor([9, 4, 1])
    mask = torch.arange(9) < lengths[:, None]
    expected = pad_packed_sequence(packed(pack_padded_sequence(x, lengths, True))[0], True)[0]
    torch.testing.assert_close(ours(x, mask)[mask], expected[mask])


def test_mac_reads_as_if_it_visited_every_token():
    cell, (control, memory), knowledge = MACCell(4, 0.0), torch.randn(2, 3, 4), torch.randn(3, 7, 4)
    linked = (cell.recall(memory)[:, None] * knowledge) @ cell.read_linked.weight
    scores = (control[:, None] * (linked + knowledge @ cell.read_direct.weight)).sum(-1)
    torch.testing.assert_close(
        cell.read(control, memory, knowledge, torch.ones(3, 7) > 0), scores.softmax(-1)
    )


def test_the_nonlinear_read_scores_each_token_by_its_formula():
    cell, (control, memory), tokens = NonlinearCell(4, 0.0), torch.randn(2, 4), torch.randn(5, 4)
    evidence = [
        cell.read_linked((cell.recall(memory) * cell.key(k)).relu()) + cell.read_direct(k) for k in tokens
    ]
    scores = torch.cat([cell.read_score((control * one).relu()) for one in evidence[:4]])
    [attention] = cell.read(control[None], memory[None], tokens[None], torch.arange(5)[None] < 4)
    torch.testing.assert_close(attention, torch.cat([scores.softmax(0), torch.zeros(1)]))


def test_relation_net_sums_over_pairs_of_sentences(small, batch):
    network = RelationNet(build_vocabulary(small.test), SETTINGS)
    states = network.encoder(batch)
    query = query_vectors(states, batch)[0].flatten()
    objects = [states[0, batch.sentence[0] == s].mean(0) for s in range(batch.sentence[0].max() + 1)]
    weight = torch.cat([network.first.weight, network.second.weight, network.asked.weight], 1)
    total = sum(
        network.g(weight @ torch.cat([a, b, query]) + network.asked.bias) for a in objects for b in objects
    )
    torch.testing.assert_close(network(batch).vector[0], network.f(total))


@pytest.mark.parametrize(
    ("policy", "distinct", "trained", "redrawn"),
    [("fixed", 1, 0, 0), ("random", 1, 0, 1), ("learned", 1, 1, 0), ("shared", 0, 1, 0)],
)
def test_entity_policies(batch, policy, distinct, trained, redrawn):
    entities = Entities(6, policy)
    first, second = entities(batch.entity), entities(batch.entity)
    assert first.abs().min() > 0
    assert (not torch.equal(first[0, 0], first[0, 1])) == distinct
    assert first.requires_grad == trained
    assert (not torch.equal(first, second)) == redrawn
    assert torch.equal(entities.eval()(batch.entity), entities(batch.entity))


def test_gin_adds_up_neighbours_and_relations():
    layer, x, relation = GINLayer(2), torch.tensor([[1.0, 2], [3, 4], [5, 6]]), torch.randn(2, 20)
    expected = layer.mlp(torch.cat([x.sum(0), relation.sum(0)]))
    torch.testing.assert_close(layer(x, torch.tensor([[0, 1], [2, 2]]), relation)[2], expected)


@pytest.mark.parametrize("model", [GAT, GIN])
def test_graph_models_heed_relations_depth_and_direction(batch, model):
    def logits(batch, **changes):
        torch.manual_seed(0)
        return model([], replace(SETTINGS, **changes)).eval()(batch).logits

    facts = batch.facts.clone()
    facts[0, 0, 1] = (facts[0, 0, 1] + 2) % 22
    assert (logits(replace(batch, facts=facts)) != logits(batch)).any(-1).tolist() == [True, False, False]
    assert not torch.allclose(logits(batch, depth=1), logits(batch))
    assert not torch.allclose(logits(batch, inverse_edges=True), logits(batch))


def test_edges_stay_within_their_family(batch):
    graph = to_graph(batch, inverse_edges=True)
    assert graph.edge_index.shape == (2, 2 * (2 + 5 + 2))
    assert torch.equal(*graph.batch[graph.edge_index])
    assert graph.batch[graph.query_index].tolist() == [[0, 0], [1, 1], [2, 2]]


def test_mac_has_the_papers_cell_unless_told_otherwise(small):
    usual, linear = (cl.train("mac", small, preset="smoke", **own) for own in ({}, {"nonlinear_read": False}))
    assert (usual.label, type(usual.network.cell)) == ("mac", NonlinearCell)
    assert (linear.label, type(linear.network.cell)) == ("mac (linear)", MACCell)
