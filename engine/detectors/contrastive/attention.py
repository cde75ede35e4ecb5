"""A graph attention layer over neighbour blocks of fixed size."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv


class BlockAttention(nn.Module):
    """`GATConv`'s weights and result, computed with dense tensors instead of scattered edges."""

    def __init__(self, inputs: int, units: int, heads: int, edge_features: int, residual: bool) -> None:
        super().__init__()
        self.conv = GATConv(
            inputs, units // heads, heads, edge_dim=edge_features, fill_value=0.0, residual=residual
        )

    def project(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.conv.lin.weight)

    def forward(
        self, own: Tensor | None, block: Tensor, edges: Tensor, absent: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the outputs [nodes, units] and the attention [1 + fan-out, heads, nodes].

        `block` is [1 + fan-out, nodes, units]: the projections of each node itself, then of its neighbours.
        `edges` is [fan-out, nodes, features], `absent` [fan-out, nodes]. `own` feeds the residual connection.
        """
        conv = self.conv
        source, target, edge = (
            torch.block_diag(*vector[0]) for vector in (conv.att_src, conv.att_dst, conv.att_edge)
        )
        # With the nodes last, the softmax runs over long contiguous rows.
        from_edges = (edge @ conv.lin_edge.weight) @ edges.mT
        from_edges = functional.pad(from_edges.masked_fill(absent[:, None], -torch.inf), (0, 0, 0, 0, 1, 0))
        logits = (block @ source.T).mT + target @ block[0].T + from_edges
        attention = functional.leaky_relu(logits, conv.negative_slope).softmax(dim=0)
        spread = torch.block_diag(*torch.ones_like(conv.att_src[0]))
        outputs = ((attention.mT @ spread) * block).sum(dim=0) + conv.bias
        return (outputs if conv.res is None else outputs + conv.res(own)), attention
