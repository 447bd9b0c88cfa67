"""Tables 1 and 2 and the RBF experiment, with the paper's values in brackets."""

from collections.abc import Iterator
from typing import NamedTuple

from common import format_markdown_table
from text.results import LEARNERS, Grid, Results, compute_p_value, format_p_value


class PublishedResult(NamedTuple):
    """The paper's accuracies of one learner, and its best subset size."""

    all_words_score: float
    best_score: float
    best_size: str


TABLE_1 = {
    "svm": PublishedResult(0.769, 0.853, "0.5%"),
    "c45": PublishedResult(0.800, 0.843, "0.5%"),
    "knn": PublishedResult(0.741, 0.827, "2%"),
    "svm-rbf": PublishedResult(0.687, 0.849, "not given"),
}
TABLE_2_CONFIGURATIONS = [(learner, "all") for learner in LEARNERS]
TABLE_2_CONFIGURATIONS += [(learner, TABLE_1[learner].best_size) for learner in LEARNERS]
TABLE_2 = [
    [5e-3, 4e-9, 4e-15, 2e-10, 6e-11],
    [2e-5, 6e-14, 2e-15, 3e-4],
    [2e-16, 6e-13, 6e-14],
    [9e-3, 4e-8],
    [5e-3],
]
_NAMES = [f"{LEARNERS[learner]} {size}" for learner, size in TABLE_2_CONFIGURATIONS]
_PUBLISHED_COLUMNS = ["svm_100", "c45_100", "knn_100", "svm_0.5", "c45_0.5", "knn_2"]


def format_tables(results: Results) -> Iterator[str]:
    """Yield the headings and tables as Markdown."""
    yield "The paper's values are in brackets."
    yield "### Table 1. Accuracy with all words and at the best subset size, and the RBF experiment"
    yield _format_accuracies(results)
    yield "### Table 2. Paired t-tests over the tasks: p"
    yield _format_t_tests(results.words)
    if results.published is not None:
        yield "### Agreement with the authors' accuracies, task by task"
        pairs = zip(TABLE_2_CONFIGURATIONS, _PUBLISHED_COLUMNS, strict=True)
        correlations = [
            results.words.get_scores(*configuration).corr(results.published[name])
            for configuration, name in pairs
        ]
        yield format_markdown_table(
            ["", *_NAMES], [["Pearson's r", *(f"{r:.2f}" for r in correlations)]]
        )


def _format_accuracies(results: Results) -> str:
    rows = []
    for learner, (all_words_score, best_score, size) in TABLE_1.items():
        grid = results.words if learner in LEARNERS else results.rbf
        rows.append(
            [
                LEARNERS.get(learner, "SVM, RBF kernel"),
                f"{grid.get_means(learner)['all']:.3f} ({all_words_score:.3f})",
                f"{grid.get_best_scores(learner).mean():.3f} ({best_score:.3f})",
                f"{grid.find_best_size(learner)} ({size})",
            ]
        )
    return format_markdown_table(["Learner", "All words", "Best subset", "Its size"], rows)


def _format_t_tests(grid: Grid) -> str:
    scores = [grid.get_scores(*configuration) for configuration in TABLE_2_CONFIGURATIONS]
    rows = []
    for row, published in enumerate(TABLE_2):
        measured = (compute_p_value(scores[row], other) for other in scores[row + 1 :])
        cells = [
            f"{format_p_value(a)} ({format_p_value(b)})"
            for a, b in zip(measured, published, strict=True)
        ]
        rows.append([_NAMES[row], *[""] * row, *cells])
    return format_markdown_table(["", *_NAMES[1:]], rows)
