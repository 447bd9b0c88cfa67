"""Extract text from mail, news and HTTP responses, without headers, which can leak the label."""

import re
from email import message_from_bytes
from email.errors import HeaderParseError, MessageError
from email.header import decode_header
from email.message import Message
from itertools import pairwise
from typing import cast

from featsift.io.corpora.markup import decode_document, extract_html_text, looks_like_html
from featsift.io.decoding import Decoder, find_codec

_STATUS_LINE = re.compile(rb"\AHTTP/[\d.]+ \d{3}.*\n")
_HEADERS = re.compile(
    rb"(From (?![ \t]*:).*\n|HTTP/[\d.]+ \d{3}.*\n)?(?:[!-9;-~]+[ \t]*:.*\n?(?:[ \t].*\n?)*+)++"
)
# RFC 5322, 4.5, allows white space before a field's colon. Python's parser ends the header there.
_SPACED_FIELD = re.compile(rb"^([!-9;-~]+)[ \t]+:", re.MULTILINE)
_SPACED_PART_FIELD = re.compile(rb"^(content-[a-z-]+)[ \t]+:", re.IGNORECASE | re.MULTILINE)
_COMMON_HEADER = re.compile(
    rb"^(?:from|to|subject|date|received|return-path|delivered-to|message-id|newsgroups|path"
    rb"|xref|organization|lines|mime-version|content-type|content-length|server)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_ENVELOPE = re.compile(rb"^From .*\n", re.MULTILINE)
_SUBJECT = re.compile(rb"^subject[ \t]*:(.*(?:\n[ \t].*)*)", re.IGNORECASE | re.MULTILINE)
_TRANSFER_ENCODING = re.compile(r"base64|quoted-printable", re.IGNORECASE)
_TIME_OF_DAY = re.compile(rb"\d:\d\d")


def is_message(data: bytes, start: int = 0) -> bool:
    """Return whether a message begins at offset `start` of `data`.

    That needs two common headers, or one after an mbox envelope or an HTTP status line.
    """
    block = _HEADERS.match(data, start)
    if not block:
        return False
    has_envelope = block[1] and (block[1].startswith(b"HTTP") or _TIME_OF_DAY.search(block[1]))
    return len(_COMMON_HEADER.findall(block[0])) + bool(has_envelope) >= 2


def split_mailbox(data: bytes) -> list[bytes]:
    """Return the messages of the mbox `data`, or `[data]` for a single message.

    The `mailbox` module reads only files on disk, and splits at any body line that begins "From ".
    """
    if not data.startswith(b"From "):
        return [data]
    return [
        data[start:end] for start, end in pairwise([0, *find_message_boundaries(data), len(data)])
    ]


def find_message_boundaries(mailbox: bytes) -> list[int]:
    """Return the byte offset of each message in `mailbox` except the first."""
    starts = (match.start() for match in _ENVELOPE.finditer(mailbox, 1))
    return [start for start in starts if is_message(mailbox, start)]


def extract_message_text(data: bytes, decode: Decoder) -> str:
    """Return the subject and body of `data`. `decode` handles parts that declare no charset."""
    data = _STATUS_LINE.sub(b"", data)
    return (not decode.specified_encoding and _extract_ascii_text(data)) or _extract_mime_text(
        data, decode
    )


def _extract_ascii_text(data: bytes) -> str | None:
    """Return the text of a non-MIME ASCII message, or None. This is ten times as fast as the
    parser.
    """
    headers = _HEADERS.match(data)
    if not headers or not data.isascii() or b"\r" in data:
        return None
    block = headers[0]
    body = data[headers.end() :].decode()
    if b"content-" in block.lower() or b"=?" in block or body[:1] != "\n" or looks_like_html(body):
        return None
    subject = _SUBJECT.search(block)
    return f"{' '.join(subject[1].decode().split()) if subject else ''}\n{body}".strip()


def _extract_mime_text(data: bytes, decode: Decoder) -> str:
    end = headers.end() if (headers := _HEADERS.match(data)) else 0
    normalized_data = _SPACED_FIELD.sub(rb"\1:", data[:end]) + _SPACED_PART_FIELD.sub(
        rb"\1:", data[end:]
    )
    try:
        return _extract_subject_and_body(message_from_bytes(normalized_data), decode)
    except MessageError, RecursionError, TypeError, ValueError:
        # A malformed message, which is common in spam, still yields a row.
        return decode(data[end:]).strip()


def _extract_subject_and_body(message: Message, decode: Decoder) -> str:
    header = message.get("subject", "")
    body_charset = message.get_content_charset()
    try:
        subject = "".join(
            piece
            if isinstance(piece, str)
            else decode_document(piece, decode, charset if find_codec(charset) else body_charset)
            for piece, charset in decode_header(header)
        )
    except HeaderParseError, ValueError:
        subject = str(header)  # RFC 2047, 6.3: a malformed word must not hide the message
    return f"{' '.join(subject.split())}\n\n{_extract_body(message, decode)}".strip()


def _extract_body(part: Message, decode: Decoder) -> str:
    if part.get_content_disposition() == "attachment":
        return ""
    if part.is_multipart():
        parts = cast(list[Message], part.get_payload())
        read = (
            _extract_subject_and_body if part.get_content_maintype() == "message" else _extract_body
        )
        texts = [text for subpart in parts if (text := read(subpart, decode).strip())]
        return "\n\n".join(texts[:1] if part.get_content_subtype() == "alternative" else texts)
    # Python compares the whole field, with any spaces and comments around the encoding's name.
    if transfer_encoding := _TRANSFER_ENCODING.search(
        str(part.get("content-transfer-encoding", ""))
    ):
        part.replace_header("content-transfer-encoding", transfer_encoding[0])
    payload = part.get_payload(decode=True)
    is_html = "html" in part.get_content_subtype()
    is_text = is_html or part.get_content_maintype() in ("text", "multipart")
    if not is_text or not isinstance(payload, bytes):
        return ""
    text = decode_document(payload, decode, part.get_content_charset()).replace("\r\n", "\n")
    return extract_html_text(text) if is_html or looks_like_html(text) else text
