"""The class that a feature points to."""

import json

import numpy as np
import pandas as pd
import pytest


def get_rank_directions(cli, source):
    return [
        feature["direction"]
        for feature in json.loads(cli("rank", source, "--json").stdout)["features"]
    ]


def test_large_petals_point_to_virginica(cli):
    assert get_rank_directions(cli, "example:iris") == [*["high: virginica"] * 3, "high: setosa"]


@pytest.mark.parametrize("sizes", [(50, 50, 50), (100, 100, 10), (10, 30, 100)])
def test_high_values_point_to_the_highest_grade(cli, sizes):
    grade = np.repeat([1, 2, 3], sizes)
    size = np.array([0, 1, 8, 10])[grade] + np.random.default_rng(0).normal(0, 0.5, len(grade))
    pd.DataFrame({"size": size, "label": [f"grade{g}" for g in grade]}).to_csv("a.csv", index=False)
    assert get_rank_directions(cli, "a.csv") == ["high: grade3"]


def test_high_values_point_to_a_rare_class_that_is_never_the_likelier(cli):
    rate = np.repeat([1.5, 9.5], 200)
    is_bad = np.arange(400) % np.where(rate > 5, 5, 100) == 0
    pd.DataFrame({"rate": rate, "label": np.where(is_bad, "bad", "good")}).to_csv(
        "a.csv", index=False
    )
    assert get_rank_directions(cli, "a.csv") == ["high: bad"]


def get_run_directions(cli, frame, *options):
    frame.to_csv("a.csv", index=False)
    flags = ["--effort", "quick", "--levels", "all", "--json", *options]
    features = json.loads(cli("run", "a.csv", *flags).stdout)["features"]
    return {feature["name"]: feature["direction"] for feature in features}


@pytest.mark.parametrize("sign", [1, -1])
def test_rank_never_contradicts_the_trend_for_a_reversal_in_the_top_bin(cli, sign):
    rng = np.random.default_rng(0)
    age = rng.uniform(40, 85, 400)
    score = sign * (np.where(age > 83, 10, 0.6 * age) + rng.normal(0, 3, 400))
    frame = pd.DataFrame({"age": age, "score": score})
    assert sign * frame.corr("spearman").loc["age", "score"] > 0.4
    frame.to_csv("a.csv", index=False)
    assert get_rank_directions(cli, "a.csv") == [f"high: {'higher' if sign > 0 else 'lower'} score"]


def test_a_u_shape_is_not_monotone(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.uniform(-1, 1, 300)})
    frame["response"] = frame["dose"] ** 2 + rng.normal(0, 0.05, 300)
    assert get_run_directions(cli, frame, "--learners", "knn") == {"dose": "not monotone"}
    assert get_rank_directions(cli, "a.csv") == ["not monotone"]


@pytest.mark.parametrize("learner", ["ridge", "boosting"])
@pytest.mark.parametrize("studio_values", [(0, 1), ("no", "yes")])
def test_run_gives_the_direction_in_the_model(cli, learner, studio_values):
    rng = np.random.default_rng(0)
    is_entire = rng.random(400) < 0.5
    is_studio = is_entire & (rng.random(400) < 0.3)
    price = 80 + 100 * is_entire - 35 * is_studio + rng.normal(0, 10, 400)
    assert np.corrcoef(is_studio, price)[0, 1] > 0.1
    studio = np.take(studio_values, is_studio.astype(int))
    frame = pd.DataFrame({"entire": is_entire.astype(int), "studio": studio, "price": price})
    expected = "high: lower price" if studio_values == (0, 1) else "yes: lower price"
    actual = get_run_directions(cli, frame, "--learners", learner)
    assert actual == {"entire": "high: higher price", "studio": expected}


@pytest.mark.parametrize("learner", ["svm", "knn"])
def test_run_gives_the_direction_of_a_suppressor_variable(cli, learner):
    signal, nuisance = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame({"reading": signal + nuisance, "baseline": nuisance + 0.3 * signal})
    frame["label"] = np.where(signal > 0, "yes", "no")
    actual = get_run_directions(cli, frame, "--learners", learner)
    assert actual == {"reading": "high: yes", "baseline": "high: no"}
    assert get_rank_directions(cli, "a.csv") == ["high: yes", "high: yes"]


@pytest.mark.parametrize("learner", ["svm", "bayes", "knn"])
def test_run_gives_the_class_of_a_word(cli, learner):
    rng = np.random.default_rng(0)
    labels = np.tile(["fruit", "tool", "city"], 40)
    keywords = {"fruit": "apple", "tool": "hammer", "city": "paris"}
    filler = [f"word{letter}" for letter in "abcdefghijklmnopqrst"]
    texts = [" ".join([keywords[label], *rng.choice(filler, 6)]) for label in labels]
    frame = pd.DataFrame({"text": texts, "label": labels})
    actual = get_run_directions(cli, frame, "--learners", learner, "--ngrams", 1)
    for label, keyword in keywords.items():
        assert actual[keyword] == f"present: {label}"


@pytest.mark.parametrize("learner", ["ridge", "knn"])
def test_high_values_point_to_the_absence_of_a_label(cli, learner):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    frame = frame.assign(red=(frame["a"] > 0).astype(int), big=(frame["b"] < 0).astype(int))
    expected = {"a": "high: red", "b": "high: not big"}
    assert get_run_directions(cli, frame, "--target", "red,big", "--learners", learner) == expected
    ranked = json.loads(cli("rank", "a.csv", "--target", "red,big", "--json").stdout)["features"]
    assert {feature["name"]: feature["direction"] for feature in ranked} == expected
