"""Embedding every account level by level, so that no node is computed twice.

A level is a table with a row for each node, in half precision. It may be a file mapped into memory, and its
rows may be filled by many workers, as long as one level is complete before the next begins.
"""

from typing import Any

import torch
from torch import Tensor

from engine.detectors.contrastive.blocks import nodes_to_compute
from engine.detectors.contrastive.encoder import Encoded, Encoder, LookUp
from engine.detectors.neural import gather


@torch.no_grad()
def level_rows(encoder: Encoder, graph: Any, number: int, accounts: slice, below: Tensor | None) -> Tensor:
    """These accounts' rows of a level, where `graph` lives. `below` is the level before; None for level 0."""
    shape = (accounts.stop - accounts.start) * graph.slices, encoder.settings.units
    rows = torch.zeros(shape, dtype=torch.float16, device=encoder.device)
    for batch in torch.arange(accounts.start, accounts.stop, device=rows.device).split(
        encoder.batch_accounts
    ):
        nodes = nodes_to_compute(graph, batch)[0]
        values = encoder.level(graph, number, nodes, None if below is None else _look_up(below))
        rows.index_copy_(0, nodes - accounts.start * graph.slices, values.half())
    return rows.to(graph.nodes.device)


@torch.no_grad()
def encode_from(encoder: Encoder, graph: Any, accounts: Tensor, below: Tensor) -> Encoded:
    """`below` is the last stored level, number `layers - 1`."""
    batches = accounts.to(encoder.device).split(encoder.batch_accounts)
    encoded = [encoder(graph, batch, _look_up(below)) for batch in batches]
    return Encoded(*(torch.cat(parts) for parts in zip(*encoded, strict=True)))


def last_level(encoder: Encoder, graph: Any) -> Tensor:
    """For a graph whose levels fit in the memory that it lives in."""
    everyone = slice(0, len(graph.accounts))
    level = level_rows(encoder, graph, 0, everyone, None)
    for number in range(1, encoder.settings.layers):
        level = level_rows(encoder, graph, number, everyone, level)
    return level


def embed_everyone(encoder: Encoder, graph: Any) -> Tensor:
    """[accounts, units]."""
    everyone = torch.arange(len(graph.accounts), device=encoder.device)
    return encode_from(encoder, graph, everyone, last_level(encoder, graph)).embeddings


def _look_up(level: Tensor) -> LookUp:
    return lambda nodes: gather(level, nodes).float()
