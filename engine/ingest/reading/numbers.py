"""Numbers as people and spreadsheets write them, kept exact."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.ingest.names import rewrite_each
from engine.ingest.reading.cells import Cells, Mask, as_mask, cast_if_all_fit, matches
from engine.store import may_hold

AS_A_FLOAT = r"([.,]0+)?(e\+0+)?"
"""What follows a 1 or a 0 that was saved as a float, as in 1.0 and 1.00E+00."""

_NUMBER_FIELDS = ("amount", "amount_out", "value", "value_usd", "unit_price", "fee", "usd")
_PLAIN = r"^(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?$"
_PARTS = r"^(?P<whole>\d*)\.?(?P<fraction>\d*)(?:[eE]\+?(?P<exponent>-?\d+))?$"
_NO_NUMBER = r"^(n/?a|nan|null|none|-+)$"
_UNIT = r"\s+(?P<unit>\pL*\p{Lu}{2}[\pL\d.]*)$"
_CURRENCY_SIGNS = {"$": "USD", "\u20ac": "EUR", "\u00a3": "GBP"}
_SIGN = f"(US)?[{''.join(_CURRENCY_SIGNS)}]"
_DECORATION = rf"{_UNIT}|^\+|^{_SIGN}\p{{Zs}}*|\p{{Zs}}*{_SIGN}$"
_ACCOUNTANTS_ZERO = rf"^({_SIGN}\p{{Zs}}*-|-\p{{Zs}}*{_SIGN})$"
# Forty digits are an address.
_HEX = r"^0x([0-9a-fA-F]{1,39}|[0-9a-fA-F]{41,64})$"
_SPACED_THOUSANDS = r"[\p{Zs}'\x{2019}](\d{3})"
_EITHER_MARK = r"^[1-9]\d{0,2}[.,]\d{3}$"
_POINT = r"^(\d*\.\d+(e[+-]?\d+)?|[1-9]\d{0,2}(,\d{3})+(\.\d*)?)$"
_COMMA = r"^(\d*,\d+(e[+-]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d*)?)$"


def decimal_texts(cells: Cells, name: str) -> pa.Array:
    """A field of non-negative numbers as plain decimal text, null where empty."""
    texts = cells.text(name)
    if _is_typed(cells, name):
        values = cells.raw(name).cast(pa.float64(), safe=False)
        cells.refuse(as_mask(pc.less(values, 0)), name, "is negative")
        cells.refuse(as_mask(pc.is_inf(values)), name, "is not a number")
        texts = pc.if_else(pc.is_nan(values), None, pc.ascii_ltrim(texts, "-"))
    elif cells.delimiter == ";" or cells.options.decimal_mark == "," or not _all_plain(texts):
        texts = _tidy(cells, name, texts)
    if not may_hold(texts, "e", "E"):
        return texts
    has_exponent = as_mask(pc.or_(pc.match_substring(texts, "e"), pc.match_substring(texts, "E")))
    return _without_exponents(texts, has_exponent)


def floats(cells: Cells, name: str) -> pa.Array:
    """`decimal_texts` where exactness does not matter."""
    if name not in cells:
        return pa.nulls(len(cells), pa.float64())
    values = cells.raw(name)
    values = (values if pa.types.is_floating(values.type) else decimal_texts(cells, name)).cast(pa.float64())
    cells.refuse(as_mask(pc.or_(pc.less(values, 0), pc.is_inf(values))), name, "is not an amount")
    return pc.if_else(pc.is_nan(values), None, values)


def integers(cells: Cells, name: str) -> pa.Array:
    if (numbers := cast_if_all_fit(cells.raw(name), pa.int64())) is not None:
        return numbers
    texts = cells.text(name)
    texts = _without_exponents(texts, matches(texts, r"^\d\.?\d*e\+?\d\d?$"))
    texts = pc.replace_substring_regex(texts, r"[.,]0{1,2}$|[,.\s\p{Zs}']", "")
    texts = pc.if_else(matches(texts, _NO_NUMBER), None, texts)
    cells.refuse(
        ~matches(texts.fill_null("0"), r"^(\d{1,18}|0x[0-9a-f]{1,15})$"), name, "is not a whole number"
    )
    return texts.cast(pa.int64())


def units(cells: Cells, name: str) -> pa.Array:
    """The symbol after an amount such as `0.25 ETH`."""
    if _is_typed(cells, name) or not may_hold(texts := cells.text(name), " "):
        return pa.nulls(len(cells), pa.string())
    return pc.struct_field(pc.extract_regex(texts, _UNIT), "unit")


def currencies(cells: Cells, name: str) -> pa.Array:
    """The currency of an amount such as `$1,500.00` or `20 EUR`."""
    unit = units(cells, name)
    found = pc.if_else(pc.is_in(unit, pa.array(_CURRENCY_SIGNS.values())), unit, None)
    if not _is_typed(cells, name) and may_hold(texts := cells.text(name), *_CURRENCY_SIGNS):
        for sign, currency in _CURRENCY_SIGNS.items():
            found = pc.if_else(pc.match_substring(texts, sign), currency, found)
    return found


def from_hex(texts: pa.Array) -> pa.Array:
    """Nodes write numbers as 0x1a."""
    if not may_hold(texts, "x"):
        return texts
    return rewrite_each(texts, pc.match_substring_regex(texts, _HEX), lambda text: str(int(text, 16)))


def shift_point(texts: pa.Array, decimals: pa.Array | int) -> pa.Array:
    """Divide decimal text by ten to the power `decimals`, digit for digit, and drop any exponent."""
    parts = pc.extract_regex(texts, _PARTS)
    whole, fraction, exponent = (pc.struct_field(parts, index) for index in range(3))
    digits = pc.binary_join_element_wise(whole, fraction, "")
    exponent = pc.if_else(pc.equal(exponent, ""), "0", exponent).cast(pa.int64())
    shifts = pc.subtract(pc.add(pc.utf8_length(fraction), decimals), exponent).fill_null(0).to_numpy()
    for shift in np.unique(shifts).tolist():
        rows = shifts == shift
        moved = pc.binary_join_element_wise(digits.filter(rows), "0" * -shift, "")
        if shift > 0:
            moved = pc.binary_replace_slice(pc.ascii_lpad(moved, shift, "0"), -shift, -shift, ".")
            moved = pc.ascii_rtrim(pc.ascii_rtrim(moved, "0"), ".")
        digits = pc.replace_with_mask(digits, rows, moved)
    return pc.replace_substring_regex(pc.ascii_ltrim(digits, "0"), r"^(\.|$)", r"0\1", max_replacements=1)


def _without_exponents(texts: pa.Array, rows: Mask) -> pa.Array:
    return pc.replace_with_mask(texts, rows, shift_point(texts.filter(rows), 0)) if rows.any() else texts


def _is_typed(cells: Cells, name: str) -> bool:
    kind = cells.raw(name).type
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def _all_plain(texts: pa.Array) -> bool:
    return bool(matches(texts, _PLAIN).sum() == len(texts) - texts.null_count)


def _bare(texts: pa.Array) -> pa.Array:
    texts = pc.if_else(matches(texts, _ACCOUNTANTS_ZERO), "0", from_hex(texts))
    texts = pc.replace_substring_regex(pc.if_else(matches(texts, _NO_NUMBER), None, texts), _DECORATION, "")
    return pc.replace_substring_regex(texts, _SPACED_THOUSANDS, r"\1")


def _tidy(cells: Cells, name: str, texts: pa.Array) -> pa.Array:
    texts = _bare(texts)
    cells.refuse(matches(texts, r"^[-(\x{2212}].*[1-9]"), name, "is negative")
    either = matches(texts, _EITHER_MARK)
    has_comma = matches(texts, _COMMA) & ~either
    cells.refuse(~(has_comma | matches(texts.fill_null("0"), f"{_PLAIN}|{_POINT}")), name, "is not a number")
    if either.any():
        has_comma |= either & _files_with_decimal_commas(cells, name, texts, either)
    with_comma = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    texts = pc.if_else(has_comma, with_comma, pc.replace_substring(texts, ",", ""))
    cells.refuse(~matches(texts.fill_null("0"), _PLAIN), name, "is not a number")
    return texts


def _files_with_decimal_commas(cells: Cells, name: str, texts: pa.Array, either: Mask) -> Mask:
    """`1,234` and `1.234` are read as the file's other numbers are written."""
    if cells.options.decimal_mark:
        return np.full(len(cells), cells.options.decimal_mark == ",")
    point, comma = np.zeros((2, len(cells)), bool)
    # The column's own habit counts first.
    for other in filter(cells.__contains__, dict.fromkeys((name, *_NUMBER_FIELDS))):
        values = _bare(cells.text(other))
        clear = ~matches(values, _EITHER_MARK)
        shown = cells.settle(
            f"comma in {other}", matches(values, _POINT) & clear, matches(values, _COMMA) & clear
        )
        undecided = ~(point | comma)
        point, comma = point | (shown[0] & undecided), comma | (shown[1] & undecided)
    if cells.delimiter != ";":
        point |= cells.layout.format.has_thousands_commas | ~matches(texts, ",")
    cells.refuse(
        either & ~point & ~comma,
        name,
        "could be thousands or a fraction. Say which with --decimal-mark . or --decimal-mark ,",
    )
    return comma
