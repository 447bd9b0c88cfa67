"""The result of `rank`."""

from msgspec import UNSET, UnsetType

from featsift.results.base import DataDescription, InformationGainCurve, Record, Result
from featsift.version import RESULT_FORMAT_VERSION
from featsift.warning_records import WarningRecord


class SelectionAdvice(Record, frozen=True):
    """The expected effect of feature selection on the data set."""

    text: str
    expect: str
    """The effect of keeping the top 0.5% by information gain: gain, loss, unclear or unknown."""


class RankedFeature(Record, frozen=True):
    """One feature's score, effect direction and significance."""

    name: str
    score: float
    direction: str
    p_value: float | None = None
    q_value: float | None = None
    gap_p_value: float | None = None
    gap_score: float | None = None
    """The score of the missingness indicator, if it determines the feature's rank."""
    by_chance: bool = False
    """Whether the score is expected by chance for a column of this cardinality."""


class RankResult(Result, frozen=True, kw_only=True):
    """The result of `rank`, as it is serialized."""

    format: int = RESULT_FORMAT_VERSION
    kind: str = "rank"
    method: str
    positive_label: str | UnsetType = UNSET
    n_rows: int
    n_features: int
    outlier_count: int | float
    outlier_counts: dict[str, int]
    advice: SelectionAdvice
    features: list[RankedFeature]
    adjusted: list[str] | UnsetType = UNSET
    ig_curve: InformationGainCurve
    data: DataDescription
    seed: int
    versions: dict[str, str]
    warnings: list[WarningRecord]
    streamed: bool
    command: str | UnsetType = UNSET
