"""Taking back files that format 1 read, as far as their rows can be told from those of others."""

from engine.chains.words import FRAUD, meaning
from engine.errors import LedgerhoundError
from engine.ingest.report import base_name, title_of
from engine.ingest.side_tables import put_frame
from engine.ingest.storing.readings import Entry, Readings
from engine.store import AS_READ, UNRECORDED

# Format 1 mixed the rows of all files of these kinds in these tables.
_MIXED = {
    ("transfers", "sales", "nfts", "edges"): ("market", "nfts", "coverage"),
    ("labels", "classes"): ("labels", "tags"),
    ("prices",): ("prices",),
    ("offers",): ("offers",),
}


def release_unrecorded(readings: Readings, entries: list[Entry]) -> list[int]:
    """Give up what files of format 1 brought, where that can be told. Returns readings of legs that go."""
    change, transfers = readings.change, []
    for kinds, tables in _MIXED.items():
        going, staying = (
            [e for e in log if not e["reading"] and e["kind"] in kinds] for log in (entries, readings.log)
        )
        if not going:
            continue
        # Its rows get a reading of their own, which is then taken back like any other.
        (number,) = change.new_readings(1)
        readings.withdrawn.add(number)
        names = {base_name(entry["file"]) for entry in going}
        is_told = not staying
        for table in tables:
            rows = readings.stored(table)
            is_theirs = rows.reading == UNRECORDED
            if staying or table == "tags":
                by_name = rows.source.isin(names) if "labels" in kinds else False
                is_theirs &= by_name if staying else ~rows.source.str.endswith("name tag")
                is_told |= bool(is_theirs.any())
            put_frame(change, AS_READ[table], rows.assign(reading=rows.reading.mask(is_theirs, number)))
        if not is_told and any(entry["added"] for entry in going):
            raise LedgerhoundError(
                f"{going[0]['file']} was read by an earlier Ledgerhound, which kept no record of its rows. "
                "Add the file again, and it can then be removed."
            )
        if "transfers" in kinds and not staying:
            transfers = [UNRECORDED]
            change.put_table("earlier_valuations", change.ledger.table("earlier_valuations")[:0])
    return transfers


def release_mistaken_lists(readings: Readings) -> None:
    """Format 1 took every bare list for fraud. One that is now passed over may never have been meant so."""
    passed_over = {base_name(file.name) for file in readings.report.files if file.kind == "empty"}
    mistaken = []
    for entry in readings.log:
        if not entry["reading"] and entry["kind"] == "labels" and base_name(entry["file"]) in passed_over:
            if meaning(title_of(entry["file"])) in (None, FRAUD):
                readings.report.note(
                    f"{entry['file']} was once read as a list of fraud accounts, and those labels stay. "
                    "If it is not one, remove it from the workspace."
                )
            elif entry["added"]:
                mistaken.append(entry)
                readings.report.note(f"{entry['file']} is no longer taken for a list of fraud accounts.")
    readings.forget(mistaken)
    release_unrecorded(readings, mistaken)
