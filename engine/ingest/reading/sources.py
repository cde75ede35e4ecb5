"""Finding the files behind paths, and opening them whether or not they are compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import chardet
import pyarrow as pa

from engine.errors import LedgerhoundError
from engine.ingest.limits import FREE_EXPANSION_MB, MAX_DOCUMENT_MB, MAX_EXPANSION, MB
from engine.store import is_workspace

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.input_stream, compression="zstd"),
}
CONTAINERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "text"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".yaml", ".yml"), "yaml"),
}
SUFFIXES = tuple(suffix[1:] for suffix in (*CONTAINERS, *_DECOMPRESSORS, ".zip"))
"""The endings of the files that are read from a folder."""

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_BYTES = 4 * MB
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,
    pa.ArrowException,
)


@dataclass(frozen=True)
class Source:
    """One file, or one member of a zip archive."""

    path: Path
    size: int  # as stored
    role: str | None = None  # "labels" or "prices", where the user said so
    asset: str | None = None  # what the prices are of
    member: str | None = None
    was_named: bool = True  # rather than found in a folder or archive

    @property
    def name(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def container(self) -> str | None:
        inner = PurePath(self.name.lower())
        suffix = (inner.with_suffix("") if inner.suffix in _DECOMPRESSORS else inner).suffix
        return CONTAINERS.get(suffix, "text" if self.was_named else None)

    @property
    def is_compressed(self) -> bool:
        return self.member is not None or self.path.suffix.lower() in _DECOMPRESSORS

    def open(self) -> IO[bytes]:
        if not self.is_compressed:
            return self.path.open("rb")
        return io.BufferedReader(_Decompressed(self))

    def detect_encoding(self) -> str:
        with self.open() as stream:
            sample = stream.read(_SAMPLE_BYTES)
        return (
            chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
            or "utf-8"
        )

    def read_whole(self) -> bytes:
        with self.open() as stream:
            content = stream.read(MAX_DOCUMENT_MB * MB + 1) if self.is_compressed else b""
            if max(len(content), self.size) > MAX_DOCUMENT_MB * MB:
                raise self.refusal(f"larger than the limit of {MAX_DOCUMENT_MB} MB for its kind. Split it.")
            return content or stream.read()

    def check_expansion(self, unpacked: int, stored: int) -> None:
        if unpacked > max(stored * MAX_EXPANSION, FREE_EXPANSION_MB * MB):
            raise self.refusal(
                f"expands to over {MAX_EXPANSION} times its size, the limit. If it is real data, unpack it."
            )

    def refusal(self, cause: str, row: int | None = None) -> LedgerhoundError:
        return LedgerhoundError(f"{self.name}{f', row {row}' if row else ''}: {cause}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Name the file in whatever goes wrong while it is read."""
        try:
            yield
        except UnicodeError as error:
            raise self.refusal(
                f"not {getattr(error, 'encoding', 'the expected')} text. Save it as UTF-8, "
                "or name its encoding, as in --encoding cp1252."
            ) from error
        except RecursionError as error:
            raise self.refusal("nested too deeply to be data.") from error
        except _DAMAGE as error:
            raise self.refusal(f"cannot be read: {str(error)[:300]}") from error


class _Decompressed(io.RawIOBase):
    """A source's content, cut off where it outgrows what real data compresses from."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._given = 0
        self._streams: list[Any] = []
        if source.member:
            with zipfile.ZipFile(source.path) as archive:
                self._streams.append(archive.open(source.member))
        else:
            self._streams.append(source.path.open("rb"))
        if decompress := _DECOMPRESSORS.get(PurePath(source.name.lower()).suffix):
            self._streams.append(decompress(self._streams[0]))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._streams[-1].readinto(buffer)
        self._given += count
        # Measured against what has been read so far, so that a large bomb fails as soon as a small one.
        stored = self._source.size if self._source.member else self._streams[0].tell()
        self._source.check_expansion(self._given, stored)
        return count

    def close(self) -> None:
        for stream in reversed(self._streams):
            stream.close()
        super().close()


def find_sources(path: Path | str, role: str | None = None, asset: str | None = None) -> list[Source]:
    """A file, or all under a folder, with archives opened. Hidden files and workspaces are passed over."""
    path = Path(path).expanduser()
    if not path.exists():
        raise LedgerhoundError(f"{path} does not exist.")
    sources = []
    for file in _files_under(path) if path.is_dir() else [path]:
        if not file.is_file():
            raise LedgerhoundError(f"{file} is not a regular file. Save the data to a file first.")
        source = Source(file, file.stat().st_size, role, asset, was_named=file == path)
        sources += _members(source) if file.suffix.lower() == ".zip" else [source]
    if not any(source.container for source in sources):
        raise LedgerhoundError(f"{path} holds no data files ({', '.join(SUFFIXES)}).")
    return sources


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def _files_under(folder: Path) -> Iterator[Path]:
    if is_workspace(folder):
        return
    for path in sorted(folder.iterdir()):
        if _is_hidden(path.name):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files_under(path)


def _members(source: Source) -> list[Source]:
    with source.reading(), zipfile.ZipFile(source.path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
    source.check_expansion(sum(member.file_size for member in files), source.size)
    if any(member.flag_bits & 1 for member in files):
        raise source.refusal("protected by a password. Unpack it first.")
    return [
        replace(source, member=member.filename, size=member.compress_size, was_named=False)
        for member in files
        if not any(map(_is_hidden, PurePath(member.filename).parts))
    ]
