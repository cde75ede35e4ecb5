"""A checksum in an Arrow file's footer. The format has none, so a flipped bit would be read as data."""

import mmap
import zlib
from pathlib import Path

_MARK = b"ledgerhound-crc32="
_DIGITS = 8
_TRAILER = 10  # the footer's length, and Arrow's magic

UNSEALED = {b"seal": _MARK + b"0" * _DIGITS}
"""Footer metadata that leaves room for `seal`."""


def seal(path: Path) -> None:
    with path.open("rb+") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        place = _place(content)
        file.seek(place)
        file.write(_checksum(content, place))


def verify_seal(path: Path) -> None:
    """Raise ValueError if the file has changed since it was sealed."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        place = _place(content)
        if place and content[place : place + _DIGITS] != _checksum(content, place):
            raise ValueError("its checksum does not match")


def _place(content: mmap.mmap) -> int:
    """Where the digits are, or 0 in a file without them."""
    footer_size = int.from_bytes(content[-_TRAILER : 4 - _TRAILER], "little")
    mark = content.rfind(_MARK, max(0, len(content) - _TRAILER - footer_size))
    return mark + len(_MARK) if mark >= 0 else 0


def _checksum(content: mmap.mmap, place: int) -> bytes:
    with memoryview(content) as view:
        return b"%08x" % zlib.crc32(view[place + _DIGITS :], zlib.crc32(view[:place]))
