"""The result of `compare`."""

from msgspec import Struct, UnsetType, field

from featsift.results.base import OMITTED, DataDescription, Record, Result
from featsift.stats.metrics import METRICS, Metric
from featsift.version import RESULT_FORMAT_VERSION
from featsift.warning_records import WarningRecord

SIGNIFICANCE_LEVEL = 0.05
MULTILABEL_METRIC_NAMES = ("precision", "recall", "f1_micro", "f1_macro", "bep")


class ConfigurationKey(Record, frozen=True, kw_only=True, order=True):
    """The identifier of one configuration in the comparison grid."""

    reducer: str
    level: str
    learner: str
    weighting: float

    @property
    def configuration_key(self) -> ConfigurationKey:
        """The key alone, without the fields that a subclass adds."""
        return ConfigurationKey(
            **{name: getattr(self, name) for name in ConfigurationKey.__struct_fields__}
        )

    @property
    def uses_all_features(self) -> bool:
        return self.level in ("all", "100%")

    @property
    def is_ablation(self) -> bool:
        return self.level.startswith("without-")


class _DatasetConfigurationKey(ConfigurationKey, frozen=True):
    dataset: str
    """The data set's name. The field is positional, which makes it the first JSON key."""


class DatasetScore(_DatasetConfigurationKey, frozen=True, kw_only=True):
    """The scores of one configuration on one data set."""

    score: float
    n_features: int
    fold_scores: list[float]
    n_components: int | None = None
    variance: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1_micro: float | None = None
    f1_macro: float | None = None
    bep: float | None = None
    score_selected_on_all_rows: float | None = None
    n_features_selected_on_all_rows: int | None = None


class MeanScore(ConfigurationKey, frozen=True, kw_only=True):
    """The scores of one configuration, averaged over data sets."""

    score: float
    precision: float | None = None
    recall: float | None = None
    f1_micro: float | None = None
    f1_macro: float | None = None
    bep: float | None = None
    n_datasets: int


class PairedTest(Record, frozen=True, kw_only=True):
    """A paired test of `a` against `b`.

    The Wilcoxon, win and loss fields require several data sets.
    """

    a: ConfigurationKey
    b: ConfigurationKey
    test: str
    n: int
    p: float
    p_wilcoxon: float | None = None
    wins: int | None = None
    losses: int | None = None
    difference: float
    p_holm: float
    p_wilcoxon_holm: float | None = None


class MeanRank(ConfigurationKey, frozen=True, kw_only=True):
    """The mean rank of one configuration over data sets."""

    rank: float


class FriedmanRanks(Record, frozen=True):
    """The mean ranks, the critical difference and the p-value of the Friedman test."""

    methods: list[MeanRank]
    critical_difference: float
    p_friedman: float
    best_levels_only: bool


class OutlierCorrelation(ConfigurationKey, frozen=True, kw_only=True):
    """The correlation with the outlier count over data sets, for one configuration."""

    r: float


class AblationScore(ConfigurationKey, frozen=True, kw_only=True):
    """The result of a configuration that excludes the top-ranked features."""

    lead_kept: float
    p: float | None
    rest: str


class SubsetScore(Record, frozen=True):
    """The score of one subset of the original features."""

    reducer: str
    level: str
    n_features: int
    score: float
    features: list[str] | None = None


class ProjectionEquivalent(_DatasetConfigurationKey, frozen=True, kw_only=True):
    """A projection's best score, and the smallest feature subset that matches it."""

    score: float
    subset: SubsetScore | None


class ComparedDataset(Record, frozen=True):
    """The dimensions and validation parameters of one compared data set."""

    name: str
    metric: str
    n_rows: int
    n_features: int
    n_classes: int
    outlier_count: int | float
    folds: int
    repeats: int
    n_test_rows: int | None
    data: DataDescription
    split_by: list[str] = field(default_factory=list)
    positive_label: str | None = None


class CompareFields[Omitted, WarningT](Struct, frozen=True, kw_only=True):
    """The keys of the JSON of `compare`. See `OMITTED` for the type parameters."""

    format: int = RESULT_FORMAT_VERSION
    kind: str = "compare"
    metric: str
    positive_label: str | Omitted = OMITTED
    """Set if all data sets have the same positive class."""
    cells: list[DatasetScore]
    means: list[MeanScore]
    best: list[MeanScore]
    tests: list[PairedTest]
    ranks: FriedmanRanks | None
    outlier_correlations: list[OutlierCorrelation]
    ablation: list[AblationScore]
    equivalents: list[ProjectionEquivalent]
    datasets: list[ComparedDataset]
    warnings: list[WarningT]
    seed: int
    versions: dict[str, str]
    command: str | Omitted = OMITTED


class CompareResult(CompareFields[UnsetType, WarningRecord], Result, frozen=True, kw_only=True):
    """The result of `compare`, as it is serialized."""


def get_comparison_metric(datasets: list[ComparedDataset]) -> Metric:
    """Return the metric of `datasets`, scaled to the smallest target standard deviation."""
    deviations = [dataset.data.quantity.deviation for dataset in datasets if dataset.data.quantity]
    return METRICS[datasets[0].metric].scale_to_target(min(deviations, default=1.0))
