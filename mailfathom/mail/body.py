"""Puts the body of a mail together, and tells whose words each stretch of it holds."""

from contextlib import suppress
from dataclasses import replace

from mailfathom.mail import headers, mailing_lists, pgp, subjects
from mailfathom.mail.boilerplate import footers, notices
from mailfathom.mail.charsets import decode
from mailfathom.mail.cleaning import MAX_TEXT_BYTES, Cleaner
from mailfathom.mail.contents import Contents
from mailfathom.mail.documents.kinds import kind_of
from mailfathom.mail.headers import Headers
from mailfathom.mail.pictures import Pictures
from mailfathom.mail.quotes import split_voices
from mailfathom.model.message import Body, Voice
from mailfathom.text.words import tokens

_FORWARD_MARK = "---------- Forwarded message ----------"
_CUT_NOTE = f"[The text of this mail is cut after its first {MAX_TEXT_BYTES >> 20} MB.]"
# The text in winmail.dat is shown only if more than this share of its words is new.
_SHARE_OF_NEW_WORDS = 0.1


def read_body(fields: Headers, contents: Contents, subject: str, charset: str) -> Body:
    names_its_parent = "references" in fields or "in-reply-to" in fields
    is_reply = names_its_parent or subjects.is_reply(subject)
    cleaner = Cleaner(charset, is_reply)
    cleaner.pictures = Pictures(contents.files)
    body = _assemble(cleaner, fields, contents, is_reply, subjects.is_forward(subject))
    if cleaner.has_cut:
        body = _joined(_own_words(_CUT_NOTE), body)
    if cleaner.problem:
        body = _joined(_own_words(cleaner.problem), body)
    return replace(
        body,
        links=cleaner.links.targets,
        had_hidden_text=cleaner.hid_text,
        names_its_parent=names_its_parent,
    )


def _assemble(
    cleaner: Cleaner, fields: Headers, contents: Contents, is_reply: bool, is_forward: bool
) -> Body:
    text, footer = _text_and_footer(cleaner, fields, contents)
    body = _with_voices(text, footers.find(text, fields, cleaner.links), is_reply, is_forward)
    if not body.spoken_by(Voice.OWN, Voice.QUOTED):
        body = _joined(_own_words(_invitations(cleaner, contents)), body)
    is_encrypted = contents.is_encrypted or pgp.is_all_encrypted(body)
    appended = [_forwarded_mail(cleaner, *mail) for mail in contents.forwarded]
    if footer:
        appended.append(Body(footer, [(Voice.BOILERPLATE, len(footer))], []))
    return replace(_joined(body, *appended), is_encrypted=is_encrypted)


def _text_and_footer(cleaner: Cleaner, fields: Headers, contents: Contents) -> tuple[str, str]:
    """Return the text, and apart from it the footer that a list has added as a part."""
    text = footer = ""
    if tree := contents.text:
        footer_part = mailing_lists.footer_part(fields, contents.root)
        if footer_part and len(tree.children) > 1:
            text = cleaner.tree(replace(tree, children=tree.children[:-1]))
        elif not footer_part:
            text = cleaner.tree(tree)
        footer = cleaner.leaf(footer_part) if footer_part else ""
    for part in contents.winmail_texts:
        # Outlook often repeats the text outside winmail.dat, for other mail programs.
        inner = cleaner.leaf(part)
        words = set(tokens(inner))
        if len(words.difference(tokens(text))) > _SHARE_OF_NEW_WORDS * len(words):
            text = f"{text}\n\n{inner}".strip("\n")
    return pgp.without_ciphertext(text), footer


def _with_voices(
    text: str, footer_ranges: list[tuple[int, int]], is_reply: bool, is_forward: bool
) -> Body:
    """Return the text divided into voices.

    Boilerplate is blanked out first, since it would hide a signature or pass for an answer.
    """
    ranges = [*footer_ranges, *pgp.signature_armour(text)]
    blanked = _blanked(text, ranges)
    body = Body(blanked, split_voices(blanked, is_reply, is_forward), [])
    if found := notices.find(body):
        ranges += found
        blanked = _blanked(text, ranges)
        body = Body(blanked, split_voices(blanked, is_reply, is_forward), [])
    if not ranges:
        return body
    spans = body.spans or [(Voice.OWN, len(text))]
    return Body(text, spans, []).with_voice(Voice.BOILERPLATE, ranges)


def _blanked(text: str, ranges: list[tuple[int, int]]) -> str:
    """Replace each character in the ranges by a line break, so that offsets stay valid."""
    pieces, position = [], 0
    for start, end in sorted(ranges):
        start, end = max(start, position), min(end, len(text))
        if start < end:
            pieces += [text[position:start], "\n" * (end - start)]
            position = end
    return "".join([*pieces, text[position:]])


def _invitations(cleaner: Cleaner, contents: Contents) -> str:
    texts: list[str] = []
    for part, _, is_enclosed in contents.files:
        if not is_enclosed and kind_of(part.name, part.media_type) == "calendar":
            # The calendar library is slow to import.
            from mailfathom.mail.documents.calendar import calendar_text

            with suppress(Exception):  # A damaged invitation stays a file of the mail.
                texts += calendar_text(decode(part.content, part.parameter("charset")))
    return cleaner.plain("\n".join(texts).replace("\r", ""))


def _forwarded_mail(cleaner: Cleaner, fields: Headers, contents: Contents) -> Body:
    """Return an attached mail, laid out as mail programs lay out an inline forward."""
    lines = [_FORWARD_MARK]
    for name in ("from", "date", "subject", "to"):
        if value := headers.text(fields.first(name), fields.charset()):
            lines.append(f"{name.title()}: {value}")
    inner = _assemble(cleaner, fields, contents, is_reply=False, is_forward=True)
    return _joined(_own_words("\n".join(lines)), inner)


def _own_words(text: str) -> Body:
    return Body(text, [(Voice.OWN, len(text))] if text else [], [])


def _joined(first: Body, *others: Body) -> Body:
    if not others:
        return first
    stretches: list[tuple[Voice, str]] = []
    for body in (first, *others):
        if stretches and body.text:
            stretches.append((stretches[-1][0], "\n\n"))
        stretches += body.stretches()
    return first.made_of(stretches)
