"""Recognises by their wording the warning banners and legal notices that mail gateways add.

This knows the usual wordings in a few languages, and so works on a single mail. Any other wording
is learnt from the mailbox, by its repetition (see edges.py).
"""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import islice

from mailfathom.mail.boilerplate.lines import (
    RULE,
    Line,
    lines_after,
    lines_before,
    lines_with,
    quote_depth,
)
from mailfathom.mail.quotes import SUBJECT_LINE
from mailfathom.model.message import Body, Voice

_WRAPPED = 50  # A line of at least this many characters may have been broken by a mailer.
_LONGEST_BANNER, _LONGEST_NOTICE = 600, 3000  # characters
_LONGEST_HEADING = 45
_OPEN_ENDS = (",", " the", " of", " and", " or", " to", " der", " die", " und", " oder", " auf")
_NEAR_AN_EDGE = 300  # characters

# Every banner and notice holds one of these. The slower patterns run only where one is found.
_HINTS = ("extern", "outside", "aka.ms/", "untrusted", "estern", "fuera de", "buiten", "zjqcmq")
_LEGAL_HINTS = ("confiden", "intended ", "vertr", "riservat")
_HINTS_BEYOND_ASCII = ("außerhalb", "extérieur", "utanför", "zewn", "внешн", "外部", "社外", "외부")

_MAIL = r"(?:e-?\s?mail|mail|message|nachricht|courriel|correo|mensaje|mensagem|messaggio|bericht)"
_THIS_MAIL = (
    rf"\b(?:this|diese|ce|cet|este|esta|questa|questo|deze|dit|detta)(?: electronic)? {_MAIL}"
)
_OUTSIDE = (
    r"outside|extern|untrusted|außerhalb|extérieur|fuera de|fora d|estern|buiten|utanför|zewn"
    r"|внешн|外部|社外|외부"
)
_ALARM = (
    r"caution|warning|attention|alert|achtung|vorsicht|warnung|avertissement|prudence|precaución"
    r"|atención|advertencia|cuidado|atenção|attenzione|let op|waarschuwing|varning|uwaga|внимание"
    r"|осторожно|注意|警告|주의|check twice"
)
_LABEL = rf"extern\w* (?:{_MAIL}|sender|absender)|{_MAIL} extern\w*|\[extern\w*\]"
# A banner opens with a word of alarm, a label, or the statement itself.
_BANNER_OPENING = re.compile(
    rf"\W*(?:(?:note|notice|hinweis|aviso)\W+)?(?:{_ALARM}|{_LABEL}|{_THIS_MAIL}|sent by an extern)"
)
_FROM = r"\b(?:from|by|von|de|da|van|från|z|spoza|от|из)\b|originat|provien|来自"
_FROM_OUTSIDE = re.compile(
    rf"(?:{_FROM}).{{0,40}}?(?:{_OUTSIDE})|(?:{_OUTSIDE}).{{0,6}}(?:から|에서)|{_LABEL}"
    r"|внешн\w+ (?:письм|отправ)|外部(?:邮件|郵件|メール)|fuera de|fora d"
)
_ORIGIN = re.compile(
    r"originat\w+ (?:from )?outside|(?:came|comes|is|sent) from (?:an? \w+ )?outside"
    r"|(?:from|by) an external (?:sender|source)"
)
_ADVICE = re.compile(
    r"\blinks?\b|click|attachments|phish|klick|anhänge|cliqu|\bliens\b|enlaces|anexos|allegati"
    r"|bijlagen|länkar|załącznik|ссылк|链接|附件|リンク|添付|링크|첨부|report suspicious"
)
_WARINESS = re.compile(
    r"do not|don't|unless|caution|cautious|care\b|careful|wary|mindful|phish|\bnicht\b|\bkeine?\b"
    r"|\bpas\b|\bno abra|\bnão\b|\bnon\b|\bniet\b|\binte\b|\bnie\b|\bне\b|勿|ないで|마십시오"
)
# These are the same in every language: Microsoft's link to its help, and Proofpoint's markers.
_VENDOR_MARK = re.compile(r"aka\.ms/learnaboutsenderidentification|zjqcmqryfpfpt")

# A gateway asks no questions, and does not speak of itself or address its reader as a friend.
_PERSONAL = re.compile(
    r"\?(?!\S)|？|\bi(?:'[a-z]| (?:am|have|had|was|will|sent|think|do|did|can))\b"
    r"|\b(?:my|ich|mein\w*|mir|du bist|je|mon)\b|(?:to|for|tell|let) me\b|我(?!们)|私"
)

_ABOUT_THIS_MAIL = re.compile(rf"{_THIS_MAIL}|\bthis (?:communication|transmission)")
_LEGAL_SIGNS = [
    re.compile(pattern)
    for pattern in (
        r"confiden|vertraulich|riservat|vertrouwelijk|proprietary",
        r"privileg|protected by law|rechtlich geschützt|secret professionnel",
        r"intended (?:only|solely|exclusively|for|recipient|to be)|sole use|addressee|adressat"
        r"|empfänger|destinat[aá]|geadresseerde",
        r"in error|by mistake|irrtümlich|par erreur|por error|por engano|per errore|abusievelijk",
        r"prohibited|forbidden|unauthori[sz]ed|unbefugt|nicht gestattet|interdit|prohibid|proibid"
        r"|vietat|disclos",
        r"(?:notify|inform|contact) (?:the sender|us)|delete|vernichten|löschen|détruire|destru"
        r"|elimin|verwijder",
    )
]
_LEAST_LEGAL_SIGNS = 3
_SHORTEST_NOTICE = 120  # characters
_MORE_OF_NOTICE = re.compile(r"liabilit|any responsibility|virus|privacy (?:notice|policy)|haftung")
_LEGAL_HEADING = re.compile(r"\W*(?:disclaimer|confidential|legal notice|important notice|notice)")


def find(body: Body) -> list[tuple[int, int]]:
    """Return the ranges of banners and legal notices, in the sender's text and in quoted mail."""
    text, ranges = body.text, []
    position = 0
    hints = [*_HINTS, *_LEGAL_HINTS]
    if not text.isascii():
        hints += _HINTS_BEYOND_ASCII
    for line in lines_with(text, hints):
        if line.start < position:
            continue
        start, position, words = _sentences_around(text, line)
        found = _banner(text, start, position, words) or _legal_notice(text, start, position, words)
        if found and _stands_where_servers_write(body, *found):
            ranges.append(found)
            position = found[1]
    return ranges


def _sentences_around(text: str, line: Line) -> tuple[int, int, str]:
    """Undo line wrapping around a line, and return the start, the end and the lower-case text."""
    lines = [line]
    for above in islice(lines_before(text, line.start), 20):
        if not _goes_on(text, above, lines[0]):
            break
        lines.insert(0, above)
    for below in islice(lines_after(text, line.end), 30):
        if not _goes_on(text, lines[-1], below):
            break
        lines.append(below)
    return lines[0].start, lines[-1].end, " ".join(line.words for line in lines).lower()


def _goes_on(text: str, upper: Line, lower: Line) -> bool:
    """Tell whether a sentence runs from one line into the next. A doubtful case counts as no."""
    if not lower.words or not _WRAPPED <= len(upper.words) < 100:
        return False
    if upper.words[-1] in ".!?:*])。" or quote_depth(text, upper) != quote_depth(text, lower):
        return False
    is_mid_sentence = not lower.words[0].isupper() or upper.words.endswith(_OPEN_ENDS)
    return is_mid_sentence and not SUBJECT_LINE.match(f"\n{upper.words}")


def _banner(text: str, start: int, end: int, words: str) -> tuple[int, int] | None:
    """Return the range of the external-sender banner that starts with these words, if any."""
    if len(words) > _LONGEST_BANNER:
        return None
    if _VENDOR_MARK.search(words):
        return start, end
    if not _opens_banner(words):
        return None
    has_advice = _is_advice(words)
    # The advice may follow in sentences of its own, and a heading may stand above.
    for following in islice(lines_after(text, end), 6):
        if following.start < end or not following.words:
            continue
        _, after, more = _sentences_around(text, following)
        is_more = _opens_banner(more) or (not has_advice and _is_advice(more))
        if len(more) > _LONGEST_BANNER or not (is_more or more.startswith("report suspicious")):
            break
        end, has_advice = after, has_advice or _is_advice(more)
    is_label = len(words) <= _LONGEST_HEADING and re.fullmatch(rf"\W*(?:{_LABEL})\W*", words)
    if not (has_advice or is_label or _ORIGIN.search(words)):
        return None
    return _with_heading(text, start, re.compile(rf"\W*(?:{_ALARM})\W*$")), end


def _opens_banner(words: str) -> bool:
    is_worded_so = _BANNER_OPENING.match(words) and _FROM_OUTSIDE.search(words)
    return bool(is_worded_so) and not _PERSONAL.search(words)


def _is_advice(words: str) -> bool:
    """Tell whether the words warn against links or attachments.

    Merely mentioning one is not enough, because the sender's own text may start that way.
    """
    return bool(_ADVICE.search(words) and _WARINESS.search(words)) and not _PERSONAL.search(words)


def _legal_notice(text: str, start: int, end: int, words: str) -> tuple[int, int] | None:
    """Return the range of the legal notice that starts with these words, if any.

    A notice may run over several sentences and paragraphs, each with some legal wording.
    """
    if not _count_legal_signs(words) or _PERSONAL.search(words):
        return None
    for following in islice(lines_after(text, end), 40):
        if following.start < end or not following.words:
            continue
        _, after, more = _sentences_around(text, following)
        signs = _count_legal_signs(more)
        if _ABOUT_THIS_MAIL.search(more):
            signs += 1
        if _PERSONAL.search(more) or not (signs >= 2 or _MORE_OF_NOTICE.search(more)):
            break
        end, words = after, f"{words} {more}"
    is_notice = _SHORTEST_NOTICE < len(words) < _LONGEST_NOTICE and _ABOUT_THIS_MAIL.search(words)
    if not is_notice or _count_legal_signs(words) < _LEAST_LEGAL_SIGNS:
        return None
    return _with_heading(text, start, _LEGAL_HEADING), end


@lru_cache(maxsize=1024)  # The same notice stands under many mails.
def _count_legal_signs(words: str) -> int:
    return sum(bool(sign.search(words)) for sign in _LEGAL_SIGNS)


def _with_heading(text: str, start: int, heading: re.Pattern[str]) -> int:
    """Return where a notice starts, if a heading or a rule above it belongs to it."""
    for line in islice(lines_before(text, start), 4):
        is_heading = len(line.words) <= _LONGEST_HEADING and heading.match(line.words.lower())
        if is_heading or RULE.fullmatch(line.words):
            start = line.start
        elif line.words:
            break
    return start


def _stands_where_servers_write(body: Body, start: int, end: int) -> bool:
    """Tell whether a range is at an edge of the sender's own text, or outside that text.

    In the middle of their own text, such wording is something that the sender is talking about.
    """
    text, found = body.text, body.text[start:end]
    first_word = start + len(found) - len(found.lstrip())
    index = min(bisect_right(body.spans, first_word, key=lambda span: span[1]), len(body.spans) - 1)
    voice, stretch_end = body.spans[index]
    if voice != Voice.OWN:
        return True
    stretch_start = body.spans[index - 1][1] if index else 0
    before = text[max(stretch_start, start - _LONGEST_NOTICE) : start].rstrip()
    # A banner may open the mail itself, or follow the headers of a forwarded mail.
    if not before or SUBJECT_LINE.search(before[-_NEAR_AN_EDGE:]):
        return True
    after = text[end : min(stretch_end, end + _LONGEST_NOTICE)].strip()
    return not before.endswith(":") and len(after) < _NEAR_AN_EDGE
