"""Nothing about a fold's test rows may reach what the fold learns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.datasets import list_method_pairs, make_mixed_frame, make_mixed_regression_frame

from featsift.features.featurizer import FeatureOptions
from featsift.features.protocol import ExperimentProtocol
from featsift.learners.catalog import LEARNERS
from featsift.progress import NULL_PROGRESS
from featsift.reducers.catalog import REDUCERS
from featsift.search.fold import Fold
from featsift.search.plan import Configuration, Plan
from featsift.search.split_evaluation import evaluate_split
from featsift.search.subset_sizes import ALL_FEATURES, SubsetSize
from featsift.stats.metrics import METRICS
from featsift.stats.resampling import Split
from featsift.workflows.compare.grid import tune_and_test_split
from featsift.workflows.preparation import prepare_data, to_dataset

SPLIT = Split(np.arange(80), np.arange(80, 120))
SHARED_ROW_COUNT = 10


def make_leakage_pair(generate=make_mixed_frame, other_label="spam", new_colour="amber"):
    """Return two data sets that share the training rows and the first few test rows only.

    If the shared test rows get equal scores in both, the other test rows did not leak.
    """
    frame, y = generate()
    other = frame.copy()
    other_y = y.copy()
    changed = frame.index[80 + SHARED_ROW_COUNT :]
    other_y[80:] = other_label
    other.loc[changed, "size"] = 1e6
    other.loc[changed, "noise"] = np.nan
    other.loc[changed, "colour"] = new_colour
    other.loc[changed, "note"] = "aardvark word1 word1 word2 rare"
    for table in (frame, other):  # too rare in training, common only with the changed rows
        table.loc[[0, 1, 80], "note"] += " rare"
    assert not pd.DataFrame.equals(frame, other)
    # The default positive class is the minority of all rows, and only names a class.
    positive_label = other_label if isinstance(other_label, str) else None
    return [
        prepare_data(
            replace(to_dataset(*data), positive_label=positive_label), FeatureOptions()
        ).train_data
        for data in ((frame, y), (other, other_y))
    ]


def build_configurations(reducer, learner, full_range=False):
    param_grid = learner.get_param_grid(
        ExperimentProtocol.PAPER if full_range else ExperimentProtocol.SEARCH
    )
    sizes_and_powers = [(SubsetSize(3), 0.5), (SubsetSize(percent=4), 0.0)]
    return [
        Configuration(reducer, size, learner, param_grid, power) for size, power in sizes_and_powers
    ] + [Configuration(None, ALL_FEATURES, learner, param_grid)]


def assert_shared_rows_match(configurations, split_outputs):
    first, second = split_outputs
    assert not first.failures
    assert len(first.configurations) == len(second.configurations) == len(configurations)
    for index, output in first.configurations.items():
        other_output = second.configurations[index]
        assert output.size == other_output.size
        assert output.scores[:, :SHARED_ROW_COUNT] == pytest.approx(
            other_output.scores[:, :SHARED_ROW_COUNT], abs=1e-6
        )


@pytest.mark.parametrize(("reducer", "learner"), list_method_pairs("classes"))
def test_classification_fold_is_independent_of_test_rows(reducer, learner):
    configurations = build_configurations(REDUCERS[reducer], LEARNERS[learner])
    plan = Plan(configurations, METRICS["balanced-accuracy"], 3, 1, 0, "tfidf")
    assert_shared_rows_match(
        configurations, [evaluate_split(data, plan, SPLIT) for data in make_leakage_pair()]
    )


@pytest.mark.parametrize(("reducer", "learner"), list_method_pairs("numbers"))
def test_regression_fold_is_independent_of_test_rows(reducer, learner):
    methods = (
        REDUCERS[reducer].resolve_for_target("numbers"),
        LEARNERS[learner].resolve_for_target("numbers"),
    )
    if methods[0].is_wrapper:
        methods = methods[0].with_options(["folds=3", "steps=3", "shortlist=8"]), methods[1]
    configurations = build_configurations(*methods)
    # LightGBM breaks exact ties by rounding and by the categories' numbers. So for trees the
    # standard unit stays as it is, and the new category sorts last.
    labels = 9.5 if methods[1].scaling else np.flip(make_mixed_regression_frame()[1][80:])
    plan = Plan(configurations, METRICS["r2"], 3, 1, 0, "tfidf")
    assert_shared_rows_match_in_target_units(
        plan, make_leakage_pair(make_mixed_regression_frame, labels, "violet")
    )


def test_target_scale_is_independent_of_test_rows():
    def make_skewed_data():
        frame, y = make_mixed_regression_frame()
        return frame, np.exp(frame["size"].fillna(1).to_numpy() / 2 + y / 50)

    configurations = build_configurations(
        REDUCERS["spearman"], LEARNERS["ridge"].resolve_for_target("numbers")
    )
    plan = Plan(
        configurations,
        METRICS["r2"],
        3,
        1,
        0,
        "tfidf",
        protocol=ExperimentProtocol.SEARCH_SPECIFIED_REDUCERS,
    )
    datasets = make_leakage_pair(make_skewed_data, -3.0)
    assert Fold(datasets[1].take(SPLIT.train), plan, 0).target.log_transform
    assert_shared_rows_match_in_target_units(plan, datasets)


def assert_shared_rows_match_in_target_units(plan, datasets):
    split_outputs = [evaluate_split(data, plan, SPLIT) for data in datasets]
    for split_output, data in zip(split_outputs, datasets, strict=True):
        for index, output in split_output.configurations.items():
            scores = data.target.mean + data.target.standard_deviation * output.scores.astype(float)
            split_output.configurations[index] = replace(output, scores=scores / 100)
    assert_shared_rows_match(plan.configurations, split_outputs)


def test_compare_tunes_without_the_test_rows():
    configurations = [
        configuration
        for name in ("svm", "knn")
        for configuration in build_configurations(REDUCERS["ig"], LEARNERS[name], True)
    ]
    task = Plan(configurations, METRICS["accuracy"], 3, 1, 0, "tfidf"), SPLIT
    split_outputs, param_grid = zip(
        *(tune_and_test_split(data, task, NULL_PROGRESS) for data in make_leakage_pair()),
        strict=True,
    )
    assert param_grid[0] == param_grid[1]
    assert_shared_rows_match(configurations, split_outputs)
