import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.datasets import load_iris
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score
from support.datasets import make_classification_data

import featsift
from featsift import FilterSelector, outlier_count, score_features
from featsift.reducers.filters.score_functions import FILTERS

SUPERVISED = [name for name in FILTERS if name not in ("df", "random")]
WORDS = {"kind": "words"}


def make_two_term_data():
    X = np.zeros((100, 2))
    X[50:, 0] = X[:30, 0] = X[50:60, 1] = 1
    return X, np.repeat([0, 1], 50)


@pytest.mark.parametrize("features", [None, WORDS])
@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("chi", [25.0, 11.1111]),
        ("ig", [0.236453, 0.108032]),
        ("bns", [3.037180, 2.448905]),
        ("or", [67.8852, 26.1852]),
        ("df", [80, 10]),
    ],
)
def test_scores_match_hand_computed_values(method, expected, features):
    assert score_features(*make_two_term_data(), method, features=features) == pytest.approx(
        expected, 1e-5
    )


def test_class_exclusive_term_has_one_bit_of_gain():
    assert score_features(["apple pie"] * 5 + ["pie"] * 5, [0] * 5 + [1] * 5).tolist() == [1, 0]


@pytest.mark.parametrize("method", ["ig", "chi", "bns", "fisher", "pearson"])
def test_scores_are_invariant_to_category_codes(method):
    y = np.tile([0, 1, 0, 1], 10)
    frame = pd.DataFrame({"a": np.tile([0, 1, 2, 1], 10), "b": np.tile([7, 9, 8, 9], 10)})
    frame = frame.assign(perfect=y).astype("category")
    first, recoded, perfect = score_features(frame, y, method)
    assert first == recoded == pytest.approx(perfect)


@pytest.mark.parametrize("method", SUPERVISED)
def test_scores_are_scale_invariant(method):
    X, y = make_classification_data(column_count=1, informative_count=1)
    scores = score_features(X * [1, 1000, 1e28, 1e-20], y, method)
    assert scores == pytest.approx([scores[0]] * 4, rel=1e-9)


@pytest.mark.parametrize("method", SUPERVISED)
def test_constant_scores_zero_and_ranks_last_without_reordering_others(method):
    X, y = make_classification_data(column_count=8)
    with_constant = np.column_stack([np.full(len(y), 3.0), X])
    selector = FilterSelector(method, k=9).fit(with_constant, y)
    assert selector.scores_[0] == 0
    assert (selector.order_ - 1).tolist() == [*FilterSelector(method, k=8).fit(X, y).order_, -1]


def test_constant_scores_zero_with_a_million_rows():
    y = np.arange(1_000_000) < 100
    X = np.column_stack([np.ones(len(y)), y])
    for method in ("ig", "chi", "anova", "or"):
        constant, perfect = score_features(X, y, method)
        assert constant == 0 < perfect < np.inf


@given(st.integers(0, 999), st.sampled_from(list(FILTERS)), st.sampled_from([0.1, 0.6]))
def test_dense_and_sparse_agree(seed, method, density):
    rng = np.random.default_rng(seed)
    X = rng.integers(-(density > 0.5), 4, (40, 12)) * (rng.random((40, 12)) < density)
    y = np.arange(40) % 3
    dense_selector, sparse_selector = (
        FilterSelector(method, k=5).fit(matrix, y) for matrix in (X, sparse.csr_array(X))
    )
    assert dense_selector.scores_.tolist() == sparse_selector.scores_.tolist()
    assert dense_selector.order_.tolist() == sparse_selector.order_.tolist()


@given(st.integers(0, 999), st.integers(2, 5))
def test_ig_and_chi_of_categories_match_scipy_and_scikit_learn(seed, class_count):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % class_count
    column = rng.choice(list("abcd"), 60)
    frame = pd.DataFrame({"column": column})
    gain = score_features(frame, y)[0]
    assert gain == pytest.approx(mutual_info_score(y, column) / np.log(2), abs=1e-10)
    assert 0 <= gain <= np.log2(class_count)
    expected = stats.chi2_contingency(pd.crosstab(column, y), correction=False).statistic
    assert score_features(frame, y, "chi")[0] == pytest.approx(expected)


def compute_reference_mdl_bins(x, y):
    """Return the class counts of each bin, by Fayyad and Irani's MDL discretization."""
    counts = np.bincount(y, minlength=3)
    candidates = np.unique(x)[1:]

    def compute_entropy(part):
        return stats.entropy(np.bincount(part), base=2)

    def compute_conditional_entropy(threshold):
        return sum(
            side.sum() * compute_entropy(y[side]) for side in (x < threshold, x >= threshold)
        ) / len(y)

    if not len(candidates):
        return [counts]
    threshold = min(
        candidates, key=lambda threshold: round(compute_conditional_entropy(threshold), 10)
    )
    sides = x < threshold, x >= threshold
    delta = np.log2(3 ** len(set(y)) - 2) - len(set(y)) * compute_entropy(y)
    delta += sum(len(set(y[side])) * compute_entropy(y[side]) for side in sides)
    if (
        compute_entropy(y) - compute_conditional_entropy(threshold)
        <= (np.log2(len(candidates)) + delta) / len(y) + 1e-12
    ):
        return [counts]
    return [
        bin_counts for side in sides for bin_counts in compute_reference_mdl_bins(x[side], y[side])
    ]


@given(st.integers(0, 999))
def test_mdl_bins_match_reference_implementation(seed):
    X, y = make_classification_data(60, 1, 1, shift=2, class_count=3, seed=seed)
    X = X.round(1)
    bins = np.array(compute_reference_mdl_bins(X[:, 0], y))
    expected = mutual_info_score(None, None, contingency=bins) / np.log(2)
    assert score_features(X, y)[0] == pytest.approx(expected, abs=1e-10)


def test_anova_and_pearson_match_scikit_learn_and_numpy():
    X, y = make_classification_data(class_count=3)
    assert score_features(X, y, "anova") == pytest.approx(f_classif(X, y)[0])
    X, y = make_classification_data()
    assert score_features(X, y, "pearson") == pytest.approx(abs(np.corrcoef(y, X.T)[0, 1:]))


def test_informative_terms_rank_first_with_tfidf_weights():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    rates = np.tile(rng.uniform(0.01, 0.25, 3000), (400, 1))
    rates[:, :20] = np.where(y[:, None], 0.3, 0.02)
    X = sparse.csr_array((rng.random(rates.shape) < rates) * rng.random(rates.shape))
    assert set(FilterSelector(k=20).fit(X, y).order_) == set(range(20))
    assert outlier_count(X, y) >= 20


@pytest.mark.parametrize("method", SUPERVISED)
def test_scores_are_invariant_to_class_names_and_column_order(method):
    X, y = make_classification_data(240, 10, shift=0.4, class_count=12)
    names = np.array([f"c{number}" for number in np.random.default_rng(0).permutation(12)])
    expected = score_features(X, y, method)
    assert score_features(X[:, ::-1], names[y], method)[::-1] == pytest.approx(expected, rel=1e-9)


def test_gain_ratio_matches_weka_and_missing_value_affects_only_its_column():
    X, y = load_iris(return_X_y=True)
    complete_scores = score_features(X, y, "gain-ratio")
    assert complete_scores == pytest.approx([0.381, 0.242, 0.734, 0.871], abs=6e-3)
    X[3, 0] = np.nan
    assert score_features(X, y, "gain-ratio")[1:].tolist() == complete_scores[1:].tolist()


def test_multilabel_scores_combine_per_label_scores():
    X = np.array([[1, 0], [0, 1], [1, 1]])
    y = [{1}, {2}, {1, 2}]
    label_scores = [score_features(X, [label in label_set for label_set in y]) for label in (1, 2)]
    assert score_features(X, y) == pytest.approx(np.max(label_scores, axis=0))
    assert score_features(X, y, "ig:combine=mean") == pytest.approx(np.mean(label_scores, axis=0))


def test_outlier_count_follows_its_definition():
    rng = np.random.default_rng(1)
    y = np.arange(200) % 2
    X = rng.random((200, 500)) < 0.03 + 0.4 * np.outer(y, np.arange(500) < 7)
    gains = np.array([mutual_info_score(y, word) for word in X.T[X.sum(axis=0) >= 3]])
    assert outlier_count(X, y) == (gains > gains.mean() + 3 * gains.std()).sum() == 7


def test_information_gain_matches_weka_on_uci_datasets(real_data):
    references = sorted((real_data / "weka-reference").glob("*.json"))
    assert len(references) == 25
    for file in references:
        weka = json.loads(file.read_text())
        data = featsift.load(real_data / "uci" / f"{file.stem}.arff", weka["class_name"])
        actual = dict(zip(data.X.columns, score_features(data.X, data.y), strict=True))
        for attribute in weka["InfoGain"]:
            column = data.X[attribute["name"]]
            if column.dtype == "category" or column.nunique() != 2:
                assert actual[column.name] == pytest.approx(attribute["score"], abs=1e-6), file.stem


@pytest.mark.parametrize("method", ["ig", "df", "random", "bns:combine=mean", "pearson"])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_a_sparse_word_matrix_is_scored_as_its_dense_copy(method, dtype):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.1, (70, 40)).astype(dtype)
    y = rng.integers(3, size=70)
    with_explicit_zeros = sparse.csr_matrix(X)
    with_explicit_zeros.data[:9] = 0
    for labels in (y, 1 * (y[:, None] > [0, 1])):
        for matrix in (sparse.csr_array(X), with_explicit_zeros):
            expected = score_features(matrix.toarray(), labels, method)
            assert score_features(matrix, labels, method).tolist() == expected.tolist()
