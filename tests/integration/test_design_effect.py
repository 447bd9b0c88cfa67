"""MDL discretization does not treat weights or repeated rows as independent observations."""

import json

import numpy as np
import pandas as pd
import pytest

import featsift


def compute_rank_scores(cli, frame, *options):
    frame.to_csv("data.csv", index=False)
    result = json.loads(cli("rank", "data.csv", "--json", *options).stdout)
    return pd.Series({feature["name"]: feature["score"] for feature in result["features"]})


def generate_rows(row_count, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 9))).add_prefix("noise")
    frame["signal"] = rng.normal(size=row_count)
    return frame, frame["signal"].to_numpy() + 0.4 * rng.normal(size=row_count)


def assert_noise_ranks_last(scores):
    assert scores.index[0] == "signal"
    assert scores["signal"] > 0.2
    assert scores.filter(like="noise").median() == 0
    assert scores.filter(like="noise").max() < scores["signal"] / 2


@pytest.mark.parametrize("seed", range(3))
def test_noise_ranks_last_with_integer_weights(cli, seed):
    frame, response = generate_rows(240, seed)
    frame["w"] = np.random.default_rng(seed).integers(1, 11, 240)
    frame["label"] = np.where(response > 0, "yes", "no")
    assert_noise_ranks_last(compute_rank_scores(cli, frame, "--weights", "w"))


@pytest.mark.parametrize("method", ["ig", "gain-ratio"])
def test_a_constant_weight_does_not_change_the_scores(method):
    frame, response = generate_rows(120)
    expected = featsift.score_features(frame, response > 0, method)
    actual = featsift.score_features(frame, response > 0, method, sample_weight=np.full(120, 7))
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("options", [(), ("--time", "date")])
def test_noise_ranks_last_in_a_panel(cli, options):
    frame, response = generate_rows(60)
    frame["date"] = pd.date_range("2024-01-01", periods=60)
    frame = frame.loc[frame.index.repeat(8)].assign(ticker=list("ABCDEFGH") * 60)
    frame["ret"] = response.repeat(8) + 0.1 * np.random.default_rng(1).normal(size=480)
    assert_noise_ranks_last(compute_rank_scores(cli, frame, "--target", "ret", *options))


@pytest.mark.parametrize("jitter", [0.0, 0.01])
def test_noise_ranks_last_with_repeated_measurements(cli, jitter):
    frame, response = generate_rows(60)
    frame = frame.loc[frame.index.repeat(10)]
    frame += jitter * np.random.default_rng(1).normal(size=frame.shape)
    frame = frame.assign(subject=frame.index, label=np.where(response > 0, "yes", "no").repeat(10))
    assert_noise_ranks_last(compute_rank_scores(cli, frame, "--group", "subject"))


def test_groups_that_are_independent_of_the_target_do_not_change_the_scores(cli):
    frame, response = generate_rows(200)
    frame["label"] = np.where(response > 0, "yes", "no")
    expected = compute_rank_scores(cli, frame)
    actual = compute_rank_scores(
        cli, frame.assign(subject=np.arange(200) // 5), "--group", "subject"
    )
    pd.testing.assert_series_equal(actual, expected)
