"""Extract documents from a file's bytes, identically for training and prediction."""

from pathlib import Path

from featsift.errors import InputError
from featsift.io.corpora.markup import decode_document, extract_html_text, looks_like_html
from featsift.io.corpora.messages import extract_message_text, is_message, split_mailbox
from featsift.io.decoding import Decoder
from featsift.io.source import get_format_suffix, is_binary

MAILBOX_SUFFIXES = (".mbox", ".mbx")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")


def extract_documents(
    name: str, data: bytes, decode: Decoder, raw: bool = False
) -> list[str] | None:
    """Return the document in `data` or each message of a mailbox, or None for a binary file.

    With `raw`, each document is returned unparsed, decoded as Latin-1.
    """
    suffix = get_format_suffix(Path(name))
    if not is_message(data):
        text = decode_document(data, decode)
        if is_binary(text):
            return None
        if suffix in MAILBOX_SUFFIXES and not text.strip():
            return []
        # An editor may have saved a message as UTF-16, with a byte order mark, or after blanks.
        normalized_data = (
            text.lstrip().replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace")
        )
        if is_message(normalized_data):
            data = normalized_data
            decode = Decoder(expected_encoding="utf-8")
        elif suffix in MAILBOX_SUFFIXES:
            raise InputError("The mailbox does not begin with a message. Export it again as mbox.")
        elif raw:
            return [data.decode("latin-1")]
        elif suffix in _HTML_SUFFIXES or looks_like_html(text):
            return [extract_html_text(text)]
        else:
            return [text]
    return [
        message.decode("latin-1") if raw else extract_message_text(message, decode)
        for message in split_mailbox(data)
    ]
