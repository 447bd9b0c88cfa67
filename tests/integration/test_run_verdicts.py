"""The verdicts of whole fits on generated data."""

import numpy as np
import pandas as pd
import pytest
from support.datasets import QUICK_OPTIONS, make_classification_data, make_documents

from featsift import DataWarning, InputError, SiftClassifier
from featsift.features.featurizer import FeatureOptions
from featsift.workflows.preparation import prepare_data, to_dataset


def fit_result_dict(X, y, groups=None, **options):
    return SiftClassifier(**QUICK_OPTIONS | options).fit(X, y, groups).result_.to_dict()


def find_warning(summary, name):
    return next(text for text in summary["warnings"] if text.startswith(f"{name}:"))


@pytest.mark.slow
def test_informative_columns_are_selected_from_wide_table():
    summary = fit_result_dict(*make_classification_data(150, 1000, shift=1.3))
    assert summary["verdict"] == "reduce-helps"
    assert summary["gain"]["low"] > 0
    assert set(summary["selected"][:3]) == {"x0", "x1", "x2"}


@pytest.mark.slow
def test_all_informative_columns_give_keep_all():
    summary = fit_result_dict(*make_classification_data(1000, 20, 20, shift=0.5))
    assert summary["verdict"] == "keep-all"
    assert summary["choice"]["n_features"] == len(summary["selected"]) == 20
    assert summary["estimate"] == summary["all_features"]


def test_redundant_columns_give_small_subset():
    X, y = make_classification_data(400, 3, 3)
    noisy_copies = np.tile(X, 9) + np.random.default_rng(1).normal(0, 1.2, (400, 27))
    summary = fit_result_dict(np.hstack([X, noisy_copies]), y)
    assert summary["verdict"] == "reduce-is-free"
    assert summary["choice"]["n_features"] <= 5


@pytest.mark.slow
def test_wide_noise_gives_no_signal_and_constant_predictions():
    X, y = make_classification_data(100, 5000, 0)
    model = SiftClassifier().fit(X, y)
    summary = model.result_.to_dict()
    assert summary["verdict"] == "no-signal"
    assert summary["estimate"]["low"] <= 0.5 <= summary["estimate"]["high"]
    assert summary["selected"] == []
    assert len(set(model.predict(X))) == 1


@pytest.mark.slow
def test_noise_and_shuffled_labels_rarely_show_signal():
    verdicts = [
        fit_result_dict(*make_classification_data(80, 200, 0, seed=seed))["verdict"]
        for seed in range(20)
    ]
    texts, labels = make_documents()
    shuffles = (np.random.default_rng(seed + 1).permutation(labels) for seed in range(20))
    verdicts += [fit_result_dict(texts, shuffled)["verdict"] for shuffled in shuffles]
    assert verdicts.count("no-signal") >= 36


@pytest.mark.parametrize(
    "ids", [np.arange(60), np.arange(60)[::-1] + 1000, [f"p{number}" for number in range(60)]]
)
def test_row_id_in_sorted_file_is_excluded(ids):
    frame = pd.DataFrame(make_classification_data(60, 4, 0)[0], columns=list("abcd")).assign(
        serial=ids
    )
    summary = fit_result_dict(frame, np.repeat([0, 1], 30))
    assert "serial" in find_warning(summary, "id-column")
    assert summary["verdict"] == "no-signal"


def test_label_copy_is_named_in_warning():
    X, y = make_classification_data(60, 4)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(status=np.where(y, "ill", "well"))
    with pytest.warns(DataWarning, match="label-copy: 'status'"):
        SiftClassifier(**QUICK_OPTIONS).fit(frame, y)


def test_duplicate_documents_share_fold():
    texts, labels = make_documents(60)
    shuffled = np.tile(np.random.default_rng(5).permutation(labels), 2)
    for split in prepare_data(
        to_dataset(texts * 2, shuffled), FeatureOptions()
    ).train_data.make_splits(5, 2, 0):
        assert not set(split.train % 60) & set(split.test % 60)
    summary = fit_result_dict(texts * 2, shuffled, learners="knn")
    assert summary["verdict"] == "no-signal"
    assert "60 rows" in find_warning(summary, "duplicate-rows")


def test_rows_of_one_group_share_fold():
    X, y = make_classification_data(40, 10, 0)
    visits = np.repeat(X, 4, axis=0) + np.random.default_rng(0).normal(0, 0.05, (160, 10))
    labels = np.repeat(y, 4)
    patients = np.repeat(np.arange(40), 4)
    assert fit_result_dict(visits, labels, "none", learners="knn")["estimate"]["value"] > 0.9
    assert fit_result_dict(visits, labels, patients, learners="knn")["verdict"] == "no-signal"


def test_one_predictable_label_among_many_is_signal():
    rng = np.random.default_rng(1)
    Y = rng.random((60, 8)) < 0.45
    X = rng.normal(size=(60, 4))
    X[:, 0] += 20 * Y[:, 0]
    assert fit_result_dict(X, Y.astype(int))["verdict"] != "no-signal"
    assert fit_result_dict(X[:, 1:], Y.astype(int))["verdict"] == "no-signal"


@pytest.mark.parametrize(
    ("majority_count", "minimum", "maximum"), [(33, 0.5, 0.52), (45, 0.74, 0.75)]
)
def test_dummy_estimate_is_corrected_for_chance_majority(majority_count, minimum, maximum):
    X = np.random.default_rng(0).normal(size=(60, 3))
    summary = fit_result_dict(X, np.arange(60) < majority_count)
    assert summary["verdict"] == "no-signal"
    assert minimum <= summary["estimate"]["value"] <= maximum


def test_invalid_targets_are_rejected_and_singleton_class_is_accepted():
    X, y = make_classification_data(60, 5)
    with pytest.raises(InputError, match="only one class"):
        fit_result_dict(X, np.zeros(60))
    with pytest.raises(InputError, match="use SiftRegressor"):
        fit_result_dict(X, X[:, 0])
    y[0] = 7
    summary = fit_result_dict(X, y)
    assert "'7'" in find_warning(summary, "tiny-class")
    assert summary["estimate"]["value"] > 0.7


@pytest.mark.parametrize(
    ("sizes", "metric"),
    [((38, 162), "auc"), ((40, 160), "accuracy"), ((20, 20, 160), "balanced-accuracy")],
)
def test_imbalanced_classes_change_default_metric(sizes, metric):
    y = np.repeat(range(len(sizes)), sizes)
    summary = fit_result_dict(np.random.default_rng(0).normal(size=(200, 5)) + 1.5 * y[:, None], y)
    assert summary["metric"] == metric
    assert any("not accuracy" in text for text in summary["warnings"]) == (metric != "accuracy")


@pytest.mark.parametrize("metric", ["accuracy", "auc", "log-loss"])
def test_accepted_reduction_stays_within_tolerance(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 16))
    y = X @ 0.8 ** np.arange(16) + rng.logistic(size=1200) / 2 > 0
    strict, loose = (
        fit_result_dict(X, y, metric=metric, learners="ridge", tolerance=t) for t in (None, 0.1)
    )
    assert loose["verdict"] == "reduce-is-free"
    assert loose["choice"]["n_features"] < strict["choice"]["n_features"]
    for summary in (strict, loose):
        score_loss = abs(summary["estimate"]["value"] - summary["all_features"]["value"])
        assert summary["gain"]["value"] >= 0 or score_loss <= summary["tolerance"]


def test_summary_states_upper_bound_of_score_loss():
    fitted = (
        SiftClassifier(**QUICK_OPTIONS).fit(*make_classification_data(80, 6, 2, shift=3)).result_
    )
    assert fitted.verdict == "reduce-is-free"
    max_loss = -fitted.to_dict()["gain"]["low"]
    assert f"cannot rule out a loss of {max_loss:.3f}" in " ".join(repr(fitted).split())


def test_no_signal_reports_dummy_estimate_and_low_power():
    X, y = make_classification_data(40, 10, 0)
    y[:8] = 1
    fitted = SiftClassifier(**QUICK_OPTIONS).fit(X, y).result_
    assert fitted.verdict == "no-signal"
    assert 0.5 < fitted.to_dict()["estimate"]["value"] <= y.mean() == fitted.to_dict()["guessing"]
    assert "too few rows to rule one out" in " ".join(repr(fitted).split())


def test_quick_effort_separates_intermediate_class():
    summary = (
        SiftClassifier(effort="quick")
        .fit(*make_classification_data(150, 3, 1, 8, 3))
        .result_.to_dict()
    )
    assert summary["estimate"]["value"] > 0.95


@pytest.mark.slow
def test_model_file_is_identical_for_any_job_count(tmp_path):
    for job_count in (1, 2):
        SiftClassifier(n_jobs=job_count).fit(*make_documents()).save(
            tmp_path / f"{job_count}.featsift"
        )
    assert (tmp_path / "1.featsift").read_bytes() == (tmp_path / "2.featsift").read_bytes()
