import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.datasets import make_classification_data, make_documents, make_mixed_frame

from featsift import DataWarning, InputError, PCAReducer, compare
from featsift.reducers.projections import decomposition
from featsift.reducers.projections import linear_projection as projections

SHAPES = [(60, 8), (15, 40)]


def make_correlated_matrix(shape, seed=0, density=1.0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=shape) + rng.normal(size=(shape[0], 1)) + 3) * np.arange(1, shape[1] + 1)
    return X * (rng.random(shape) < density)


def compute_reference_pca(variant, train, new, count):
    """Return the components of `new` and the variance ratios, by the paper's definitions."""
    values, vectors = np.linalg.eigh((np.cov if variant == 1 else np.corrcoef)(train.T))
    centered = (new - train.mean(axis=0)) / (train.std(axis=0) if variant == 3 else 1)
    return centered @ vectors[:, ::-1][:, :count], (values[::-1] / values.sum())[:count]


def assert_same_up_to_sign(actual, expected, tolerance=1e-7):
    signs = np.sign((actual * expected).sum(axis=0))
    size = np.abs(expected).max(axis=0)
    assert actual * signs / size == pytest.approx(expected / size, abs=tolerance)


@parametrize_with_checks([PCAReducer(), PCAReducer(3, 2, keep_originals=True)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("variant", [1, 2, 3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("use_iterative_solver", [False, True])
def test_each_variant_matches_numpy(variant, shape, storage, use_iterative_solver, monkeypatch):
    if use_iterative_solver:
        monkeypatch.setattr(decomposition, "_MAX_GRAM_SIZE", 0)
        shape = (shape[0] * 5, shape[1] * 5)
    train = make_correlated_matrix(shape, density=0.6)
    new = 50 * make_correlated_matrix(shape, seed=1, density=0.6)
    reducer = PCAReducer(variant, 4).fit(storage(train))
    components, variance_ratios = compute_reference_pca(variant, train, new, 4)
    assert_same_up_to_sign(reducer.transform(storage(new)), components)
    assert reducer.explained_variance_ratio_ == pytest.approx(variance_ratios)


@pytest.mark.parametrize("shape", SHAPES)
def test_pca1_and_pca3_match_scikit_learn(shape):
    X = make_correlated_matrix(shape)
    assert PCAReducer(1, 5).fit_transform(X) == pytest.approx(PCA(5).fit_transform(X))
    standardized = make_pipeline(StandardScaler(), PCA(5)).fit_transform(X)
    assert PCAReducer(3, 5).fit_transform(X) == pytest.approx(standardized)
    assert PCAReducer(1, 0.9).fit(X).n_components_ == PCA(0.9).fit(X).n_components_


def test_lsa_matches_scikit_learn():
    texts, _ = make_documents()
    weighted = TfidfVectorizer(min_df=3, sublinear_tf=True).fit_transform(texts)
    expected = TruncatedSVD(4, algorithm="arpack", random_state=0).fit_transform(weighted)
    assert_same_up_to_sign(PCAReducer("lsa", 4).fit_transform(texts), expected)


@pytest.mark.parametrize("variant", [1, 2, 3])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_components_are_invariant_to_constant_columns_and_offsets(variant, storage):
    X = make_correlated_matrix((60, 8))
    padded = np.column_stack([X + 1e7, np.full(60, 0.1), np.zeros(60), np.full(60, np.nan)])
    actual = PCAReducer(variant).fit_transform(storage(padded))
    assert_same_up_to_sign(actual[:, :8], PCAReducer(variant).fit_transform(X))
    assert not actual[:, 8:].any()
    assert not PCAReducer(variant, 2).fit_transform(storage(np.ones((5, 3)))).any()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_dominant_column_warns_and_later_components_stay_accurate(shape, storage):
    X = make_correlated_matrix(shape)
    huge = make_correlated_matrix(shape, seed=1)[:, :1]
    with pytest.warns(DataWarning, match="swamped: 'x3' holds 100.0%"):
        actual = PCAReducer(1, 5).fit_transform(storage(np.insert(X, [3], 1e28 * huge, axis=1)))
    # In the limit, the first axis is that column and the others are the axes of the residuals.
    basis = np.column_stack([huge, np.ones(len(X))])
    residuals = X - basis @ np.linalg.lstsq(basis, X)[0]
    assert_same_up_to_sign(actual[:, 1:], compute_reference_pca(1, residuals, residuals, 4)[0])


def test_ipc_dominates_descriptor_variance(real_data):
    frame = pd.read_csv(real_data / "pgp/descriptors.csv").drop(columns="substrate")
    with pytest.warns(DataWarning, match="swamped: 'Ipc'"):
        reducer = PCAReducer(1, 10).fit(frame)
    assert reducer.loadings_["component 1"].idxmax() == "Ipc"
    assert np.corrcoef(reducer.transform(frame).T) == pytest.approx(np.eye(10), abs=1e-6)


@pytest.mark.parametrize("variant", [1, 3, "lsa"])
def test_sparse_input_is_never_made_dense(variant):
    X = sparse.random_array((1500, 20_000), density=0.001, rng=np.random.default_rng(0)).tocsr()
    tracemalloc.start()
    PCAReducer(variant, 2).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * 20_000 * 8 / 8


def test_loadings_are_named_and_keep_originals_appends_inputs():
    frame = make_mixed_frame()[0].drop(columns="note")
    reducer = PCAReducer(3, 2, keep_originals=True).set_output(transform="pandas")
    output = reducer.fit_transform(frame)
    assert {"size", "noise", "colour=red"} <= set(reducer.loadings_.index)
    assert list(output.columns) == ["component 1", "component 2", *reducer.loadings_.index]
    assert output["size"].tolist() == pytest.approx(frame["size"].fillna(frame["size"].mean()))


def test_invalid_arguments_raise_and_excess_components_are_clipped():
    X = make_correlated_matrix((60, 8))
    for arguments in ({"variant": 4}, {"variant": "ig"}, {"n_components": 0}):
        with pytest.raises(InputError, match=next(iter(arguments))):
            PCAReducer(**arguments).fit(X)
    with pytest.warns(DataWarning, match="only 8 components"):
        assert PCAReducer(1, 99).fit_transform(X).shape == X.shape


def test_compare_decomposes_once_per_fold_and_reports_equivalent_subset(monkeypatch):
    calls = []
    original = projections.compute_principal_axes
    monkeypatch.setattr(
        projections, "compute_principal_axes", lambda *a: calls.append(1) or original(*a)
    )
    X, y = make_classification_data(shift=3)
    result = compare(X, y, ["pca1"], [1, 5, 20], ["svm:C=1", "knn:k=5"], folds=3).to_dict()
    assert len(calls) == 3
    variance_ratios = [cell["variance"] for cell in result["cells"] if cell["learner"] == "svm:C=1"]
    assert variance_ratios[0] == pytest.approx(PCA(1).fit(X).explained_variance_ratio_[0], abs=0.02)
    assert variance_ratios == sorted(variance_ratios)
    for equivalent in result["equivalents"]:
        assert set(equivalent["subset"]["features"]) <= {"x0", "x1", "x2"}
    assert len(result["equivalents"]) == 2


def test_keeping_originals_preserves_low_variance_signal():
    X, y = make_classification_data(shift=3, column_count=10, informative_count=1)
    X[:, 0] /= 100
    result = compare(X, y, ["pca1", "pca1:originals=keep"], [2], ["svm"], folds=3).to_dict()
    replaced, added = (cell["score"] for cell in result["cells"])
    assert replaced < 0.65 < 0.85 < added


def test_a_saved_projection_shows_its_loadings_and_transforms(cli):
    options = ["--reducers", "pca3", "--levels", "3", "--learners", "svm", "--repeats", "1"]
    X, y = make_classification_data(informative_count=10)
    pd.DataFrame(X).add_prefix("gene").assign(label=y).to_csv("d.csv", index=False)
    choice = json.loads(cli("run", "d.csv", *options, "--out", "o", "--json").stdout)["choice"]
    assert (choice["n_features"], choice["n_components"]) == (30, 3)
    assert "Loadings of component 1" in cli("show", "o/model.featsift").stdout
    cli("transform", "o/model.featsift", "d.csv", "-o", "t.csv")
    written = pd.read_csv("t.csv").filter(like="component").to_numpy()
    assert written == pytest.approx(PCAReducer(3, 3).fit_transform(X), abs=1e-5)


def test_run_recommends_adding_components_only_if_that_helps(cli):
    options = ["--reducers", "pca1:originals=keep", "--levels", "1", "--repeats", "1"]
    X, y = make_classification_data(200, 6, shift=3)
    pd.DataFrame(X).add_prefix("gene").assign(label=y).to_csv("d.csv", index=False)
    stdout = cli("run", "d.csv", *options, "--learners", "svm").stdout
    assert "[keep-all]" in stdout
    assert "Adding components brings no clear gain" in stdout

    # A tree cannot fit an oblique boundary in many columns, but the first component is normal to
    # it.
    X, y = make_classification_data(200, 40, 40, shift=0.7)
    frame = pd.DataFrame(X).add_prefix("gene")
    frame.assign(label=y).to_csv("d.csv", index=False)
    stdout = cli("run", "d.csv", *options, "--learners", "c45", "--out", "o").stdout
    assert "Keep all 40 features plus 1 component." in stdout
    assert "component 1 <=" in cli("show", "o/model.featsift").stdout
    cli("transform", "o/model.featsift", "d.csv", "-o", "t.csv")
    written = pd.read_csv("t.csv")
    assert written[frame.columns].to_numpy() == pytest.approx(X)
    assert abs(written["component 1"]).tolist() == pytest.approx(
        abs(PCA(1).fit_transform(X)[:, 0]), abs=1e-4
    )


def test_compare_prints_variance_dominant_column_and_equivalent_features(cli):
    X, y = make_classification_data(column_count=8, informative_count=1, shift=6)
    X[:, 7] *= 1000
    pd.DataFrame(X).add_prefix("gene").assign(label=y).to_csv("d.csv", index=False)
    options = ["--reducers", "pca1,pca1:originals=keep", "--levels", "2", "--learners", "c45"]
    result = cli("compare", "d.csv", *options, "--out", "o")
    assert "swamped: 'gene7'" in result.stderr
    assert "Variance" in result.stdout
    assert "100.0%" in result.stdout
    assert "('gene0')" in result.stdout
    assert pd.read_csv("o/cells.csv").n_components.tolist() == [2, 2]


def test_lsa_model_supports_run_show_and_transform(cli):
    texts, y = make_documents(200)
    marked = [f"{text} {label}a {label}b {label}c" for text, label in zip(texts, y, strict=True)]
    pd.DataFrame({"text": marked, "label": y}).to_csv("d.csv", index=False)
    options = ["--reducers", "lsa", "--levels", "2", "--learners", "svm", "--repeats", "1"]
    assert "2 components of" in cli("run", "d.csv", *options, "--out", "o").stdout
    assert "spama" in cli("show", "o/model.featsift").stdout.partition("component 2")[2]
    cli("transform", "o/model.featsift", "d.csv", "-o", "t.csv")
    written = pd.read_csv("t.csv")
    assert list(written.columns) == ["component 1", "component 2", "label"]
    expected = PCAReducer("lsa", 2).fit_transform(marked)
    assert written.iloc[:, :2].to_numpy() == pytest.approx(expected, abs=1e-5)
