"""Opens bytes that are compressed as a whole, as Dovecot stores mail and as people attach logs."""

import bz2
import gzip
import io
import lzma
import zlib
from typing import IO, cast

import zstandard

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError)


def opened(data: bytes) -> IO[bytes] | None:
    """Return a stream of what `data` holds, or None if it is not compressed."""
    if data.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.open(io.BytesIO(data)))
    if data.startswith(b"BZh") and data[4:10] == b"1AY&SY":
        return bz2.open(io.BytesIO(data))
    if data.startswith(b"\xfd7zXZ\x00"):
        return lzma.open(io.BytesIO(data))
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    return None
