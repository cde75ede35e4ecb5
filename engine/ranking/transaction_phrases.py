"""Reasons in a transaction graph, where nobody says what the given features measure."""

import re

import numpy as np

from engine.graph import Graph, Unit, from_signed_log
from engine.ranking.phrases import Phrase, Wording
from engine.wording import number

DETECTOR_REASONS = {
    "peers": "others linked to its neighbours resemble known fraud",
    "contrastive": "it and its neighbours resemble known illicit transactions",
    "temporal": "its place in its step's graph resembles known illicit transactions",
    "anomaly": "it is unlike licit transactions",
}
# Each given feature is a topic of its own, and so weighs far less than a topic of an account does.
DETECTOR_DISCOUNT = 0.04
# Rows are in the order of hashed keys, so the first ones are a fair sample.
_COMPARED_ROWS = 5000


def _network(side: str, verb: str, direction: str, if_none: str) -> dict[str, Phrase]:
    phrases = {
        "count": Phrase(f"number of {side}", f"{verb} {{:#transaction}}", direction, if_none),
        "fraud": Phrase(side, f"{verb} {{:#known illicit transaction}}", f"fraud_{direction}"),
        "suspects": Phrase(side, f"{verb} about {{:#suspect transaction}}", f"suspect_{direction}"),
    }
    return {f"{side}.{name}": phrase for name, phrase in phrases.items()}


_NETWORK = {
    **_network("senders", "is funded by", "in", "is funded by no transaction in the graph"),
    **_network("receivers", "funds", "out", "funds no transaction in the graph"),
}


class TransactionWording(Wording):
    """Adds the format spec `among N`: a value of given feature N, and where it stands among the others."""

    def __init__(self, unit: Unit, graph: Graph) -> None:
        super().__init__(unit)
        self.columns = {name: column for column, name in enumerate(graph.feature_names)}
        self.compared = graph.features[:_COMPARED_ROWS]

    def phrase_of(self, feature: str) -> Phrase:
        if feature not in self.columns:
            return _NETWORK.get(feature, Phrase(feature.partition(".")[0], ""))
        name = re.sub(r"[\W_]+", " ", feature).strip()
        name = name[0].lower() + name[1:] if name[1:].islower() else name
        return Phrase(name, f"{name} is {{:among {self.columns[feature]}}}", "none", f"{name} is 0")

    def format_field(self, value: float, spec: str) -> str:
        if not spec.startswith("among "):
            return super().format_field(value, spec)
        others = from_signed_log(self.compared[:, int(spec.removeprefix("among "))].astype(np.float64))
        share, side = max(((others < value).mean(), "higher"), ((others > value).mean(), "lower"))
        standing = f"{side} than {min(share, 0.99):.0%} of" if share >= 0.5 else "like most"
        return f"{number(value)}, {standing} transactions"
