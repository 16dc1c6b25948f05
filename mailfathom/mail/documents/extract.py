"""Tells what kind of file an attachment is, and reads it.

Files are untrusted and the readers are large, so call this in a worker (sync/extraction.py).
"""

import io
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pypdfium2
from PIL import Image, ImageOps

from mailfathom.mail import mime
from mailfathom.mail.charsets import decode
from mailfathom.mail.cleaning import Cleaner
from mailfathom.mail.containers.tnef import open_tnef
from mailfathom.mail.contents import MAX_NESTING, contents_of
from mailfathom.mail.documents import office
from mailfathom.mail.documents.archives import Unpacker
from mailfathom.mail.documents.calendar import calendar_text
from mailfathom.mail.documents.kinds import Document, kind_of
from mailfathom.mail.documents.sparse_sheets import without_gaps
from mailfathom.mail.mime import Part, open_mail
from mailfathom.mail.parse import parse
from mailfathom.model.errors import UnreadableMail
from mailfathom.model.message import Field
from mailfathom.text.invisible import one_line

MAX_CHARACTERS = 2_000_000
_LONGEST_SIDE = 1568  # Models scale a picture down anyway if a side has more pixels than this.
_OLE = b"\xd0\xcf\x11\xe0"  # Old binary Office files and encrypted new ones start with these bytes.


def extract(part: Part, with_enclosed: bool = True) -> Document:
    """Return the text or the picture in an attachment.

    A failure raises UnreadableMail, with a reason that quotes nothing from the file.
    `with_enclosed` says whether the text of a mail or a winmail.dat includes that of its files.
    """
    reader = _Reader(with_enclosed)
    try:
        if kind_of(part.name, part.media_type, part.content) == "image":
            return Document(image=_picture(part.content))
        text = reader.text(part, 0)
    except UnreadableMail:
        raise
    except MemoryError:
        raise UnreadableMail("reading it takes too much memory") from None
    except Exception as error:
        raise UnreadableMail(
            f"it is damaged, or not what its name says ({type(error).__name__})"
        ) from None
    return Document(
        text=text[:MAX_CHARACTERS],
        had_hidden_text=reader.cleaner.hid_text,
        is_cut=len(text) > MAX_CHARACTERS or reader.is_cut,
    )


class _Reader:
    def __init__(self, with_enclosed: bool) -> None:
        self.cleaner = Cleaner(most_bytes=8 * MAX_CHARACTERS)
        self._has_stopped_early = False
        self._with_enclosed = with_enclosed
        self._unpacker = Unpacker()

    @property
    def is_cut(self) -> bool:
        return self._has_stopped_early or self.cleaner.has_cut

    def text(self, part: Part, depth: int) -> str:
        if depth > MAX_NESTING:
            raise UnreadableMail(f"it holds files nested more than {MAX_NESTING} deep")
        data, kind = part.content, kind_of(part.name, part.media_type, part.content)
        pieces: Iterable[str]
        match kind:
            case "html":
                return (
                    self.cleaner.leaf(Part("text/html", part.parameters, content=data))
                    or self.cleaner.problem
                )
            case "text":
                pieces = [decode(data[: 4 * MAX_CHARACTERS + 4], part.parameter("charset"))]
            case "calendar":
                pieces = calendar_text(decode(data, part.parameter("charset")))
            case "rtf":
                pieces = [self.cleaner.leaf(Part("text/rtf", content=data))]
            case "archive":
                pieces = self._enclosed(self._unpacker.members(part), depth)
            case "pdf":
                pieces = _pdf_pages(data)
            case "mail":
                pieces = self._mail(data, depth)
            case "winmail":
                pieces = self._winmail(data, depth)
            case "document" | "presentation" | "spreadsheet":
                pieces = self._office(part, kind)
            case _:
                raise UnreadableMail(f"files of type {part.media_type} have no text to read")
        kept, length = [], 0
        for piece in pieces:
            kept.append(piece)
            length += len(piece)
            if length > MAX_CHARACTERS:
                self._has_stopped_early = True
                break
        return self.cleaner.plain("\n".join(kept).replace("\r\n", "\n").replace("\r", "\n"))

    def _office(self, part: Part, kind: str) -> Iterator[str]:
        data = part.content
        if data.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableMail("it is protected by a password")
        if data.startswith(_OLE) and kind != "spreadsheet":
            if kind == "document":
                data = _through_libreoffice(data, "doc", "docx")
            else:
                data = _through_libreoffice(data, "ppt", "pptx")
        if not data.startswith(_OLE):
            office.check_size(zipfile.ZipFile(io.BytesIO(data)))
            if kind == "spreadsheet":
                data = without_gaps(data)
        reader = office.sheets if kind == "spreadsheet" else office.paragraphs
        for text, is_hidden in reader(data):
            self.cleaner.hid_text |= is_hidden
            if not is_hidden:
                yield text

    def _mail(self, data: bytes, depth: int) -> Iterator[str]:
        message = parse(data)
        self.cleaner.hid_text |= message.body.had_hidden_text
        fields, root = open_mail(data)
        to = ", ".join(str(person) for field, person in message.recipients if field == Field.TO)
        yield f"From: {message.sender}\nTo: {to}\nDate: {one_line(fields.first('date'))}"
        yield f"Subject: {message.subject}\n\n{message.body.text}"
        if depth or self._with_enclosed:
            files = contents_of(root).files
            attached = (f.part for f in files if not f.is_inline and not f.is_enclosed)
            yield from self._enclosed(attached, depth)

    def _winmail(self, data: bytes, depth: int) -> Iterator[str]:
        body, files = open_tnef(data)
        if body:
            yield self.cleaner.leaf(body)
        if depth or self._with_enclosed:
            yield from self._enclosed(files, depth)

    def _enclosed(self, parts: Iterable[Part], depth: int) -> Iterator[str]:
        for part in parts:
            yield f"\n[Attached: {mime.attachment_name(part)}]"
            try:
                yield self.text(part, depth + 1)
            except UnreadableMail as error:
                yield f"[Not read: {error}]"
            except Exception:
                yield "[Not read: it is damaged]"


def _pdf_pages(data: bytes) -> Iterator[str]:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_locked = "password" in str(error).lower()
        raise UnreadableMail(
            "it is protected by a password" if is_locked else "it is a damaged PDF"
        ) from None
    has_text = False
    for number, page in enumerate(document, 1):
        text = page.get_textpage().get_text_bounded()
        if text.strip():
            has_text = True
            yield f"[Page {number}]\n{text}\n" if len(document) > 1 else text
        page.close()
    if not has_text:
        raise UnreadableMail("it is a PDF without text, probably a scan")


def _through_libreoffice(data: bytes, old: str, new: str) -> bytes:
    """Convert a file from the format with the extension `old` to the one with `new`."""
    program = shutil.which("soffice") or shutil.which(
        "/Applications/LibreOffice.app/Contents/MacOS/soffice"
    )
    if not program:
        raise UnreadableMail(
            f"reading an old .{old} file needs LibreOffice, which is not installed"
        )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"file.{old}").write_bytes(data)
        profile = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}"
        command = [program, profile, "--headless", "--convert-to", new, f"file.{old}"]
        subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
        return Path(folder, f"file.{new}").read_bytes()


def _picture(data: bytes) -> bytes:
    """Return a picture as a JPEG small enough for a model, without the original's metadata."""
    try:
        picture: Image.Image = Image.open(
            io.BytesIO(data), formats=["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]
        )
    except Image.DecompressionBombError:
        raise UnreadableMail("it is a picture with too many pixels") from None
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture = ImageOps.exif_transpose(picture).convert("RGBA")
    page = Image.new("RGB", picture.size, "white")
    page.paste(picture, mask=picture)
    result = io.BytesIO()
    page.save(result, "JPEG", quality=85)
    return result.getvalue()
