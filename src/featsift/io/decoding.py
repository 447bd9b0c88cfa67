"""Decode bytes with a specified encoding, a declared charset, or one that chardet detects."""

import codecs

import chardet
import webencodings

from featsift.errors import InputError, format_option

_UNICODE_CODECS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
# The list is short because chardet confuses other code pages with these in short tables.
_LEGACY_CODEC_NAMES = {
    "cp1252": "Windows-1252",
    # With a second Latin code page, chardet misclassifies fewer isolated accents as Cyrillic.
    "cp1254": "Windows-1254",
    "cp1251": "Windows-1251",
    "gb18030": "GB18030",
    "cp932": "Shift JIS",
    "cp949": "EUC-KR",
}
_MAIL_ONLY_CODECS = ("utf-7", "iso-2022-kr", "hz-gb-2312")  # Browsers reject these.


class Decoder:
    """A callable that decodes bytes and records the encodings used, for the output's notes."""

    def __init__(
        self, specified_encoding: str | None = None, expected_encoding: str | None = None
    ) -> None:
        """Use `specified_encoding`, or else detect one among Unicode and `expected_encoding`."""
        self.specified_encoding = specified_encoding
        self._expected_encoding = expected_encoding
        self.used_encodings: set[str] = set()

    def __call__(self, data: bytes, expected_encoding: str | None = None) -> str:
        try:
            encoding = self.specified_encoding or _detect_encoding(
                data, expected_encoding or self._expected_encoding
            )
            text = data.decode(encoding, "strict" if self.specified_encoding else "replace")
        except (LookupError, ValueError) as error:
            failed_encoding = self.specified_encoding or self._expected_encoding
            raise InputError(
                f"{format_option('encoding', failed_encoding)} cannot decode the data: {error}."
            ) from None
        self.used_encodings.add(codecs.lookup(encoding).name)
        return text.removeprefix("\ufeff")

    @property
    def legacy_encoding(self) -> str | None:
        """A non-Unicode encoding that was used, or None."""
        return min(self.used_encodings - {*_UNICODE_CODECS}, default=None)

    @property
    def notes(self) -> list[str]:
        """The notes that name the encodings used."""
        return build_encoding_notes(self.used_encodings)


def build_encoding_notes(used_encodings: set[str]) -> list[str]:
    """Return a note that names the `used_encodings` other than ASCII and UTF-8, if any."""
    names = sorted(
        format_encoding_name(codec) for codec in used_encodings - {"ascii", "utf-8", "utf-8-sig"}
    )
    scope = "some of the text" if len(used_encodings) > len(names) else "the text"
    return [f"Read {scope} as {' or '.join(names)}."] if names else []


def _detect_encoding(data: bytes, expected_encoding: str | None) -> str:
    """Return chardet's result, or a default where chardet classifies `data` as binary."""
    detection = chardet.detect(
        data,
        include_encodings=[
            *_UNICODE_CODECS,
            *([expected_encoding] if expected_encoding else _LEGACY_CODEC_NAMES),
        ],
        max_bytes=len(data) + 1,
        compat_names=False,
        no_match_encoding=expected_encoding or "utf-8",
    )
    return detection["encoding"] or expected_encoding or "utf-8"


def format_encoding_name(codec: str) -> str:
    """Return the display name of `codec`."""
    return _LEGACY_CODEC_NAMES.get(codec, codec.upper())


def find_codec(charset: str | None) -> str | None:
    """Return the codec that the WHATWG Encoding Standard assigns to `charset`.

    Return None for an unknown charset, and for ASCII, which does not define non-ASCII bytes.
    """
    label = (charset or "").strip().lower()
    if label in _MAIL_ONLY_CODECS:
        return label
    encoding = webencodings.lookup(label)
    if not encoding or "ascii" in label or encoding.name in ("replacement", "x-user-defined"):
        return None
    return "gb18030" if encoding.name == "gbk" else str(encoding.codec_info.name)
