"""Extract the visible text and the links of HTML pages."""

import re

from selectolax.lexbor import LexborHTMLParser

from featsift.io.decoding import Decoder, find_codec

_HTML_PREFIX_PATTERN = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
    r"<(?:!doctype\s+html|html|head|body|title|meta|div|p|h[1-6]|table|center|script|style)[\s>/]",
    re.IGNORECASE | re.DOTALL,
)
_TAG_BETWEEN_WORDS = re.compile(
    r"<(?=/?(?!(?:b|i|u|em|strong|font|small|big|span|mark|wbr)[\s>/])[a-z])", re.IGNORECASE
)
_CHARSET = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE
)
_INVISIBLE_TAGS = ["script", "style", "template", "iframe", "noframes", "noembed"]


def looks_like_html(text: str) -> bool:
    """Return whether `text` begins with an HTML tag."""
    return bool(_HTML_PREFIX_PATTERN.match(text))


def decode_document(data: bytes, decode: Decoder, charset: str | None = None) -> str:
    """Decode `data` with `charset`, which comes from a header.

    A charset that the page declares is only a hint, since saving can re-encode the page.
    """
    if codec := find_codec(charset):
        return data.decode(codec, errors="replace").removeprefix("\ufeff")
    charset_match = _CHARSET.search(data, 0, 4096)
    return decode(data, charset_match and find_codec(charset_match[1].decode()))


def extract_html_text(html: str) -> str:
    """Return the visible text of `html`, with whitespace collapsed."""
    page = LexborHTMLParser(_TAG_BETWEEN_WORDS.sub(" <", html))
    page.strip_tags(_INVISIBLE_TAGS)
    return " ".join(page.root.text().split()) if page.root else ""


def extract_html_links(html: str) -> tuple[str, list[str]]:
    """Return the base URL of `html`, if any, and its link and frame targets in document order."""
    page = LexborHTMLParser(html)
    base = page.css_first("base[href]")
    nodes = page.css("a[href], area[href], frame[src], iframe[src]")
    links = [node.attributes.get("href") or node.attributes.get("src") or "" for node in nodes]
    return (base.attributes["href"] or "") if base else "", links
