"""Sample weights apply to feature scores, learners and metrics."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier
from support.datasets import QUICK_FLAGS, QUICK_OPTIONS

import featsift
from featsift.learners.catalog import LEARNERS
from featsift.reducers.catalog import REDUCERS

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DataWarning")
FILTERS = [name for name, reducer in REDUCERS.items() if reducer.family == "filter"]


def make_mixed_table(class_count, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(class_count, size=90)
    frame = pd.DataFrame(rng.normal(size=(90, 4)) + np.outer(y, [0, 0.5, 1, 3])).add_prefix("v")
    frame["count"] = rng.poisson(0.5 + y)
    frame["incomplete"] = frame["v3"].round().where(rng.random(90) < 0.8)
    frame["kind"] = np.take(list("abcd"), (y + rng.integers(3, size=90)) % 4)
    return frame, y, rng.integers(4, size=90)


@pytest.mark.parametrize("method", [name for name in FILTERS if name != "spearman"])
def test_integer_weights_score_like_repeated_rows(method):
    for seed, class_count in enumerate([2, 3]):
        frame, y, weights = make_mixed_table(class_count, seed)
        words = sparse.csr_array(np.random.default_rng(seed).poisson(0.1 + 0.1 * y, (30, 90)).T)
        rows = np.repeat(np.arange(90), weights)
        for X, repeated in ((frame, frame.iloc[rows]), (words, words[rows])):
            scores = featsift.score_features(X, y, method, sample_weight=weights)
            assert scores == pytest.approx(featsift.score_features(repeated, y[rows], method))


def test_non_integer_weights_are_scale_invariant():
    frame, y, weights = make_mixed_table(2, 0)
    weights = weights + 0.5
    scores = [
        featsift.score_features(frame, y, "chi", sample_weight=weights * scale)
        for scale in (1e-4, 1e5)
    ]
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)
    assert scores[0] != pytest.approx(featsift.score_features(frame, y, "chi"), rel=0.01)


def make_two_populations(row_count=300, seed=0):
    """Return data whose target is v0 in the few high-weight rows and v1 in the other rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 5))).add_prefix("v")
    is_heavy = rng.random(row_count) < 0.3
    return frame, np.where(is_heavy, frame["v0"], frame["v1"]), np.where(is_heavy, 30.0, 1.0)


def list_weighted_methods(catalog):
    return [
        (name, kind)
        for name, method in catalog.items()
        for kind in ("classes", "numbers")
        if kind in method.supported_target_kinds
        and method.supports_sample_weight
        and name not in ("df", "random")
    ]


@pytest.mark.parametrize(("name", "kind"), list_weighted_methods(REDUCERS))
def test_weighted_reducers_select_the_feature_of_high_weight_rows(name, kind):
    frame, y, weights = make_two_populations()
    y = y > 0 if kind == "classes" else y
    selector = featsift.FilterSelector(name, k=1)
    if REDUCERS[name].is_wrapper:
        y = y > 0
        selector = featsift.WrapperSelector("ridge", search=name, k=1, folds=3)
    assert list(selector.fit(frame, y, weights).get_feature_names_out()) == ["v0"]


@pytest.mark.parametrize(
    ("learner", "kind"), [*list_weighted_methods(LEARNERS), (KNeighborsClassifier(25), "")]
)
def test_weighted_learners_fit_the_high_weight_rows(learner, kind):
    frame, y, weights = make_two_populations()
    test_frame = make_two_populations(seed=1)[0]
    estimator_class = featsift.SiftRegressor if kind == "numbers" else featsift.SiftClassifier
    model = estimator_class(learners=learner, levels="all", folds=2, effort="quick")
    predicted = model.fit(frame, y if kind == "numbers" else y > 0, sample_weight=weights).predict(
        test_frame
    )
    heavy, light = (np.corrcoef(predicted, test_frame[name])[0, 1] for name in ("v0", "v1"))
    assert heavy > light + 0.1


def test_method_without_weight_support_warns():
    frame, y, weights = make_two_populations()
    with pytest.warns(featsift.DataWarning, match="row-weights: mrmr cannot take weights"):
        featsift.SiftClassifier(**QUICK_OPTIONS | {"reducers": "mrmr"}).fit(
            frame, y > 0, sample_weight=weights
        )
    with pytest.warns(featsift.DataWarning, match="row-weights: relieff cannot take weights"):
        featsift.FilterSelector("relieff", 2).fit(frame, y > 0, weights)


@pytest.mark.parametrize("metric", ["accuracy", "auc", "r2"])
def test_the_estimate_is_the_weighted_metric(metric):
    frame, y, weights = make_two_populations(500)
    test = np.arange(500) >= 300
    estimator_class, y = (
        (featsift.SiftRegressor, y) if metric == "r2" else (featsift.SiftClassifier, y > 0)
    )
    model = estimator_class(metric, reducers="ig", learners="ridge", effort="quick")
    model.fit(frame, y, is_test=test, sample_weight=weights)
    predicted = (
        model.predict_proba(frame[test])[:, 1] if metric == "auc" else model.predict(frame[test])
    )
    metric_function = getattr(metrics, f"{metric.replace('auc', 'roc_auc')}_score")
    expected = metric_function(y[test], predicted, sample_weight=weights[test])
    assert model.result_.to_dict()["estimate"]["value"] == pytest.approx(expected, abs=1e-5)
    estimate = model.fit(frame, y, sample_weight=weights).result_.to_dict()["estimate"]
    assert metric_function(y[test], predicted) < estimate["low"] < expected < estimate["high"]


def test_probabilities_are_those_of_the_weighted_population():
    """The negatives are undersampled to one in ten, and have weight 10."""
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 3)) + y[:, None] * 0.7
    weights = np.where(y, 1, 10)
    model = featsift.SiftClassifier(**QUICK_OPTIONS).fit(X, y, sample_weight=weights)
    assert model.result_.to_dict()["metric"] == "auc"
    mean = np.average(model.predict_proba(X)[:, 1], weights=weights)
    assert mean == pytest.approx(1 / 11, abs=0.015)


def test_weights_come_from_a_column_or_an_arff_file(cli):
    frame, y, weights = make_two_populations()
    frame.assign(label=y > 0, w=weights).to_csv("rows.csv", index=False)
    header = "".join(f"@attribute {name} numeric\n" for name in frame)
    lines = [
        ",".join(map(str, [*row, label])) + (f", {{{weight}}}" if weight != 1 else "")
        for row, label, weight in zip(frame.to_numpy().tolist(), y > 0, weights, strict=True)
    ]
    with open("rows.arff", "w") as file:  # noqa: PTH123
        file.write(
            f"@relation r\n{header}@attribute label {{False,True}}\n@data\n" + "\n".join(lines)
        )
    assert featsift.load("rows.arff").sample_weight.tolist() == weights.tolist()
    sources = {
        "v0": [["rows.csv", "--weights", "w"], ["rows.arff"]],
        "v1": [["rows.arff", "--weights", "none"]],
    }
    for expected_feature, argument_lists in sources.items():
        for source in argument_lists:
            assert (
                json.loads(cli("rank", *source, "--json").stdout)["features"][0]["name"]
                == expected_feature
            )
            result = json.loads(cli("run", *source, *QUICK_FLAGS, "--json").stdout)
            assert (result["selected"][0], result["n_features"]) == (expected_feature, 5)
    arguments = "rows.csv", "--weights", "w", "--levels", "1", "--learners", "ridge", "--json"
    assert json.loads(cli("compare", *arguments).stdout)["cells"][0]["score"] > 0.85


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1] * 19 + [-1], "row 20 has -1"),
        ([None] + [1] * 19, "row 1 has none"),
        ([0] * 20, "all zero"),
        (["heavy"] * 20, "must be numbers"),
        ([1] * 19, "one value for each"),
    ],
)
def test_invalid_weights_raise_input_error(weights, message):
    with pytest.raises(featsift.InputError, match=message):
        featsift.SiftClassifier().fit(np.eye(20), np.arange(20) % 2, sample_weight=weights)
