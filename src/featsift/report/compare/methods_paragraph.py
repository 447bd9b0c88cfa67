"""The paragraph that describes a comparison for the methods section of a paper."""

from featsift.errors import format_count
from featsift.report.compare.text import format_removed_size
from featsift.report.formatting import (
    format_data_shape,
    format_metric_name,
    join_distinct,
    truncate_text,
)
from featsift.report.method_descriptions import (
    PREPROCESSING_STATEMENT,
    describe_cross_validation,
    describe_learners,
    describe_methods,
)
from featsift.results.compare import CompareResult, MeanScore


def build_methods_paragraph(result: CompareResult) -> str:
    first_dataset = result.datasets[0]
    datasets = format_count(len(result.datasets), "data set")
    tests = "the paired t-test and the Wilcoxon signed-rank test over data sets"
    if len(result.datasets) == 1:
        datasets = f"{truncate_text(first_dataset.name)} ({format_data_shape(first_dataset)})"
        tests = "the corrected resampled t-test of Nadeau and Bengio"
    reducers = describe_methods(first_dataset.data, (mean.reducer for mean in result.means))
    protocols = join_distinct(
        "a predefined split" if dataset.n_test_rows else describe_cross_validation(dataset)
        for dataset in result.datasets
    )
    sentences = [
        f"We compared feature reduction by {reducers} on {datasets}, with featsift "
        f"{result.versions['featsift']}.",
        *_describe_subset_sizes(result.means),
        describe_learners(first_dataset.data, (mean.learner for mean in result.means)),
        f"Every configuration was scored by {format_metric_name(result)} on the same rows, using "
        f"{protocols} (seed {result.seed}).",
        PREPROCESSING_STATEMENT,
        "Each learner's hyperparameters were tuned on a validation fold held out of the training "
        "rows.",
    ]
    if result.tests:
        sentences.append(f"Differences were tested by {tests}, with Holm's correction.")
    if result.ranks:
        sentences.append("Mean ranks were compared by the Friedman and Nemenyi tests.")
    return " ".join(sentences)


def _describe_subset_sizes(means: list[MeanScore]) -> list[str]:
    removed_sizes = [format_removed_size(mean) for mean in means if mean.is_ablation]
    subset_sizes = [mean.level for mean in means if not mean.is_ablation]
    sentences = []
    if set(subset_sizes) - {"all"}:
        sentences.append(f"The subset sizes were {join_distinct(subset_sizes)}.")
    if removed_sizes:
        sentences.append(
            f"For ablation, the best {join_distinct(removed_sizes)} of features were removed."
        )
    return sentences
