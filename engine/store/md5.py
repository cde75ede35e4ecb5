"""MD5 of many short texts side by side, which is several times as fast as a library's one at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_BLOCK_BYTES = 64
LONGEST = 55  # bytes that fit in one block, beside the end mark and the length

_START = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476)
_SINES = (np.abs(np.sin(np.arange(1, 65))) * 2**32).astype(np.uint32)
_SHIFTS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))
_WORD_ORDERS = ((1, 0), (5, 1), (3, 5), (7, 0))  # each round's stride and start
_MIXES = (
    lambda b, c, d: d ^ (b & (c ^ d)),
    lambda b, c, d: c ^ (d & (b ^ c)),
    lambda b, c, d: b ^ c ^ d,
    lambda b, c, d: c ^ (b | ~d),
)
_OWN_BYTES = np.tri(LONGEST + 1, _BLOCK_BYTES, -1, np.uint8) * np.uint8(255)  # for each size
_ENDINGS = np.eye(LONGEST + 1, _BLOCK_BYTES, dtype=np.uint8) * np.uint8(0x80)
_ENDINGS.view("<u8")[:, -1] = 8 * np.arange(LONGEST + 1)


def second_halves(letters: NDArray[np.uint8], sizes: NDArray[np.integer]) -> NDArray[np.uint64]:
    """The last eight bytes of each digest, as a little-endian number. After RFC 1321.

    `letters` has the texts end to end, and none of their `sizes` is above `LONGEST`.
    """
    blocks = sliding_window_view(np.pad(letters, (0, _BLOCK_BYTES)), _BLOCK_BYTES)[sizes.cumsum() - sizes]
    blocks &= _OWN_BYTES.take(sizes, axis=0)
    blocks |= _ENDINGS.take(sizes, axis=0)
    words = np.ascontiguousarray(blocks.view("<u4").T)
    a, b, c, d = (np.full(len(blocks), start, np.uint32) for start in _START)
    for step, sine in enumerate(_SINES):
        turn = step // 16
        (stride, start), shift = _WORD_ORDERS[turn], _SHIFTS[turn][step % 4]
        a += _MIXES[turn](b, c, d)
        a += words[(stride * step + start) % 16]
        a += sine
        rotated = a << shift
        a >>= 32 - shift
        a |= rotated
        a += b
        a, b, c, d = d, a, b, c
    return np.stack([c + _START[2], d + _START[3]], axis=1).astype("<u4").view("<u8")[:, 0]
