"""The paper's claims, each with its decision rule.

"Beats" means a higher mean with a paired p under 0.05, or under the p that the paper states.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from common import Claim
from text.results import (
    CORPORA,
    LEARNERS,
    SAMPLE_TASKS,
    Grid,
    Results,
    compute_p_value,
    format_p_value,
)
from text.tables import TABLE_1

MIN_CORRELATION = 0.5
MIN_SUCCESS_RATE = 0.9
SCORE_TOLERANCE = 0.01
BEST_FILTERS = ("ig", "chi", "bns")


def check_claims(results: Results) -> Iterator[Claim]:
    """Yield each claim with its verdict."""
    yield from _check_standard_corpora(results)
    yield from _check_outlier_count(results.words)
    yield from _check_learners(results.words)
    yield from _check_wordnet(results)
    yield from _check_filters(results.words)
    yield from _check_discussion(results)


def _format_comparison(a: pd.Series, b: pd.Series) -> str:
    return f"{a.mean():.3f} against {b.mean():.3f}, p = {format_p_value(compute_p_value(a, b))}"


def _check_superiority(
    text: str, paper: str, a: pd.Series, b: pd.Series, alpha: float = 0.05
) -> Claim:
    return Claim(
        text,
        paper,
        _format_comparison(a, b),
        bool(a.mean() > b.mean() and compute_p_value(a, b) < alpha),
    )


def _check_standard_corpora(results: Results) -> Iterator[Claim]:
    percentile_95 = results.words.outlier_counts.quantile(0.95)
    for name, corpus in CORPORA.items():
        if name not in results.corpora:
            yield Claim(f"3.1 {name}", f"{corpus.paper_score}", "", None)
            continue
        grid = results.corpora[name]
        full_score = grid.get_means()["all"]
        size = grid.find_best_size("svm")
        yield Claim(
            f"3.1 {name}: all words reach the published score",
            f"{corpus.paper_score}",
            f"{full_score:.3f}",
            bool(full_score >= corpus.paper_score),
        )
        yield Claim(
            f"3.1 {name}: every reduction by IG harms",
            "Figure 2",
            f"{grid.get_means()['0.5%'] - full_score:+.3f} at 0.5%, "
            f"{grid.get_means()[size] - full_score:+.3f} at "
            f"best ({size})",
            bool(grid.get_means()[size] < full_score),
        )
        count = grid.outlier_counts.iloc[0]
        yield Claim(
            f"3.2 {name}: the Outlier Count is above that of 95% of the tasks",
            f"{corpus.paper_outlier_count}",
            f"{count:g} against {percentile_95:.0f}",
            bool(count > percentile_95),
        )
    for reducer in BEST_FILTERS[1:]:
        differences = {
            name: (grid.get_means("svm", reducer) - grid.get_means()).abs().mean()
            for name, grid in results.corpora.items()
        }
        yield Claim(
            f"3.1 There, {reducer.upper()} behaves as IG does "
            f"(mean difference under {SCORE_TOLERANCE})",
            "very similar",
            ", ".join(f"{name} {difference:.3f}" for name, difference in differences.items()),
            bool(max(differences.values()) < SCORE_TOLERANCE),
        )


def _check_outlier_count(grid: Grid) -> Iterator[Claim]:
    counts = grid.outlier_counts
    gains = grid.compute_gain("svm", "0.5%")
    svm = grid.get_table()
    yield Claim(
        "2.1 The tasks run from hard to easy (the SVM's accuracies span 0.3)",
        "0.60 to 0.92",
        f"{svm['all'].min():.2f} to {svm['all'].max():.2f}",
        bool(np.ptp(svm["all"]) >= 0.3),
    )
    yield Claim(
        "2.2 Most tasks gain from keeping 0.5%",
        "the majority",
        f"{(gains > 0).sum()} of {len(gains)}",
        bool((gains > 0).mean() > 0.5),
    )
    published_scores = {1: (0.86, 0.74), 31: (0.92, 0.95), 46: (0.60, 0.93), 61: (0.64, 0.84)}
    for number, (before, after) in published_scores.items():
        if (task := SAMPLE_TASKS[number]) in gains:
            yield Claim(
                f"2.2 Task {number} {'gains' if after > before else 'loses'} at 0.5%",
                f"{before:.2f} to {after:.2f}",
                f"{svm['all'][task]:.2f} to {svm['0.5%'][task]:.2f}",
                bool(gains[task] * (after - before) > 0),
            )
    if (first_task := SAMPLE_TASKS[1]) in counts:
        other_counts = counts.drop(first_task)
        yield Claim(
            "3.2 Task 1 has the highest Outlier Count",
            "112; the rest 6 to 62",
            f"{counts[first_task]}; the rest {other_counts.min()} to {other_counts.max()}",
            bool(counts[first_task] > other_counts.max()),
        )
    r = counts.corr(gains)
    yield Claim(
        f"3.2 The lower the Outlier Count, the more the SVM gains at 0.5% "
        f"(r <= -{MIN_CORRELATION})",
        "Figure 3",
        f"r = {r:.2f}",
        bool(r <= -MIN_CORRELATION),
    )
    highest = counts.nlargest(max(len(counts) // 10, 1)).index
    yield Claim(
        "3.2 Keeping 0.5% harms the tenth of tasks with the highest counts",
        "Figure 3",
        f"{gains[highest].mean():+.3f}",
        bool(gains[highest].mean() < 0),
    )
    c45_advantage = grid.get_scores("c45", "all") - svm["all"]
    yield Claim(
        "3.3 With all words, C4.5 leads the SVM on most tasks, and less as the count rises",
        "Figure 4",
        f"{(c45_advantage > 0).sum()} of {len(c45_advantage)}, "
        f"r = {counts.corr(c45_advantage):.2f}",
        bool((c45_advantage > 0).mean() > 0.5 and counts.corr(c45_advantage) < 0),
    )


def _check_learners(grid: Grid) -> Iterator[Claim]:
    for a, b in [("c45", "svm"), ("c45", "knn"), ("svm", "knn")]:
        yield _check_superiority(
            f"3.3 With all words, {LEARNERS[a]} beats {LEARNERS[b]} (p < 0.005)",
            f"{TABLE_1[a].all_words_score:.3f} against {TABLE_1[b].all_words_score:.3f}",
            grid.get_scores(a, "all"),
            grid.get_scores(b, "all"),
            5e-3,
        )
    for learner, name in LEARNERS.items():
        full_score, best, size = TABLE_1[learner]
        yield _check_superiority(
            f"3.3 {name} at {size} beats all words (p < 1e-13)",
            f"{best:.3f} against {full_score:.3f}",
            grid.get_scores(learner, size),
            grid.get_scores(learner, "all"),
            1e-13,
        )
        best_size = grid.find_best_size(learner)
        yield Claim(f"3.3 The best size for {name} is {size}", size, best_size, best_size == size)
    for a, b in combinations(LEARNERS, 2):
        yield _check_superiority(
            f"3.3 Each at its best size, {LEARNERS[a]} beats {LEARNERS[b]}",
            f"{TABLE_1[a].best_score:.3f} against {TABLE_1[b].best_score:.3f}",
            grid.get_best_scores(a),
            grid.get_best_scores(b),
        )
    for other_learner in ("svm", "knn"):
        is_ahead = grid.get_means("c45") > grid.get_means(other_learner)
        yield Claim(
            f"3.4 C4.5 is ahead of {LEARNERS[other_learner]} at most sizes",
            "Figure 5",
            f"at {is_ahead.sum()} of {len(is_ahead)}",
            bool(is_ahead.mean() > 0.5),
        )


def _check_wordnet(results: Results) -> Iterator[Claim]:
    grid = results.wordnet
    for other_learner in ("svm", "knn"):
        name = LEARNERS[other_learner]
        means = grid.get_means(other_learner)
        yield _check_superiority(
            f"3.4 With all WordNet concepts, C4.5 beats {name}",
            "Figure 6",
            grid.get_scores("c45", "all"),
            grid.get_scores(other_learner, "all"),
        )
        yield _check_superiority(
            f"3.4 {name} with 0.5% of the concepts beats all of them (p < 1e-18)",
            "Figure 6",
            grid.get_scores(other_learner, "0.5%"),
            grid.get_scores(other_learner, "all"),
            1e-18,
        )
        is_rising = means.diff().dropna() < 0
        yield Claim(
            f"3.4 {name} rises steadily as concepts are removed",
            "Figure 6",
            f"at {is_rising.sum()} of {len(is_rising)} steps; best at {means.idxmax()}",
            bool(is_rising.all()),
        )
    both, words = (
        grid.get_scores("svm", "0.5%") for grid in (results.wordnet_and_words, results.words)
    )
    yield Claim(
        f"3.4 With words reduced to 0.5% too, WordNet changes the SVM by under {SCORE_TOLERANCE}",
        "0.854 against 0.853",
        _format_comparison(both, words),
        bool(abs(both.mean() - words.mean()) < SCORE_TOLERANCE),
    )


def _check_filters(grid: Grid) -> Iterator[Claim]:
    for learner, name in LEARNERS.items():
        best = {
            reducer: grid.get_best_scores(learner, reducer)
            for reducer in grid.configurations.reducer.unique()
        }
        order = sorted(best, key=lambda reducer: -best[reducer].mean())
        yield Claim(
            f"3.5 {name}: IG, CHI and BNS are the best filters, each at its best size",
            "Figures 7 and 8",
            ", ".join(f"{reducer} {best[reducer].mean():.3f}" for reducer in order),
            set(order[:3]) == set(BEST_FILTERS),
        )
        tests = {
            f"{a}/{b}": compute_p_value(best[a], best[b]) for a, b in combinations(BEST_FILTERS, 2)
        }
        yield Claim(
            f"3.5 {name}: those three do not differ significantly",
            "no p given",
            ", ".join(f"{pair} p = {format_p_value(p)}" for pair, p in tests.items()),
            min(tests.values()) >= 0.05,
        )
    best_sizes = [grid.find_best_size("svm", reducer) for reducer in BEST_FILTERS]
    yield Claim(
        "3.5 With each of the three, the SVM is best at 0.5%",
        "0.5%",
        ", ".join(map(" ".join, zip(BEST_FILTERS, best_sizes, strict=True))),
        set(best_sizes) == {"0.5%"},
    )


def _check_discussion(results: Results) -> Iterator[Claim]:
    words = results.words
    rbf = results.rbf
    ablation = results.ablation.get_table()
    yield _check_superiority(
        "3.6 Without the best half of the words, the SVM still beats the dummy",
        "Figure 9",
        ablation["without-50%"],
        ablation["without-100%"],
    )
    for summary in results.ablation.result["ablation"]:
        yield Claim(
            "3.6 The words that selection drops are redundant, not irrelevant",
            "Figure 9",
            f"{summary['level']} keeps {summary['lead_kept']:.0%} of the gain over the dummy",
            summary["rest"] == "redundant",
        )
    yield _check_superiority(
        "4 With all words, the linear kernel beats the RBF kernel",
        "0.769 against 0.687",
        words.get_scores("svm", "all"),
        rbf.get_scores("svm-rbf", "all"),
    )
    linear = words.get_best_scores("svm")
    radial = rbf.get_best_scores("svm-rbf")
    yield Claim(
        "4 Each at its best size, the RBF kernel is below the linear one",
        "0.849 against 0.853",
        _format_comparison(radial, linear),
        bool(radial.mean() < linear.mean()),
    )
    gain = words.compute_gain("svm", words.find_best_size("svm")).mean()
    yield Claim(
        "4 The SVM gains twice the 0.042 that Forman found",
        "0.084",
        f"{gain:.3f}",
        bool(gain >= 0.084),
    )
    sizes = words.get_table(field="n_features")[words.find_best_size("svm")]
    yield Claim(
        "4 The best size keeps 5 to 40 words",
        "5 to 40",
        f"{sizes.min()} to {sizes.max()}",
        bool(sizes.between(5, 40).all()),
    )
    yield _check_size_validation(words)


def _check_size_validation(grid: Grid) -> Claim:
    """Select a subset size on the first fold, and evaluate it on the other folds."""
    folds = np.array(grid.get_table(field="fold_scores").to_numpy().tolist())
    selected_indices = folds[:, :, 0].argmax(axis=1)
    test_scores = folds[:, :, 1:].mean(axis=2)
    regret = (
        test_scores.max(axis=1) - test_scores[np.arange(len(selected_indices)), selected_indices]
    )
    is_within_tolerance = regret < SCORE_TOLERANCE
    return Claim(
        f"4 One fold finds the best size, to within {SCORE_TOLERANCE}, "
        f"in {MIN_SUCCESS_RATE:.0%} of tasks",
        "almost always",
        f"{is_within_tolerance.sum()} of {len(is_within_tolerance)}; "
        f"it costs {regret.mean():.3f} on average",
        bool(is_within_tolerance.mean() >= MIN_SUCCESS_RATE),
    )
