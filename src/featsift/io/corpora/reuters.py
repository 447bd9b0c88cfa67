"""Read Reuters-21578: stories in SGML, with their topics and the ModApte split."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.table import Table
from featsift.errors import InputError
from featsift.io.corpora.listing import FileListing
from featsift.io.source import ReadOptions, get_format_suffix

_ATTRIBUTE = re.compile(r"(\w+)\s*=\s*[\"']([^\"']*)")
_NON_STORY_PATTERN = re.compile(r"<(DATELINE|AUTHOR)>[^<]*|<[^<>]*>")


@dataclass(frozen=True)
class _Story:
    id: str
    text: str
    topics: tuple[str, ...]
    split: str | None
    """TRAIN or TEST, if ModApte uses the story."""


def is_sgml(name: str) -> bool:
    """Return whether `name` is a non-hidden `.sgm` file."""
    return get_format_suffix(Path(name)) == ".sgm" and not name.startswith(".")


def read_reuters(files: FileListing, options: ReadOptions) -> Dataset:
    """Return the stories in `files`. Training uses only ModApte's, whose topics are reliable."""
    decode = options.create_decoder()
    stories = [
        story for name, read in files.items() for story in _parse_stories(name, decode(read()))
    ]
    notes = [
        "The target is each story's <TOPICS>; its text is the title and the body.",
        *decode.notes,
    ]
    is_test = None
    if options.requires_labels and (split_stories := [story for story in stories if story.split]):
        test_mask = np.array([story.split == "TEST" for story in split_stories])
        notes.append(
            f"ModApte uses {len(split_stories):,} of the {len(stories):,} stories: "
            f"{(~test_mask).sum():,} for training and {test_mask.sum():,} for testing."
        )
        stories = split_stories
        is_test = test_mask if 0 < test_mask.sum() < len(test_mask) else None
    return Dataset(
        Table.from_documents([story.text for story in stories]),
        np.fromiter((story.topics for story in stories), dtype=object),
        is_test=is_test,
        row_ids=[story.id for story in stories],
        notes=notes,
    )


def _parse_stories(name: str, text: str) -> list[_Story]:
    blocks = text.split("<REUTERS")[1:]
    if not blocks:
        raise InputError(f"{name} has no <REUTERS> element; only Reuters-21578's SGML is read.")
    stories = []
    for number, block in enumerate(blocks, start=1):
        if "</REUTERS>" not in block:
            raise InputError(
                f"In {name}, <REUTERS> number {number} is never closed. Copy it again."
            )
        attributes = dict(_ATTRIBUTE.findall(block.partition(">")[0]))
        split = attributes.get("LEWISSPLIT") if attributes.get("TOPICS") == "YES" else None
        topics = re.findall(r"<D>\s*([^<]+?)\s*</D>", _get_element_content(block, "TOPICS"))
        stories.append(
            _Story(
                attributes.get("NEWID", f"{name}#{number}"),
                " ".join(
                    html.unescape(
                        _NON_STORY_PATTERN.sub(" ", _get_element_content(block, "TEXT"))
                    ).split()
                ),
                tuple(sorted(set(topics))),
                split if split in ("TRAIN", "TEST") else None,
            )
        )
    return stories


def _get_element_content(block: str, tag: str) -> str:
    return block.partition(f"<{tag}")[2].partition(">")[2].partition(f"</{tag}>")[0]
