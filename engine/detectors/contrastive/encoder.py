"""From an account's time-sliced subgraphs to one embedding (the WAX paper, section 3.4)."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.detectors.contrastive.attention import BlockAttention
from engine.detectors.neural import Network, Standardise, distinct, gather
from engine.detectors.settings import ContrastiveSettings
from engine.graph import PAPER_FEATURES

LookUp = Callable[[Tensor], Tensor]

_CPU_BATCH_ACCOUNTS = 768
_GPU_BYTES_PER_ACCOUNT = 400_000  # with room for the other threads' batches


class Encoded(NamedTuple):
    embeddings: Tensor  # [accounts, units], of length 1
    attention: Tensor  # [accounts, slices, fan-out]: the last layer's weight on each edge, over all heads


class Encoder(Network):
    """Graph attention layers within each slice, then an LSTM over the slices.

    `graph` arguments are `Subgraphs` of tensors. Level 0 of a node is its projected input and level `n` the
    output of layer `n`. Training works levels out as a batch needs them. Scoring stores each level for all
    nodes (see `levels`), and `below` looks the stored level up.
    """

    def __init__(self, settings: ContrastiveSettings, accounts: int, nodes: int, edges: int) -> None:
        super().__init__(settings, accounts, nodes, edges)
        units = settings.units
        self.account_width = accounts if settings.behaviour_features else 0
        self.node_width = nodes if settings.behaviour_features else min(nodes, PAPER_FEATURES)
        self.account_scale, self.node_scale = Standardise(self.account_width), Standardise(self.node_width)
        self.layers = nn.ModuleList(
            BlockAttention(inputs, units, settings.heads, edges, settings.residual)
            for inputs in [self.account_width + self.node_width] + [units] * (settings.layers - 1)
        )
        self.lstm = nn.LSTM(units, units, batch_first=True)
        self.history = nn.Linear(accounts, 2 * units) if settings.behaviour_features else None
        self.head = nn.Linear(units * (3 if settings.behaviour_features else 1), units)

    @property
    def batch_accounts(self) -> int:
        """How many accounts to score at once: what fits the CPU's cache, or a share of the GPU's memory."""
        if self.device.type == "cpu":
            return _CPU_BATCH_ACCOUNTS
        return max(torch.cuda.mem_get_info(self.device)[0] // _GPU_BYTES_PER_ACCOUNT, _CPU_BATCH_ACCOUNTS)

    def level(self, graph: Any, number: int, nodes: Tensor, below: LookUp | None = None) -> Tensor:
        if number == 0:
            return self._project(graph, nodes, self._layer(1).conv.lin.weight)
        return self._attend(graph, number, nodes, below)[0]

    def nodes_of(self, graph: Any, accounts: Tensor) -> tuple[Tensor, Tensor]:
        """The accounts' nodes that are in use, and a mask [accounts, slices] of where they belong."""
        slices = torch.arange(graph.slices, device=accounts.device)
        used = slices < gather(graph.lengths, accounts)[:, None]
        return (accounts[:, None] * graph.slices + slices)[used], used

    def forward(
        self, graph: Any, accounts: Tensor, below: LookUp | None = None, noise: torch.Generator | None = None
    ) -> Encoded:
        """`noise` switches dropout on."""
        nodes, used = self.nodes_of(graph, accounts)
        outputs, attention = self._attend(graph, len(self.layers), nodes, below)
        sequences = outputs.new_zeros(*used.shape, outputs.shape[1]).index_put((used,), outputs)
        states, _ = self.lstm(self._drop(sequences, noise))
        summary = states[torch.arange(len(accounts), device=accounts.device), used.sum(dim=1) - 1]
        if self.history is not None:
            history = self.history(self._drop(self.account_scale(gather(graph.accounts, accounts)), noise))
            summary = torch.cat([summary, history.relu()], dim=1)
        weights = outputs.new_zeros(*used.shape, graph.neighbours.shape[1])
        weights[used] = attention.detach()[:, 1:].mean(dim=0).T
        return Encoded(functional.normalize(self.head(self._drop(summary, noise)), dim=1), weights)

    def _layer(self, number: int) -> Any:
        return self.layers[number - 1]

    def _attend(self, graph: Any, number: int, nodes: Tensor, below: LookUp | None) -> tuple[Tensor, Tensor]:
        layer, neighbours = self._layer(number), gather(graph.neighbours, nodes).T
        absent = neighbours < 0
        members = torch.cat([nodes[None], torch.where(absent, nodes, neighbours)])
        conv, edges = layer.conv, gather(graph.edges, nodes).float()
        if below is None:
            needed, members = distinct(members)
            below = partial(gather, self.level(graph, number - 1, needed))
        block = below(members)
        outputs, attention = layer(block if number == 1 else conv.lin(block), edges, absent)
        if conv.res is not None:
            outputs += self._project(graph, nodes, conv.res.weight) if number == 1 else conv.res(block[0])
        return functional.elu(outputs), attention

    def _project(self, graph: Any, nodes: Tensor, weight: Tensor) -> Tensor:
        """The nodes' inputs times `weight`. An account's history is projected once for all its slices."""
        for_history, for_slice = weight.split([self.account_width, self.node_width], dim=1)
        own = self.node_scale(gather(graph.nodes, nodes)[:, : self.node_width])
        if not self.account_width:
            return own @ for_slice.T
        accounts, inverse = torch.unique_consecutive(nodes // graph.slices, return_inverse=True)
        history = self.account_scale(gather(graph.accounts, accounts)) @ for_history.T
        return torch.addmm(gather(history, inverse), own, for_slice.T)

    def _drop(self, values: Tensor, noise: torch.Generator | None) -> Tensor:
        share = self.settings.dropout
        if noise is None or not share:
            return values
        draws = torch.rand(values.shape, generator=noise, device=values.device)
        return values * draws.ge_(share).div_(1 - share)
