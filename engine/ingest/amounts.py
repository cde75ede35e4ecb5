"""A transfer's exact amount in whole units, whichever unit the file counts in."""

import pyarrow as pa
import pyarrow.compute as pc

from engine.ingest.formats.transfers import PLAIN
from engine.ingest.limits import MAX_DECIMALS
from engine.ingest.names import EVM_ADDRESS
from engine.ingest.reading.cells import Cells, as_mask, is_null, matches
from engine.ingest.reading.numbers import decimal_texts, integers, shift_point

# Whole numbers this large, on an EVM chain, are more likely raw units than coins.
_SUSPECT_DIGITS = {"value": 10, "amount": 15}
_SAY_UNITS = "Say how many decimals it has, as in --decimals 18, or --decimals 0 for whole units"


def amount_texts(cells: Cells) -> pa.Array:
    """May skip rows, so it is read before the other fields."""
    name = next((name for name in ("amount", "raw_amount", "value") if name in cells), "amount")
    texts = _from_raw_units(cells) if name == "raw_amount" else _as_given(cells, name)
    if "amount_out" in cells:
        has_nothing_in = ~matches(texts, "[1-9]")
        out = decimal_texts(cells, "amount_out")
        texts = pc.if_else(has_nothing_in & (matches(out, "[1-9]") | is_null(out)), out, texts)
    if texts.null_count:
        texts = pc.if_else(pc.and_(texts.is_null(), cells.text("nft_id").is_valid()), "1", texts)
    cells.require(texts, name)
    return texts


def scaled(cells: Cells, texts: pa.Array, decimals: pa.Array) -> pa.Array:
    outside = pc.or_(pc.less(decimals, 0), pc.greater(decimals, MAX_DECIMALS))
    cells.refuse(as_mask(outside), "decimals", f"is not between 0 and {MAX_DECIMALS}")
    return shift_point(texts, decimals.fill_null(0))


def _given_decimals(cells: Cells) -> pa.Array:
    return pc.coalesce(integers(cells, "decimals"), pa.scalar(cells.options.decimals, pa.int64()))


def _from_raw_units(cells: Cells) -> pa.Array:
    def decimals() -> pa.Array:
        return pc.if_else(cells.text("nft_id").is_valid(), 0, _given_decimals(cells))

    # One nameless token in an explorer's reply must not keep the rest of the file out.
    if "decimals" in cells.layout.indices and not cells.layout.format.uses_lookups:
        cells.skip(is_null(decimals()), "of tokens whose decimals are unknown (see --decimals)")
    cells.refuse(is_null(decimals()), "raw_amount", f"is in raw units. {_SAY_UNITS}")
    texts = decimal_texts(cells, "raw_amount")
    cells.refuse(
        matches(texts, r"\.\d*[1-9]"),
        "raw_amount",
        f"has a fraction, so is not raw units. Try --column amount={cells.column('raw_amount')}",
    )
    return scaled(cells, texts, decimals())


def _as_given(cells: Cells, name: str) -> pa.Array:
    """In a table of unknown make, only a column with no fraction anywhere can be raw units."""
    texts = decimal_texts(cells, name)
    is_told = cells.options.decimals is not None or "decimals" in cells
    is_own_float = name == "amount" and pa.types.is_floating(cells.raw(name).type) and not is_told
    if cells.layout.format is not PLAIN or name not in cells or is_own_float:
        return texts
    has_fraction = matches(texts, r"\.\d*[1-9]")
    may_be_raw = cells.settle("whole amounts", has_fraction, ~has_fraction)[1] & is_null(cells.text("nft_id"))
    if not may_be_raw.any():
        return texts
    decimals = _given_decimals(cells)
    if cells.options.decimals == 0:
        return texts
    if cells.options.decimals or (is_told and name == "value"):
        decimals = pc.if_else(may_be_raw, decimals, 0)
        cells.require(decimals, "decimals")
        cells.context.report.note(
            f"Column {cells.column(name)!r} was read as raw units where it has no fractions."
        )
        return scaled(cells, texts, decimals)
    is_long = as_mask(pc.greater_equal(pc.binary_length(texts), _SUSPECT_DIGITS[name]))
    is_token = ~is_null(cells.text("asset_contract"))
    suspect = (is_long | is_token) if name == "value" else (is_long & ~is_token)
    suspect &= matches(cells.text("sender"), EVM_ADDRESS)
    suspect |= as_mask(pc.greater(decimals, 0))
    cells.refuse(may_be_raw & suspect, name, f"may be in raw units. {_SAY_UNITS}")
    return texts
