"""Tables 1 to 3 for mail, 4 to 6 for molecules, and the answer to the paper's open question."""

from collections.abc import Iterator

import pandas as pd
from common import format_markdown_table
from tables.results import LEARNERS, REDUCERS, Results

LEARNER_NAMES = list(LEARNERS.values())


def format_tables(results: Results, first_number: int) -> Iterator[str]:
    """Yield the Markdown tables for `results`, numbered from `first_number`."""
    for number, (caption, table) in enumerate(
        [
            ("accuracy (%), averaged over the sizes", _format_averages(results)),
            ("best accuracy (%), and its size", _format_best_scores(results)),
            ("variance (%) captured by the first components", _format_variance(results)),
        ],
        start=first_number,
    ):
        yield f"### Table {number}. {results.title}: {caption}\n\n{table}"
    by_k = results.accuracy_by_k
    table = format_markdown_table(list(by_k.index), [by_k.map("{:.2f}".format)])
    yield f"### {results.title}: kNN's accuracy (%) by k, averaged over the sizes\n\n{table}"
    caption = "the fewest original features that do as well as the best number of components"
    yield f"### {results.title}: {caption}\n\n{_format_equivalents(results)}"


def _format_averages(results: Results) -> str:
    table = results.averages.assign(Mean=lambda frame: frame.mean(axis=1))
    return format_markdown_table(["", *table.columns], table.map("{:.2f}".format).itertuples())


def _format_best_scores(results: Results) -> str:
    rows = {
        "All features": results.all_features_scores,
        "Wrapper, selected on all rows (as in the paper)": results.get_wrapper_scores(
            select_on_all_rows=True
        ),
        "Wrapper, selected inside the folds": results.get_wrapper_scores(select_on_all_rows=False),
    }
    for reducer in REDUCERS:
        curves = results.get_curves(reducer)
        rows[reducer] = pd.DataFrame({"score": curves.max(), "n_features": curves.idxmax()})
    lines = [
        [label, *(f"{row.score[name]:.2f} ({row.n_features[name]})" for name in LEARNER_NAMES)]
        for label, row in rows.items()
    ]
    caution = (
        "As in the paper, the last four rows select a size by its test score, "
        "so they have an optimistic bias."
    )
    return f"{format_markdown_table(['', *LEARNER_NAMES], lines)}\n\n{caution}"


def _format_variance(results: Results) -> str:
    variances = {
        "Covariance": results.get_explained_variance("pca1"),
        "Correlation": results.get_explained_variance("pca2"),
    }
    table = pd.DataFrame(variances)[::-1].T.map("{:.1f}".format)
    return format_markdown_table(["Components", *map(str, table.columns)], table.itertuples())


def _format_equivalents(results: Results) -> str:
    rows: dict[str, list[str]] = {}
    for equivalent in results.grid["equivalents"]:
        size = equivalent["subset"]["n_features"] if equivalent["subset"] else "none"
        rows.setdefault(equivalent["reducer"], []).append(f"{size} for {equivalent['level']}")
    return format_markdown_table(
        ["", *LEARNER_NAMES], [[reducer, *row] for reducer, row in rows.items()]
    )
