"""Compresses what is stored.

A mail is too short to teach zstd much, so a dictionary of common words saves an eighth. One that
was trained on the user's own mail would save more, but would keep words of mail that is deleted.
"""

import threading
from functools import cache, cached_property
from pathlib import Path

import zstandard


@cache
def _dictionary() -> zstandard.ZstdCompressionDict:
    """Every index depends on this file, so it must never change. eval/dictionary.py made it."""
    return zstandard.ZstdCompressionDict(Path(__file__).with_name("words.zdict").read_bytes())


class _Codecs(threading.local):
    """One pair of codecs for each thread, since they are costly and not thread-safe."""

    @cached_property
    def compressor(self) -> zstandard.ZstdCompressor:
        return zstandard.ZstdCompressor(level=3, dict_data=_dictionary())

    @cached_property
    def decompressor(self) -> zstandard.ZstdDecompressor:
        """It also reads what was compressed without the dictionary."""
        return zstandard.ZstdDecompressor(dict_data=_dictionary())


_codecs = _Codecs()


def compress(data: bytes) -> bytes:
    return _codecs.compressor.compress(data)


def decompress(data: bytes) -> bytes:
    return _codecs.decompressor.decompress(data)
