"""Time-series splits, grouped folds and splits from a user's splitter."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from featsift.stats.resampling import PredefinedSplits, TimeSeriesResampling, assign_folds


def make_time_series(row_count, timestamp_count, group_count, seed):
    rng = np.random.default_rng(seed)
    times = rng.integers(timestamp_count, size=row_count).astype(float)
    times[:3] = 0, timestamp_count, np.nan
    group_ids = np.unique(rng.integers(group_count, size=row_count), return_inverse=True)[1]
    return TimeSeriesResampling(group_ids, times), rng.integers(2, size=row_count)


@given(
    st.integers(60, 300),
    st.integers(2, 200),
    st.sampled_from([12, 100, 10**9]),
    st.integers(2, 8),
    st.integers(1, 3),
)
def test_time_series_splits_train_on_earlier_rows_of_other_groups(
    row_count, timestamp_count, group_count, folds, repeats
):
    resampling, y = make_time_series(row_count, timestamp_count, group_count, row_count)
    splits = resampling.make_splits(y, folds, repeats, 0)
    times = resampling.times
    for split in splits:
        assert times[split.train].max() < times[split.test].min()
        assert not set(resampling.group_ids[split.train]) & set(resampling.group_ids[split.test])
    test_rows = np.concatenate([split.test for split in splits])
    assert len(test_rows) == len(set(test_rows))


def test_round_robin_folds_keep_groups_whole_and_classes_balanced():
    rng = np.random.default_rng(0)
    group_ids = np.unique(rng.integers(40_000, size=60_000), return_inverse=True)[1]
    y = rng.choice(3, 60_000, p=[0.8, 0.199, 0.001])
    folds = assign_folds(y, group_ids, 4, 0)
    assert len(set(zip(group_ids, folds, strict=True))) == group_ids.max() + 1
    for label in range(3):
        sizes = np.bincount(folds[y == label])
        assert sizes == pytest.approx(sizes.mean(), rel=0.02, abs=1)


def test_time_series_splits_match_scikit_learn():
    splits = TimeSeriesResampling(np.arange(100), np.arange(100.0)).make_splits(
        np.zeros(100), 5, 3, 0
    )
    expected = TimeSeriesSplit(5, test_size=12).split(np.zeros(100))
    assert [(s.train.tolist(), s.test.tolist()) for s in splits[::-1]] == [
        (train.tolist(), test.tolist()) for train, test in expected
    ]


def test_bootstrap_and_stability_splits_use_whole_time_blocks():
    resampling = TimeSeriesResampling(np.arange(400), np.arange(400.0) // 4)
    draws = resampling.draw_bootstrap_weights(0).reshape(-1, 20, 20)
    assert not np.ptp(draws, axis=2).any()
    assert np.ptp(draws, axis=1).all()
    for split in resampling.make_stability_splits(np.arange(400) % 2, 2, 0):
        assert set(np.bincount(split.train // 20)) <= {0, 20}
        assert len(split.train) in (260, 280)


def test_time_series_holdout_follows_all_searchable_rows():
    resampling, y = make_time_series(4000, 100, 10**9, 0)
    searchable_rows = resampling.get_searchable_rows(1000)
    times = resampling.times
    (split,) = resampling.make_holdout_split(y, searchable_rows[::3], 1000, 0).make_splits(
        y, 4, 1, 0
    )
    assert max(times[searchable_rows].max(), times[split.train].max()) < times[split.test].min()
    assert len(split.test) == pytest.approx(1000, abs=40)
    assert resampling.make_holdout_split(y, np.arange(0, 4000, 3), 1000, 0) is None


@pytest.mark.parametrize(
    ("splitter", "repeats", "is_ordered"),
    [
        (KFold(4), [0] * 4, False),
        (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), [0, 0, 0, 1, 1, 1], False),
        (ShuffleSplit(4, random_state=0), [0] * 4, False),
        (TimeSeriesSplit(4), [0] * 4, True),
    ],
)
def test_user_splitter_defines_outer_splits_and_inner_ordering(splitter, repeats, is_ordered):
    rows = np.arange(60)
    resampling = PredefinedSplits.from_index_pairs(rows, splitter.split(rows))
    splits = resampling.make_splits(rows % 2, 5, 1, 0)
    assert [split.repeat for split in splits] == repeats
    assert [set(split.test) for split in splits] == [set(t) for _, t in splitter.split(rows)]
    inner = resampling.take(splits[-1].train).make_splits(splits[-1].train % 2, 3, 1, 0)
    assert all(split.train.max() < split.test.min() for split in inner) == is_ordered


@given(st.integers(0, 999), st.integers(2, 6))
def test_folds_are_stratified_and_never_split_a_group(seed, fold_count):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=90)
    folds = assign_folds(y, np.arange(90), fold_count, seed)
    for label in range(3):
        assert np.ptp(np.bincount(folds[y == label], minlength=fold_count)) <= 1
    group_ids = np.unique(rng.integers(25, size=90), return_inverse=True)[1]
    folds = assign_folds(y, group_ids, fold_count, seed)
    assert len(set(zip(group_ids, folds, strict=True))) == len(set(group_ids))
    assert len(set(folds)) == fold_count
