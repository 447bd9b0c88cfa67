"""The labels and sentences that describe the result of `compare`."""

from featsift.errors import format_count, format_names
from featsift.report.compare.grid import ComparisonGrid, find_all_features_test, find_best_mean
from featsift.report.formatting import (
    format_metric_name,
    format_name_list,
    format_p_value,
    format_score,
    get_metric_sign,
)
from featsift.report.sections import Headline
from featsift.results.compare import SIGNIFICANCE_LEVEL, CompareResult, ConfigurationKey, MeanScore

_CONCLUSIVE_DIAGNOSES = ({"redundant"}, {"irrelevant"})
_MAX_NAMED_FEATURES = 5


def format_reducer(configuration: ConfigurationKey) -> str:
    weighting = f", weighting {configuration.weighting:g}" if configuration.weighting else ""
    return configuration.reducer + weighting


def format_configuration(configuration: ConfigurationKey) -> str:
    """Return `svm on ig 20`."""
    if configuration.uses_all_features:
        return f"{configuration.learner} on all features"
    weighting = f", weighting {configuration.weighting:g}" if configuration.weighting else ""
    return f"{configuration.learner} on {configuration.reducer} {configuration.level}{weighting}"


def format_removed_size(configuration: ConfigurationKey) -> str:
    """Return the count or percentage of top features that an ablation removes."""
    return configuration.level.removeprefix("without-")


def _describe_configuration(result: CompareResult, mean: MeanScore) -> str:
    """Return `svm on 20 features by ig`, the long form of `format_configuration`."""
    if mean.uses_all_features or mean.level == "auto":
        return format_configuration(mean)
    is_projection = ComparisonGrid(result).compute_explained_variance(mean) is not None
    unit = "component" if is_projection else "feature"
    size = f"{mean.level} of the {unit}s"
    if mean.level.isdecimal():
        size = format_count(int(mean.level), unit)
    return f"{mean.learner} on {size} by {format_reducer(mean)}"


def build_headline(result: CompareResult) -> Headline:
    """Return the best configuration, whether it beats all features, and its score."""
    best = find_best_mean(result)
    if best is None:
        return Headline(finding="Scores without the best features.", reason="", evidence="")
    if result.ablation:
        finding = "It is unclear what the weaker features add."
        if (diagnoses := {ablation.rest for ablation in result.ablation}) in _CONCLUSIVE_DIAGNOSES:
            finding = f"The weaker features are mostly {diagnoses.pop()}."
        return Headline(finding=finding, reason="", evidence=" ".join(describe_ablations(result)))
    finding = f"Best: {_describe_configuration(result, best)}."
    evidence = f"Its {format_metric_name(result)} is {format_score(result, best.score)}"
    if len(result.datasets) > 1:
        evidence += f" on average over {format_count(len(result.datasets), 'data set')}"
    if not (test := find_all_features_test(result, best)):
        has_reductions = any(
            not (mean.uses_all_features or mean.is_ablation) for mean in result.means
        )
        reason = "No reduction scored as well." if has_reductions and best.uses_all_features else ""
        return Headline(finding=finding, reason=reason, evidence=f"{evidence}.")
    reason = "Its gain over all features is not significant."
    if test.p_holm < SIGNIFICANCE_LEVEL:
        reason = "It is significantly better than all features."
    elif get_metric_sign(result) * test.difference <= 0:
        reason = "It ties with all features."
    evidence += (
        f". That is {format_score(result, test.difference, signed=True)} against all features "
        f"(p = {format_p_value(test.p)}, or {format_p_value(test.p_holm)} after correction for "
        f"{format_count(len(result.tests), 'test')})."
    )
    return Headline(finding=finding, reason=reason, evidence=evidence)


def describe_positive_labels(result: CompareResult) -> str:
    """Return a sentence that names the positive class of each binary data set, or ""."""
    if result.positive_label:
        return f"Positive class: {format_names([result.positive_label])}."
    labels = [
        f"{format_names([dataset.positive_label])} in {dataset.name}"
        for dataset in result.datasets
        if dataset.positive_label is not None
    ]
    return f"Positive classes: {format_name_list(labels)}." if labels else ""


def describe_best_configurations(result: CompareResult) -> list[str]:
    """Return sentences on each learner's best configuration, in descending order of merit."""
    sentences: list[str] = []
    for best in sorted(result.best, key=lambda mean: -get_metric_sign(result) * mean.score):
        prefix = "Then" if sentences else "Best"
        sentence = f"{prefix}: {format_configuration(best)}, {format_score(result, best.score)}"
        if test := find_all_features_test(result, best):
            sentence += (
                f" ({format_score(result, test.difference, signed=True)} against all; "
                f"p = {format_p_value(test.p)}, Holm {format_p_value(test.p_holm)})"
            )
        sentences.append(f"{sentence}.")
        if best.bep is not None:
            sentences.append(
                f"Its precision is {best.precision:.3f}, recall {best.recall:.3f}, "
                f"macro F1 {best.f1_macro:.3f} and break-even point {best.bep:.3f}."
            )
    return sentences


def describe_ablations(result: CompareResult) -> list[str]:
    return [
        f"Without the best {format_removed_size(ablation)} by {ablation.reducer}, "
        f"{ablation.learner} keeps {ablation.lead_kept:.0%} of its gain over the dummy baseline"
        + (
            ", but that could be chance."
            if ablation.rest == "unclear"
            else f", so the other features are mostly {ablation.rest}."
        )
        for ablation in result.ablation
    ]


def describe_equivalent_subsets(result: CompareResult) -> list[str]:
    """Return a sentence for each projection, on the smallest subset that scores as well."""
    sentences = []
    for projection in result.equivalents:
        outcome = "no subset of the original features that was tried does as well"
        if subset := projection.subset:
            outcome = (
                f"{format_count(subset.n_features, 'original feature')} by {subset.reducer} "
                f"can reach {format_score(result, subset.score)}"
            )
            if subset.features and len(subset.features) <= _MAX_NAMED_FEATURES:
                outcome += f" ({format_names(subset.features)})"
        prefix = f"{projection.dataset}: " if len(result.datasets) > 1 else ""
        score = format_score(result, projection.score)
        sentences.append(f"{prefix}{format_configuration(projection)} scores {score}; {outcome}.")
    return sentences
