"""From the cells of any transfer format to the store's columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.ingest.amounts import amount_texts
from engine.ingest.assets import AssetBook
from engine.ingest.formats.transfers import PLAIN
from engine.ingest.names import EVM_ADDRESS, normalise_hashes
from engine.ingest.reading.cells import Cells, as_mask, is_null, matches
from engine.ingest.reading.numbers import decimal_texts, floats, integers, units
from engine.ingest.reading.times import times

WEI = 1e18


def read_transfers(cells: Cells, assets: AssetBook) -> pa.Table:
    """The columns of `TRANSFERS`, then `collection` and `template`."""
    cells.skip_as_format_says()
    if "created" in cells.layout.format.columns:
        cells.put("receiver", pc.coalesce(cells.text("receiver"), cells.text("created")))
        is_creation = is_null(cells.raw("receiver")) & ~is_null(cells.text("sender"))
        cells.skip(is_creation, "contract creations without an address")
    amount_text = amount_texts(cells)
    amount = amount_text.cast(pa.float64())
    cells.refuse(as_mask(pc.is_inf(amount)), "amount", "is too large")
    sender = _party(cells, "sender")
    return pa.table(
        {
            "timestamp": times(cells, "timestamp"),
            "sender": sender,
            "receiver": _party(cells, "receiver"),
            "amount": amount,
            "amount_text": amount_text,
            **_assets(cells, assets, sender),
            "tx_hash": normalise_hashes(cells.text("tx_hash")),
            "memo": cells.text("memo", trim=False),
            "value_usd": _usd(cells, amount),
            "block": integers(cells, "block"),
            "position": integers(cells, "position"),
            "fee": _fee(cells),
            "method": _method(cells),
            "source": cells.sources,
            "collection": cells.text("collection"),
            **{name: _identifier(cells, name) for name in ("nft_id", "source_id", "template")},
        }
    )


def _party(cells: Cells, role: str) -> pa.Array:
    account = cells.account(role)
    if f"{role}_bank" not in cells:
        return account
    return pc.binary_join_element_wise(cells.account(f"{role}_bank"), account, ":")


def _identifier(cells: Cells, name: str) -> pa.Array:
    """Data frames turn a column of ids with gaps into floats, and 12 into 12.0."""
    if pa.types.is_floating(cells.raw(name).type):
        cells.put(name, decimal_texts(cells, name))
    return pc.replace_substring_regex(cells.text(name), r"^(\d+)\.0$", r"\1")


def _assets(cells: Cells, assets: AssetBook, sender: pa.Array) -> dict[str, pa.Array]:
    contract, symbol = cells.text("asset_contract"), cells.text("asset")
    if "sender_tag" in cells:
        # Etherscan's pages write a token as "Tether USD(USDT)".
        symbol = pc.replace_substring_regex(symbol, r"^.+\((\S+)\)$", r"\1")
    if symbol.null_count:
        symbol = pc.coalesce(symbol, units(cells, "amount"), units(cells, "value"))
    unnamed = as_mask(pc.and_(symbol.is_null(), contract.is_null()))
    if unnamed.any() and cells.options.asset:
        symbol = pc.if_else(unnamed, cells.options.asset, symbol)
    elif unnamed.any():
        is_plain = cells.layout.format is PLAIN
        is_coin = unnamed & (matches(sender, EVM_ADDRESS) | (not is_plain) | bool(cells.options.chain))
        is_coin &= is_null(cells.text("nft_id"))
        chains = cells.text("chain")
        coins = [assets.coin(chain) for chain in chains.unique().to_pylist()]
        named = pa.array(coins, pa.string()).take(pc.index_in(chains, chains.unique()))
        symbol = pc.if_else(is_coin, named, symbol)
        if is_coin.any() and not cells.options.chain and "chain" not in cells:
            cells.context.report.note(
                f"Rows that name no asset were read as {coins[0]}. For another chain, use --chain."
            )
    return assets.resolve_columns(cells.text("chain"), contract, symbol)


def _usd(cells: Cells, amount: pa.Array) -> pa.Array:
    if cells.layout.format is PLAIN:
        return floats(cells, "value_usd")
    usd = pc.coalesce(floats(cells, "value_usd"), pc.multiply(floats(cells, "unit_price"), amount))
    # Explorers print $0.00 for what they have no price for.
    return pc.if_else(pc.and_(pc.equal(usd, 0), pc.greater(amount, 0)), None, usd)


def _fee(cells: Cells) -> pa.Array:
    if "gas_used" not in cells:
        return floats(cells, "fee")
    gas, price = (integers(cells, name).cast(pa.float64(), safe=False) for name in ("gas_used", "gas_price"))
    return pc.divide(pc.multiply(gas, price), np.float64(WEI))


def _method(cells: Cells) -> pa.Array:
    """A function's name without its parameters."""
    methods = cells.text("method")
    return methods if methods.null_count == len(methods) else pc.replace_substring_regex(methods, r"\(.*", "")
