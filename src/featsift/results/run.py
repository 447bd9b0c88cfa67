"""The result of `run`."""

from typing import Any, Self

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import replace

from featsift.results.base import OMITTED, DataDescription, InformationGainCurve, Record, Result
from featsift.stats.intervals import Interval
from featsift.version import RESULT_FORMAT_VERSION
from featsift.warning_records import WarningRecord

MIN_STABILITY_INDEX = 0.4
Q_VALUE_THRESHOLD = 0.05


class DecisionSummary(Record, frozen=True):
    """The decision thresholds of a classifier."""

    cutoffs: dict[str, float]
    positive: str | None
    threshold: float | None


class SelectedConfiguration(Record, frozen=True, kw_only=True):
    """The reducer, subset size, learner and hyperparameters that the search selected."""

    reducer: str
    learner: str
    n_features: int
    level: str | None = None
    settings: dict[str, Any]
    weighting: float | None = None
    n_components: int | None = None
    variance: float | None = None
    terms: str | None = None
    """The representation of text, where the search chose it."""
    log_scale: bool = False
    """Whether the model is fitted to the target's logarithm."""


class ValidationSummary(Record, frozen=True):
    """The resampling parameters of the search."""

    method: str
    folds: int
    repeats: int
    seed: int
    n_candidates: int
    n_test_rows: int = 0
    n_searched_rows: int = 0
    """The size of the subsample that was searched, or 0 if all rows were."""
    n_confirming_rows: int = 0
    split_by: list[str] = field(default_factory=list)
    """The constraints on the folds, among "time", "groups" and "splitter"."""


class PeriodScore(Record, frozen=True):
    """The score on one period of time-ordered validation."""

    start: str
    end: str
    n_rows: int
    score: float | None


class ForecastHorizon(Record, frozen=True):
    """The mean length of a period. The estimate's interval is for the next one of this length."""

    n_rows: int
    n_time_steps: int
    """The number of distinct times."""
    days: float | None
    """None unless the times are dates."""


class SelectionStability(Record, frozen=True):
    """The stability index of the selected features over `resamples` resamples."""

    index: float | None
    resamples: int


class TradeoffPoint(Record, frozen=True):
    """The best candidate of one subset size, and its score loss against the selected one."""

    n_features: int
    level: str
    unit: str
    reducer: str
    learner: str
    estimate: Interval
    cost: Interval
    terms: str | None = None


class CurvePoint(Record, frozen=True):
    """The score and its interval at one feature count."""

    n_features: int
    n_rows: int
    value: float
    low: float
    high: float


class ScoreCurve(Record, frozen=True):
    """The scores of one reducer and learner by feature count."""

    reducer: str
    learner: str
    unit: str
    points: list[CurvePoint]


class SelectedFeature(Record, frozen=True):
    """The score and diagnostics of one selected feature."""

    name: str
    kind: str
    score: float | None
    direction: str
    frequency: float | None
    stand_ins: list[str]
    p_value: float | None = None
    q_value: float | None = None
    gap_p_value: float | None = None
    loss_without: Interval | None = None
    word: str | None = None
    """For a character n-gram, the feature name of the word that it comes from."""


class ClassTerm(Record, frozen=True, kw_only=True):
    """A word or phrase that is significantly enriched in one class of the training rows."""

    label: str
    """The class or label. For a regression target, the side of the median."""
    term: str
    column: str | None
    """The text column, or None for a count matrix."""
    class_rate: float
    """The fraction of the rows with `label` that contain `term`."""
    other_rate: float
    """The fraction of the other rows that contain `term`."""
    is_selected: bool
    character_ngrams: list[str]
    """The selected character n-grams that come from `term`, best first."""


class SourceColumn(Record, frozen=True):
    """An input column, and how many of the selected features are computed from it."""

    name: str
    is_text: bool
    n_selected: int
    loss_without: Interval | None = None
    """For a needed text column, the permutation importance of all its terms together."""


class DroppedFeature(Record, frozen=True):
    """The univariate significance of a feature that was not selected."""

    name: str
    p_value: float
    q_value: float


class ForcedColumnsSummary(Record, frozen=True):
    """The columns that were forced into the model or adjusted for, and their score alone."""

    names: list[str]
    adjusted: list[str]
    alone: Interval
    added: Interval
    """The gain from the selected features. Positive is better for every metric."""


class ConfusionMatrix(Record, frozen=True):
    """The row counts by actual and predicted class."""

    classes: list[str]
    counts: list[list[int]]
    """[actual, predicted]"""


class ClassCounts(Record, frozen=True):
    """The actual, predicted and correctly predicted row counts of one class."""

    name: str
    rows: int
    predicted: int
    right: int


class PredictionError(Record, frozen=True):
    """One mispredicted row."""

    row: str
    actual: str
    predicted: str
    excerpt: str


class PrecisionRecallPoint(Record, frozen=True):
    """The precision and recall at one decision threshold."""

    threshold: float
    precision: float
    recall: float


class CalibrationBin(Record, frozen=True):
    """The mean predicted probability and the observed frequency in one bin."""

    predicted: float
    actual: float
    rows: int


class Residuals(Record, frozen=True):
    """Out-of-fold predictions of a regression target, in its original units."""

    n_rows: int
    actual: list[float]
    """The target values, subsampled if there are many rows."""
    predicted: list[float]
    coverage: float
    half_width: float
    """The median half-width of the prediction intervals."""


class TargetDiagnostics(Record, frozen=True):
    """The fields of a run's result that depend on the kind of target."""

    decision: DecisionSummary | None = None
    confusion: ConfusionMatrix | None = None
    per_class: list[ClassCounts] = field(default_factory=list)
    precision_recall: list[PrecisionRecallPoint] | None = None
    calibration: list[CalibrationBin] | None = None
    residuals: Residuals | UnsetType = UNSET


class NestedValidation(Record, frozen=True):
    """The estimates from nested cross-validation."""

    estimate: Interval
    all_features: Interval
    gain: Interval


class RunFields[Omitted, WarningT](Struct, frozen=True, kw_only=True):
    """The keys of the JSON of `run`. See `OMITTED` for the type parameters.

    Results of 0.1.0 lack `tolerance`, `decision`, `precision_recall` and `calibration`.
    """

    format: int = RESULT_FORMAT_VERSION
    kind: str = "run"
    verdict: str
    metric: str
    positive_label: str | Omitted = OMITTED
    n_rows: int
    n_features: int
    outlier_count: int | float
    estimate: Interval
    baseline: float | Omitted = OMITTED
    """The score of a dummy model on the rows of the estimate."""
    auc: Interval | Omitted = OMITTED
    """The saved model's AUC, for a binary target."""
    all_features: Interval
    reduced: Interval
    gain: Interval
    adds_components: bool = False
    guessing: float
    tolerance: float | Omitted = OMITTED
    decision: DecisionSummary | Omitted | None = OMITTED
    choice: SelectedConfiguration
    selected: list[str]
    warnings: list[WarningT]
    validation: ValidationSummary
    stability: SelectionStability | None
    periods: list[PeriodScore] | Omitted = OMITTED
    horizon: ForecastHorizon | Omitted = OMITTED
    tradeoff: list[TradeoffPoint]
    curves: list[ScoreCurve]
    raw_metrics: dict[str, float | None]
    features: list[SelectedFeature]
    dropped: list[DroppedFeature] | Omitted = OMITTED
    top_terms: list[ClassTerm] | Omitted = OMITTED
    """For text: grouped by class, best first."""
    source_columns: list[SourceColumn] | Omitted = OMITTED
    """For text beside other columns."""
    given: ForcedColumnsSummary | Omitted = OMITTED
    scored_by: str
    ig_curve: InformationGainCurve
    outlier_counts: dict[str, int]
    confusion: ConfusionMatrix | None
    per_class: list[ClassCounts]
    mistakes: list[PredictionError]
    precision_recall: list[PrecisionRecallPoint] | Omitted | None = OMITTED
    calibration: list[CalibrationBin] | Omitted | None = OMITTED
    residuals: Residuals | Omitted = OMITTED
    data: DataDescription
    versions: dict[str, str]
    nested: NestedValidation | Omitted = OMITTED
    model: list[str]
    model_is_cut: bool | Omitted = OMITTED
    command: str | Omitted = OMITTED


class RunResult(RunFields[UnsetType, WarningRecord], Result, frozen=True, kw_only=True):
    """The result of `run`, as it is serialized."""

    def drop_row_data(self) -> Self:
        """Return a copy without any row's text, identifier or value, for a shareable model file."""
        residuals = self.residuals and replace(self.residuals, actual=[], predicted=[])
        return replace(self, mistakes=[], residuals=residuals)
