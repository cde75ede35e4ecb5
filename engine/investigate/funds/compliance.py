"""What a service's compliance desk needs to find traced funds. It holds no score, verdict or note."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engine.errors import LedgerhoundError
from engine.investigate.funds.traces import Role, Trace
from engine.investigate.legs import account_names
from engine.investigate.spreadsheet import write_csv

# Mixing spreads specks of any sum over bystanders' deposits, and a request must not point at them.
LEAST_SHARE_OF_DEPOSIT = 0.01
LEAST_SHARE_OF_FUNDS = 0.001
METHOD = (
    "Proportional tracing from {account}, forward in time, per asset and through swaps, for at most {hops} "
    "hops. Each payment out of an account carries the traced share of that account's observed balance. "
    f"Deposits are left out if the traced part is under {LEAST_SHARE_OF_DEPOSIT:.0%} of the deposit and "
    f"under {LEAST_SHARE_OF_FUNDS:.1%} of the funds. "
    "The path is the route that carried most. Ledgerhound data hash {data_hash}."
)


@dataclass(frozen=True, eq=False)
class ComplianceRequest:
    """The traced deposits at one service, its deposit addresses included."""

    trace: Trace
    service: str
    steps: pd.DataFrame

    @property
    def file_name(self) -> str:
        # Two tags can read alike once cleaned, so a key keeps their files apart.
        name = re.sub(r"[^A-Za-z0-9]+", "-", self.service).strip("-")[:48] or "service"
        return f"{name}-{self.steps.far.min() % 16**6:06x}.csv"

    def table(self) -> pd.DataFrame:
        """One row for each deposit, oldest first."""
        trace, ledger = self.trace, self.trace.state.ledger
        main = self.steps.sort_values("traced", ascending=False, kind="stable").drop_duplicates("id")
        routes = dict(zip(main.id, _routes(trace.steps, main), strict=True))
        on_routes = trace.steps.iloc[sorted({row for route in routes.values() for row in route})]
        known = trace.describe(on_routes).drop_duplicates("id").set_index("id")
        hashes, partial = (on_routes.id.map(column) for column in (known.tx_hash.fillna("?"), known.partial))
        near, far = (pd.Series(account_names(ledger, on_routes[c]), on_routes.index) for c in ("near", "far"))

        deposits = known[known.index.isin(main.id)].sort_values("timestamp", kind="stable")
        paths = [routes[deposit] for deposit in deposits.index]
        traced = self.steps.groupby("id").traced.sum().reindex(deposits.index).clip(upper=deposits.amount)
        method = METHOD.format(account=trace.account, hops=trace.hops, data_hash=ledger.data_hash)
        service = trace.services.loc[main.set_index("id").far[deposits.index]].set_axis(deposits.index)
        return pd.DataFrame(
            {
                "service": self.service,
                "identified_by": service.inferred.map({True: "inferred from its transfers", False: "name"}),
                "deposit_address": deposits.receiver,
                "memo": deposits.memo,
                "tx_hash": deposits.tx_hash,
                "time_utc": deposits.timestamp,
                "sender": deposits.sender,
                "chain": deposits.chain,
                "asset": deposits.symbol,
                "asset_contract": deposits.asset_contract,
                "nft_id": deposits.nft_id,
                "amount": deposits.amount_text,
                "traced_amount": traced,
                "traced_usd": deposits.value_usd * traced / deposits.amount,
                "path": [" > ".join([near[path[0]], *far[path]]) for path in paths],
                "path_tx_hashes": [" ".join(dict.fromkeys(hashes[path])) for path in paths],
                "path_has_partial_history": [bool(partial[path].any()) for path in paths],
                "method": ("SIMULATED DATA. " if ledger.manifest.simulated else "") + method,
            }
        ).reset_index(drop=True)


def compliance_requests(trace: Trace) -> list[ComplianceRequest]:
    """One for each service that a forward trace reached, the one that got most first."""
    if trace.backward:
        raise LedgerhoundError("Requests to services are made from a forward trace.")
    steps = trace.cash_out_steps
    traced, share = (steps.groupby("id")[column].transform("sum") for column in ("traced", "share"))
    steps = steps[(traced >= LEAST_SHARE_OF_DEPOSIT * steps.amount) | (share >= LEAST_SHARE_OF_FUNDS)]
    by_service = steps.groupby(steps.far.map(trace.services["name"]))
    requests = [ComplianceRequest(trace, str(name), reached) for name, reached in by_service]
    return sorted(requests, key=lambda request: -request.steps.share.sum())


def export_compliance(trace: Trace, folder: Path | str) -> list[Path]:
    """Write each request as a CSV file of its own, so that no service sees another's customers."""
    requests = {Path(folder) / request.file_name: request for request in compliance_requests(trace)}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, request in requests.items():
        write_csv(path, request.table())
    return list(requests)


def _routes(steps: pd.DataFrame, last: pd.DataFrame) -> list[list[int]]:
    """For each of the `last` steps, the rows of `steps` that lead to it from the start."""
    hop, parent, role = (steps[column].to_numpy() for column in ("hop", "parent", "role"))
    row_of = dict(zip(zip(hop, steps.id, role == Role.SWAPPED, strict=True), steps.index, strict=True))
    routes = []
    for row in last.index:
        route = [row]
        while (is_proceeds := role[row] == Role.PROCEEDS) or hop[row] > 1:
            row = row_of[hop[row] - (not is_proceeds), parent[row], is_proceeds]
            route.append(row)
        routes.append(route[::-1])
    return routes
