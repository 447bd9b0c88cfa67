"""Read documents that are labeled by the directory or mailbox that contains them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from featsift.arrays import Array
from featsift.data.dataset import Dataset
from featsift.data.labels import parse_labels
from featsift.data.table import Table
from featsift.errors import InputError, format_count, format_names
from featsift.io.corpora.documents import MAILBOX_SUFFIXES, extract_documents
from featsift.io.corpora.listing import FileListing
from featsift.io.decoding import Decoder
from featsift.io.source import ReadOptions, get_format_suffix
from featsift.warning_records import WarningRecord

_SYSTEM_FILES = frozenset({"__macosx", "thumbs.db", "desktop.ini"})
_MAILBOX_SUFFIX_PATTERN = re.compile(r"(?<=.)\.(mbox|mbx)(\.gz)?$", re.IGNORECASE)
SPLIT_DIRECTORY_PATTERN = re.compile(r"(?:.*[-_ .])?(train|test)(?:ing)?", re.IGNORECASE)


@dataclass(frozen=True)
class _DocumentRow:
    id: str
    text: str
    path_parts: tuple[str, ...]
    """The directories and mailbox that contain the document, outermost first."""


def is_hidden_path(name: str) -> bool:
    """Return whether a component of the path `name` is hidden or a system file."""
    return any(part.startswith(".") or part.lower() in _SYSTEM_FILES for part in name.split("/"))


def is_mailbox_name(name: str) -> bool:
    """Return whether `name` has an mbox suffix."""
    return get_format_suffix(Path(name)) in MAILBOX_SUFFIXES


def read_class_directories(source: Path, files: FileListing, options: ReadOptions) -> Dataset:
    """Return the documents of `files`, labeled by their directories.

    Documents to predict need no label, so top-level files are then included.
    """
    decode = options.create_decoder()
    rows, skipped = read_document_rows(source, files, options, decode)
    if not rows:
        location = " in subdirectories. Make one subdirectory or mbox file per class"
        raise InputError(
            f"{source} has no documents{location if options.requires_labels else ''}. "
            "To read a table that is in it, name that file, unpacked."
        )
    data = Dataset(
        Table.from_documents([row.text for row in rows]), row_ids=[row.id for row in rows]
    )
    if skipped:
        data.warning_records.append(build_skipped_files_warning(len(skipped), skipped))
    if not all(row.path_parts for row in rows):
        return data
    is_test = find_predefined_split([row.path_parts for row in rows])
    y, warning_records = parse_labels([row.path_parts[is_test is not None] for row in rows])
    data.notes.extend([*build_directory_notes(is_test is not None), *decode.notes])
    data = replace(
        data, y=y, is_test=is_test, warning_records=warning_records + data.warning_records
    )
    return (
        _handle_cross_posts(data, y, bool(options.multi_label)) if options.requires_labels else data
    )


def build_skipped_files_warning(count: int, first_names: list[str]) -> WarningRecord:
    """Return the warning that `count` files were skipped, listing up to three `first_names`."""
    remainder = f" and {count - 3:,} more" if count > 3 else ""
    return WarningRecord(
        "skipped-files",
        f"Skipped {format_count(count, 'file')} (hidden, binary, or outside the class "
        f"directories): {format_names(first_names[:3])}{remainder}.",
    )


def build_directory_notes(is_split: bool) -> list[str]:
    """Return the notes that describe how directories define the target and the split."""
    split = ["The training and test directories define the split."] if is_split else []
    return ["The target is the name of each document's subdirectory or mailbox.", *split]


def read_document_rows(
    source: Path, files: FileListing, options: ReadOptions, decode: Decoder
) -> tuple[list[_DocumentRow], list[str]]:
    """Return one row per document in `files`, and the names of the skipped files."""
    rows = []
    skipped = []
    maildirs = _find_maildirs(files)
    for name, read in files.items():
        if name.endswith("/"):
            continue
        path_parts = _get_class_path(name, maildirs)
        texts = None
        if path_parts is not None:
            try:
                # Outside the class directories only a mailbox is read, whatever its name.
                data = read()
                if (
                    path_parts
                    or not options.requires_labels
                    or is_mailbox_name(name)
                    or data[:5] == b"From "
                ):
                    texts = extract_documents(name, data, decode, options.raw_messages)
            except InputError as error:
                path = source / name if source.is_dir() else name
                raise InputError(f"{path}: {error.template}") from None
        is_mailbox = is_mailbox_name(name) or len(texts or ()) > 1
        if (
            path_parts is None
            or texts is None
            or (options.requires_labels and not (path_parts or is_mailbox))
        ):
            skipped.append(name)
            continue
        if is_mailbox:
            path_parts.append(name.rpartition("/")[2])
        names = tuple(_MAILBOX_SUFFIX_PATTERN.sub("", part) for part in path_parts)
        for number, text in enumerate(texts, start=1):
            rows.append(_DocumentRow(f"{name}#{number}" if is_mailbox else name, text, names))
    return rows, skipped


def _find_maildirs(files: FileListing) -> set[tuple[str, ...]]:
    subdirectories = defaultdict(set)
    for directories in {tuple(name.split("/")[:-1]) for name in files} - {()}:
        subdirectories[directories[:-1]].add(directories[-1])
    return {
        parent
        for parent, children in subdirectories.items()
        if "cur" in children and children & {"new", "tmp"}
    }


def _get_class_path(name: str, maildirs: set[tuple[str, ...]]) -> list[str] | None:
    """Return the directories that contain the file `name`, or None if it is not a document."""
    *directories, file = name.split("/")
    if tuple(directories) in maildirs:
        return None  # These are the mail server's metadata files.
    if (
        directories
        and tuple(directories[:-1]) in maildirs
        and directories[-1] in ("cur", "new", "tmp")
    ):
        if directories.pop() == "tmp":
            return None
        if not directories:
            directories = ["INBOX"]
        elif () in maildirs:
            # Maildir++ uses hidden names such as .Junk.
            directories[0] = directories[0].removeprefix(".")
    if not directories and Path(file).stem.lower() in ("readme", "license", "licence"):
        return None
    return None if is_hidden_path("/".join([*directories, file])) else directories


def find_predefined_split(paths: list[tuple[str, ...]]) -> Array | None:
    """Return the test mask if the top directories of `paths` are a train/test split, else None."""
    matches = {
        top_directory: SPLIT_DIRECTORY_PATTERN.fullmatch(top_directory)
        for top_directory in {path[0] for path in paths}
    }
    split_names = {
        top_directory: match[1].lower() if match else "" for top_directory, match in matches.items()
    }
    if sorted(split_names.values()) != ["test", "train"] or any(len(path) < 2 for path in paths):
        return None
    return np.array([split_names[path[0]] == "test" for path in paths])


def _handle_cross_posts(data: Dataset, y: Array, merge: bool) -> Dataset:
    """Merge documents that occur in several classes if `merge` is set, or else warn about them.

    The k-th copy of a text in one class is matched with its k-th copy in each other class.
    """
    test_flags = [False] * len(y) if data.is_test is None else data.is_test.tolist()
    occurrence_counts: Counter[tuple[object, ...]] = Counter()
    copies = defaultdict(list)
    for row, (text, is_test, label) in enumerate(zip(data.X, test_flags, y.tolist(), strict=True)):
        occurrence_counts[text, is_test, label] += 1
        copies[
            (text, is_test, occurrence_counts[text, is_test, label]) if text.strip() else row
        ].append(row)
    cross_post_count = format_count(sum(len(rows) > 1 for rows in copies.values()), "document")
    if not merge:
        if len(copies) < len(y):
            message = f"Found {cross_post_count} in more than one class."
            suggestion = "With {multi_label} each is one row with all its labels."
            data.warning_records.append(WarningRecord("cross-posts", message, suggestion))
        return data
    first_rows = np.array([rows[0] for rows in copies.values()])
    label_sets = np.fromiter(
        (tuple(sorted(y[rows].tolist())) for rows in copies.values()), dtype=object
    )
    note = f"Merged the copies of {cross_post_count} found in more than one class."
    return replace(data.take(first_rows), y=label_sets).with_notes(note)
