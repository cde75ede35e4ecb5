"""A transfer's exact amount in whole units, whichever unit the file counts in."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.chains.networks import BITCOIN, CHAINS, SOLANA, TRON, chain_name
from engine.chains.tokens import known_token
from engine.chains.tokens.worth import imitated_symbol
from engine.ingest.formats.plain import PLAIN
from engine.ingest.limits import MAX_DECIMALS
from engine.ingest.names import EVM_ADDRESS, rewrite_each
from engine.ingest.options import column_option
from engine.ingest.reading.cells import ROUNDED, Cells, Mask, as_mask, is_null, matches
from engine.ingest.reading.numbers import decimal_texts, integers, shift_point
from engine.store import may_hold

_FRACTION = r"\.\d*[1-9]"
_OTHER_ADDRESS = f"(?-i)^({TRON.account}|{SOLANA.account}|{BITCOIN.account})$"
_MONEY = f"^(.*usd.*|dai|w?({'|'.join(chain.coin for chain in CHAINS.values() if chain.coin != 'WAX')}))$"
# On a chain, whole numbers this long are more likely raw units: of any asset, and of a coin or a dollar.
_SUSPECT_DIGITS = {"value": (10, 7), "amount": (15, 8)}
_OTHER_FIELDS = ("amount_or_id", "raw_amount", "amount_out")
_PRINTED_PLAINLY = (1e-6, 1e10)  # without an exponent
_SAY_UNITS = "Say how many decimals it has, as in --decimals 18, or --decimals 0 for whole units"


def amount_field(cells: Cells) -> str:
    return next((name for name in ("amount", "raw_amount", "value") if name in cells), "amount")


def read_amounts(cells: Cells) -> tuple[pa.Array, pa.Array]:
    """The columns `amount` and `amount_text`. May skip rows, so they are read before the other fields."""
    numbers = cells.raw("amount")
    if numbers.type != pa.float64() or not _is_as_typed(cells) or any(map(cells.__contains__, _OTHER_FIELDS)):
        texts = _amount_texts(cells)
        return texts.cast(pa.float64()), texts
    # A file's own float has no digits to lose, and printing it would be a tenth of the whole ingest.
    values = numbers.to_numpy(zero_copy_only=False).copy()
    is_plain = (values >= _PRINTED_PLAINLY[0]) & (values < _PRINTED_PLAINLY[1])
    is_odd = ~(is_plain & is_null(cells.raw("nft_id")))
    texts = _amount_texts(replace(cells, table=cells.table.take(np.flatnonzero(is_odd))))
    values[is_odd] = odd = texts.cast(pa.float64())
    texts = pc.if_else(pc.equal(texts, odd.cast(pa.string())), None, texts)
    if texts.null_count == len(texts):
        return pa.array(values), pa.nulls(len(cells), pa.string())
    return pa.array(values), texts.take(pa.array(is_odd.cumsum() - 1, mask=~is_odd))


def _is_as_typed(cells: Cells) -> bool:
    """Whether the column `amount` is in whole units, whatever its digits."""
    is_told = cells.options.decimals is not None or "decimals" in cells
    is_own_float = pa.types.is_floating(cells.raw("amount").type) and not is_told
    return is_own_float or cells.layout.format is not PLAIN


def _amount_texts(cells: Cells) -> pa.Array:
    if "amount_or_id" in cells:
        _part_amounts_from_ids(cells)
    name = amount_field(cells)
    raw = _from_raw_units(cells) if "raw_amount" in cells else None
    texts = raw if name == "raw_amount" else _as_given(cells, name)
    if raw is not None and name != "raw_amount":
        texts = pc.coalesce(texts, raw)
    if "amount_out" in cells:
        has_nothing_in = ~matches(texts, "[1-9]")
        out = decimal_texts(cells, "amount_out")
        texts = pc.if_else(has_nothing_in & (matches(out, "[1-9]") | is_null(out)), out, texts)
    if "nft_id" in cells:
        texts = _of_nfts(cells, name, texts)
    cells.require(texts, name)
    return texts


def scaled(cells: Cells, texts: pa.Array, decimals: pa.Array) -> pa.Array:
    outside = pc.or_(pc.less(decimals, 0), pc.greater(decimals, MAX_DECIMALS))
    cells.refuse(as_mask(outside), "decimals", f"is not between 0 and {MAX_DECIMALS}")
    return shift_point(texts, decimals.fill_null(0))


def _part_amounts_from_ids(cells: Cells) -> None:
    """Tronscan pads an amount with zeros. Once a spreadsheet has dropped them, only the token can tell."""
    texts, contracts, symbols = map(cells.text, ("amount_or_id", "asset_contract", "asset"))
    is_whole = matches(texts, rf"^\d+([.,]0)?$|{ROUNDED}")
    tokens = pc.binary_join_element_wise(cells.table["source"].cast(pa.string()), contracts, " ")
    known = rewrite_each(contracts, contracts.is_valid(), lambda each: known_token("tron", each) and each)
    like_money = rewrite_each(symbols, symbols.is_valid(), imitated_symbol)
    may_be_id = matches(contracts, "^T") & is_null(known) & is_null(like_money)
    may_be_id &= ~as_mask(pc.is_in(tokens, tokens.filter(~is_whole)))
    is_padded = cells.settle("padded amounts", np.zeros(len(cells), bool), matches(texts, r"[.,]\d{2,}00$"))[
        1
    ]
    cells.put("amount", pc.if_else(may_be_id, None, texts))
    cells.put("nft_id", pc.if_else(may_be_id, texts, None))
    if (is_doubtful := may_be_id & ~is_padded).any():
        column = cells.column("amount_or_id")
        cells.skip(is_doubtful, "whose number may be an amount or an NFT's id")
        cells.context.report.note(
            f"Whole numbers of unknown tokens in {column!r} were left out. Ingest the file again with "
            f"{column_option('amount', column)} if it has no NFTs, "
            f"or with {column_option('nft_id', column)} if it has only NFTs."
        )


def _of_nfts(cells: Cells, name: str, texts: pa.Array) -> pa.Array:
    """An NFT without an amount is one of it. But many tables have a `token_id` that names no NFT."""
    ids, column = cells.text("nft_id"), cells.column("nft_id")
    if cells.layout.format is PLAIN and "nft_id" not in cells.options.columns and "nft" not in column.lower():
        if_not, if_so = column_option("nft_id"), column_option("nft_id", column)
        advice = f"so it may be no NFT. Give {if_so} if it is one, or {if_not} if it is not"
        is_number = matches(ids, rf"^(\d+(\.0)?|0x[0-9a-f]+)$|{ROUNDED}") & ~matches(ids, EVM_ADDRESS)
        cells.refuse(~is_null(ids) & ~is_number, "nft_id", f"is not a number, {advice}")
        cells.refuse(~is_null(ids) & matches(texts, _FRACTION), "nft_id", f"moves in fractions, {advice}")
        others = (cells.layout.header[index] for index in cells.layout.other_columns)
        unread = next((other for other in others if re.search("(?i)amount|value|quant", other)), None)
        if unread and name not in cells:
            cause = f"has no amount. If {unread!r} holds it, give {column_option('amount', unread)}"
            cells.refuse(~is_null(ids), "nft_id", f"{cause}; if not, {if_so}")
    return pc.if_else(pc.and_(texts.is_null(), ids.is_valid()), "1", texts)


def decimals_of(cells: Cells) -> pa.Array:
    """For raw amounts: what the file says, else what is known of the asset, else what the option says."""
    decimals = integers(cells, "decimals")
    if decimals.null_count:
        chain = cells.layout.constants.get("chain") or chain_name(cells.options.chain or "") or None
        contracts = cells.account("asset_contract", required=False).dictionary_encode()
        tokens = [known_token(chain, contract) for contract in contracts.dictionary.to_pylist()]
        known = pa.array([token and token.decimals for token in tokens], pa.int64()).take(contracts.indices)
        of_coin = pc.if_else(contracts.is_null(), integers(cells, "coin_decimals"), None)
        decimals = pc.coalesce(decimals, known, of_coin, pa.scalar(cells.options.decimals, pa.int64()))
    return pc.if_else(cells.text("nft_id").is_valid(), 0, decimals)


def _given_decimals(cells: Cells) -> pa.Array:
    return pc.coalesce(integers(cells, "decimals"), pa.scalar(cells.options.decimals, pa.int64()))


def _from_raw_units(cells: Cells) -> pa.Array:
    def is_wanted() -> Mask:
        return is_null(cells.text("amount"))

    # One nameless token in an explorer's reply must not keep the rest of the file out.
    if "decimals" in cells.layout.indices and not cells.layout.format.uses_lookups:
        impossible = r"^(-\d+|25[6-9]|2[6-9]\d|[3-9]\d\d|\d{4,})$"
        cells.skip(matches(cells.text("decimals"), impossible), "of tokens with impossible decimals")
        cells.skip(
            is_wanted() & is_null(decimals_of(cells)), "of tokens whose decimals are unknown (see --decimals)"
        )
    if "amount" in cells:
        cells.put("raw_amount", pc.if_else(is_wanted(), cells.raw("raw_amount"), None))
    texts, decimals = decimal_texts(cells, "raw_amount"), decimals_of(cells)
    cells.refuse(is_null(decimals) & ~is_null(texts), "raw_amount", f"is in raw units. {_SAY_UNITS}")
    advice = column_option("amount", cells.column("raw_amount"))
    cells.refuse(
        matches(texts, _FRACTION), "raw_amount", f"has a fraction, so is not raw units. Try {advice}"
    )
    if cells.delimiter and may_hold(cells.text("raw_amount"), "E+"):
        cells.context.report.note(
            "A spreadsheet has rounded amounts to a few digits. The original file is exact."
        )
    return scaled(cells, texts, decimals)


def _as_given(cells: Cells, name: str) -> pa.Array:
    """In a table of unknown make, only a column with no fraction anywhere can be raw units."""
    texts = decimal_texts(cells, name)
    if name not in cells or (name == "amount" and _is_as_typed(cells)):
        return texts
    has_fraction = matches(texts, _FRACTION)
    may_be_raw = cells.settle("whole amounts", has_fraction, ~has_fraction)[1] & is_null(cells.text("nft_id"))
    if not may_be_raw.any() or cells.options.decimals == 0:
        return texts
    decimals = _given_decimals(cells)
    if cells.options.decimals or ("decimals" in cells and name == "value"):
        decimals = pc.if_else(may_be_raw, decimals, 0)
        cells.require(decimals, "decimals")
        cells.context.report.note(
            f"Column {cells.column(name)!r} was read as raw units where it has no fractions."
        )
        return scaled(cells, texts, decimals)
    suspect = _looks_raw(cells, name, texts) | as_mask(pc.greater(decimals, 0))
    cells.refuse(may_be_raw & suspect, name, f"may be in raw units. {_SAY_UNITS}")
    return texts


def _looks_raw(cells: Cells, name: str, texts: pa.Array) -> Mask:
    is_long, is_long_for_money = (
        as_mask(pc.greater_equal(pc.binary_length(texts), digits)) for digits in _SUSPECT_DIGITS[name]
    )
    is_token, sender = ~is_null(cells.text("asset_contract")), cells.account("sender")
    is_other_chain = matches(sender, _OTHER_ADDRESS)
    is_money = matches(cells.text("asset"), _MONEY) | (is_null(cells.text("asset")) & is_other_chain)
    suspect = (is_long | is_token) if name == "value" else (is_long & ~is_token)
    return (suspect | (is_money & is_long_for_money)) & (matches(sender, EVM_ADDRESS) | is_other_chain)
