"""Tells a sender's own words from quoted mail and from the signature.

The text is never altered, only divided. In doubt it counts as the sender's own, because
readers get that without asking.
"""

import re
from collections.abc import Iterator

from mailfathom.model.message import Voice, merged_spans


def _label(names: str) -> str:
    """Return a pattern for a line that starts with one of these header names, plain or *bold*."""
    return rf"\n[ \t]*+(?=[^\n:]{{1,16}}+:)\*?(?:{names})[ ]?\*?:"


# Every pattern starts with a line break, which the regex engine finds far faster than "^".
_FROM = "from|von|de|da|van|fra|från|od|lähettäjä|feladó|kimden|de la|šalje|от|від|发件人|差出人"
_SENT = (
    "sent|gesendet|envoyé|enviado(?: el)?|enviadas?(?: em)?|inviato|verzonden|sendt|skickat"
    "|wysłano|wysłane|odesláno|lähetetty|elküldve|отправлено|发送时间|送信日時"
)
_SUBJECT = (
    "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|emne|ämne|temat|předmět"
    "|predmet|aihe|tárgy|konu|subiect|тема|主题|件名"
)
_HEADER_BLOCK = re.compile(
    rf"{_label(f'{_FROM}|to')}.*+(?:\n\n?.++){{0,12}}?\n?{_label(_SUBJECT)}", re.I
)
SUBJECT_LINE = re.compile(_label(_SUBJECT), re.I)
_SENT_LABEL = re.compile(_label(_SENT), re.I)
_ORIGINAL = re.compile(
    r"\n[ \t]*+[-_]{2,}+ ?(?:original (?:message|mail)|ursprüngliche nachricht|original-?nachricht"
    r"|message d['’]origine|message original|mensaje original|mensagem original"
    r"|messaggio originale|oorspronkelijk bericht|origineel bericht|oprindelig meddelelse"
    r"|opprinnelig melding|ursprungligt meddelande|alkuperäinen viesti|wiadomość oryginalna"
    r"|původní zpráva|исходное сообщение|reply message|原始邮件) ?[-_]{2,}",
    re.I,
)
_FORWARDED = (
    "forwarded (?:message|by)|weitergeleitete|transféré|réexpédié|reenviado|(?:re)?encaminhada"
    "|inoltrato|doorgestuurd|videresendt|vidarebefordrat|välitetty|przekaz|přepos|prepos"
    "|továbbított|proslijeđen|redirecționat|iletilen|ileti başlangıcı|переадресован|перенаправлен"
    "|пересла|пересила|转发|転送"
)
_FORWARD_WORD = re.compile(_FORWARDED)
_RULED_LINE = re.compile(r"\n[ \t>]*+-{3,}+([^-\n].{6,160})")
_ENDS_IN_COLON = re.compile(":\n")
_WROTE = re.compile(
    r"wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|geschreven|skrev"
    r"|kirjoitti|napisa[łl]|napsal|napísal|írta|a scris|yazdı"
    r"|написа|пишет|έγραψε|写道|書きました|작성"
)
_DATE_OR_TIME = re.compile(r"\b(?:19|20)\d\d|\d[:./]\d\d")
_OPENS_ATTRIBUTION = re.compile(
    r"(?:On|Am|Le|El|Il|Em|Op|Den|På|Dne|W dniu|Dnia|In data|At) |\d|\w{2,4}[.,]* \d"
)
_QUOTED_LINES = re.compile(r"(?:\n ?>(?!From ).*+)++(?:\n?(?:\n ?>.*+)++)*+")
_SIGNATURE = re.compile(
    r"\n(?:--(?=\n)|(?:Sent (?:from|via|with) (?:my \w+|Outlook|Mail|Yahoo|Gmail|Proton)"
    r"|Get Outlook for|Von meinem .{2,30} gesendet|Gesendet von (?:meinem|Outlook)"
    r"|Envoyé (?:de|depuis) mon"
    r"|Enviado (?:desde|do|de) m(?:i|eu)|Inviato da|Verstuurd vanaf|Verzonden (?:vanaf|met)"
    r"|Sendt fra min|Skickat från min|Wysłane z)"
    r"(?: [\w®&-]{1,14}){0,6}\.?(?: [(\[<]\S+( \d+\])?)?(?=\n))"
)
_LIST_ITEM = re.compile(r" *(\d[.)]|[-*•]) ")
_POSTSCRIPT = re.compile(r"\nP\.? ?S\b", re.I)
_MOST_SIGNATURE_LINES = 12
_LONGEST_SIGNATURE_LINE = 100


def split_voices(text: str, is_reply: bool, is_forward: bool) -> list[tuple[Voice, int]]:
    """Return each voice in `text` and the offset where it ends."""
    # In `padded`, the line break before a line has the offset that the line has in `text`.
    padded = f"\n{text}\n".replace("：", ":")
    history = 0 if is_forward else _history_start(padded, is_reply)
    has_marks = "\n>" in padded or "\n >" in padded
    runs = list(_QUOTED_LINES.finditer(padded, 0, history)) if has_marks else []
    # The mark of a forward counts if it is above all lines with ">", or is the first of them.
    limit = padded.find("\n", runs[0].start() + 1) + 1 if runs else history
    forward = 0 if is_forward else _forward_start(padded, limit)
    end = min(history, forward)
    runs = [run for run in runs if run.start() < end]
    spans: list[tuple[Voice, int]] = []
    position = 0
    for start, stop in _marked_quotes(padded, runs, is_reply):
        spans += _own_and_signature(padded, position, start)
        spans.append((Voice.QUOTED, stop))
        position = stop
    spans += _own_and_signature(padded, position, end)

    spans.append((Voice.OWN if forward <= history else Voice.QUOTED, len(text)))
    return merged_spans(text, spans)


def _history_start(text: str, is_reply: bool) -> int:
    """Return where a quotation without ">" starts. It runs to the end, as Outlook writes it."""
    original = _ORIGINAL.search(text) if "--" in text or "__" in text else None
    end = original.start() if original else len(text)
    block = _HEADER_BLOCK.search(text, 0, end)
    # Digests hold header blocks too, but no "Sent:" lines.
    if block and (is_reply or _SENT_LABEL.search(block[0])):
        end = _above_header_block(text, block.start())
    for colon in _ENDS_IN_COLON.finditer(text, 0, end):
        start = _attribution_start(text, colon.end() - 1, certain=True)
        if start is None or text[colon.end() : colon.end() + 9].lstrip().startswith(">"):
            continue
        # Outside a reply, a line without an address only cites someone in prose.
        if is_reply or "@" in text[start : colon.end()]:
            return start
    return end


def _above_header_block(text: str, start: int) -> int:
    """Return where a header block starts, with Outlook's rule or Lotus Notes' name and date."""
    window_start = max(0, start - 200)
    above = text[window_start:start].rstrip()
    line_start = above.rfind("\n")
    line = above[line_start:].strip()
    if line_start < 0:
        return start
    if re.search(r"\d\d/\d\d/\d+ \d\d:\d\d", line):
        if line[0].isdecimal():
            line_start = max(above.rfind("\n", 0, line_start), 0)
    elif line.strip("_-"):
        return start
    return window_start + line_start


def _forward_start(text: str, end: int) -> int:
    ruled = _RULED_LINE.finditer(text, 0, end) if text.find("---", 0, end) >= 0 else ()
    marks = [(found.start(), f"-{found[1]}") for found in ruled]
    for colon in _ENDS_IN_COLON.finditer(text, 0, end + 1):
        start = text.rfind("\n", 0, colon.start())
        if colon.end() - start < 60:
            marks.append((start, text[start + 1 : colon.end() - 1]))
    return min((start for start, line in marks if _is_forward_mark(line)), default=len(text) + 1)


def _is_forward_mark(line: str) -> bool:
    line = line.lower()
    return (
        bool(_FORWARD_WORD.search(line))
        and not _WROTE.search(line)
        and (line[0] == "-" or len(line.split()) < 7)
    )


def _attribution_start(text: str, end: int, certain: bool) -> int | None:
    """Return where "On Monday, Kim wrote:" starts, if the line that ends at `end` finishes one.

    Above lines with ">" a hint is enough. Above other lines the match must be `certain`.
    """
    start, fallback = end, None
    for _ in range(3):  # The attribution may be wrapped over several lines.
        start = text.rfind("\n", max(0, start - 250), start)
        words = text[start + 1 : end].strip()
        if start < 0 or not words or words[0] == ">" or text[start + 1] == "\n":
            break
        if certain and not _OPENS_ATTRIBUTION.match(words):
            continue
        has_verb = bool(_WROTE.search(words.lower()))
        has_date = bool(_DATE_OR_TIME.search(words))
        has_address = "@" in words and words.endswith(">:")
        if has_date and (has_verb or has_address) and _OPENS_ATTRIBUTION.match(words):
            return start
        if fallback is None and not certain and (has_verb or has_address) and words[-1] == ":":
            fallback = start
    return fallback


def _marked_quotes(
    text: str, runs: list[re.Match[str]], is_reply: bool
) -> Iterator[tuple[int, int]]:
    """Yield the range of each run of lines with ">", including the line that introduces it."""
    for run in runs:
        above = run.start()
        while above and text[above - 1] == "\n":
            above -= 1
        start = _attribution_start(text, above, certain=False)
        is_reply = is_reply or start is not None
        # Outside a reply, such lines are prompts, or a quotation from something other than mail.
        if is_reply:
            yield (run.start() if start is None else start), run.end()


def _own_and_signature(text: str, start: int, end: int) -> list[tuple[Voice, int]]:
    for mark in _SIGNATURE.finditer(text, max(start, end - 1500), end + 1):
        postscript = _POSTSCRIPT.search(text, mark.end(), end)
        stop = postscript.start() if postscript else end
        lines = [line for line in text[mark.end() : stop].split("\n") if line]
        is_dashes = mark[0] == "\n--"
        if is_dashes and lines and _LIST_ITEM.match(lines[0]):
            continue  # The dashes underline a heading.
        if not is_dashes and lines and not postscript:
            stop = mark.end()  # "Sent from my phone" is one line, and may stand above the text.
        elif _is_too_long_for_signature(lines):
            continue
        return [(Voice.OWN, mark.start()), (Voice.SIGNATURE, stop), (Voice.OWN, end)]
    return [(Voice.OWN, end)]


def _is_too_long_for_signature(lines: list[str]) -> bool:
    if len(lines) > _MOST_SIGNATURE_LINES:
        return True
    return any(len(line) > _LONGEST_SIGNATURE_LINE for line in lines)
