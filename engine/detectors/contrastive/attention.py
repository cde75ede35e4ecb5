"""A graph attention layer over neighbour blocks of fixed size."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv


class BlockAttention(nn.Module):
    """`GATConv`'s weights and result, computed with dense tensors instead of scattered edges."""

    head_units: Tensor  # [heads, units]: 1 where a unit belongs to a head

    def __init__(self, inputs: int, units: int, heads: int, edge_features: int, residual: bool) -> None:
        super().__init__()
        self.conv = GATConv(
            inputs, units // heads, heads, edge_dim=edge_features, fill_value=0.0, residual=residual
        )
        self.register_buffer("head_units", torch.eye(heads).repeat_interleave(units // heads, 1), False)

    def forward(self, block: Tensor, edges: Tensor, absent: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs [nodes, units], less the residual, and the attention [heads, 1 + fan-out, nodes].

        `block` is [1 + fan-out, nodes, units]: the projections of each node itself, then of its neighbours.
        `edges` is [nodes, fan-out, features] and `absent` [fan-out, nodes].
        """
        conv, heads = self.conv, len(self.head_units)
        source, target, edge = (
            self.head_units * vector.flatten() for vector in (conv.att_src, conv.att_dst, conv.att_edge)
        )
        # With the nodes last, the products and the softmax run over long contiguous rows.
        from_edges = ((edge @ conv.lin_edge.weight) @ edges.flatten(0, 1).T).view(heads, *edges.shape[:2]).mT
        logits = functional.pad(torch.where(absent, -torch.inf, 0.0) + from_edges, (0, 0, 1, 0))
        as_source, as_target = (torch.cat([source, target]) @ block.flatten(0, 1).T).view(2, *logits.shape)
        logits = logits + as_source + as_target[:, :1]
        attention = functional.leaky_relu(logits, conv.negative_slope).softmax(dim=1)
        weighted = (attention.flatten(1).T @ self.head_units).view_as(block) * block
        return weighted.sum(dim=0) + conv.bias, attention
