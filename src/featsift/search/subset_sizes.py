"""Subset sizes: a count, a percentage, all features, or the reducer's stopping rule."""

import re
from dataclasses import dataclass
from numbers import Integral

from featsift.errors import InputError
from featsift.warning_records import WarningRecord


@dataclass(frozen=True)
class SubsetSize:
    """The number of features to select. With no field set, it means all features."""

    count: int | None = None
    percent: float | None = None
    is_auto: bool = False
    is_ablation: bool = False
    """Whether the top-ranked features are removed instead of selected."""

    @classmethod
    def parse(cls, value: object) -> SubsetSize:
        """Return the size for a `value` such as 20, "0.5%", "without-20", "all" or "auto"."""
        text = str(int(value) if isinstance(value, Integral) else value).strip().lower()
        if text in ("all", "auto"):
            return cls(is_auto=text == "auto")
        is_ablation = text.startswith("without-")
        text = text.removeprefix("without-")
        if text.isdecimal() and int(text) > 0:
            return cls(count=int(text), is_ablation=is_ablation)
        if (match := re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*%", text)) and 0 < float(match[1]) <= 100:
            return cls(percent=float(match[1]), is_ablation=is_ablation)
        raise InputError(
            f"A level is a count such as 20, a percentage such as 0.5%, all or auto; got {value!r}."
        )

    @property
    def is_all(self) -> bool:
        return self in (ALL_FEATURES, SubsetSize(percent=100))

    def get_feature_count(self, available_count: int) -> int:
        """Return the number of features that this size selects out of `available_count`."""
        count = available_count if self.count is None else self.count
        if self.percent is not None:
            count = max(1, int(available_count * self.percent / 100 + 0.5))
        return max(available_count - count, 0) if self.is_ablation else min(count, available_count)

    def __str__(self) -> str:
        text = (
            f"{self.percent:g}%"
            if self.percent
            else "all"
            if self.count is None
            else str(self.count)
        )
        return "auto" if self.is_auto else f"without-{text}" if self.is_ablation else text


ALL_FEATURES = SubsetSize()
AUTO_SIZE = SubsetSize(is_auto=True)


def build_geometric_sizes(feature_count: int, is_coarse: bool = False) -> list[SubsetSize]:
    """Return an approximately geometric series of sizes, up to half of `feature_count`.

    With at most 100 features, three quarters is included too.
    """
    half = (feature_count + 1) // 2
    series = [step * 10**power for power in range(8) for step in (1, 2, 5)]
    counts = {1, 2, 3, 5, 10, 20, *series[5::2]}
    if not is_coarse:
        counts |= {7, 15, 30, *series} | ({4} if feature_count <= 50 else set())
    counts = {count for count in counts if count < 0.8 * half} | {half}
    if feature_count <= 100:
        counts.add(feature_count * 3 // 4)
    return [SubsetSize(count) for count in sorted(counts) if count]


def build_search_sizes(feature_count: int, is_coarse: bool) -> list[SubsetSize]:
    """Return the default sizes of a search.

    With at most 100 features, they include the fractions that are most often within the tolerance.
    """
    counts = {size.count or 0 for size in build_geometric_sizes(feature_count, is_coarse)} - {4}
    if feature_count <= 100:
        fractional_counts = {
            max(int(feature_count * fraction), 1)
            for fraction in (0.4, 0.55, 0.75)[:: 1 + is_coarse]
        }
        counts = {
            count for count in counts if count < 0.8 * min(fractional_counts)
        } | fractional_counts
    else:
        counts = {min(count, feature_count // 2) for count in counts}
    return [SubsetSize(count) for count in sorted(counts)]


def warn_oversized_subsets(
    subset_sizes: list[SubsetSize], feature_count: int
) -> list[WarningRecord]:
    """Return a warning if any of `subset_sizes` exceeds `feature_count`."""
    oversized = ", ".join(str(size) for size in subset_sizes if (size.count or 0) > feature_count)
    message = f"There are only {feature_count:,} features, so level {oversized} keeps all of them."
    return [WarningRecord("level-too-large", message)] if oversized else []
