"""From an account's time-sliced subgraphs to one embedding (the WAX paper, section 3.4)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.detectors.contrastive.attention import BlockAttention
from engine.detectors.neural import Network, Standardise, distinct, gather, prefers_fixed_shapes
from engine.detectors.settings import ContrastiveSettings
from engine.graph import PAPER_FEATURES

LookUp = Callable[[Tensor], Tensor]

_CPU_BATCH_ACCOUNTS = 768
_GPU_BYTES_PER_ACCOUNT = 1_000_000  # with room for the graph, and for the other threads' batches


class Encoded(NamedTuple):
    embeddings: Tensor  # [accounts, units], of length 1
    attention: Tensor  # [accounts, slices, fan-out]: the last layer's weight on each edge, over all heads


def nodes_in_use(graph: Any, accounts: Tensor) -> tuple[Tensor, Tensor]:
    """The accounts' nodes that are in use, and a mask [accounts, slices] of where they belong."""
    nodes = _all_nodes(graph, accounts)
    used = nodes % graph.slices < gather(graph.lengths, accounts)[:, None]
    return nodes[used], used


def nodes_to_compute(graph: Any, accounts: Tensor) -> tuple[Tensor, Tensor]:
    if not prefers_fixed_shapes(accounts):
        return nodes_in_use(graph, accounts)
    nodes = _all_nodes(graph, accounts)
    return nodes.flatten(), torch.ones_like(nodes, dtype=torch.bool)


def _all_nodes(graph: Any, accounts: Tensor) -> Tensor:
    return accounts[:, None] * graph.slices + torch.arange(graph.slices, device=accounts.device)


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
        self.lstm = nn.LSTM(units, units)
        self.history = nn.Linear(accounts, 2 * units) if settings.behaviour_features else None
        self.head = nn.Linear(units * (3 if settings.behaviour_features else 1), units)

    @property
    def batch_accounts(self) -> int:
        """How many accounts to score at once: what fits the CPU's cache, or a share of the GPU's memory."""
        if self.device.type == "cpu":
            return _CPU_BATCH_ACCOUNTS
        return torch.cuda.get_device_properties(self.device).total_memory // _GPU_BYTES_PER_ACCOUNT

    def level(self, graph: Any, number: int, nodes: Tensor, below: LookUp | None = None) -> Tensor:
        if number == 0:
            return self._project(graph, nodes, self._layer(1).conv.lin.weight)
        return self._attend(graph, number, nodes, below)[0]

    def forward(
        self, graph: Any, accounts: Tensor, below: LookUp | None = None, noise: torch.Generator | None = None
    ) -> Encoded:
        """`noise` switches dropout on."""
        nodes, used = nodes_to_compute(graph, accounts)
        outputs, attention = self._attend(graph, len(self.layers), nodes, below)
        # A slice that is not in use repeats the one before. It comes after the state that is read.
        places = used.flatten().cumsum(0).view_as(used) - 1
        states, _ = self.lstm(self._drop(gather(outputs, places.T), noise))
        last = gather(graph.lengths, accounts).long() - 1
        summary = states.take_along_dim(last[None, :, None], dim=0)[0]
        if self.history is not None:
            history = self.history(self._drop(self.account_scale(gather(graph.accounts, accounts)), noise))
            summary = torch.cat([summary, history.relu()], dim=1)
        weights = gather(attention.detach()[:, 1:].mean(dim=0).T, places) * used[..., None]
        return Encoded(functional.normalize(self.head(self._drop(summary, noise)), dim=1), weights)

    def _layer(self, number: int) -> Any:
        return self.layers[number - 1]

    def _attend(self, graph: Any, number: int, nodes: Tensor, below: LookUp | None) -> tuple[Tensor, Tensor]:
        layer, neighbours = self._layer(number), gather(graph.neighbours, nodes).T
        absent = neighbours < 0
        members = torch.cat([nodes[None], torch.where(absent, nodes, neighbours)])
        conv, edges = layer.conv, gather(graph.edges, nodes).float()
        if below is not None:
            block = below(members)
        elif prefers_fixed_shapes(nodes):
            block = self.level(graph, number - 1, members.flatten()).unflatten(0, members.shape)
        else:
            needed, places = distinct(members)
            block = gather(self.level(graph, number - 1, needed), places)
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
        owners = nodes // graph.slices
        accounts, places = (owners, None) if prefers_fixed_shapes(nodes) else owners.unique_consecutive(True)
        history = self.account_scale(gather(graph.accounts, accounts)) @ for_history.T
        return torch.addmm(history if places is None else gather(history, places), own, for_slice.T)

    def _drop(self, values: Tensor, noise: torch.Generator | None) -> Tensor:
        share = self.settings.dropout
        if noise is None or not share:
            return values
        draws = torch.rand(values.shape, generator=noise, device=values.device)
        return values * draws.ge_(share).div_(1 - share)
