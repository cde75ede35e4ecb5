"""Fetching Elliptic's three files with torch-geometric's dataset."""

import tempfile
import zipfile
from pathlib import Path

from aiohttp import ClientError
from torch_geometric.datasets import EllipticBitcoinDataset

from engine.errors import LedgerhoundError


class _Files(EllipticBitcoinDataset):
    """The dataset's download alone. Its processing would parse the files again, into a pickle."""

    has_download = has_process = False

    def load(self, *_: object) -> None:
        pass


def download_elliptic(folder: Path | str, url: str | None = None) -> list[Path]:
    """The three files in `folder`, downloaded unless they are there. `url` names a mirror."""
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    # A download that is cut short must not leave a file that would later pass for whole.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        dataset = _Files(scratch)
        dataset.url = (url or dataset.url).rstrip("/")
        files = [folder / name for name in dataset.raw_file_names]
        if all(file.exists() for file in files):
            return files
        Path(dataset.raw_dir).mkdir()
        try:
            dataset.download()
            for fetched, file in zip(dataset.raw_paths, files, strict=True):
                Path(fetched).replace(file)
        except (OSError, ValueError, ClientError, zipfile.BadZipFile) as error:
            raise LedgerhoundError(
                f"Elliptic could not be downloaded from {dataset.url} ({type(error).__name__}: {error}). "
                f"If you have its three CSV files, put them in {folder}."
            ) from error
    return files
