"""The contrastive encoder as `GATConv` layers over a batch of subgraphs, one for each account."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_batch

from engine.detectors import Encoder


def ready_made(encoder: Encoder, graph: Any, accounts: Tensor) -> Data:
    """The accounts' subgraphs, cut out, standardised and collated. No node is shared between two of them."""
    total, slices = len(graph.nodes), torch.arange(graph.slices, device=accounts.device)
    owners, used = (slices < graph.lengths[accounts, None]).nonzero().T
    # A member is a node within one account's subgraph: owner * total + node.
    members = centres = owners * total + accounts[owners] * graph.slices + used
    for _ in encoder.layers:
        rows, places = (graph.neighbours[members % total] >= 0).nonzero().T
        targets = members[rows]
        sources = targets // total * total + graph.neighbours[targets % total, places]
        members = torch.cat([members, sources]).unique()
    nodes = members % total
    history = encoder.account_scale(graph.accounts[nodes // graph.slices, : encoder.account_width])
    return Data(
        x=torch.cat([history, encoder.node_scale(graph.nodes[nodes, : encoder.node_width])], dim=1),
        edge_index=torch.searchsorted(members, torch.stack([sources, targets])),
        edge_attr=graph.edges[targets % total, places].float(),
        centre_index=torch.searchsorted(members, centres),
        lengths=graph.lengths[accounts].long(),
        history=encoder.account_scale(graph.accounts[accounts, : encoder.account_width]),
    )


class PlainEncoder(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.parts: Any = copy.deepcopy(encoder)
        self.parts.lstm.flatten_parameters()  # copying parts the weights that cuDNN wants in one block

    def forward(self, batch: Data) -> Tensor:
        parts, x = self.parts, batch.x
        drop = nn.Dropout(parts.settings.dropout).train(self.training)
        for layer in parts.layers:
            x = functional.elu(layer.conv(x, batch.edge_index, batch.edge_attr))
        sequences, used = to_dense_batch(x[batch.centre_index], torch.repeat_interleave(batch.lengths))
        states, _ = parts.lstm(drop(sequences.transpose(0, 1)))
        summary = states[used.sum(dim=1) - 1, torch.arange(len(used), device=x.device)]
        if parts.history is not None:
            summary = torch.cat([summary, parts.history(drop(batch.history)).relu()], dim=1)
        return functional.normalize(parts.head(drop(summary)), dim=1)


def plain_triplet_loss(embeddings: Tensor, margin: float) -> Tensor:
    """The mean loss of the informative triplets. The batch's halves are the two classes."""
    normal, fraud = embeddings.chunk(2)
    different = ~torch.eye(len(normal), dtype=torch.bool, device=embeddings.device)
    losses = torch.stack(
        [
            (torch.cdist(own, own)[:, :, None] - torch.cdist(own, other)[:, None] + margin).relu()
            * different[:, :, None]
            for own, other in ((normal, fraud), (fraud, normal))
        ]
    )
    return losses.sum() / (losses > 0).sum().clamp(min=1)
