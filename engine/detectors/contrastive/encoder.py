"""From an account's time-sliced subgraphs to one embedding (the WAX paper, section 3.4)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.detectors.contrastive.attention import BlockAttention
from engine.detectors.contrastive.blocks import Blocks, Prepared, nodes_to_compute
from engine.detectors.neural import Network, Standardise, distinct, gather, prefers_fixed_shapes
from engine.detectors.settings import ContrastiveSettings
from engine.graph import PAPER_FEATURES

LookUp = Callable[[Tensor], Tensor]

_CPU_BATCH_ACCOUNTS = 768
_GPU_BYTES_PER_ACCOUNT = 1_000_000  # with room for the graph, and for the other threads' batches


class Encoded(NamedTuple):
    embeddings: Tensor  # [accounts, units], of length 1
    attention: Tensor  # [accounts, slices, fan-out]: the last layer's weight on each edge, over all heads


class Encoder(Network):
    """Graph attention layers within each slice, then an LSTM over the slices.

    `graph` arguments are `Subgraphs` of tensors, or `Prepared`. Level 0 of a node is its projected input
    and level `n` the output of layer `n`. Training works levels out as a batch needs them. Scoring stores
    each level for all nodes (see `levels`), and `below` looks the stored level up.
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
        summary = states.gather(0, last[None, :, None].expand_as(states[:1])).squeeze(0)
        if self.history is not None:
            history = self.history(self._drop(self._histories(graph, accounts), noise))
            summary = torch.cat([summary, history.relu()], dim=1)
        weights = gather(attention.detach().mean(dim=0)[1:].T, places) * used[..., None]
        return Encoded(functional.normalize(self.head(self._drop(summary, noise)), dim=1), weights)

    def prepare(self, graph: Any) -> Prepared:
        nodes = torch.arange(len(graph.nodes), device=self.device)
        histories = self._histories(graph, nodes[: len(graph.accounts)])
        own = self._own_features(graph, nodes).unflatten(0, (len(histories), -1))
        inputs = torch.cat([histories[:, None].expand(-1, graph.slices, -1), own], dim=2).flatten(0, 1)
        return Prepared(
            histories, inputs, Blocks.of(graph, nodes), graph.lengths.to(self.device), graph.slices
        )

    def _layer(self, number: int) -> Any:
        return self.layers[number - 1]

    def _attend(self, graph: Any, number: int, nodes: Tensor, below: LookUp | None) -> tuple[Tensor, Tensor]:
        layer, blocks = self._layer(number), Blocks.of(graph, nodes)
        conv, members = layer.conv, blocks.members.T
        needed, places = members.flatten(), None
        if below is None and not prefers_fixed_shapes(graph.lengths):
            needed, places = distinct(needed)
        inputs = below(needed) if below else self.level(graph, number - 1, needed)
        block = _spread(inputs if number == 1 else conv.lin(inputs), places).unflatten(0, members.shape)
        outputs, attention = layer(block, blocks.edges)
        if conv.res is not None and number == 1:
            outputs += self._project(graph, nodes, conv.res.weight)
        elif conv.res is not None:
            own = inputs[: len(nodes)] if places is None else gather(inputs, places[: len(nodes)])
            outputs += conv.res(own)
        return functional.elu(outputs), attention

    def _project(self, graph: Any, nodes: Tensor, weight: Tensor) -> Tensor:
        """The nodes' inputs times `weight`. An account's history is projected once for all its slices."""
        if isinstance(graph, Prepared):
            return functional.linear(gather(graph.inputs, nodes), weight)
        for_history, for_slice = weight.split([self.account_width, self.node_width], dim=1)
        owners = nodes // graph.slices
        accounts, places = (
            (owners, None) if prefers_fixed_shapes(graph.lengths) else owners.unique_consecutive(True)
        )
        history = _spread(self._histories(graph, accounts) @ for_history.T, places)
        return torch.addmm(history, self._own_features(graph, nodes), for_slice.T)

    def _histories(self, graph: Any, accounts: Tensor) -> Tensor:
        if isinstance(graph, Prepared):
            return gather(graph.histories, accounts)
        return self.account_scale(gather(graph.accounts, accounts)[:, : self.account_width])

    def _own_features(self, graph: Any, nodes: Tensor) -> Tensor:
        return self.node_scale(gather(graph.nodes, nodes)[:, : self.node_width])

    def _drop(self, values: Tensor, noise: torch.Generator | None) -> Tensor:
        share = self.settings.dropout
        if noise is None or not share:
            return values
        return values * torch.empty_like(values).uniform_(generator=noise).ge_(share).div_(1 - share)


def _spread(rows: Tensor, places: Tensor | None) -> Tensor:
    """Rows that were computed once for several places. Without places, each already has its own."""
    return rows if places is None else gather(rows, places)
