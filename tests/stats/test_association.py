"""P-values match SciPy's, and remain valid with rare values, groups and covariates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import gammaln

from featsift.features.featurizer import FeatureOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features, make_empty_term_matrix, sort_columns
from featsift.features.univariate_tests import UnivariateTests, build_covariate_matrix
from featsift.kernels.contingency import compute_fisher_exact_p_values
from featsift.kernels.sorting import compute_scaled_ranks
from featsift.stats.association import NullModel
from featsift.stats.resampling import Resampling
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.multilabel import MultilabelTarget
from featsift.workflows.preparation import prepare_data, to_dataset


def build_features(columns, is_nominal=False, words=None):
    words = (
        make_empty_term_matrix(columns.shape[0]) if words is None else sparse.csr_array(words * 1.0)
    )
    names = np.arange(columns.shape[1] + words.shape[1]).astype(str)
    return Features(names, columns * 1.0, np.full(columns.shape[1], is_nominal), words)


def run_tests(features, y, group_ids=None, covariates=None):
    data = LabeledData.from_features(features, MulticlassTarget.from_codes(y, y.max() + 1))
    if group_ids is not None:
        data = replace(data, resampling=Resampling(group_ids))
    return UnivariateTests.from_data(data, covariates and build_covariate_matrix(covariates))


def build_term_features(present):
    return build_features(np.empty((len(present), 0)), words=present)


def assert_type_one_error_controlled(p_values):
    for alpha in (0.05, 0.005, 0.0005):
        assert (p_values <= alpha).sum() <= stats.binom.ppf(0.999, len(p_values), 1.15 * alpha), (
            alpha
        )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_scaled_ranks_match_scipy(rng):
    x = rng.integers(-3, 4, (30, 40)) * (rng.random((30, 40)) < rng.random(40)) + 0.0
    x[:, :5] = rng.normal(size=(30, 5))
    x[rng.random(x.shape) < 0.1] = np.nan
    pointers, rows, values = sort_columns(x)
    actual = sparse.csc_array(
        (compute_scaled_ranks(pointers, values, 30), rows, pointers), x.shape
    ).toarray()
    ranks = stats.rankdata(x, axis=0, nan_policy="omit")
    ranks = np.nan_to_num(ranks - np.nanmean(ranks, axis=0))
    expected = ranks / np.maximum(np.ptp(ranks, axis=0), 1e-9)
    assert actual - actual.mean(axis=0) == pytest.approx(expected)


def test_fisher_exact_p_values_match_scipy(rng):
    tables = np.vstack([rng.multinomial(60, rng.dirichlet([0.6] * 4)) for _ in range(150)])
    a, b, c, _ = tables.T.copy()
    expected = [stats.fisher_exact(table.reshape(2, 2)).pvalue for table in tables]
    assert compute_fisher_exact_p_values(
        a, a + b, a + c, gammaln(np.arange(1, 62))
    ) == pytest.approx(expected)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_numeric_features_match_kruskal_wallis(rng, class_count, storage):
    y = rng.integers(class_count, size=90)
    x = (rng.normal(size=(90, 12)) + y[:, None] * np.linspace(0, 1, 12)).round(1)
    result = run_tests(build_features(storage(x)), y)
    expected = stats.kruskal(*(x[y == label] for label in range(class_count))).pvalue
    assert result.p_values == pytest.approx(expected, rel=1e-6, abs=0)
    assert result.q_values == pytest.approx(
        stats.false_discovery_control(expected), rel=1e-6, abs=0
    )


def test_numeric_response_matches_spearman(rng):
    y = rng.lognormal(size=50)
    x = rng.normal(size=(50, 8)) + np.log(y)[:, None] * np.linspace(0, 1, 8)
    model = NullModel(y[:, None], np.arange(50), np.empty((50, 0)))
    expected = [stats.spearmanr(column, y).pvalue for column in x.T]
    assert model.compute_p_values(stats.rankdata(x, axis=0) / 50) == pytest.approx(
        expected, rel=1e-6, abs=0
    )


@pytest.mark.parametrize(("category_count", "class_count"), [(4, 2), (3, 3), (2, 3)])
def test_nominal_features_match_pearson_chi_squared(rng, category_count, class_count):
    y = rng.integers(class_count, size=400)
    x = np.where(
        rng.random((400, 6)) < 0.1,
        y[:, None] % category_count,
        rng.integers(category_count, size=(400, 6)),
    )
    expected = [stats.chi2_contingency(stats.contingency.crosstab(c, y).count).pvalue for c in x.T]
    assert run_tests(build_features(x, True), y).p_values == pytest.approx(
        expected, rel=1e-6, abs=0
    )


def test_terms_and_binary_features_match_fisher_exact(rng):
    y = (rng.random(80) < 0.3) * 1
    x = rng.random((80, 20)) < 0.1 + 0.3 * y[:, None] * rng.random(20)
    expected = [stats.fisher_exact(stats.contingency.crosstab(c, y).count).pvalue for c in x.T]
    for features in (build_term_features(x), build_features(x, True), build_features(x * 3 + 2)):
        assert run_tests(features, y).p_values == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("class_count", [2, 5])
def test_p_values_from_term_counts_equal_those_from_rows(rng, class_count):
    y = rng.integers(class_count, size=300)
    x = rng.random((300, 200)) < rng.random(200) ** 3
    data = LabeledData.from_features(
        build_term_features(x), MulticlassTarget.from_codes(y, class_count)
    )
    assert UnivariateTests.from_term_counts([data.contingency_tables]).p_values == pytest.approx(
        UnivariateTests.from_data(data).p_values
    )


@pytest.mark.parametrize("proportions", [[0.95, 0.05], [0.6, 0.3, 0.07, 0.03]])
@pytest.mark.parametrize("kind", ["words", "amounts", "categories"])
def test_type_one_error_holds_for_rare_values_and_classes(rng, proportions, kind):
    y = rng.choice(len(proportions), 200, p=proportions)
    is_present = rng.random((200, 6000)) < rng.uniform(0.01, 0.1, 6000)
    features = {
        "words": lambda: build_term_features(is_present),
        "amounts": lambda: build_features(is_present * rng.random(is_present.shape)),
        "categories": lambda: build_features(
            is_present * rng.integers(1, 5, is_present.shape), True
        ),
    }[kind]()
    assert_type_one_error_controlled(run_tests(features, y).p_values)


@pytest.mark.parametrize("label", ["of the subject", "drifts", "differs by size"])
@pytest.mark.parametrize("kind", ["numbers", "words"])
def test_type_one_error_holds_for_repeated_measurements(rng, label, kind):
    sizes = rng.integers(1, 9, 60)
    group_ids = np.repeat(np.arange(60), sizes)
    visit = np.concatenate([np.arange(size) for size in sizes])
    x = rng.normal(size=(60, 4000))[group_ids] + rng.normal(size=(len(group_ids), 4000))
    y = (sizes < 3 if label == "differs by size" else rng.random(60) < 0.4)[group_ids]
    if label == "drifts":
        x += rng.normal(size=(60, 4000))[group_ids] * (visit[:, None] - 2)
        y = visit > rng.integers(0, 5, 60)[group_ids]
    features = build_features(x) if kind == "numbers" else build_term_features(x > 2)
    if label == "drifts" and kind == "words":  # A larger variance would raise the term's frequency.
        features = build_term_features(x > 0)
    assert_type_one_error_controlled(run_tests(features, y * 1, group_ids).p_values)


def test_pairs_are_compared_within_the_subject(rng):
    group_ids = np.repeat(np.arange(30), 2)
    y = np.tile([0, 1], 30)
    x = 5 * rng.normal(size=(30, 1))[group_ids] + rng.normal(size=(60, 1)) + 2 * y[:, None]
    assert (
        run_tests(build_features(x), y, group_ids).p_values
        < 1e-3
        < 0.05
        < run_tests(build_features(x), y).p_values
    )


@pytest.mark.parametrize("kind", ["numbers", "words", "categories"])
@pytest.mark.parametrize("confounder", ["batch", "age"])
def test_covariate_adjustment_removes_confounding(rng, kind, confounder):
    z = rng.integers(3, size=240) if confounder == "batch" else rng.normal(1, 0.8, 240)
    y = (rng.random(240) < stats.norm.cdf(1.2 * z - 1.8)) * 1
    x = rng.normal(size=(240, 1500)) * (1 + z[:, None] ** 2 / 3) + 2 * z[:, None]
    x[:, 0] += 4 * y
    features = {
        "numbers": lambda: build_features(x),
        "words": lambda: build_term_features(x > 4.5),
        "categories": lambda: build_features(np.digitize(x, [0, 2, 4]), True),
    }[kind]()
    assert np.median(run_tests(features, y).p_values) < 0.01
    p_values = run_tests(
        features, y, covariates=build_features(z[:, None], confounder == "batch")
    ).p_values
    assert_type_one_error_controlled(p_values[1:])
    assert p_values[0] < 1e-3


@pytest.mark.parametrize("label_count", [2, 8])
def test_multilabel_p_value_is_bonferroni_corrected_minimum(rng, label_count):
    y = rng.random((120, label_count)) < 0.3
    x = rng.integers(4, size=(120, 30))
    x[y[:, 0], :5] = 3
    target = MultilabelTarget(y, np.arange(label_count), weights=np.ones(120))
    for features in (build_features(x), build_features(x, True), build_term_features(x > 2)):
        min_p_values = np.min(
            [run_tests(features, label_column * 1).p_values for label_column in y.T], axis=0
        )
        result = UnivariateTests.from_data(LabeledData.from_features(features, target)).p_values
        assert result == pytest.approx(np.minimum(min_p_values * label_count, 1), rel=1e-6, abs=0)


def test_missingness_has_a_separate_p_value(rng):
    y = rng.integers(2, size=100)
    x = rng.normal(size=(100, 4))
    x[(y == 1) & (rng.random(100) < 0.7), 0] = np.nan
    x[:, 2] = 7
    x[:, 3] = np.nan
    result = run_tests(build_features(x), y)
    table = stats.contingency.crosstab(np.isnan(x[:, 0]), y).count
    assert result.missingness_p_values[0] == pytest.approx(
        stats.fisher_exact(table).pvalue, rel=1e-6, abs=0
    )
    assert result.p_values[0] < 1e-8
    assert np.isnan(result.missingness_p_values[1:]).all()
    assert result.p_values[2:].tolist() == [1, 1]


def test_panel_subjects_are_the_independent_observations():
    rng = np.random.default_rng(0)
    subject_ids = rng.integers(40, size=600)
    X = rng.normal(size=(40, 50))[subject_ids] + rng.normal(size=(600, 50)) / 2
    y = rng.permutation(40)[subject_ids] % 2
    X[:, 0] += 3 * y
    data = prepare_data(
        to_dataset(X, y, subject_ids, time=np.arange(600)), FeatureOptions()
    ).train_data
    assert np.flatnonzero(UnivariateTests.from_data(data).q_values <= 0.05).tolist() == [0]
    for split in data.resampling.make_stability_splits(y, 1, 0):
        assert not np.isin(subject_ids[split.test], subject_ids[split.train]).any()
