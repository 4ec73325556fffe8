"""The text of web pages and PDFs. Runs in a process of its own: see extractors.py."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable
from typing import NamedTuple

from tokenmill._inputs.page_work import MOST_STEPS, is_costly_to_extract, is_costly_to_parse

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CHARSET = rb"""charset\s*=\s*["']?\s*([\w.:-]+)"""
_DECLARED = rb"<meta\s[^>]*?" + _CHARSET + rb"""|<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)"""
_DECLARATION_BYTES = 16 << 10  # Browsers too look further than the 1,024 that the standard allows.
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_LARGEST_BODY = 256 << 20


class Page(NamedTuple):
    """As in src/formats/host.h."""

    text: str = ""
    title: str = ""
    dropped: str = ""
    problem: str = ""
    repaired: bool = False


def _codec(label: str) -> str | None:
    """As browsers take the label, for whom Latin-1 is Windows-1252."""
    from resiliparse.parse.encoding import map_encoding_to_html5

    return map_encoding_to_html5(label, fallback_utf8=False) if label else None


def _declared(content: bytes) -> str | None:
    start = re.sub(rb"(?s)<!--.*?-->", b"", content[:_DECLARATION_BYTES])
    found = re.search(_DECLARED, start, re.IGNORECASE)
    codec = _codec((found[1] or found[2]).decode()) if found else None
    # In UTF-16, the declaration couldn't have been read.
    return "utf-8" if codec and codec.startswith("utf-16") else codec


def _decoded(content: bytes, sent_as: str, fallback: str) -> tuple[str, bool]:
    """With whether it took a repair."""
    from resiliparse.parse.encoding import detect_encoding

    marked = next((codec for mark, codec in _MARKS if content.startswith(mark)), None)
    codec = marked or _codec(sent_as) or _declared(content) or _codec(fallback) or fallback
    if not codec:
        try:
            return content.decode(), False
        except UnicodeDecodeError:
            codec = detect_encoding(content)
    try:
        return content.decode(codec), False
    except UnicodeDecodeError:
        return content.decode(codec, "replace"), True


def _html(content: bytes, fallback: str, sent_as: str = "") -> Page:
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    markup, repaired = _decoded(content, sent_as, fallback)
    if is_costly_to_parse(markup) or is_costly_to_extract(tree := HTMLTree.parse(markup)):
        return Page(
            problem="the page's markup is too deep or tangled: extracting its text is over the "
            f"limit of {MOST_STEPS:,} steps"
        )
    text = extract_plain_text(tree, main_content=True, list_bullets=False, alt_texts=False)
    return Page(text, (tree.title or "").strip(), repaired=repaired and "\ufffd" in text)


def _response(block: bytes, fallback: str, decode: str = "all") -> Page:
    from fastwarc.warc import ArchiveIterator

    header = (
        "WARC/1.1\r\nWARC-Type: response\r\nContent-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(block)}\r\n\r\n"
    )
    records = ArchiveIterator(io.BytesIO(header.encode() + block), parse_http=False)
    record = next(records)
    try:
        record.parse_http(auto_decode=decode, max_header_len=1 << 20, quirks_mode=True)
        if not 200 <= (record.http_headers.status_code or 0) < 300:
            return Page(dropped="http_status")
        content_type = (record.http_headers.get("Content-Type") or "").lower()
        media = content_type.partition(";")[0].strip()
        if media not in (*_HTML_TYPES, "text/plain", ""):
            return Page(dropped="other_media_type")
        body = record.reader.read(_LARGEST_BODY + 1)
    except OSError:
        if decode == "none":
            raise
        # Some crawlers store the body decoded, under the headers that it came with.
        return _response(block, fallback, "none")
    if len(body) > _LARGEST_BODY:
        return Page(problem=f"the page is over the limit of {_LARGEST_BODY >> 20} MB")
    if not media and not body.lstrip().startswith(b"<"):
        return Page(dropped="other_media_type")
    charset = re.search(_CHARSET, content_type.encode(errors="replace"))
    sent_as = charset[1].decode() if charset else ""
    if b"\0" in body[:1024] and not body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return Page(problem="the page's body is binary, or compressed and damaged")
    if media != "text/plain":
        return _html(body, fallback, sent_as)
    text, repaired = _decoded(body, sent_as, fallback)
    return Page(text, repaired=repaired)


def _pdf(content: bytes, _fallback: str) -> Page:
    import pypdfium2

    document = pypdfium2.PdfDocument(content)
    try:
        texts = []
        for page in document:
            texts.append(page.get_textpage().get_text_range().strip())
            page.close()
        title = document.get_metadata_value("Title")
    finally:
        document.close()
    # PDFium leaves U+FFFE where it has joined a word that was hyphenated at a line's end.
    text = "\n\n".join(filter(None, texts)).replace("\r\n", "\n").replace("\ufffe", "")
    return Page(text, title)


_KINDS: dict[str, tuple[str, Callable[[bytes, str], Page]]] = {
    "html": ("page", _html),
    "http": ("HTTP response", _response),
    "pdf": ("PDF", _pdf),
}


def extract(kind: str, content: bytes, encoding: str) -> Page:
    what, read = _KINDS[kind]
    try:
        return read(content, encoding)
    except (ImportError, MemoryError):
        raise  # No fault of the page's: another machine would read it.
    except BaseException as error:  # A panic in a library's Rust is no Exception.
        return Page(problem=f"the {what} can't be read ({str(error) or type(error).__name__})")
