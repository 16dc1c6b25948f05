"""Opaque S/MIME (RFC 8551), where a signed mail and an encrypted one look alike from outside."""

import re

from mailfathom.mail.mime import Part

_MEDIA_TYPE = re.compile(r"application/(x-)?pkcs7-mime")


def is_smime(name: str, media_type: str) -> bool:
    """Tell whether a part wraps a whole mail, rather than a document such as contract.pdf.p7m."""
    if name.lower().endswith(".p7m"):
        return name.lower() == "smime.p7m"
    return bool(_MEDIA_TYPE.match(media_type)) and not name.lower().endswith(".p7c")


def signed_content(part: Part) -> bytes | None:
    """Return the MIME entity that was signed, or None if it is encrypted or damaged.

    The signature is not verified.
    """
    from asn1crypto.cms import ContentInfo  # It is slow to import, and such mail is rare.

    try:
        wrapper = ContentInfo.load(part.content)
        if wrapper["content_type"].native != "signed_data":
            return None
        content = wrapper["content"]["encap_content_info"]["content"].native
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return content if isinstance(content, bytes) else None
