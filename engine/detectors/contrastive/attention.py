"""A graph attention layer over neighbour blocks of fixed size."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv

_ABSENT_LOGIT = -1e9


class BlockAttention(nn.Module):
    """`GATConv`'s weights and result, computed with dense tensors instead of scattered edges."""

    head_units: Tensor  # [heads, units]: 1 where a unit belongs to a head

    def __init__(self, inputs: int, units: int, heads: int, edge_features: int, residual: bool) -> None:
        super().__init__()
        self.conv = GATConv(
            inputs, units // heads, heads, edge_dim=edge_features, fill_value=0.0, residual=residual
        )
        self.register_buffer("head_units", torch.eye(heads).repeat_interleave(units // heads, 1), False)

    def forward(self, block: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs [nodes, units], less the residual, and the attention [heads, 1 + fan-out, nodes].

        `block` is [1 + fan-out, nodes, units]: the members' projections. `edges` is as in `Blocks`.
        """
        conv, members = self.conv, block.flatten(0, 1)
        vectors = torch.cat([conv.att_src, conv.att_dst, conv.att_edge]).view(3, 1, -1) * self.head_units
        source, target, edge = vectors.unbind()
        edge = functional.pad(edge @ conv.lin_edge.weight, (0, 1), value=_ABSENT_LOGIT)
        # With the nodes last, the products and the softmax run over long contiguous rows.
        from_edges = (edge @ edges.flatten(0, 1).T).view(len(edge), *edges.shape[:2]).mT
        as_source, as_target = (torch.cat([source, target]) @ members.T).view(2, *from_edges.shape)
        logits = as_source + as_target[:, :1] + from_edges
        attention = functional.leaky_relu(logits, conv.negative_slope).softmax(dim=1)
        weighted = (attention.flatten(1).T @ self.head_units).view_as(block) * block
        return weighted.sum(dim=0) + conv.bias, attention
