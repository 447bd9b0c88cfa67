"""Analysis of a comparison grid: means, best subset sizes, significance tests and ablation."""

from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from featsift.results.base import round_value
from featsift.results.compare import (
    MULTILABEL_METRIC_NAMES,
    SIGNIFICANCE_LEVEL,
    AblationScore,
    ComparedDataset,
    ConfigurationKey,
    DatasetScore,
    FriedmanRanks,
    MeanRank,
    MeanScore,
    OutlierCorrelation,
    PairedTest,
    ProjectionEquivalent,
    SubsetScore,
    get_comparison_metric,
)
from featsift.stats.metrics import Metric
from featsift.stats.significance import (
    adjust_holm,
    compute_critical_difference,
    compute_paired_t_p_value,
    compute_wilcoxon_p_value,
    run_friedman_test,
)

EQUIVALENCE_MARGIN = 0.005
"""Scores that differ by at most this margin are equivalent."""
MIN_REDUNDANT_GAIN_FRACTION = 0.5
MAX_RANKED_COUNT = 12


class GridAnalysis:
    """Aggregates and significance tests over the scores of each configuration and data set."""

    def __init__(self, entries: list[DatasetScore], datasets: list[ComparedDataset]) -> None:
        self._metric = get_comparison_metric(datasets)
        self.datasets = datasets
        self.sign = self._metric.sign
        self.table: dict[ConfigurationKey, dict[str, DatasetScore]] = {}
        for entry in entries:
            self.table.setdefault(entry.configuration_key, {})[entry.dataset] = entry
        self.baselines = {key.learner: key for key in reversed(self.table) if key.uses_all_features}
        self.means = [self._build_mean_score(key) for key in self.table]

    def _compute_mean_score(self, key: ConfigurationKey) -> float:
        return sum(entry.score for entry in self.table[key].values()) / len(self.table[key])

    def _compute_mean_size(self, key: ConfigurationKey) -> float:
        return fmean(entry.n_features for entry in self.table[key].values())

    def _build_mean_score(self, key: ConfigurationKey) -> MeanScore:
        entries = self.table[key].values()
        means = asdict(key)
        for name in ("score", *MULTILABEL_METRIC_NAMES):
            values: list[Any] = [getattr(entry, name) for entry in entries]
            if None not in values:
                means[name] = round_value(sum(values) / len(values), self._metric.decimals)
        return MeanScore(**means, n_datasets=len(entries))

    def find_best_means(self) -> list[MeanScore]:
        """Return the best mean score of each learner. A tie goes to fewer features."""
        max_dataset_count = max(mean.n_datasets for mean in self.means)
        ascending_means = sorted(
            self.means,
            key=lambda mean: (
                self.sign * mean.score,
                -self._compute_mean_size(mean.configuration_key),
            ),
        )
        best = {
            mean.learner: mean
            for mean in ascending_means
            if mean.n_datasets == max_dataset_count and not mean.is_ablation
        }
        return [
            best[name]
            for name in dict.fromkeys(mean.learner for mean in self.means)
            if name in best
        ]

    def _pair_with_baselines(self) -> list[tuple[ConfigurationKey, ConfigurationKey]]:
        reduced_keys = (
            key for key in self.table if not key.uses_all_features and key.learner in self.baselines
        )
        return [(key, self.baselines[key.learner]) for key in reduced_keys]

    def _select_test_pairs(self) -> list[tuple[ConfigurationKey, ConfigurationKey]]:
        """Return each unordered pair to test once; repeats make Holm's correction stricter."""
        best_reduced_keys = [
            mean.configuration_key for mean in self.find_best_means() if not mean.uses_all_features
        ]
        pairs = self._pair_with_baselines()
        pairs += combinations([*best_reduced_keys, *reversed(self.baselines.values())], 2)
        # For each learner, compare its reducers at their best subset sizes.
        best_keys: dict[str, dict[str, ConfigurationKey]] = {}
        for mean in sorted(self.means, key=lambda mean: self.sign * mean.score):
            if not mean.uses_all_features:
                best_keys.setdefault(mean.learner, {})[mean.reducer] = mean.configuration_key
        for by_reducer in best_keys.values():
            pairs += combinations(sorted(by_reducer.values()), 2)
        distinct: dict[frozenset[ConfigurationKey], tuple[ConfigurationKey, ConfigurationKey]] = {}
        for pair in pairs:
            distinct.setdefault(frozenset(pair), pair)
        return list(distinct.values())

    def run_paired_tests(self) -> list[PairedTest]:
        """Return the paired tests between configurations, with Holm-adjusted p-values."""
        tests = [
            test for pair in self._select_test_pairs() if (test := self._run_paired_test(*pair))
        ]
        for name in ("p", "p_wilcoxon") if len(self.datasets) > 1 else ("p",):
            adjusted = zip(tests, adjust_holm([getattr(test, name) for test in tests]), strict=True)
            tests = [replace(test, **{f"{name}_holm": p}) for test, p in adjusted]
        return tests

    def _run_paired_test(self, a: ConfigurationKey, b: ConfigurationKey) -> PairedTest | None:
        """Test `a` against `b` over the data sets, or over the folds of a single data set.

        Return None if there is only one split, such as a predefined one.
        """
        pairs = [
            (item, self.table[b][name])
            for name, item in self.table[a].items()
            if name in self.table[b]
        ]
        differences = np.array([first.score - second.score for first, second in pairs])
        unit = self._metric.unit
        fold_count = self.datasets[0].folds
        cross_dataset_fields = {}
        if len(pairs) > 1:
            name = "paired-t"
            sample_size = len(differences)
            p = compute_paired_t_p_value(differences / unit)
            wins, losses = (int((side * self.sign * differences > 0).sum()) for side in (1, -1))
            cross_dataset_fields = {
                "p_wilcoxon": compute_wilcoxon_p_value(differences / unit),
                "wins": wins,
                "losses": losses,
            }
        elif len(self.datasets) == 1 and len(pairs[0][0].fold_scores) > 1 and fold_count > 1:
            fold_differences = np.subtract(pairs[0][0].fold_scores, pairs[0][1].fold_scores) / unit
            name = "corrected-resampled-t"
            sample_size = len(fold_differences)
            p = compute_paired_t_p_value(fold_differences, 1 / (fold_count - 1))
        else:
            return None
        difference = round_value(differences.mean(), self._metric.decimals)
        test = PairedTest(a=a, b=b, test=name, n=sample_size, p=p, difference=difference, p_holm=p)
        return replace(test, **cross_dataset_fields)

    def compute_mean_ranks(self) -> FriedmanRanks | None:
        """Return the Friedman ranks of the configurations that ran on every data set.

        Only the best configurations of a large grid are ranked.
        """
        names = [dataset.name for dataset in self.datasets]
        complete_keys = [key for key, entries in self.table.items() if len(entries) == len(names)]
        complete_keys.sort(key=lambda key: -self.sign * self._compute_mean_score(key))
        baseline_keys = [key for key in complete_keys if key in self.baselines.values()]
        reduced_keys = [
            key for key in complete_keys if not (key.uses_all_features or key.is_ablation)
        ]
        is_large = len(baseline_keys) + len(reduced_keys) > MAX_RANKED_COUNT
        if is_large:
            best_keys = {(key.reducer, key.learner): key for key in reversed(reduced_keys)}.values()
            baseline_keys = baseline_keys[: MAX_RANKED_COUNT // 2]
            reduced_keys = [key for key in reduced_keys if key in best_keys][
                : MAX_RANKED_COUNT - len(baseline_keys)
            ]
        keys = baseline_keys + reduced_keys
        if len(names) < 3 or len(keys) < 2:
            return None
        scores = np.array([[self.table[key][name].score for key in keys] for name in names])
        ranks, p = run_friedman_test(self.sign * scores)
        order = np.argsort(ranks, kind="stable")
        methods = [MeanRank(**asdict(keys[i]), rank=round_value(ranks[i])) for i in order]
        return FriedmanRanks(
            methods, round_value(compute_critical_difference(len(keys), len(names))), p, is_large
        )

    def compute_outlier_correlations(self) -> list[OutlierCorrelation]:
        """Return Pearson's r between data sets' Outlier Counts and gains from reduction."""
        counts = {data.name: data.outlier_count for data in self.datasets}
        correlations = []
        for key, baseline in self._pair_with_baselines():
            reduced_scores = self.table[key]
            baseline_scores = self.table[baseline]
            points = [
                (
                    counts[name],
                    self.sign * (reduced_scores[name].score - baseline_scores[name].score),
                )
                for name in reduced_scores
                if name in baseline_scores
            ]
            if len(points) >= 3 and np.std(points, axis=0).min() > 1e-9:
                r = round_value(np.corrcoef(np.transpose(points))[0, 1])
                correlations.append(OutlierCorrelation(**asdict(key), r=r))
        return correlations

    def summarize_ablation(self) -> list[AblationScore]:
        """Return how much gain remains after the best 10% of features, or the nearest size, is
        removed.
        """
        findings = []
        for no_features_key, baseline_key in (
            pair for pair in self._pair_with_baselines() if pair[0].level == "without-100%"
        ):
            ablation_keys = [
                key
                for key in self.table
                if replace(key, level=no_features_key.level) == no_features_key
            ]
            remaining_fractions = {
                key: self._compute_mean_size(key) / self._compute_mean_size(baseline_key)
                for key in ablation_keys
            }
            partial_keys = [
                key
                for key in ablation_keys
                if not key.uses_all_features
                and remaining_fractions[key] > remaining_fractions[no_features_key]
            ]
            gain = self._compute_mean_score(baseline_key) - self._compute_mean_score(
                no_features_key
            )
            if partial_keys and self.sign * gain > EQUIVALENCE_MARGIN * self._metric.unit:
                key = min(partial_keys, key=lambda key: abs(remaining_fractions[key] - 0.9))
                gain_fraction = (
                    self._compute_mean_score(key) - self._compute_mean_score(no_features_key)
                ) / gain
                p_value = test.p if (test := self._run_paired_test(key, no_features_key)) else None
                diagnosis = _diagnose_remaining_features(gain_fraction, p_value)
                findings.append(
                    AblationScore(
                        **asdict(key),
                        lead_kept=round_value(gain_fraction),
                        p=p_value,
                        rest=diagnosis,
                    )
                )
        return findings


def _diagnose_remaining_features(gain_fraction: float, p: float | None) -> str:
    """Return whether the remaining features are redundant, irrelevant or unclear.

    Features that beat the dummy baseline are relevant, so selection drops them only as redundant.
    """
    if p is None:
        return "redundant" if gain_fraction >= MIN_REDUNDANT_GAIN_FRACTION else "irrelevant"
    if gain_fraction > 0 and p < SIGNIFICANCE_LEVEL:
        return "redundant"
    return "unclear" if gain_fraction >= MIN_REDUNDANT_GAIN_FRACTION else "irrelevant"


def find_equivalent_subsets(
    entries: list[DatasetScore],
    subsets: list[DatasetScore],
    filter_ranking: tuple[str, list[str]],
    metric: Metric,
) -> list[ProjectionEquivalent]:
    """Return the smallest equivalent feature subset for each projection and learner at its best.

    `filter_ranking` holds the name of the filter behind `subsets` and its ranked feature names.
    """
    filter_name, ranked_names = filter_ranking
    sign = metric.sign
    projections: dict[tuple[str, str], list[DatasetScore]] = {}
    for entry in (entry for entry in entries if entry.variance is not None):
        projections.setdefault((entry.reducer, entry.learner), []).append(entry)
    rows = []
    for projection_scores in projections.values():
        entry = max(
            projection_scores, key=lambda item: (sign * item.score, -(item.n_components or 0))
        )
        candidates = [
            candidate
            for candidate in [*subsets, *entries]
            if candidate.learner == entry.learner and candidate.variance is None
        ]
        equivalents = [
            candidate
            for candidate in candidates
            if sign * (entry.score - candidate.score) <= (EQUIVALENCE_MARGIN + 1e-12) * metric.unit
        ]
        subset = None
        if best := min(
            equivalents,
            key=lambda candidate: (candidate.n_features, candidate.reducer != filter_name),
            default=None,
        ):
            names = (
                ranked_names[: min(best.n_features, 100)] if best.reducer == filter_name else None
            )
            subset = SubsetScore(best.reducer, best.level, best.n_features, best.score, names)
        rows.append(
            ProjectionEquivalent(
                entry.dataset, **asdict(entry.configuration_key), score=entry.score, subset=subset
            )
        )
    return rows
