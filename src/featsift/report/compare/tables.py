"""The tables of `compare`."""

from featsift.errors import format_count
from featsift.report.compare.grid import (
    ComparisonGrid,
    find_all_features_test,
    find_best_mean,
    get_configuration_key,
)
from featsift.report.compare.text import format_configuration, format_reducer
from featsift.report.formatting import (
    format_p_value,
    format_score,
    get_format_spec,
    get_metric_sign,
    get_score_scale,
    truncate_text,
)
from featsift.report.tables import (
    Table,
    TableCell,
    build_numeric_cell,
    build_numeric_columns,
    build_text_columns,
    compute_shade,
)
from featsift.results.compare import (
    MULTILABEL_METRIC_NAMES,
    SIGNIFICANCE_LEVEL,
    CompareResult,
    MeanScore,
    PairedTest,
)

_VARIANCE_HEADING = "Variance"


def build_mean_table(result: CompareResult) -> Table:
    """Return the mean score of each reducer and subset size (rows) with each learner (columns)."""
    grid = ComparisonGrid(result)
    best_keys = set(map(get_configuration_key, result.best))
    sign = get_metric_sign(result)
    scores = [sign * mean.score for mean in grid.means]

    def build_cell(mean: MeanScore) -> TableCell:
        marker = ""
        if (test := find_all_features_test(result, mean)) and test.p_holm < SIGNIFICANCE_LEVEL:
            marker = "▲" if sign * test.difference > 0 else "▼"
        notes = []
        if (leaked_score := grid.compute_leaked_score(mean)) is not None:
            notes.append(f"[{format_score(result, leaked_score)}]")
        if mean.n_datasets < len(result.datasets):
            notes.append(f"({format_count(mean.n_datasets, 'data set')})")
        return TableCell(
            format_score(result, mean.score),
            mean.score,
            significance_marker=marker,
            note=" ".join(notes),
            shade=compute_shade(sign * mean.score, scores, get_score_scale(result)),
            is_bold=get_configuration_key(mean) in best_keys,
        )

    rows: dict[tuple[str, str], dict[str, TableCell]] = {}
    for mean in sorted(grid.means, key=lambda mean: not mean.uses_all_features):
        labels = ("none", "all") if mean.uses_all_features else (format_reducer(mean), mean.level)
        rows.setdefault(labels, {})[mean.learner] = build_cell(mean)
        if (variance := grid.compute_explained_variance(mean)) is not None:
            rows[labels][_VARIANCE_HEADING] = build_numeric_cell(variance, ".1%")
    headings = list(grid.learners)
    if any(_VARIANCE_HEADING in cells for cells in rows.values()):
        headings.append(_VARIANCE_HEADING)
    return Table(
        [*build_text_columns("Reducer", "Size"), *build_numeric_columns(*headings)],
        [
            [*map(TableCell, labels), *(cells.get(heading, TableCell("")) for heading in headings)]
            for labels, cells in rows.items()
        ],
    )


def build_multilabel_table(result: CompareResult) -> Table:
    """Return the multilabel metrics. The table has no rows for other targets."""
    headings = ("Precision", "Recall", "Micro F1", "Macro F1", "Break-even")
    return Table(
        [*build_text_columns("Method"), *build_numeric_columns(*headings)],
        [
            [
                TableCell(format_configuration(mean)),
                *(build_numeric_cell(getattr(mean, metric)) for metric in MULTILABEL_METRIC_NAMES),
            ]
            for mean in ComparisonGrid(result).means
            if mean.bep is not None
        ],
    )


def build_test_table(result: CompareResult) -> Table:
    """Return the paired tests in ascending order of p-value."""

    def build_corrected_cell(p_value: float) -> TableCell:
        return TableCell(format_p_value(p_value), p_value, is_bold=p_value < SIGNIFICANCE_LEVEL)

    def build_row(test: PairedTest) -> list[TableCell]:
        pair = [TableCell(format_configuration(test.a)), TableCell(format_configuration(test.b))]
        difference = build_numeric_cell(test.difference, get_format_spec(result, signed=True))
        p_values = [TableCell(format_p_value(test.p), test.p), build_corrected_cell(test.p_holm)]
        if test.wins is None or test.losses is None or test.p_wilcoxon_holm is None:
            return [*pair, difference, *p_values]
        win_counts = TableCell(f"{test.wins}:{test.losses}", test.wins - test.losses)
        return [
            *pair,
            difference,
            win_counts,
            *p_values,
            build_corrected_cell(test.p_wilcoxon_holm),
        ]

    headings = ["p", "p, Holm"]
    if len(result.datasets) > 1:
        headings = ["Wins:losses", *headings, "Wilcoxon, Holm"]
    return Table(
        [*build_text_columns("A", "B"), *build_numeric_columns("A − B", *headings)],
        [build_row(test) for test in sorted(result.tests, key=lambda test: test.p)],
    )


def build_dataset_table(result: CompareResult) -> Table:
    """Return each data set's score with the best configuration on average, and all features."""
    grid = ComparisonGrid(result)
    means = []
    if best := find_best_mean(result):
        means.append(best)
        if not best.uses_all_features and (
            all_features := grid.find_all_features_mean(best.learner)
        ):
            means.append(all_features)
    score_columns = [
        {name: scored.score for name, scored in grid.get_dataset_scores(mean).items()}
        for mean in means
    ]
    headings = ["Rows", "Features", "Outlier Count", *map(format_configuration, means)]
    format_spec = get_format_spec(result)
    return Table(
        [*build_text_columns("Data set"), *build_numeric_columns(*headings)],
        [
            [
                TableCell(truncate_text(dataset.name)),
                build_numeric_cell(dataset.n_rows, ","),
                build_numeric_cell(dataset.n_features, ","),
                build_numeric_cell(dataset.outlier_count, ","),
                *(
                    build_numeric_cell(scores.get(dataset.name), format_spec)
                    for scores in score_columns
                ),
            ]
            for dataset in result.datasets
        ],
    )
