"""Keeping freed memory for the next array, since every fresh page costs a fault."""

import ctypes
import os
import platform
import sys

_MB = 1 << 20
# For glibc's `mallopt`: M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX.
_GLIBC_SETTINGS = {-1: 512 * _MB, -3: 32 * _MB, -8: 1}


def reuse_freed_memory() -> None:
    """For a process of our own, before it imports Arrow. Others' programs keep their own settings."""
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")  # Arrow's allocator; in milliseconds
    if _has_glibc():
        for setting, value in _GLIBC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, value)


def release_freed_memory() -> None:
    """Between stages of long work, since what one has freed lies in pieces that may not suit the next."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def _has_glibc() -> bool:
    # Elsewhere, `libc_ver` searches Python's own program file, which the Microsoft Store's cannot open.
    return sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
