"""How hashes are written: as ids for users, and as 64-bit keys for the index."""

import re
from base64 import b32decode, b32encode
from hashlib import sha256

STORED_ID = re.compile(r"[a-z2-7]{16}")
THREAD_ID = re.compile(r"[a-z2-7]{13}")


def key_of(text: str) -> int:
    """Return the 64-bit key of a Message-ID, an address, a subject or a passage.

    Thread ids are made from these keys, so changing the hash would change every thread id.
    """
    return integer(sha256(text.encode("utf-8", "replace")).digest())


def thread_id(key: int) -> str:
    return base32(key.to_bytes(8, signed=True))


def thread_key(thread_id: str) -> int:
    return integer(b32decode(f"{thread_id}===", casefold=True))


def base32(data: bytes) -> str:
    return b32encode(data).decode().rstrip("=").lower()


def integer(digest: bytes) -> int:
    return int.from_bytes(digest[:8], signed=True)
