"""`compare` over many data sets, from a plan, and with ablation."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.datasets import make_classification_data, make_documents

import featsift
from featsift.stats.metrics import METRICS
from featsift.targets.multiclass import MulticlassTarget
from featsift.workflows.compare.grid import _select_best_params

GRID = ["--reducers", "anova,random", "--levels", "3,all", "--learners", "svm,knn", "--folds", 3]


def write_table(file, seed=0, **shape):
    X, y = make_classification_data(row_count=60, seed=seed, **shape)
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(X).add_prefix("x").assign(label=np.array(["no", "yes"])[y]).to_csv(
        file, index=False
    )
    return str(file)


def get_key(row):
    return row["reducer"], row["level"], row["learner"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sets")
    return [
        write_table(
            directory / f"set{n}.csv", n, column_count=80, informative_count=1 + n, shift=1.3
        )
        for n in range(6)
    ]


@pytest.fixture(scope="module")
def comparison(files):
    return featsift.compare(files, None, "anova,random", "3,all", "svm,knn", 3).to_dict()


@pytest.fixture(scope="module")
def scores(comparison):
    entries = pd.DataFrame(comparison["cells"])
    return entries.pivot(index="dataset", columns=["reducer", "level", "learner"], values="score")


def test_dataset_scores_are_independent_of_other_datasets(comparison, files):
    single_result = featsift.compare(
        files[4], None, "anova,random", "3,all", "svm,knn", 3
    ).to_dict()
    assert [entry for entry in comparison["cells"] if entry["dataset"] == "set4"] == single_result[
        "cells"
    ]
    assert len(comparison["cells"]) == 6 * 8


def test_means_and_best_sizes_match_dataset_scores(comparison, scores):
    means = scores.mean()
    assert {get_key(m): m["score"] for m in comparison["means"]} == pytest.approx(
        dict(means), abs=1e-4
    )
    best = [means[means.index.get_level_values(2) == name].idxmax() for name in ("svm", "knn")]
    assert list(map(get_key, comparison["best"])) == best


def test_paired_tests_over_datasets_match_scipy(comparison, scores):
    for test in comparison["tests"]:
        a = scores[get_key(test["a"])]
        b = scores[get_key(test["b"])]
        assert test["p"] == pytest.approx(stats.ttest_rel(a, b).pvalue)
        assert test["p_wilcoxon"] == pytest.approx(stats.wilcoxon((a - b).round(12)).pvalue)
        assert (test["wins"], test["losses"]) == ((a > b).sum(), (a < b).sum())
    most_significant = min(comparison["tests"], key=lambda test: test["p"])
    assert most_significant["p_holm"] == pytest.approx(
        most_significant["p"] * len(comparison["tests"])
    )


def test_each_pair_of_best_and_baseline_configurations_is_tested_once(comparison):
    pairs = [frozenset(map(get_key, (test["a"], test["b"]))) for test in comparison["tests"]]
    best_and_baselines = {
        *map(get_key, comparison["best"]),
        ("anova", "all", "svm"),
        ("anova", "all", "knn"),
    }
    assert len(set(pairs)) == len(pairs)
    assert sum(pair <= best_and_baselines for pair in pairs) == 6


def test_outlier_counts_are_correlated_with_the_gain(comparison, scores, files):
    counts = [featsift.outlier_count(data.X, data.y) for data in map(featsift.load, files)]
    gains = scores["anova", "3", "svm"] - scores["anova", "all", "svm"]
    reported = {get_key(row): row["r"] for row in comparison["outlier_correlations"]}
    assert reported["anova", "3", "svm"] == pytest.approx(
        stats.pearsonr(counts, gains)[0], abs=1e-4
    )


def test_parallel_command_output_matches_serial_result(cli, comparison, files):
    output = cli("compare", *files, *GRID, "--jobs", 2, "--out", "out").stdout
    assert "6 data sets" in output
    assert json.loads(Path("out/result.json").read_text())["cells"] == comparison["cells"]
    assert pd.read_csv("out/cells.csv").score.tolist() == [
        entry["score"] for entry in comparison["cells"]
    ]


def test_same_name_datasets_stay_distinct_and_errors_name_the_dataset(cli):
    same_name_files = [
        write_table(f"{directory}/train.csv", seed) for seed, directory in enumerate("ab")
    ]
    result = json.loads(cli("compare", *same_name_files, *GRID, "--json").stdout)
    assert {mean["n_datasets"] for mean in result["means"]} == {2}
    Path("flat.csv").write_text("x,label\n1,a\n2,a\n3,a\n")
    assert "flat" in cli("compare", same_name_files[0], "flat.csv", *GRID, status=2).stderr
    Path("ragged.csv").write_text("x,y\n1,a\n2,b\n")
    assert (
        "ragged"
        in cli("compare", same_name_files[0], "ragged.csv", "--target", "label", status=2).stderr
    )


def test_missing_file_is_reported_before_evaluation(cli):
    Path("flat.csv").write_text("x,label\n1,a\n2,a\n3,a\n")
    assert "'typo.csv'" in cli("compare", "flat.csv", "typo.csv", "-j", 1, status=2).stderr


def test_plan_file_equals_flags_and_resolves_relative_paths(cli):
    tables = [write_table(f"study/data/{n}.csv", n) for n in range(2)]
    Path("study/plan.toml").write_text(
        'data = "data/*.csv"\nout = "out"\nreducers = ["anova", "random"]\nlevels = [3, "all"]\n'
        'learners = "svm,knn"\nfolds = 9\nablation = false\n[reading]\nignore = ["x1", "x2"]\n'
        '[classes]\nyes = "sick"\nno = "well"\n'
    )
    plan_result = json.loads(
        cli("compare", "--plan", "study/plan.toml", "--folds", 3, "--json").stdout
    )
    flags = ["--ignore", "x1", "--ignore", "x2", "--classes", "yes=sick,no=well", "--json"]
    flag_result = json.loads(cli("compare", *tables, *GRID, *flags).stdout)
    assert plan_result | {"command": ""} == flag_result | {"command": ""}
    assert Path("study/out/cells.csv").exists()


def test_plan_file_resolves_relative_label_path(cli):
    Path("study").mkdir()
    Path("study/x.csv").write_text("a,b\n" + "".join(f"{n % 7},{n % 3}\n" for n in range(30)))
    Path("study/y.csv").write_text("label\n" + "yes\nno\n" * 15)
    Path("study/plan.toml").write_text('data = "x.csv"\nlabels = "y.csv"\nlevels = "all"\n')
    assert "30 rows, 2 features, 2 classes" in cli("compare", "--plan", "study/plan.toml").stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("levels = [0.5%]", "not valid TOML"),
        ('reducer = "ig"', "Did you mean 'reducers'"),
        ('folds = "four"', "'four'"),
        ("levels = [0.5]", "0.5%"),
        ('data = "none/*.csv"', "none/*.csv"),
        ("folds = 3", "at least one data set"),
    ],
)
def test_invalid_plan_file_is_rejected(cli, text, cause):
    data = "" if "data" in text + cause else 'data = "example:iris"\n'
    Path("plan.toml").write_text(data + text)
    assert cause in cli("compare", "--plan", "plan.toml", status=2).stderr


@pytest.mark.parametrize(("informative_count", "rest"), [(3, "irrelevant"), (40, "redundant")])
@pytest.mark.parametrize("is_test", [None, np.arange(300) < 100])
def test_ablation_distinguishes_redundant_from_irrelevant(informative_count, rest, is_test):
    X, y = make_classification_data(300, 40, informative_count)
    result = featsift.compare(
        X, y, levels="2%,10%,50%", learners="svm:C=0.1", ablation=True, is_test=is_test
    )
    reported = result.to_dict()
    assert [entry["n_features"] for entry in reported["cells"]] == [40, 39, 36, 20, 0]
    assert [(row["level"], row["rest"]) for row in reported["ablation"]] == [("without-10%", rest)]
    assert rest in repr(result)


def test_ablation_removes_best_words_down_to_dummy_score():
    result = featsift.compare(*make_documents(120), learners="svm", ablation=True).to_dict()
    scores = {entry["level"]: entry["score"] for entry in result["cells"]}
    assert scores["all"] > 0.8
    assert max(score for level, score in scores.items() if level.endswith("0%")) < 0.65
    assert (len(scores), scores["without-100%"]) == (22, 0.5)
    assert result["ablation"][0]["rest"] == "irrelevant"


def test_ablation_does_not_report_noise_as_redundant():
    for seed in range(5):
        X, y = make_classification_data(60, 20, 0, seed=seed)
        result = featsift.compare(X, y, levels="10%", learners="knn", ablation=True).to_dict()
        assert "redundant" not in [row["rest"] for row in result["ablation"]]


def test_ablation_needs_a_filter():
    with pytest.raises(featsift.InputError, match="needs a filter"):
        featsift.compare(*make_classification_data(), reducers="pca1", ablation=True)


@pytest.mark.parametrize("seed", range(10))
def test_first_hyperparameters_are_chosen_if_scores_differ_only_in_scale(seed):
    """An SVM's scores differ only in scale across small values of C."""
    rng = np.random.default_rng(seed)
    y = np.arange(40) % 2
    margins = y - 0.5 + rng.normal(0, 0.6, 40)
    scores = np.multiply.outer([1e-8, 1e-4, 1e-3, 1e-2, 0.1], np.column_stack([-margins, margins]))
    target = MulticlassTarget.from_codes(y, 2)
    accuracy = METRICS["accuracy"]
    assert _select_best_params(scores, target, accuracy) == 0
    scores[3, (margins > 0) != y] /= 2  # the same errors, with smaller margins
    assert _select_best_params(scores, target, accuracy) == 3
