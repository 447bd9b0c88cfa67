"""Regression end to end: target parsing, the estimator, the commands and the verdict."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.datasets import list_method_pairs, make_mixed_regression_frame, make_regression_data

import featsift
from featsift import FilterSelector, InputError, SiftClassifier, SiftRegressor, WrapperSelector
from featsift.data.task_inference import RegressionEvidence, assess_regression_evidence

QUICK_OPTIONS = {"learners": "ridge", "reducers": "pearson", "repeats": 1, "effort": "quick"}
QUICK_FLAGS = ["--learners", "ridge", "--reducers", "pearson", "--effort", "quick", "--jobs", "1"]
RNG = np.random.default_rng(0)


def build_frame(X, y):
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(price=y)


@parametrize_with_checks([SiftRegressor(**QUICK_OPTIONS, folds=3, levels="50%")])
@pytest.mark.filterwarnings("ignore::featsift.DataWarning")
def test_sklearn_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        pytest.param(RNG.normal(size=30), "STRONG", id="fractions"),
        pytest.param(RNG.integers(18, 66, 2000), "STRONG", id="ages"),
        pytest.param(RNG.lognormal(12, 0.4, 3000).round(-3), "STRONG", id="round prices"),
        pytest.param(RNG.poisson(8, 3000), "WEAK", id="counts"),
        pytest.param(RNG.integers(0, 101, 800), "WEAK", id="marks out of 100"),
        pytest.param(RNG.integers(0, 11, 900) * 10, "WEAK", id="tens of percent"),
        pytest.param(RNG.integers(1, 11, 900) / 2, "WEAK", id="half stars"),
        pytest.param(RNG.integers(1, 6, 200), "NONE", id="five codes"),
        pytest.param(RNG.choice([0.5, 1.5, 2.5], 200), "NONE", id="three fractions"),
        pytest.param(RNG.integers(1, 27, 2000), "NONE", id="letters"),
        pytest.param(np.arange(400) % 40, "NONE", id="forty faces"),
        pytest.param(RNG.choice(RNG.integers(1000, 9999, 30), 900), "NONE", id="postcodes"),
    ],
)
def test_regression_evidence_distinguishes_quantities_from_codes(numbers, expected):
    assert assess_regression_evidence(numbers * 1.0) == RegressionEvidence[expected]


@pytest.fixture(scope="module")
def fitted_model():
    return SiftRegressor(effort="quick").fit(*make_regression_data(200, 20))


def test_default_plan_selects_informative_columns_with_valid_intervals(fitted_model):
    X, y = make_regression_data(3000, 20, seed=1)
    result = fitted_model.result_.to_dict()
    lower, upper = fitted_model.predict_interval(X).T
    assert set(result["selected"]) == {"x0", "x1", "x2"}
    assert result["metric"] == "r2"
    assert result["estimate"]["low"] < fitted_model.score(X, y) < result["estimate"]["high"]
    assert 0.85 < np.mean((lower <= y) & (y <= upper)) < 0.95
    directions = {feature["name"]: feature["direction"] for feature in result["features"]}
    assert (directions["x0"], directions["x1"]) == ("high: higher target", "high: lower target")


def test_result_is_independent_of_n_jobs(fitted_model):
    model = SiftRegressor(effort="quick", n_jobs=2).fit(*make_regression_data(200, 20))
    assert model.result_.to_dict() == fitted_model.result_.to_dict()


@pytest.mark.parametrize(("factor", "shift"), [(1e-12, 0), (1e30, 0), (1.8, -1e5)])
def test_result_is_invariant_to_affine_target_transform(factor, shift):
    X, y = make_regression_data(80, 8, noise=2)
    options = {"metric": "rmse", "effort": "quick"}
    reference, model = (
        SiftRegressor(**options).fit(X, target) for target in (y, factor * y + shift)
    )
    first = reference.result_.to_dict()
    second = model.result_.to_dict()
    assert (first["verdict"], first["choice"]) == (second["verdict"], second["choice"])
    for name in ("estimate", "gain"):
        scaled = {bound: value / factor for bound, value in second[name].items()}
        assert scaled == pytest.approx(first[name], abs=1e-4)
    assert (model.predict_interval(X) - shift) / factor == pytest.approx(
        reference.predict_interval(X)
    )


def test_noise_target_gives_no_signal_verdict_and_mean_prediction():
    X = make_regression_data(100, 40)[0]
    y = np.random.default_rng(5).standard_t(3, 100)
    model = SiftRegressor(effort="quick").fit(X, y)
    assert model.result_.verdict == "no-signal"
    assert model.predict(X) == pytest.approx(y.mean())
    assert np.mean(np.abs(y - y.mean()) <= np.diff(model.predict_interval(X[:1])) / 2) >= 0.9
    assert "always the mean" in repr(model.result_)


@pytest.mark.parametrize(("unit", "pattern"), [(1e5, r"\d\d,\d{3}"), (1e-9, r"\d\.\d\de-10")])
def test_error_format_adapts_to_target_scale(unit, pattern):
    X, y = make_regression_data(100, 6)
    result = SiftRegressor("rmse", **QUICK_OPTIONS).fit(X, y * unit).result_
    assert re.search(rf"Recommended +{pattern} \({pattern} to {pattern}\)", repr(result))
    assert "(× 1" in result.plot("sizes").svg
    assert len(result.to_frame("residuals")) == result.plot("predicted").svg.count("<circle") == 100


def test_log_transform_is_selected_only_if_it_improves_the_score():
    X, y = make_regression_data(200, 5)
    X_new, y_new = make_regression_data(2000, 5, seed=1)
    model = SiftRegressor(**QUICK_OPTIONS).fit(X, np.exp(y / 5))
    assert model.result_.to_dict()["choice"]["log_scale"]
    assert model.score(X_new, np.exp(y_new / 5)) > 0.95
    assert model.predict_interval(X_new).min() >= 0
    additive = SiftRegressor(**QUICK_OPTIONS).fit(np.exp(X), np.exp(X[:, :3]).sum(axis=1))
    assert "log_scale" not in additive.result_.to_dict()["choice"]


def test_sentinel_target_values_are_reported_and_accepted_as_missing(cli):
    X, y = make_regression_data(60, 4)
    build_frame(X, np.where(np.arange(60) < 3, -999, y)).to_csv("homes.csv", index=False)
    assert "invalid-target: Excluded 3 rows" in cli("rank", "homes.csv").stderr
    corrected = cli("rank", "homes.csv", "--missing", "-999")
    assert "57 rows" in corrected.stdout
    assert "invalid-target" not in corrected.stderr


def test_predictions_are_clipped_to_censoring_bounds():
    X, y = make_regression_data(200, 5)
    predicted = SiftRegressor(**QUICK_OPTIONS).fit(X, np.clip(y, 47, 53)).predict(3 * X)
    assert (predicted.min(), predicted.max()) == pytest.approx((47, 53))


@pytest.mark.parametrize(("reducer", "learner"), list_method_pairs("numbers"))
def test_every_method_is_fitted_saved_and_loaded_unchanged(reducer, learner, tmp_path):
    frame, y = make_mixed_regression_frame(80)
    X_new, y_new = make_mixed_regression_frame(seed=1)
    reducer += ":folds=3:steps=2:shortlist=6" * (reducer in ("race", "forward", "floating"))
    learner += ":trees=10" * (learner == "forest")
    frame = frame.drop(columns="note") if reducer in ("boruta", "rfe", "forest") else frame
    model = SiftRegressor(reducers=reducer, learners=learner, levels="2", folds=2, effort="quick")
    model.fit(frame, y).save(tmp_path / "m")
    assert not [text for text in model.result_.warnings if text.startswith("failed-cell")]
    loaded = featsift.load_model(tmp_path / "m")
    assert np.array_equal(loaded.predict_interval(X_new), model.predict_interval(X_new))
    assert loaded.result_.to_dict()["residuals"]["actual"] == []
    assert loaded.score(X_new, y_new) > 0.15


def test_sklearn_regressor_is_fitted_in_original_target_units():
    X, y = make_regression_data(100, 4)
    for estimator in (PoissonRegressor(alpha=0), featsift.RawColumns(LinearRegression())):
        assert SiftRegressor(**QUICK_OPTIONS | {"learners": estimator}).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reducers": "bns"}, "bns needs a target of classes"),
        ({"learners": "c45"}, "c45 needs a target of classes"),
        ({"learners": LogisticRegression()}, r"LogisticRegression\(\) needs"),
        ({"metric": "auc"}, "Expected one of r2, rmse, mae"),
    ],
)
def test_classification_only_options_are_rejected_by_name(options, message):
    with pytest.raises(InputError, match=message):
        SiftRegressor(**options).fit(*make_regression_data())


def test_invalid_target_is_rejected():
    X, y = make_regression_data(300, 4)
    for invalid_target, message in (
        (np.ones(300), "only one value"),
        (["a", "b"] * 150, "row 1 is 'a'"),
        (np.where(np.arange(300) == 4, np.nan, y), "row 5 is missing"),
        (X, "4 columns"),
    ):
        with pytest.raises(InputError, match=message):
            SiftRegressor().fit(X, invalid_target)
    with pytest.raises(InputError, match="use SiftRegressor"):
        SiftClassifier().fit(X, np.arange(300) % 48 + 18)
    with pytest.raises(InputError, match="lasso needs a target of numbers"):
        SiftClassifier(learners="lasso").fit(X, y > 50)


def test_test_rows_of_predefined_split_affect_only_the_estimate():
    X, y = make_regression_data(150, 6)
    is_test = np.arange(150) >= 100
    first, second = (
        SiftRegressor(effort="quick").fit(X, target, is_test=is_test)
        for target in (y, np.where(is_test, -1e3 * y, y))
    )
    assert np.array_equal(first.predict_interval(X), second.predict_interval(X))
    estimate = first.result_.to_dict()["estimate"]["value"]
    assert estimate == pytest.approx(first.score(X[is_test], y[is_test]), abs=1e-6)


def test_selectors_and_score_features_accept_regression_target():
    X, y = make_regression_data(100, 8)
    for selector in (FilterSelector("spearman", 3), WrapperSelector("ridge", folds=4)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [0, 1, 2]
    codes = np.digitize(y, [47, 50, 53])
    regression_scores = featsift.score_features(X, codes, "anova", task="regression")
    assert regression_scores == pytest.approx(f_regression(X, codes)[0], 1e-6)
    assert featsift.score_features(X, codes, "anova") == pytest.approx(f_classif(X, codes)[0])
    with pytest.raises(InputError, match="chi needs a target of classes"):
        FilterSelector("chi").fit(X, y)


def test_comparison_is_invariant_to_target_scale():
    X, y = make_regression_data(80, 8)
    options = {"reducers": "pls", "levels": "1,all", "learners": "ridge", "metric": "rmse"}
    reference, rescaled = (
        featsift.compare(X, y * unit, **options).to_dict() for unit in (1, 1e-15)
    )
    assert rescaled["cells"][0]["score"] * 1e15 == pytest.approx(
        reference["cells"][0]["score"], 1e-4
    )
    assert rescaled["tests"][0]["p"] == pytest.approx(reference["tests"][0]["p"], 1e-2)
    assert rescaled["equivalents"][0]["subset"]["features"] == ["x0", "x1", "x2"]


def test_commands_support_regression_target(cli):
    frame = build_frame(*make_regression_data(100, 8))
    frame.loc[3, "price"] = np.nan
    frame.to_csv("homes.csv", index=False)
    process = cli("run", "homes.csv", *QUICK_FLAGS, "--metric", "mae", "--out", "out")
    assert "The task is regression" in process.stdout
    assert "MAE (95% confidence interval)" in process.stdout
    assert "1 row with no value in 'price'" in process.stderr

    predicted = pd.read_csv(io.StringIO(cli("predict", "out", "homes.csv").stdout))
    assert list(predicted) == ["row", "prediction", "lower", "upper"]
    assert 0.85 < frame.price.between(predicted.lower, predicted.upper).mean() < 0.98
    assert "price" in cli("show", "out").stdout
    cli("transform", "out", "homes.csv", "-o", "reduced.arff")
    reduced = featsift.load("reduced.arff", "price")
    assert reduced.y == pytest.approx(frame.price.dropna().to_numpy())
    cli("run", "homes.csv", "--threshold", "0.3", status=2)

    rank_result = json.loads(cli("rank", "homes.csv", "--method", "spearman", "--json").stdout)
    assert [feature["direction"] for feature in rank_result["features"][:2]] == [
        "high: higher price",
        "high: lower price",
    ]
    compare_result = json.loads(
        cli("compare", "homes.csv", "--levels", "3,all", "--json", "-j", 1).stdout
    )
    assert compare_result["metric"] == "r2"
    assert max(configuration["score"] for configuration in compare_result["cells"]) > 0.95


def test_task_is_inferred_reported_and_overridable(tmp_path):
    X, y = make_regression_data(300, 3)
    file = tmp_path / "table.csv"
    build_frame(X, np.digitize(y, [47, 50, 53])).to_csv(file, index=False)
    assert featsift.load(file).task == "classification"
    assert "look like codes" in " ".join(featsift.load(file).notes)
    assert featsift.load(file, task="regression").y.dtype == float
    build_frame(X, np.arange(300) % 48 + 18).to_csv(file, index=False)
    assert featsift.load(file).task == "regression"
    assert featsift.load(file, task="classification").task == "classification"
    assert featsift.load(file, kinds={"price": "nominal"}).task == "classification"
    build_frame(X, ["low", "7", "high"] * 100).to_csv(file, index=False)
    with pytest.raises(InputError, match="holds 'low', 'high'"):
        featsift.load(file, task="regression")
    with pytest.raises(InputError, match="regression"):
        featsift.load(file, task="regresion")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("plain.csv", "{x},{y:.2f}"),
        ("german.csv", "{x};{german}"),
        ("money.csv", '{x},"${y:,.2f}"'),
        ("sparse.svm", "{y:.2f} 1:{x}"),
    ],
)
def test_target_is_parsed_from_locale_and_currency_formats(tmp_path, name, line):
    y = (1000 + 37.25 * np.arange(40) ** 1.5).round(2)
    lines = [
        line.format(x=index % 7, y=value, german=f"{value:.2f}".replace(".", ","))
        for index, value in enumerate(y)
    ]
    header = [] if name.endswith("svm") else ["size;price" if ";" in line else "size,price"]
    (tmp_path / name).write_text("\n".join([*header, *lines]))
    assert featsift.load(tmp_path / name, None if header == [] else "price").y == pytest.approx(y)
