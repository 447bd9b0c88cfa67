"""Find the label attributes of an ARFF file in Mulan's and MEKA's conventions."""

import re
from pathlib import Path
from xml.etree import ElementTree

from featsift.errors import InputError, format_names
from featsift.io.source import (
    ReadOptions,
    decode_lossy,
    read_bytes,
    read_file_prefix,
    strip_compression_suffix,
)

_MEKA_LABEL_COUNT = re.compile(r":(?:.*?\s)??-C\s+(-?\d{1,9})(?!\d)")
_SPLIT_SUFFIX = re.compile(r"[-_.](train|test|tra|tst)\w*$", re.IGNORECASE)


def is_mulan_label_file(path: Path) -> bool:
    """Return whether `path` is a Mulan XML file of label names."""
    is_xml = path.suffix.lower() == ".xml" and path.is_file()
    return is_xml and bool(re.search(r"<(\w+:)?labels[\s>]", decode_lossy(read_file_prefix(path))))


def find_declared_labels(
    relation: str, names: list[str], path: Path, options: ReadOptions
) -> tuple[str, ...]:
    """Return the `names` that Mulan's XML file lists, or that MEKA's `-C` in `relation` selects."""
    stem = strip_compression_suffix(path).stem
    sibling_files = [path.with_name(f"{name}.xml") for name in (stem, _SPLIT_SUFFIX.sub("", stem))]
    if label_file := next(
        filter(is_mulan_label_file, [Path(options.labels or ""), *sibling_files]), None
    ):
        labels = _read_label_names(label_file)
        if (missing_labels := set(labels) - set(names)) and not options.schema:
            raise InputError(
                f"{label_file} lists labels that {path} lacks: "
                f"{format_names(sorted(missing_labels))}."
            )
        return tuple(name for name in names if name in labels)
    count = int(match[1]) if (match := _MEKA_LABEL_COUNT.search(relation)) else 0
    return tuple(names[count:] if count < 0 else names[:count])


def _read_label_names(file: Path) -> set[str]:
    try:
        root = ElementTree.fromstring(read_bytes(file))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{file} is not valid XML: {error}.") from None
    return {label.get("name", "") for label in root.iterfind(".//{*}label")}
