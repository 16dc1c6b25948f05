"""The different ways of writing one address."""

import re
import unicodedata

_PUNYCODE_LABEL = re.compile(r"(?<![^@.])xn--([a-z0-9-]+)")
_GMAIL = ("gmail.com", "googlemail.com")


def canonical(address: str) -> str:
    """Return the form in which addresses are compared: lower case, with the domain in Unicode."""
    address = address.lower()
    if "xn--" in address:
        address = _PUNYCODE_LABEL.sub(_decoded_label, address)
    return address if address.isascii() else unicodedata.normalize("NFC", address)


def _decoded_label(label: re.Match[str]) -> str:
    try:
        return label[1].encode().decode("punycode").encode().decode()
    except UnicodeError:
        return label[0]


def mailbox_of(address: str) -> str:
    """Return the address that mail for this one ends up at: kim@ for kim+shop@ (RFC 5233)."""
    local, at, domain = canonical(address).rpartition("@")
    local = local.partition("+")[0] or local
    if domain in _GMAIL:  # Gmail ignores dots, and has two domains.
        return f"{local.replace('.', '')}@{_GMAIL[0]}"
    return f"{local}{at}{domain}"


def has_tag(address: str) -> bool:
    return "+" in address.rpartition("@")[0]


def reaches(address: str, owner: str) -> bool:
    """Tell whether `address` is `owner`, or `owner` with a +tag."""
    if has_tag(owner):
        return canonical(address) == canonical(owner)
    return mailbox_of(address) == mailbox_of(owner)
