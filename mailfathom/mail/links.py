"""Takes tracking out of links, and keeps long ones out of the text but within reach."""

import re
from urllib.parse import unquote

MAX_LENGTH = 80
_URL = re.compile(r"""https?://[^\s<>"]*[^\s<>".,;:!?')\]]""")
_HOST = re.compile(r"https?://(?:[^/?#@]*@)?(?:www\.)?([\w.-]{0,80})", re.I)
_TRACKER = re.compile(
    r"(utm_\w+|mc_[ce]id|(fb|g|d|ms|tw|tt|y)clid|[gw]braid|mkt_tok|_hs(enc|mi)|hsctatracking"
    r"|vero_\w+|oly_\w+|_ke|_kx|ck_subscriber_id|ml_subscriber\w*|trk\w*|igshid|s_cid|sc_\w+"
    r"|(pk|mtm)_\w+|elq\w*|_branch_match_id|tracking_?id|et_[cr]id)=",
    re.I,
)
# These redirectors carry their target in the clear.
_REDIRECT = re.compile(
    r"https://(?:[\w.]+\.safelinks\.protection\.outlook\.com/|www\.google\.com/url)"
    r"\?(?:[^#]*?&)?(?:url|q)=(http[^&#]+)"
)


class Links:
    """The links that were taken out of one body, numbered from 1."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    @property
    def targets(self) -> list[str]:
        return list(self._numbers)

    def shorten_all(self, text: str) -> str:
        return _URL.sub(self._shorten, text) if "://" in text else text

    def _shorten(self, found: re.Match[str]) -> str:
        url = _without_trackers(found[0])
        return url if len(url) <= MAX_LENGTH else f"[link {self._number(url)}: {_host(url)}]"

    def after_label(self, label: str, href: str) -> str:
        """Return what to write after the text of an HTML link."""
        if not _HOST.match(href):
            return ""
        url = _without_trackers(href)
        if _bare(_without_trackers(label)) == _bare(url):
            return ""
        if url == href and len(url) <= MAX_LENGTH:
            return f" ({url})"
        return f" [link {self._number(url)}]"

    def keep(self, href: str) -> None:
        """Number a link that has no text, so that it is still listed among the targets."""
        if _HOST.match(href):
            self._number(_without_trackers(href))

    def _number(self, url: str) -> int:
        return self._numbers.setdefault(url, len(self._numbers) + 1)


def _without_trackers(url: str) -> str:
    if redirect := _REDIRECT.match(url):
        url = "".join(filter(str.isprintable, unquote(redirect[1]))).replace(" ", "%20")
    address, hash_sign, fragment = url.partition("#")
    path, _, query = address.partition("?")
    parameters = query.split("&")
    kept = [item for item in parameters if not _TRACKER.match(item.removeprefix("amp;"))]
    if kept == parameters:
        return url
    query = "?" + "&".join(kept) if kept else ""
    return f"{path}{query}{hash_sign}{fragment}"


def _host(url: str) -> str:
    found = _HOST.match(url)
    return found[1] if found else ""


def _bare(url: str) -> str:
    return url.split("://", 1)[-1].removeprefix("www.").rstrip("/")
