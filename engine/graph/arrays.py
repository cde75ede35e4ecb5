"""Arrays on disk, mapped into memory, which threads and cluster workers fill and read alike."""

import io
import json
import mmap
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray

from engine.store import reading

_HELD: dict[tuple[Path, str], NDArray] = {}
# NumPy reads a header with `ast`, which is not safe across threads before Python 3.11.8.
_PARSING = threading.Lock()


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    by_columns: bool
    dtype: np.dtype
    offset: int


@dataclass(frozen=True)
class Arrays:
    """A folder of `.npy` files. Each access maps the file anew, so memory is let go when a task ends."""

    folder: Path

    def __getitem__(self, name: str) -> NDArray:
        if (held := _HELD.get((self.folder, name))) is not None:
            return held
        path = self._path(name)
        with reading(path), path.open("rb", buffering=0) as file:
            shape, by_columns, dtype, offset = _layout(file)
            # Copy-on-write, because torch and Numba want arrays that they could write to.
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            return np.frombuffer(mapped, dtype, prod(shape), offset).reshape(
                shape, order="F" if by_columns else "C"
            )

    @contextmanager
    def holding(self, *names: str) -> Iterator[None]:
        """Keep arrays mapped through a pass that gathers from all over them, so each page faults once."""
        taken = {(self.folder, name): self[name] for name in names if (self.folder, name) not in _HELD}
        _HELD.update(taken)
        try:
            yield
        finally:
            for key in taken:
                _HELD.pop(key, None)

    def __setitem__(self, name: str, array: NDArray) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        np.save(self._path(name), array, allow_pickle=False)

    def allocate(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        dtype, shape = np.dtype(dtype), tuple(map(int, shape))
        with self._path(name).open("wb") as file:
            npy.write_array_header_1_0(
                file, {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
            )
            file.truncate(file.tell() + prod(shape) * dtype.itemsize)

    def write(self, name: str, start: int, rows: NDArray) -> None:
        self.write_each(name, [(start, rows)])

    def write_each(self, name: str, runs: Iterable[tuple[int, NDArray]]) -> None:
        """Fill rows of an allocated array. A full disk raises here; through a mapping it would kill us."""
        # A buffer that had read ahead would write its stale bytes back over another thread's rows.
        with self._path(name).open("rb+", buffering=0) as raw, io.BufferedWriter(raw) as file:
            (_, *row), _, dtype, offset = _layout(raw)
            for start, rows in runs:
                if list(rows.shape[1:]) != row:
                    raise ValueError(f"Rows of {name} have the shape {row}, not {list(rows.shape[1:])}.")
                file.seek(offset + int(start) * prod(row) * dtype.itemsize)
                file.write(np.ascontiguousarray(rows, dtype).reshape(-1).view(np.uint8).data)

    def columns(self, name: str) -> list[str]:
        with reading(self.folder / f"{name}.json"):
            return json.loads((self.folder / f"{name}.json").read_bytes())

    def name_columns(self, name: str, columns: Iterable[str]) -> None:
        (self.folder / f"{name}.json").write_text(json.dumps(list(columns)))

    def inside(self, name: str) -> "Arrays":
        return Arrays(self.folder / name)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.npy"


def _layout(file: BinaryIO) -> _Layout:
    start = file.read(npy.MAGIC_LEN + 2)
    return _parsed(start + file.read(int.from_bytes(start[npy.MAGIC_LEN :], "little")))


@lru_cache(maxsize=4096)
def _parsed(header: bytes) -> _Layout:
    """Parsing costs more than mapping."""
    file = io.BytesIO(header)
    npy.read_magic(file)
    with _PARSING:
        return _Layout(*npy.read_array_header_1_0(file), len(header))


class BrowsedArrays(Arrays):
    """For reading a few rows at a time: files stay mapped for as long as they are unchanged."""

    def __getitem__(self, name: str) -> NDArray:
        with reading(self._path(name)):
            return _browsed(self, name, self._path(name).stat().st_mtime_ns)


@lru_cache(maxsize=128)
def _browsed(arrays: Arrays, name: str, _version: int) -> NDArray:
    return Arrays.__getitem__(arrays, name)
