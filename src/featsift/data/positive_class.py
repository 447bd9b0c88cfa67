"""The rule that selects the positive class of a binary target."""

from collections.abc import Sequence
from typing import Any

from featsift.data.labels import get_label_key
from featsift.errors import InputError, format_count, format_names, format_option

type ClassLabel = str | int | float | bool

POSITIVE_OPTION = format_option("positive", python_name="positive_label")
_AFFIRMATIVE_LABELS = {1.0, "yes", "y", "true", "t", "case", "cases", "positive", "pos", "+"}


def find_positive_index(
    labels: Sequence[Any], row_counts: Sequence[float], positive_label: ClassLabel | None = None
) -> int:
    """Return the index of the positive class in the two sorted `labels`.

    It is `positive_label` if given, else the affirmative label, else the minority class by
    `row_counts`. Equal counts select the last label.
    """
    keys = [_normalize_label(label) for label in labels]
    if positive_label is not None:
        if str(positive_label) in (names := list(map(str, labels))):
            return names.index(str(positive_label))
        matches = [key == _normalize_label(positive_label) for key in keys]
        if sum(matches) != 1:
            raise InputError(
                f"{POSITIVE_OPTION} must be one of the classes {format_names(labels)}; "
                f"got {positive_label!r}."
            )
        return matches.index(True)
    is_affirmative = [key in _AFFIRMATIVE_LABELS for key in keys]
    # Beside a larger number, 1 is an arbitrary code: 1 and 2 often encode control and case.
    has_larger_code = any(isinstance(key, float) and key > 1 for key in keys)
    if sum(is_affirmative) == 1 and not has_larger_code:
        return is_affirmative.index(True)
    return int(row_counts[1] <= row_counts[0])


def reject_positive_label(positive_label: ClassLabel | None, class_count: int | None) -> None:
    """Raise if `positive_label` is set for a target that is not binary.

    `class_count` is None for a regression or multi-label target.
    """
    if positive_label is None:
        return
    target_description = "is numeric or multi-label"
    if class_count is not None:
        target_description = f"has {format_count(class_count, 'class')}"
    raise InputError(
        f"{POSITIVE_OPTION} requires a target with two classes, but this target "
        f"{target_description}. Omit the option, or merge the target into two classes."
    )


def _normalize_label(label: Any) -> str | float:
    """Return a key under which 1, "+1" and "1.0" are equal, and likewise True and "TRUE"."""
    text = get_label_key(str(label)).casefold()
    try:
        return float(text)
    except ValueError:
        return text
