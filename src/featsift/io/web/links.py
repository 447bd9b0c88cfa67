"""Parsing of the list of sites to crawl, and the output path of each site."""

import csv
import hashlib
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from featsift.data.column_names import LABEL_NAMES
from featsift.errors import InputError, format_names
from featsift.io.decoding import Decoder
from featsift.io.delimited.dialect import detect_dialect
from featsift.io.source import ReadOptions, read_text
from featsift.io.web.urls import normalize_url

_URL_COLUMN_NAMES = ("url", "link", "site", "website", "address")
_LABEL_COLUMN_NAMES = (*LABEL_NAMES, "category", "topic")
_BARE_HOST_PATTERN = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?([/?]|$)")
_INVALID_FILENAME_PATTERN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f]|^[. ]|[. ]$')
_WINDOWS_DEVICE_PATTERN = re.compile(
    r"^(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[\d¹²³])(?= *(\.|$))", re.I
)


@dataclass(frozen=True)
class Link:
    """The start URL of a site and its class label."""

    url: str
    label: str

    @property
    def directory_name(self) -> str:
        """The label as one portable path component, with no slash and no dot at either end."""
        return _WINDOWS_DEVICE_PATTERN.sub(
            r"\g<0>_", _INVALID_FILENAME_PATTERN.sub("_", self.label[:60])
        )

    @property
    def relative_path(self) -> str:
        """The path of the site's document, relative to the output directory."""
        name = re.sub(r"[^a-zA-Z0-9]+", "-", self.url.partition("://")[2])[:60].strip("-")
        return (
            f"{self.directory_name}/{name}-{hashlib.sha256(self.url.encode()).hexdigest()[:10]}.txt"
        )

    @property
    def partial_relative_path(self) -> str:
        """The path of the document while some of its pages are temporarily unavailable."""
        return self.relative_path.removesuffix(".txt") + ".partial.txt"


def read_links(file: Path, encoding: str | None) -> list[Link]:
    """Return the distinct links in `file`, a delimited table of URLs and labels."""
    try:
        text = read_text(file, Decoder(encoding))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    separator = detect_dialect(
        text.split("\n"), ReadOptions(decimal=".", header=False), ","
    ).separator
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [value.strip() for value in row]) for row in reader]
    rows = [(line_number, fields) for line_number, fields in rows if any(fields)]
    first_row_index, url_column, label_column = _detect_layout([fields for _, fields in rows], file)
    links = []
    for line_number, fields in rows[first_row_index:]:
        url, label = (fields[i] if i < len(fields) else "" for i in (url_column, label_column))
        if not url or not label:
            raise InputError(f"{file}, line {line_number}: a row needs both a URL and a label.")
        links.append(Link(_parse_url(url) or url, unicodedata.normalize("NFC", label)))
    if not links:
        raise InputError(f"{file} has a header but no rows.")
    _check_directory_collisions(links)
    return list(dict.fromkeys(links))


def _parse_url(value: str) -> str | None:
    return normalize_url(f"http://{value}" if _BARE_HOST_PATTERN.match(value) else value)


def _detect_layout(rows: list[list[str]], file: Path) -> tuple[int, int, int]:
    """Return the indices of the first data row, the URL column and the label column."""
    for row_index, fields in enumerate(rows):
        index_by_value = {
            value.casefold(): i for i, value in reversed(list(enumerate(fields))) if value
        }
        url_indices = [i for value, i in index_by_value.items() if "://" in value]
        url_indices = url_indices or [
            i for value, i in index_by_value.items() if _BARE_HOST_PATTERN.match(value)
        ]
        url_header_indices = [
            index_by_value[name]
            for name in _URL_COLUMN_NAMES
            if name in index_by_value and not url_indices
        ]
        other_indices = [
            i for i in index_by_value.values() if i not in (url_indices or url_header_indices[:1])
        ]
        label_indices = [
            index_by_value[name] for name in _LABEL_COLUMN_NAMES if name in index_by_value
        ]
        if url_header_indices and (label_indices or len(other_indices) == 1):
            return row_index + 1, url_header_indices[0], (label_indices or other_indices)[0]
        if len(url_indices) == len(other_indices) == 1:
            return row_index, url_indices[0], other_indices[0]
    raise InputError(
        f"{file} needs a column of URLs and one of labels. Name them `url` and `label`."
    )


def _check_directory_collisions(links: list[Link]) -> None:
    label_by_directory: dict[str, str] = {}
    for link in links:
        existing_label = label_by_directory.setdefault(link.directory_name.casefold(), link.label)
        if existing_label.casefold() != link.label.casefold():
            raise InputError(
                f"The labels {format_names([existing_label, link.label])} map to "
                f"the same directory {link.directory_name!r}. Rename one of them."
            )
