"""What the detectors read: nodes, features, edges and time steps, as plain arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PAPER_FEATURES = 9
"""A slice's or snapshot's features start with the WAX paper's: volume, degree and unique counterparties in
each direction, then recency, frequency and monetary value."""


class Subgraphs(NamedTuple):
    """Each account's history in time slices. Slice `s` of account `a` is node `a * slices + s`.

    An edge leads to the counterparty's slice that holds the same transfers, so both hops stay close in time
    and every account's subgraph shares its neighbours' nodes.
    """

    accounts: NDArray[np.floating]  # [accounts, features] of the whole history; NaN where one does not apply
    lengths: NDArray[np.integer]  # [accounts] slices in use, at least 1
    nodes: NDArray[np.floating]  # [accounts * slices, features]
    neighbours: NDArray[np.integer]  # [accounts * slices, fan-out] nodes, padded with -1
    edges: NDArray[np.floating]  # [accounts * slices, fan-out, features]

    @property
    def slices(self) -> int:
        return len(self.nodes) // len(self.accounts)


class Snapshots(NamedTuple):
    """One graph for each time step. A node is an account in a step in which it was active."""

    step_bounds: NDArray[np.int64]  # [steps + 1]: nodes are sorted by step, then by account
    accounts: NDArray[np.integer]  # [nodes]
    features: NDArray[np.floating]  # [nodes, features], from that step and earlier ones only
    edge_bounds: NDArray[np.int64]  # [nodes + 1] into `neighbours`
    neighbours: NDArray[np.integer]  # [edges] nodes of the same step, never the node itself

    @property
    def steps(self) -> int:
        return len(self.step_bounds) - 1

    def alone(self, step: int) -> "Snapshots":
        """One step as a graph of its own."""
        start, end = self.step_bounds[step : step + 2].tolist()
        bounds = self.edge_bounds[start : end + 1]
        return Snapshots(
            np.array([0, end - start]),
            self.accounts[start:end],
            self.features[start:end],
            bounds - bounds[0],
            self.neighbours[bounds[0] : bounds[-1]] - start,
        )

    def nodes_of(self, accounts: NDArray[np.integer]) -> NDArray[np.int64]:
        """All nodes of these accounts, ascending."""
        return np.flatnonzero(np.isin(self.accounts, accounts, kind="table"))

    def step_of(self, nodes: NDArray[np.integer]) -> NDArray[np.int64]:
        return np.searchsorted(self.step_bounds, nodes, "right") - 1
