"""USD values for NFTs, after section 3.1 of the WAX paper.

An NFT is worth the price of its sale, else the average of its template's sales in the window before it,
else its collection's. Later sales never count, so adding them changes no earlier value.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.ingest.market import ATOMIC_NFT, sale_prices
from engine.ingest.reading.cells import Cells
from engine.ingest.side_tables import as_frame, count_added, is_new, put_frame, stored_frame
from engine.ingest.storing.readings import Readings
from engine.store import ASSET_COLUMNS, Change, Ledger, asset_keys
from engine.workers import workers

WINDOW = pd.Timedelta(days=30)
# Filling the gaps in a source's own NFT values reads the whole ledger on every ingest.
MAX_TRANSFERS_TO_FILL_GAPS = 1_000_000
_COLUMNS = ["account", "outgoing", "asset", "timestamp", "amount", "value_usd", "id", "tx_hash", "nft_id"]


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


def value_nfts(change: Change) -> None:
    """Work the valuations out anew, so that none outlives the sale or price that it came from."""
    earlier = change.ledger.table("earlier_valuations").to_pandas().set_index("id").usd
    usd = pd.concat([earlier, *_estimates(change.ledger.without_valuations())]).groupby(level=0).last()
    change.put_table("valuations", pa.table({"id": usd.index.to_numpy(np.int64), "usd": usd.to_numpy(float)}))


def _estimates(ledger: Ledger) -> Iterator[pd.Series]:
    wanted = ledger.assets.is_nft
    if ledger.manifest.counts["transfers"] > MAX_TRANSFERS_TO_FILL_GAPS:
        wanted = wanted & ~ledger.assets.has_own_values.eq(True)
    if not wanted.any() or not (ledger.prices or ledger.assets.has_own_values.any()):
        return
    nft_assets = pa.array(ledger.assets.index[wanted])
    with workers() as pool:
        sides = pd.concat(
            pool.map(lambda n: _nft_legs(ledger.partition(n, _COLUMNS), nft_assets), ledger.partitions)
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
    usd = sold_for.fillna(average * moves.amount).set_axis(moves.id.to_numpy(np.int64))
    yield usd[moves.value_usd.isna().to_numpy()].dropna()


def _nft_legs(legs: pa.Table, nft_assets: pa.Array) -> pd.DataFrame:
    """NFT legs, with `paid`: their share of what went the other way in the same transaction."""
    is_nft = pc.is_in(legs["asset"], nft_assets)
    nfts = legs.filter(is_nft)
    in_those = pc.is_in(legs["tx_hash"], nfts["tx_hash"].unique().drop_null())
    is_payment = pc.and_(legs["nft_id"].is_null(), pc.greater(legs["amount"], 0))
    payments = as_frame(legs.filter(pc.and_(in_those, is_payment)))
    trade = ["account", "tx_hash", "outgoing"]
    paid = payments.assign(outgoing=~payments.outgoing).groupby(trade, sort=False).value_usd.sum(skipna=False)
    moves = as_frame(nfts).join(paid.rename("paid"), on=trade)
    moves["paid"] *= moves.amount / moves.groupby(trade, sort=False).amount.transform("sum")
    return moves.drop(columns=["account", "tx_hash"])


def _market_sales(ledger: Ledger, nft_asset: int) -> pd.DataFrame:
    sold = sale_prices(as_frame(ledger.table("market")))
    keys = asset_keys(
        *(pa.array(sold[name].tolist(), pa.string(), from_pandas=True) for name in ASSET_COLUMNS)
    )
    keys = ledger.respelt(pa.table({"asset": keys}))["asset"].to_numpy()
    usd = sold.amount * ledger.prices.at(keys, sold.timestamp.to_numpy("datetime64[us]"))
    return sold.assign(usd=usd, asset=pd.array([nft_asset] * len(sold), "Int64"))


def _trailing_average(moves: pd.DataFrame, sales: pd.DataFrame, level: str) -> pd.Series:
    """The mean price of the sales of each move's template or collection, in the `WINDOW` up to it."""
    group = ["asset", level]
    sales = sales.dropna(subset=level).astype(moves[group].dtypes.to_dict()).sort_values("timestamp")
    so_far = sales[["timestamp", *group]].assign(
        usd=sales.groupby(group).usd.cumsum().to_numpy(), sales=sales.groupby(group).cumcount().to_numpy() + 1
    )
    asked = moves[["timestamp", *group]].dropna().sort_values("timestamp")
    now, then = (
        pd.merge_asof(asked.assign(timestamp=at), so_far, on="timestamp", by=group)[["usd", "sales"]].fillna(
            0
        )
        for at in (asked.timestamp, asked.timestamp - WINDOW)
    )
    return ((now.usd - then.usd) / (now.sales - then.sales)).set_axis(asked.index).reindex(moves.index)
