from dataclasses import replace
from itertools import product

import pytest
import torch
from torch.nn import functional

from benchmarks.detectors.generated import examples_by_first_feature, random_subgraphs
from benchmarks.plain.contrastive import PlainEncoder, plain_triplet_loss, ready_made
from engine.detectors import ContrastiveSettings, embed_everyone, fit_encoder, on_device
from engine.detectors.contrastive.attention import BlockAttention
from engine.detectors.contrastive.training import triplet_loss
from tests.detectors.comparing import assert_close, gradients, shaken

SUBGRAPHS = random_subgraphs(60, features=5)
GRAPH = on_device(SUBGRAPHS)
EXAMPLES = examples_by_first_feature(SUBGRAPHS.accounts, 1, 0.5)
VARIANTS = {
    "default": ContrastiveSettings(),
    "paper": ContrastiveSettings.paper(),
    "one layer": ContrastiveSettings(layers=1, units=16, heads=8),
    "three layers": ContrastiveSettings(layers=3, heads=2),
}


def untrained(variant="default"):
    return shaken(fit_encoder(SUBGRAPHS, EXAMPLES, replace(VARIANTS[variant], epochs=0), seed=0))


def test_attention_is_a_softmax_over_a_node_and_its_neighbours():
    layer = shaken(BlockAttention(5, units=6, heads=2, edge_features=3, residual=False))
    conv, block, edges = layer.conv, torch.randn(4, 3, 6), torch.randn(3, 3, 3)
    degrees = torch.tensor([0, 2, 3])
    absent = torch.arange(3)[:, None] >= degrees[:, None, None]

    outputs, attention = layer(block, functional.pad(torch.cat([edges, absent], dim=2), (0, 0, 1, 0)))

    for node, head in product(range(3), range(2)):
        units, size = slice(3 * head, 3 * head + 3), degrees[node] + 1
        members = block[:size, node, units]
        links = conv.lin_edge(torch.cat([torch.zeros(1, 3), edges[node]]))[:size, units]
        logits = members @ conv.att_src[0, head] + members[0] @ conv.att_dst[0, head]
        weights = functional.leaky_relu(logits + links @ conv.att_edge[0, head], 0.2).softmax(dim=0)
        assert_close(attention[head, :, node], functional.pad(weights, (0, 4 - size)))
        assert_close(outputs[node, units], weights @ members + conv.bias[units])


@pytest.mark.parametrize("variant", VARIANTS)
def test_embeddings_and_gradients_equal_those_of_gatconv(variant, either_shapes):
    encoder, accounts = untrained(variant), torch.tensor([3, 3, *range(10, 32)])
    plain = PlainEncoder(encoder).eval()

    ours, theirs = encoder(GRAPH, accounts).embeddings, plain(ready_made(encoder, GRAPH, accounts))
    found = gradients(triplet_loss(ours, 0.5), encoder)

    assert_close(ours, theirs)
    assert_close(found, gradients(plain_triplet_loss(theirs, 0.5), plain.parts))
    assert [name for name, gradient in found.items() if not gradient.any()] == []


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_prepared_graph_gives_the_same_results(variant, either_shapes):
    encoder, accounts = untrained(variant), torch.arange(5, 50)

    assert_close(encoder(encoder.prepare(GRAPH), accounts), encoder(GRAPH, accounts))


@pytest.mark.parametrize("share", [0.001, 0.3, 0.9999])
def test_dropout_drops_its_share_and_scales_the_rest(share):
    encoder = untrained()
    encoder.settings = replace(encoder.settings, dropout=share)

    dropped = encoder._drop(torch.ones(333, 301), torch.Generator().manual_seed(0))

    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.005)
    assert dropped.max() == pytest.approx(1 / (1 - share))


@pytest.mark.parametrize("variant", VARIANTS)
def test_level_by_level_gives_each_accounts_own_embedding(variant, either_shapes, monkeypatch):
    monkeypatch.setattr("engine.detectors.contrastive.encoder._CPU_BATCH_ACCOUNTS", 17)
    encoder = untrained(variant)

    assert_close(embed_everyone(encoder, GRAPH), encoder(GRAPH, torch.arange(60)).embeddings, 2e-3)


def test_no_accounts_have_no_embeddings(either_shapes):
    assert untrained()(GRAPH, torch.arange(0)).embeddings.shape == (0, 32)


def test_the_order_of_neighbours_changes_nothing(either_shapes):
    encoder, accounts = untrained(), torch.arange(60)
    mirrored = GRAPH._replace(neighbours=GRAPH.neighbours.flip(1), edges=GRAPH.edges.flip(1))

    before, after = encoder(GRAPH, accounts), encoder(mirrored, accounts)

    assert_close(after.embeddings, before.embeddings)
    assert_close(after.attention, before.attention.flip(2))
    assert torch.equal(before.attention.flatten(0, 1) > 0, GRAPH.neighbours >= 0)


@pytest.mark.parametrize("margin", [0.1, 0.5, 3.0])
def test_triplet_loss_is_the_mean_over_informative_triplets(margin):
    points = functional.normalize(torch.randn(8, 3), dim=1)
    losses = [
        (points[a] - points[p]).norm() - (points[a] - points[n]).norm() + margin
        for a, p, n in product(range(8), repeat=3)
        if a != p and a // 4 == p // 4 != n // 4
    ]

    assert_close(triplet_loss(points, margin), torch.stack([each for each in losses if each > 0]).mean())


def test_classes_that_are_already_apart_cost_nothing():
    points = torch.eye(2).repeat_interleave(3, dim=0).requires_grad_()

    triplet_loss(points, 0.5).backward()

    assert triplet_loss(points, 0.5) == 0
    assert not points.grad.any()
