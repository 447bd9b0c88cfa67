"""Detect the layout of a directory, an archive or a document file, and read it."""

from dataclasses import replace
from pathlib import Path

from featsift.data.dataset import Dataset
from featsift.data.table import Table
from featsift.errors import InputError
from featsift.io.corpora.class_directories import (
    is_hidden_path,
    is_mailbox_name,
    read_class_directories,
)
from featsift.io.corpora.documents import extract_documents
from featsift.io.corpora.listing import FileListing, is_archive, list_files
from featsift.io.corpora.messages import is_message
from featsift.io.corpora.reuters import is_sgml, read_reuters
from featsift.io.corpora.techtc import is_techtc_directory, is_techtc_file, read_techtc
from featsift.io.formats.arrow import is_parquet_directory, read_parquet
from featsift.io.source import DatasetReader, ReadOptions


def find_corpus_reader(path: Path) -> DatasetReader | None:
    """Return the reader for the corpus at `path`, or None if `path` is a table file."""
    if is_techtc_directory(path) or is_techtc_file(path):
        return read_techtc
    if is_parquet_directory(path):
        return read_parquet
    if path.is_dir() or is_archive(path) or is_sgml(path.name):
        return read_directory
    return read_document if is_mailbox_name(path.name) or _contains_mail(path) else None


def _contains_mail(path: Path) -> bool:
    """Detect mail by content, as it often has no suffix. A pipe is skipped: it is readable only
    once.
    """
    if not path.is_file() or path.suffix.lower() in (".csv", ".tsv"):
        return False
    with path.open("rb") as file:
        return is_message(file.read(1 << 16))


def read_directory(path: Path, options: ReadOptions) -> Dataset:
    """Read the directory or archive at `path` as Reuters SGML or as class directories."""
    files = list_files(path)
    root_prefix = ""
    while is_archive(path) and (
        root_directory := _find_root_directory(files, options.requires_labels)
    ):
        files = {
            name.removeprefix(root_directory): read
            for name, read in files.items()
            if name.startswith(root_directory)
        }
        files.pop("", None)
        root_prefix += root_directory
    if stories := {name: read for name, read in files.items() if "/" not in name and is_sgml(name)}:
        data = read_reuters(stories, options)
    elif any(is_techtc_file(Path(name)) for name in files):
        raise InputError(
            f"{path} holds TechTC tasks. Name one task's directory, unpacked; "
            "or give several to `featsift compare`."
        )
    else:
        data = read_class_directories(path, files, options)
    return (
        replace(data, notes=[f"Read the archive's directory {root_prefix!r}.", *data.notes])
        if root_prefix
        else data
    )


def read_document(file: Path, options: ReadOptions) -> Dataset:
    """Read one file to predict: a document, a mailbox, Reuters stories or an archive."""
    if is_archive(file) or is_sgml(file.name):
        return read_directory(file, options)
    ((name, read),) = list_files(file).items()
    texts = extract_documents(name, read(), options.create_decoder(), options.raw_messages)
    if not texts:
        raise InputError(f"{file} is not a text file." if texts is None else f"{file} is empty.")
    if options.requires_labels:
        raise InputError(
            f"{file} has no labels. Name a directory with one mbox file or subdirectory per class, "
            "such as ham.mbox and spam.mbox."
        )
    is_mailbox = is_mailbox_name(name) or len(texts) > 1
    ids = [f"{name}#{number + 1}" for number in range(len(texts))] if is_mailbox else [name]
    return Dataset(Table.from_documents(texts), row_ids=ids)


def _find_root_directory(files: FileListing, requires_labels: bool) -> str | None:
    """Return the only top-level directory, or None if there are others or top-level documents."""
    top_entries = {"".join(name.partition("/")[:2]) for name in files if not is_hidden_path(name)}
    top_files = [entry for entry in top_entries if not entry.endswith("/")]
    if len(top_entries) - len(top_files) != 1:
        return None
    for name in top_files:
        is_document = not requires_labels and "readme" not in name.lower()
        if is_document or is_mailbox_name(name) or is_sgml(name):
            return None
    return top_entries.difference(top_files).pop()
