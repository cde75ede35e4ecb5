"""A training window, worked out into the rows and weights that its losses read.

No weight of the network enters here, and the losses need no other look at the graph. Rows of zeros at the end
of any tensor change no loss, so a GPU can give every lesson one shape.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from engine.detectors.neural import distinct, gather
from engine.detectors.settings import TemporalSettings
from engine.detectors.temporal.adjacency import Adjacency
from engine.detectors.temporal.network import Reach
from engine.detectors.temporal.sampling import Window


class Targets(NamedTuple):
    is_anomaly: Tensor
    weights: Tensor

    @classmethod
    def of(cls, is_anomaly: Tensor, settings: TemporalSettings) -> "Targets":
        return cls(is_anomaly.float(), torch.where(is_anomaly, settings.fraud_weight, settings.normal_weight))


class Turned(NamedTuple):
    """The normal nodes that the generator turns into anomalies."""

    anomalies: Tensor  # their places among all anomalies
    rows: Tensor  # of the embeddings
    shares: Tensor  # one over their number in the snapshot


class Lesson(NamedTuple):
    reach: Reach  # of the nodes to embed
    labelled: Tensor  # rows of the embeddings
    targets: Targets
    anomalies: Adjacency  # a row for each real or synthetic one, over the rows of the embeddings
    mean_weights: Tensor  # for the entries of `anomalies`: one over their number in the row
    contrasts: Tensor  # [anomalies, window]: each snapshot's mean of the real ones less that of the synthetic
    turned: Turned

    @classmethod
    def of(cls, graph: Any, window: Window, settings: TemporalSettings) -> "Lesson":
        last_step, nodes, is_fraud, is_turned = window
        is_anomaly = is_fraud | is_turned
        # Only the anomalies need their neighbours' embeddings too, and only if the generator has work.
        chosen = (is_anomaly & is_turned.any()).nonzero()[:, 0]
        anomalies, is_made = Adjacency.of(graph, gather(nodes, chosen)), gather(is_turned, chosen)
        needed, places = distinct(torch.cat([nodes, anomalies.nodes]))
        labelled, around = places.split([len(nodes), len(anomalies.nodes)])
        reach, rows = Reach.of(graph, needed, last_step, settings), gather(labelled, chosen)

        in_snapshot = gather(reach.positions, rows)[:, None] == torch.arange(
            settings.window, device=rows.device
        )
        kinds = in_snapshot & torch.stack([~is_made, is_made])[..., None]
        counts = kinds.sum(dim=1, keepdim=True)
        real_shares, made_shares = kinds / counts.clamp(min=1)
        made = is_made.nonzero()[:, 0]
        sizes = anomalies.starts[:, 0].diff(append=rows.new_full((1,), len(anomalies.owners)))
        return cls(
            reach,
            labelled,
            Targets.of(is_anomaly, settings),
            anomalies._replace(nodes=needed, columns=gather(around, anomalies.columns)),
            1 / gather(sizes, anomalies.owners),
            (real_shares - made_shares) * counts.all(dim=0),
            Turned(made, gather(rows, made), gather(made_shares.sum(dim=1), made)),
        )
