"""Whether a row took effect. A status that is not known is never taken for success."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from engine.ingest.names import normalise_hashes
from engine.ingest.options import column_option
from engine.ingest.reading.cells import Cells, Mask, as_mask, matches
from engine.ingest.reading.numbers import AS_A_FLOAT
from engine.store import may_hold, reference_keys

_FAILED, _PENDING = "failed", "pending"
_SUCCESS = re.compile(
    rf"1{AS_A_FLOAT}|0x0*1|true|t|yes|y|ok|wahr|vrai|succe(ss|ssful|eded)|sucess|complete(d)?|confirmed|"
    r"done|finali[sz]ed|finished|executed|settled|mined|sent|received|paid|posted|processed|credited|valid|"
    # Etherscan's words for a transaction that held, though a call inside it failed.
    r"error ?\(1\)|error in internal.*"
)
_FAILURE = re.compile(
    rf"(0{AS_A_FLOAT}|0x0+|false|f|no|n|falsch|faux)$|fail|err|revert|reject|cancel|drop|declin|denied|"
    r"expir|revers|replaced|unsuccess|not success|invalid|illegal|bad |out of|time ?out|timed out|abort|void|"
    r".* (fail(ed|ure)?|reverted|error)\b"
)
_WAITING = re.compile(r"\(?(pending|unconfirmed|confirming|queued|processing|in progress|submitted|waiting)")
_NAMED_STATUSES = 5


def skip_unsuccessful(cells: Cells) -> None:
    if "error" in cells:
        _skip_failed(cells, matches(cells.text("error"), f"^(1{AS_A_FLOAT}|true|t|yes|wahr|vrai)$"))
    for name in ("result", "status", "parent_status"):
        if name in cells:
            _skip_by_status(cells, name)
    if pa.types.is_string(cells.raw("block").type) and may_hold(cells.raw("block"), "ending"):
        cells.skip(matches(cells.text("block"), _PENDING), _PENDING)


def _skip_by_status(cells: Cells, name: str) -> None:
    outcomes = {status: _outcome(status) for status in cells.text(name).drop_null().unique().to_pylist()}

    def rows(*statuses: str) -> Mask:
        return as_mask(pc.is_in(cells.text(name), pa.array(statuses)))

    if failed := [status for status, outcome in outcomes.items() if outcome == _FAILED]:
        _skip_failed(cells, rows(*failed))
    if pending := [status for status, outcome in outcomes.items() if outcome == _PENDING]:
        cells.skip(rows(*pending), _PENDING)
    if unknown := [status for status, outcome in outcomes.items() if outcome is None]:
        for status in unknown[:_NAMED_STATUSES]:
            cells.skip(rows(status), f"with the unknown status {status[:40]!r}")
        cells.skip(rows(*unknown), "with other unknown statuses")
        cells.context.report.note(
            f"Rows whose status is not known were left out. If column {cells.column(name)!r} does not say "
            f"whether a transfer succeeded, ingest the file again with {column_option(name)} to ignore it."
        )


def _outcome(status: str) -> str | None:
    words = status.lower().replace("_", " ").strip(" .!")
    if _SUCCESS.fullmatch(words) or words in ("nan", "null", "none", "n/a", "-"):
        return "succeeded"
    return _FAILED if _FAILURE.match(words) else _PENDING if _WAITING.match(words) else None


def _skip_failed(cells: Cells, rows: Mask) -> None:
    """Other files' rows may show no sign that their transaction failed, so the workspace is told."""
    format = cells.layout.format
    if rows.any() and format.history and format.constants.get("source_id") == "transaction":
        keys = reference_keys(normalise_hashes(cells.text("tx_hash")))
        failures = pa.table({"key": keys, "source": cells.sources})
        cells.context.failures.append(failures.filter(rows & (keys != 0)))
    cells.skip(rows, _FAILED)
