"""Arrays on disk, mapped into memory, which threads and cluster workers fill and read alike."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike, NDArray

from engine.store import reading


@dataclass(frozen=True)
class Arrays:
    """A folder of `.npy` files. Each access maps the file anew, so memory is let go when a task ends."""

    folder: Path

    def __getitem__(self, name: str) -> NDArray:
        with reading(self._path(name)):
            # Copy-on-write, because torch and Numba want arrays that they could write to.
            return np.asarray(np.load(self._path(name), mmap_mode="c"))

    def __setitem__(self, name: str, array: NDArray) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        np.save(self._path(name), array, allow_pickle=False)

    def allocate(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        np.lib.format.open_memmap(self._path(name), "w+", dtype, tuple(map(int, shape)))

    def write(self, name: str, start: int, rows: NDArray) -> None:
        """Fill rows of an allocated array. A full disk raises here; through a mapping it would kill us."""
        layout = np.load(self._path(name), mmap_mode="r")
        with self._path(name).open("rb+") as file:
            file.seek(layout.offset + int(start) * layout.strides[0])
            file.write(np.ascontiguousarray(rows, layout.dtype).reshape(-1).view(np.uint8))

    def join(self, name: str, pieces: Iterable[NDArray], length: int) -> None:
        """Store the pieces, of `length` rows in all, as one array."""
        start = 0
        for number, piece in enumerate(pieces):
            if number == 0:
                self.allocate(name, (length, *piece.shape[1:]), piece.dtype)
            self.write(name, start, piece)
            start += len(piece)

    def inside(self, name: str) -> "Arrays":
        return Arrays(self.folder / name)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.npy"
