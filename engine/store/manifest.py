"""The one file that says what a workspace holds. Replacing it publishes a change."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from engine.errors import LedgerhoundError

FORMAT = 1
MANIFEST_NAME = "manifest.json"
TRANSACTIONS = "transactions"
"""The kind of workspace whose accounts are transactions with given features, and its transfers edges."""


@dataclass(frozen=True)
class Manifest:
    """File names are relative to the workspace's `data` folder; run ids to its `runs` folder."""

    format: int = FORMAT
    kind: str = "transfers"  # or TRANSACTIONS
    simulated: bool = False
    partition_bits: int = 0
    legs: list[list[str]] = field(default_factory=lambda: [[]])  # each partition's segments
    hashes: list[list[str]] = field(default_factory=lambda: [[]])
    holdings: list[list[str]] = field(default_factory=list)  # sums of the legs, to spare reading them
    tables: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(("transfers", "accounts", "fraud", "normal"), 0)
    )
    checksum: int = 0  # of the transfers' ids, whatever order they came in
    runs: list[str] = field(default_factory=list)  # oldest first
    retired: dict[str, float] = field(default_factory=dict)  # when each replaced file left the manifest

    def files(self) -> set[str]:
        segments = (name for partition in self.legs + self.hashes + self.holdings for name in partition)
        return {*segments, *self.tables.values()}


def read_manifest(root: Path) -> Manifest:
    path = root / MANIFEST_NAME
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise LedgerhoundError(
                f"{root} has workspace format {fields['format']}, and this Ledgerhound reads up to "
                f"{FORMAT}. Upgrade Ledgerhound to open it."
            )
        return Manifest(**fields)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise LedgerhoundError(f"{root} is not a workspace. `ledgerhound ingest` creates one.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise LedgerhoundError(f"{path} is damaged: {error}") from error


def write_manifest(root: Path, manifest: Manifest) -> None:
    draft = root / f"{MANIFEST_NAME}.new"
    draft.write_text(json.dumps(asdict(manifest), indent=1))
    flush(draft)
    draft.replace(root / MANIFEST_NAME)


def flush(path: Path) -> None:
    """Put a file on the disk before the manifest names it, so that a power cut cannot leave it empty."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
