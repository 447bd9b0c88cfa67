"""Inference of the task from an integer target and the features."""

import numpy as np
import pandas as pd
import pytest

import featsift
from featsift.errors import InputError, render_for_cli
from featsift.features.featurizer import FeatureOptions
from featsift.workflows.preparation import prepare_data, to_dataset

ROW_COUNT = 1500


def make_features(seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(ROW_COUNT, 4)), columns=list("abcd"))
    return X, (X.a + 0.7 * X.b + rng.normal(0, 0.4, ROW_COUNT)).to_numpy()


def make_equal_bins(signal, bin_count):
    return signal.argsort().argsort() * bin_count // len(signal)


def make_class_codes(signal, class_count, first_code, seed=0):
    codes = first_code + np.random.default_rng(seed).permutation(class_count)
    return codes[make_equal_bins(signal, class_count)]


@pytest.fixture
def load(tmp_path):
    def load_frame(X, y, **options):
        X.assign(outcome=y).to_csv(tmp_path / "data.csv", index=False)
        return featsift.load(tmp_path / "data.csv", **options)

    return load_frame


@pytest.mark.parametrize("has_signal", [True, False])
def test_zero_inflated_counts_are_a_quantity(load, has_signal):
    X, signal = make_features()
    rng = np.random.default_rng(1)
    counts = (signal > 0) * rng.poisson(np.exp(1.5 + 0.3 * signal))
    assert load(X, counts if has_signal else rng.permutation(counts)).task == "regression"


@pytest.mark.parametrize("value_count", [12, 41, 101])
def test_uniform_scores_are_a_quantity(load, value_count):
    X, signal = make_features()
    y = make_equal_bins(signal, value_count)
    assert load(X, y).task == "regression"
    assert prepare_data(to_dataset(X, y), FeatureOptions()).data.task == "regression"


@pytest.mark.parametrize(("class_count", "first_code"), [(12, 101), (15, 0), (26, 1)])
def test_unordered_codes_are_classes(load, class_count, first_code):
    X, signal = make_features()
    assert load(X, make_class_codes(signal, class_count, first_code)).task == "classification"


def test_row_counter_in_a_sorted_file_is_no_evidence_of_order(load):
    X = make_features()[0].assign(a=np.arange(ROW_COUNT))
    assert load(X, np.arange(ROW_COUNT) // 100).task == "classification"


def test_conflicting_evidence_raises_an_error_that_names_both_tasks(load):
    X, signal = make_features()
    y = make_class_codes(signal, 30, 101)
    with pytest.raises(InputError, match="task='regression' or task='classification'") as error:
        load(X, y)
    assert "--task regression or --task classification" in render_for_cli(error.value.template)
    assert load(X, y, task="classification").task == "classification"


def test_features_of_test_rows_do_not_affect_the_task():
    X, signal = make_features()
    y = make_equal_bins(signal, 15)
    is_test = np.arange(ROW_COUNT) >= 300
    y[~is_test] = make_class_codes(signal[~is_test], 15, 0)
    prepared = prepare_data(to_dataset(X, y, is_test=is_test), FeatureOptions())
    assert prepared.data.task == "classification"


@pytest.mark.parametrize("is_numeric", [True, False])
def test_columns_that_only_unlabeled_rows_fill_are_named(load, is_numeric):
    X, signal = make_features()
    is_labeled = np.arange(ROW_COUNT) % 4 > 0
    X["arm"] = np.where(is_labeled, None, np.where(signal > 0, "drug", "placebo"))
    X.loc[~is_labeled, "a"] = np.nan
    y = pd.Series(signal if is_numeric else np.where(signal > 0, "up", "down")).where(is_labeled)
    with pytest.warns(featsift.DataWarning, match="Every labelled row is empty in 'arm', which"):
        load(X, y, target="outcome")


def test_replicated_prices_are_never_silently_classes(load):
    X, _ = make_features()
    prices = np.random.default_rng(1).choice(300_000, 100, replace=False) + 50_000
    with pytest.raises(InputError, match="quantities or class codes"):
        load(X.iloc[np.repeat(np.arange(100), 5)] + X[:500].to_numpy() / 10, np.repeat(prices, 5))
