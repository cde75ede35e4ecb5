"""USD values for NFTs, after section 3.1 of the WAX paper.

An NFT is worth the price of its sale, else the average of its template's sales in the window before it,
else its collection's. Later sales never count, so adding them changes no earlier value.
"""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Floats, ascending
from engine.ingest.market import ATOMIC_NFT, sale_prices
from engine.ingest.reading.cells import Cells, as_mask
from engine.ingest.side_tables import as_frame, count_added, is_new, put_frame, stored_frame
from engine.ingest.storing.readings import Readings
from engine.store import (
    ASSET_COLUMNS,
    LEGS,
    TABLES,
    Change,
    Keys,
    Ledger,
    Partition,
    asset_keys,
    find,
    is_among,
    reference_keys,
    usd_values,
)
from engine.workers import workers

WINDOW = pd.Timedelta(days=30)
# Filling the gaps in a source's own NFT values would take longer than the rest of a large ingest.
MAX_TRANSFERS_TO_FILL_GAPS = 1_000_000
_COLUMNS = ["account", "outgoing", "asset", "timestamp", "amount", "value_usd", "id", "tx_hash", "nft_id"]
_TABLES_READ = ("prices", "market", "nfts", "aliases", "earlier_valuations")
_TIMES_OF_ONE_TRANSACTION = pd.Timedelta(days=1)  # how far files may disagree
_EVER = pd.Timestamp(0, tz="UTC")


def read_nfts(cells: Cells) -> pa.Table:
    """Rows of the `nfts` table from records that describe AtomicAssets NFTs."""
    columns = {name: cells.text(name) for name in ("nft_id", "collection", "template")}
    return pa.table(columns | {"asset": np.full(len(cells), ATOMIC_NFT.key), "source": cells.sources})


def nfts_in(transfers: pa.Table) -> pa.Table:
    """Rows of the `nfts` table from transfers that say what their NFT is one of."""
    is_told = pc.or_(transfers["collection"].is_valid(), transfers["template"].is_valid())
    told = transfers.filter(pc.and_(is_told, transfers["nft_id"].is_valid()))
    keys = asset_keys(*(told[name] for name in ASSET_COLUMNS))
    return told.select(["nft_id", "collection", "template", "source"]).append_column("asset", pa.array(keys))


def store_nfts(readings: Readings, rows: pd.DataFrame | None) -> None:
    change, nft = readings.change, ["asset", "nft_id"]
    if rows is not None:
        stored = stored_frame(change, "nfts")
        described = rows[rows.file.map(lambda file: readings.report.files[file].kind) == "nfts"]
        count_added(readings.report, described.file[is_new(described, stored, list(stored.columns))])
        rows = rows.groupby([*nft, "file"], as_index=False).first()
    if (read := readings.restate("nfts", rows, nft)) is not None:
        put_frame(change, "nfts", read.groupby(nft, as_index=False)[["collection", "template"]].first())


def value_nfts(change: Change, before: Ledger) -> None:
    """Work out anew the values that may differ from `before`, so that none outlives what it came from."""
    ledger = change.ledger
    if _may_change_any(change, before):
        since, kept = _EVER, ledger.table("valuations")[:0]
    elif change.earliest_added and len(_to_value(ledger)):
        since, kept = change.earliest_added - _TIMES_OF_ONE_TRANSACTION, ledger.table("valuations")
    else:
        return
    ids, usd = _estimates(change, since)
    estimated = pa.table({"id": ids, "usd": usd}).filter(~np.isnan(usd))
    known = pa.concat_tables([kept.filter(~is_among(kept["id"].to_numpy(), ids)), estimated])
    earlier = ledger.table("earlier_valuations")
    earlier = earlier.filter(~is_among(earlier["id"].to_numpy(), known["id"].to_numpy()))
    change.put_table("valuations", pa.concat_tables([known, earlier]).sort_by("id"))


def _may_change_any(change: Change, before: Ledger) -> bool:
    """Otherwise transfers were only added, which leaves the values of earlier ones as they are."""
    after = change.ledger
    if change.has_dropped_legs or before.revision == 0:
        return True
    if any(before.manifest.tables.get(name) != after.manifest.tables.get(name) for name in _TABLES_READ):
        return True
    known = before.table("assets")["key"].to_numpy()
    return not np.array_equal(_to_value(before), np.intersect1d(_to_value(after), known))


def _to_value(ledger: Ledger) -> Keys:
    assets = ledger.table("assets")
    wanted = as_mask(assets["is_nft"])
    if ledger.manifest.counts["transfers"] > MAX_TRANSFERS_TO_FILL_GAPS:
        wanted = wanted & ~as_mask(assets["has_own_values"])
    return assets["key"].to_numpy()[wanted]


def _estimates(change: Change, since: pd.Timestamp) -> tuple[Keys, Floats]:
    """The ids of the NFT transfers from that time on that have no value of their own; and theirs, or NaN."""
    ledger = change.ledger
    nft_assets = _to_value(ledger)
    if len(nft_assets) == 0 or not (ledger.prices or ledger.assets.has_own_values.any()):
        return np.zeros(0, np.int64), np.zeros(0)
    start = since - WINDOW
    active = ledger.keys[as_mask(pc.greater_equal(ledger.accounts["last_seen"], start))]
    with workers() as pool:
        sides = pd.concat(
            pool.map(partial(_nft_legs, ledger, nft_assets, active, start), change.partitions())
        )
    # What the buyer paid is the price; what the seller got is the next best.
    moves = sides.sort_values("outgoing").groupby("id", as_index=False).first()
    described = (
        as_frame(ledger.respelt(ledger.table("nfts"))).groupby(["asset", "nft_id"], as_index=False).first()
    )
    moves = moves.merge(described, how="left", on=["asset", "nft_id"])
    atomic = ATOMIC_NFT.key
    # AtomicAssets' collections share one contract. Elsewhere each asset is a collection.
    moves["collection"] = moves.collection.mask(moves.collection.isna() & (moves.asset != atomic), "")

    market = _market_sales(ledger, atomic)
    listed = market.dropna(subset="nft_id").drop_duplicates(["nft_id", "timestamp"])
    price = moves[["nft_id", "timestamp"]].merge(listed, how="left", on=["nft_id", "timestamp"]).usd
    sold_for = moves.value_usd.fillna(price).fillna(moves.paid)
    sales = pd.concat([moves.assign(usd=sold_for / moves.amount), market[market.nft_id.isna()]])
    sales = sales[(sales.usd > 0) & np.isfinite(sales.usd)]
    average = _trailing_average(moves, sales, "template").fillna(
        _trailing_average(moves, sales, "collection")
    )
    asked = moves.value_usd.isna() & (moves.timestamp >= since)
    return moves.id[asked].to_numpy(np.int64), sold_for.fillna(average * moves.amount)[asked].to_numpy(float)


def _nft_legs(
    ledger: Ledger, nft_assets: Keys, active: Keys, start: pd.Timestamp, partition: Partition
) -> pd.DataFrame:
    """NFT legs from `start` on, with `paid`: their share of what went the other way in that transaction."""
    holdings = ledger.respelt(partition.holdings())
    holders = holdings["account"].to_numpy()[is_among(holdings["asset"].to_numpy(), nft_assets)]
    holders = ascending(holders[find(active, holders) >= 0])
    legs = ledger.respelt(partition.read(partition.segments("legs"), LEGS, _COLUMNS, holders))
    legs = legs.append_column("tx", [reference_keys(legs["tx_hash"])]).drop_columns("tx_hash")
    is_recent = as_mask(pc.greater_equal(legs["timestamp"], start))
    nfts = legs.filter(is_recent & is_among(legs["asset"].to_numpy(), nft_assets))
    transactions = nfts["tx"].to_numpy()
    others = legs.filter(is_among(legs["tx"].to_numpy(), transactions[transactions != 0]))
    payments = others.filter(pc.and_(others["nft_id"].is_null(), pc.greater(others["amount"], 0)))
    moves, payments = (_priced(rows, ledger) for rows in (nfts, payments))
    trade = ["account", "tx", "outgoing"]
    paid = payments.assign(outgoing=~payments.outgoing).groupby(trade, sort=False).value_usd.sum(skipna=False)
    moves = moves.join(paid.rename("paid"), on=trade)
    moves["paid"] *= moves.amount / moves.groupby(trade, sort=False).amount.transform("sum")
    return moves.drop(columns=["account", "tx"])


def _priced(legs: pa.Table, ledger: Ledger) -> pd.DataFrame:
    """With the values that sources and prices give, from which the others are estimated."""
    return as_frame(legs).assign(
        value_usd=usd_values(legs, ledger.prices, TABLES["valuations"].empty_table())
    )


def _market_sales(ledger: Ledger, nft_asset: int) -> pd.DataFrame:
    sold = sale_prices(as_frame(ledger.table("market")))
    keys = asset_keys(
        *(pa.array(sold[name].tolist(), pa.string(), from_pandas=True) for name in ASSET_COLUMNS)
    )
    keys = ledger.respelt(pa.table({"asset": keys}))["asset"].to_numpy()
    usd = sold.amount * ledger.prices.at(keys, sold.timestamp.to_numpy("datetime64[us]"))
    return sold.assign(usd=usd, asset=pd.array([nft_asset] * len(sold), "Int64"))


def _trailing_average(moves: pd.DataFrame, sales: pd.DataFrame, level: str) -> pd.Series:
    """The mean price of the sales of each move's template or collection, in the `WINDOW` up to it.

    Time is cut into periods of that length, so a window is the end of one and the beginning of the next.
    Their sums hold no sale from outside it, whose size could swamp the others or change their rounding.
    """
    group = ["asset", level]
    sales = sales.dropna(subset=level).astype(moves[group].dtypes.to_dict())[["timestamp", *group, "usd"]]
    sales = _in_periods(sales.sort_values(["timestamp", "usd"], ignore_index=True))
    asked, by = moves[["timestamp", *group]].dropna().sort_values("timestamp"), [*group, "period"]
    sums = []
    for is_beginning, edge in ((True, asked.timestamp), (False, asked.timestamp - WINDOW)):
        running = (sales if is_beginning else sales[::-1]).groupby(by, sort=False).usd
        found = pd.merge_asof(
            _in_periods(asked.assign(timestamp=edge)),
            sales.assign(usd=running.cumsum(), sales=running.cumcount() + 1),
            on="timestamp",
            by=by,
            direction="backward" if is_beginning else "forward",
            allow_exact_matches=is_beginning,
        )
        sums.append(found[["usd", "sales"]].fillna(0))
    total = sums[0] + sums[1]
    return (total.usd / total.sales).set_axis(asked.index).reindex(moves.index)


def _in_periods(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(period=(rows.timestamp - _EVER) // WINDOW)
