"""Keeping text from running as a spreadsheet formula, in a way that reading the file back undoes."""

import pyarrow as pa
import pyarrow.compute as pc

# Where the list separator is a semicolon, a spreadsheet starts a new cell at one, quoted or not.
_CELL_START = r"(^|;)"
_FORMULA = r"""(['"\s\p{Z}\x{FEFF}]*[=+\-@\t\r\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"""


def guard_formulas(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before whatever a spreadsheet could take for a formula."""
    return pc.replace_substring_regex(texts, _CELL_START + _FORMULA, r"\1'\2")


def unguard_formulas(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """The inverse of `guard_formulas`."""
    return pc.replace_substring_regex(texts, f"{_CELL_START}'{_FORMULA}", r"\1\2")
