"""An exported model, and the formula that `show` prints, predict what featsift does."""

import json
import sys
from itertools import product

import numpy as np
import onnx
import pandas as pd
import pytest
from support.datasets import QUICK_OPTIONS, make_documents
from support.exported import parse_formulas, run_onnx, run_spreadsheet

from featsift import InputError, SiftClassifier, SiftRegressor, load, load_model

ALL_FEATURES_OPTIONS = {"levels": "all", "folds": 2, "repeats": 1, "effort": "quick"}


def make_table(row_count, seed):
    """Return a frame and a latent score.

    The frame has a skewed column, informative missing values, a date and names that need escaping.
    """
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(50, 10, row_count).round(),
            "income [k]": rng.lognormal(3, 1.2, row_count),
            "colour": rng.choice(["red", 'sea "green"', "{blue}", "7"], row_count),
            "smokes": rng.choice(["no", "yes"], row_count, p=[0.8, 0.2]),
            "_0": rng.normal(size=row_count),
            "total": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(300, size=row_count), "D"),
        }
    )
    is_missing = rng.random((row_count, 3)) < 0.15
    score = frame["age"] / 10 + np.log(frame["income [k]"]) + 2 * (frame["colour"] == "red")
    score += is_missing[:, 0] + (frame["smokes"] == "yes") + rng.normal(0, 0.4, row_count)
    frame.iloc[:, :3] = frame.iloc[:, :3].mask(is_missing)
    return frame, score.to_numpy()


def make_new_rows():
    frame = make_table(60, seed=1)[0]
    frame.loc[:5, "colour"] = "never seen"
    frame.loc[4:9, "smokes"] = "sometimes"
    frame.loc[10:12, "smokes"] = None
    frame.loc[12:15, "_0"] = np.nan
    frame.loc[16, "age"] = 900
    frame.loc[17, "income [k]"] = -40
    frame.loc[18, "_0"] = -1e6
    frame.loc[19, "colour"] = "RED"
    return frame


def make_labels(score, kind):
    if kind == "two":
        return np.where(score > np.quantile(score, 0.85), "bad", "good")
    if kind == "three":
        return np.digitize(score, np.quantile(score, [0.5, 0.8]))
    return np.column_stack([score > 9, score % 1 < 0.5]).astype(int)


def fit_classifier(kind, **options):
    frame, score = make_table(150, seed=0)
    options = ALL_FEATURES_OPTIONS | {"metric": "balanced-accuracy"} | options
    return SiftClassifier(**options).fit(frame, make_labels(score, kind))


@pytest.fixture(params=["formula", "onnx"])
def export_format(request):
    if request.param == "onnx":
        pytest.importorskip("onnxruntime")
    return request.param


def show_model(model, cli, tmp_path):
    model.save(tmp_path / "m")
    return cli("show", "m", "--top", 1).stdout


@pytest.fixture
def assert_export_matches(export_format, cli, tmp_path):
    def assert_equal_to_predict(model, new_frame, is_linear=True):
        assert model.result_.verdict != "no-signal"
        if export_format == "onnx":
            outputs = run_onnx(model, new_frame, tmp_path / "m.onnx")
            probabilities = outputs["probabilities"]
            predictions = outputs["prediction"]
        else:
            output = show_model(model, cli, tmp_path)
            assert ("The whole model" in output) == is_linear
            if not is_linear:
                return
            sheet = run_spreadsheet(output, new_frame)
            probabilities = sheet[[f"p({name})" for name in model.classes_]].to_numpy()
            label_columns = (
                sheet["prediction"] if "prediction" in sheet else sheet.filter(like="has ")
            )
            predictions = label_columns.to_numpy()
        assert probabilities == pytest.approx(model.predict_proba(new_frame), abs=1e-9)
        assert predictions.tolist() == model.predict(new_frame).tolist()

    return assert_equal_to_predict


@pytest.mark.parametrize(
    ("learner", "kind"),
    [
        *product(["logistic", "svm", "forest:trees=20", "boosting:trees=15"], ["two", "three"]),
        *[("ridge", "three"), ("lda", "two"), ("c45", "three"), ("bagging:trees=3", "two")],
    ],
)
def test_exported_classifier_matches_predict(learner, kind, assert_export_matches):
    is_linear = learner in ("logistic", "ridge", "svm", "lda")
    assert_export_matches(fit_classifier(kind, learners=learner), make_new_rows(), is_linear)


def test_formula_has_log_scales_and_missing_indicators(cli, tmp_path):
    output = show_model(fit_classifier("two", learners="logistic"), cli, tmp_path)
    assert "LN(1+ABS([@[income '[k']]])" in output
    assert 'IF(ISNUMBER([@age]),0,IF([@age]="",1,NA()))' in output


@pytest.mark.parametrize(
    ("options", "transform_target"),
    [
        ({"learners": "ridge"}, lambda score: 1e5 * score),
        ({"learners": "lasso"}, np.exp),
        ({"learners": "ridge", "reducers": "pls", "levels": 3, "tolerance": 1}, np.negative),
        ({"learners": "boosting:trees=15"}, lambda score: np.clip(score, 7.5, 10)),
        ({"learners": "forest:trees=10"}, np.exp),
        ({"learners": "blend:trees=10"}, np.exp),
    ],
)
def test_exported_regressor_matches_predict(
    options, transform_target, export_format, cli, tmp_path
):
    frame, score = make_table(300, seed=0)
    new_frame = make_new_rows()
    model = SiftRegressor(**ALL_FEATURES_OPTIONS | options).fit(frame, transform_target(score))
    expected = np.column_stack([model.predict(new_frame), model.predict_interval(new_frame)])
    names = ["prediction", "lower", "upper"]
    if export_format == "onnx":
        exported = pd.DataFrame(run_onnx(model, new_frame, tmp_path / "m.onnx"))
        assert list(exported) == names
        assert exported.to_numpy() == pytest.approx(expected, rel=1e-9)
    elif options["learners"] in ("ridge", "lasso"):
        sheet = run_spreadsheet(show_model(model, cli, tmp_path), new_frame)
        assert sheet[names].to_numpy() == pytest.approx(expected, rel=1e-9)
    else:
        assert not parse_formulas(show_model(model, cli, tmp_path))


@pytest.mark.parametrize("learner", ["logistic", "boosting:trees=15"])
def test_exported_multilabel_model_matches_predict(learner, assert_export_matches):
    model = fit_classifier("sets", learners=learner)
    assert_export_matches(model, make_new_rows(), learner == "logistic")


@pytest.mark.parametrize("reducer", ["anova", "pca3", "lsa"])
def test_exported_model_with_reducer_matches_predict(reducer, assert_export_matches):
    options = {"reducers": reducer, "levels": "4", "weighting": "0.5", "keep": "colour"}
    model = fit_classifier("two", learners="logistic", tolerance=1, threshold=0.3, **options)
    assert model.result_.to_dict()["choice"]["reducer"] == reducer
    assert_export_matches(model, make_new_rows())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"term_weights": "binary"},
        {"learners": "boosting"},
        {"learners": "knn"},
        {"learners": "blend:trees=10"},
    ],
)
def test_exported_term_count_model_matches_predict(options, assert_export_matches):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.poisson(0.1, (200, 12)) * rng.choice([0.5, 3], 12)).add_prefix("w")
    y = frame.iloc[:, :4].sum(axis=1) > 0
    options = options | {"features": {"kind": "words"}}
    model = SiftClassifier(**ALL_FEATURES_OPTIONS | {"learners": "ridge"} | options).fit(
        frame, y * 1
    )
    assert model.result_.to_dict()["features"][0]["kind"] == "word"
    frame.iloc[:3, 0] = [np.nan, -2, 0]
    assert_export_matches(model, frame[:40], "learners" not in options)


@pytest.mark.parametrize("learner", ["forest", "boosting"])
def test_onnx_trees_on_categories_equal_predict(learner, tmp_path):
    """Chained equality splits, which onnxruntime would merge if they were BRANCH_EQ nodes."""
    pytest.importorskip("onnxruntime")
    rng = np.random.default_rng(0)
    codes = rng.integers(8, size=(400, 2))
    frame = pd.DataFrame(np.array(list("abcdefgh"))[codes], columns=["first", "second"])
    y = (codes[:, 0] + (codes[:, 1] > 5)) % 3
    model = SiftClassifier(**ALL_FEATURES_OPTIONS, learners=learner).fit(frame, y)
    outputs = run_onnx(model, frame, tmp_path / "m.onnx")
    assert outputs["probabilities"] == pytest.approx(model.predict_proba(frame), abs=1e-9)
    assert outputs["prediction"].tolist() == model.predict(frame).tolist()


@pytest.mark.parametrize("options", [{"learners": "logistic"}, {"learners": "svm"}])
def test_long_formula_is_split_into_partial_sums(options, cli, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 75))).add_prefix("measurement ")
    y = np.digitize(frame.iloc[:, :3].sum(axis=1), [-1, 1])
    model = SiftClassifier(**ALL_FEATURES_OPTIONS | options).fit(frame, y)
    sheet = run_spreadsheet(show_model(model, cli, tmp_path), frame[:10])
    assert "partial sum 2" in sheet
    expected = model.predict_proba(frame[:10])
    assert sheet.filter(regex=r"^p\(").to_numpy() == pytest.approx(expected, abs=1e-9)


def test_formula_gives_an_error_value_for_unreadable_cells(cli, tmp_path):
    frame, score = make_table(150, seed=0)
    frame["weight"] = [f"{value:.1f} kg" for value in np.random.default_rng(0).normal(80, 9, 150)]
    model = SiftRegressor(**ALL_FEATURES_OPTIONS, learners="ridge").fit(frame, score)
    invalid_cells = [("age", "NA"), ("age", "TRUE"), ("total", "soon"), ("weight", "81 lb")]
    new_frame = frame[:5].astype(object)
    for row, (name, text) in enumerate(invalid_cells):
        new_frame.loc[row, name] = text
    *errors, valid = run_spreadsheet(show_model(model, cli, tmp_path), new_frame)["prediction"]
    assert errors == ["#N/A", "#N/A", "#N/A", "#VALUE!"]
    assert valid == pytest.approx(model.predict(frame[4:5])[0])


def test_formula_reads_missing_codes_as_the_predict_command_does(cli):
    frame, score = make_table(150, seed=0)
    frame = frame.fillna({"age": -999})
    frame.assign(y=score).to_csv("data.csv", index=False)
    options = ["--learners", "ridge", "--levels", "all", "--effort", "quick", "--missing=-999"]
    cli("run", "data.csv", "--target", "y", "--out", "out", *options)
    cli("predict", "out", "data.csv", "-o", "p.csv")
    actual = run_spreadsheet(cli("show", "out").stdout, frame)["prediction"].to_numpy()
    assert actual == pytest.approx(pd.read_csv("p.csv")["prediction"].to_numpy(), rel=1e-5)


def test_formula_handles_headers_that_differ_in_case_and_long_categories(cli, tmp_path):
    frame, score = make_table(150, seed=0)
    frame = frame.rename(columns={"_0": "AGE", "smokes": "Prediction"})
    frame["colour"] = frame["colour"].replace({"red": "r" * 300, "7": "two\nlines"})
    model = SiftRegressor(**ALL_FEATURES_OPTIONS, learners="ridge").fit(frame, score)
    output = show_model(model, cli, tmp_path)
    assert "rename column 'AGE' to 'AGE.1'" in output
    assert "r" * 256 not in "".join(parse_formulas(output).values())
    sheet = run_spreadsheet(output, frame.rename(columns={"AGE": "AGE.1"}))
    assert sheet["prediction.1"].to_numpy() == pytest.approx(model.predict(frame))


@pytest.mark.slow
def test_default_model_of_the_example_exports(cli, tmp_path):
    cli("run", "example:breast-cancer", "--effort", "quick", "--out", "out")
    frame = load("example:breast-cancer").X
    model = load_model("out")
    outputs = run_onnx(model, frame, tmp_path / "m.onnx")
    assert outputs["probabilities"] == pytest.approx(model.predict_proba(frame), abs=1e-9)
    assert outputs["prediction"].tolist() == model.predict(frame).tolist()


def test_show_describes_a_blend_and_names_a_linear_learner(cli, tmp_path):
    model = fit_classifier("two", learners="blend:members=linear+kernel+trees:trees=10")
    output = show_model(model, cli, tmp_path)
    assert output.count("with weight 0.33") == 3
    assert output.endswith("with a linear learner, such as --learners logistic.\n")


@pytest.mark.parametrize("estimator", [SiftClassifier, SiftRegressor])
@pytest.mark.parametrize("k", [1, 4])
def test_onnx_neighbors_divide_ties_as_predict_does(estimator, k, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(6, size=(120, 2)), columns=["first", "second"])
    score = frame.sum(axis=1) + rng.normal(size=120)
    model = estimator(**ALL_FEATURES_OPTIONS, learners=f"knn:k={k}", keep=list(frame))
    model.fit(frame, score if estimator is SiftRegressor else 1 * (score > 5))
    new_frame = frame + rng.choice([0, 0.5], frame.shape)
    outputs = run_onnx(model, new_frame, tmp_path / "m.onnx")
    if estimator is SiftRegressor:
        assert outputs["prediction"] == pytest.approx(model.predict(new_frame), abs=1e-9)
    else:
        assert outputs["probabilities"] == pytest.approx(model.predict_proba(new_frame), abs=1e-9)


def test_onnx_stores_kernel_centers_once_for_all_labels(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40))).add_prefix("x")
    model = SiftClassifier(**ALL_FEATURES_OPTIONS, learners="blend:members=kernel")
    model.fit(frame, 1 * (frame.to_numpy()[:, :4] > 0)).export(tmp_path / "m.onnx")
    shapes = [constant.dims for constant in onnx.load(tmp_path / "m.onnx").graph.initializer]
    assert shapes.count([40, 200]) == 1


def test_onnx_output_gets_a_suffix_if_an_input_has_its_name(tmp_path):
    frame, score = make_table(150, seed=0)
    frame = frame.rename(columns={"age": "lower", "_0": "lower.1", "smokes": "prediction"})
    model = SiftRegressor(**ALL_FEATURES_OPTIONS, learners="ridge").fit(frame, score)
    outputs = pd.DataFrame(run_onnx(model, frame, tmp_path / "m.onnx"))
    assert list(outputs) == ["prediction.1", "lower.2", "upper"]
    expected = np.column_stack([model.predict(frame), model.predict_interval(frame)])
    assert outputs.to_numpy() == pytest.approx(expected, rel=1e-9)


def test_onnx_metadata_lists_classes_in_the_order_of_the_probabilities(tmp_path):
    model = fit_classifier("two", learners="ridge")  # the positive class, "bad", sorts first
    model.export(tmp_path / "m.onnx")
    assert json.loads(onnx.load(tmp_path / "m.onnx").metadata_props[0].value) == ["bad", "good"]


def test_unsupported_export_is_rejected_with_its_cause(cli, tmp_path, monkeypatch):
    fit_classifier("two", learners="ripper").save(tmp_path / "ripper")
    SiftClassifier(**QUICK_OPTIONS).fit(*make_documents()).save(tmp_path / "text")
    for file, cause in (("ripper", "learner is ripper"), ("text", "reads text")):
        message = cli("export", file, "-o", "m.onnx", status=2).stderr
        assert cause in message
        assert all(name in message for name in ("logistic", "ridge", "svm", "forest", "boosting"))
    assert "must end in .onnx" in cli("export", "ripper", "-o", "m.csv", status=2).stderr
    monkeypatch.setattr("featsift.export.onnx_graph._MAX_BYTE_COUNT", 1000)
    with pytest.raises(InputError, match="2 GB limit"):
        fit_classifier("two", learners="knn").export("m.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "featsift.export.onnx_model")
    assert "pip install onnx" in cli("export", "ripper", "-o", "m.onnx", status=2).stderr
    assert not (tmp_path / "m.onnx").exists()


def test_predictions_as_json_lines_and_parquet_are_not_escaped(cli, tmp_path):
    frame, score = make_table(150, seed=0)
    frame = frame.assign(
        id=[f"=row {index}" for index in range(150)], y=np.where(score > 9, "=hi", "@lo")
    )
    frame.to_csv(tmp_path / "data.csv", index=False)
    cli(
        "run",
        "data.csv",
        "--target",
        "y",
        "--learners",
        "ridge",
        "--effort",
        "quick",
        "--out",
        "out",
    )
    for name in ("p.csv", "p.jsonl", "p.parquet"):
        cli("predict", "out", "data.csv", "-o", name)
    rows = list(map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines()))
    assert rows == pd.read_parquet("p.parquet").to_dict("records")
    assert [row["id"] for row in rows] == frame["id"].tolist()
    assert {row["prediction"] for row in rows} == {"=hi", "@lo"}
    assert [row["p(=hi)"] for row in rows] == pd.read_csv("p.csv")["p(=hi)"].tolist()
    cli("export", "out", "-o", "m.onnx")
    assert json.loads(onnx.load("m.onnx").metadata_props[0].value) == ["=hi", "@lo"]
