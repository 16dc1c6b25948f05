"""OpenPGP's ASCII armour in the text of a mail (RFC 9580)."""

import re

from mailfathom.model.message import Body, Voice

_ENCRYPTED = "[Encrypted text, which cannot be read here.]"
_MOST_PLAIN_BYTES = 40  # This leaves room for a greeting and a name beside the ciphertext.

_HEADERS = r"(?:[> ]*+(?:[A-Z][A-Za-z]+: .*+)?\n){0,10}+"
_BASE64 = r"(?:[> ]*+[A-Za-z0-9+/=]*+\n)++"
_MESSAGE = re.compile(
    rf"-----BEGIN PGP MESSAGE-----\n{_HEADERS}(?=[> ]*+[A-Za-z0-9+/]{{20}}){_BASE64}"
    r"[> ]*+-----END PGP MESSAGE-----"
)
_SIGNATURE = re.compile(
    rf"-----BEGIN PGP SIGNED MESSAGE-----\n(?:[> ]*+Hash: .*+\n)?"
    rf"|-----BEGIN PGP SIGNATURE-----\n{_HEADERS}{_BASE64}[> ]*+-----END PGP SIGNATURE-----\n?"
)


def without_ciphertext(text: str) -> str:
    return _MESSAGE.sub(_ENCRYPTED, text) if "-----BEGIN PGP" in text else text


def is_all_encrypted(body: Body) -> bool:
    """Tell an encrypted mail from one that shows some ciphertext in order to talk about it."""
    if _ENCRYPTED not in body.text:
        return False
    own = body.spoken_by(Voice.OWN)
    plain_text = own.replace(_ENCRYPTED, "").strip()
    return _ENCRYPTED in own and len(plain_text.encode()) <= _MOST_PLAIN_BYTES


def signature_armour(text: str) -> list[tuple[int, int]]:
    """Return the ranges of the armour that an inline signature has put around the text."""
    if "-----BEGIN PGP" not in text:
        return []
    return [found.span() for found in _SIGNATURE.finditer(text)]
