"""Cross-validation splits, subsamples and bootstrap weights that keep each group together."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsift.arrays import Array
from featsift.errors import InputError, format_option

_MIN_SUBSAMPLE_GROUP_COUNT = 50
_MAX_GREEDY_GROUP_COUNT = 20_000  # Above this, groups may be assigned round-robin.
INITIAL_TRAIN_FRACTION = 0.4
"""The earliest fraction of the rows, which time-series splits use only for training.

A model trained on fewer rows is a poor proxy for one trained on all rows.
"""
_MAX_BLOCK_COUNT = 20
_MIN_BLOCK_COUNT = 5
_PANEL_PARTITION_COUNT = 3


@dataclass(frozen=True)
class Split:
    """The training and test row indices of one fold, with its repeat index and seed."""

    train: Array
    test: Array
    repeat: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Resampling:
    """Stratified, grouped and shuffled k-fold cross-validation."""

    group_ids: Array
    """Zero-based group of each row. No group is divided between training and test rows."""

    @property
    def group_count(self) -> int:
        return int(self.group_ids.max()) + 1

    @property
    def cluster_ids(self) -> Array:
        """Zero-based clusters of rows with correlated errors, which the bootstrap samples whole."""
        return self.group_ids

    @property
    def dependence_structures(self) -> list[Array]:
        """Each grouping within which rows may be dependent, numbered like `cluster_ids`."""
        return [self.group_ids]

    def take(self, rows: Array) -> Resampling:
        """Return the resampling for inner splits of `rows`."""
        return Resampling(_renumber_codes(self.group_ids[rows]))

    def restrict_rows(self, rows: Array) -> Resampling:
        """Return `take(rows)`, but keep any predefined splits, restricted to `rows`."""
        return self.take(rows)

    def append_test_rows(self, test: Resampling) -> Resampling:
        """Return a single split that trains on these rows and tests on the rows of `test`."""
        group_ids = np.concatenate([self.group_ids, self.group_count + test.group_ids])
        train_row_count = len(self.group_ids)
        split = Split(np.arange(train_row_count), np.arange(train_row_count, len(group_ids)))
        return PredefinedSplits(group_ids, self._extend_to_groups(group_ids), [split])

    def _extend_to_groups(self, group_ids: Array) -> Resampling:
        return Resampling(group_ids)

    def split_periods(self, count: int) -> list[Period]:
        """Return up to `count` periods of about equal row count, or none without timestamps."""
        return []

    def make_splits(
        self, strata: Array, fold_count: int, repeat_count: int, seed: int
    ) -> list[Split]:
        """Return `fold_count` stratified splits for each of `repeat_count` repeats."""
        splits = []
        for repeat in range(repeat_count):
            folds = assign_folds(strata, self.group_ids, fold_count, seed, repeat)
            for fold in np.unique(folds).tolist():
                rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
                splits.append(Split(*rows, repeat, _derive_seed(seed, repeat, fold)))
        return splits

    def make_stability_splits(self, strata: Array, repeat_count: int, seed: int) -> list[Split]:
        """Return splits that each train on two thirds of the rows, to measure stability."""
        return Resampling(self.cluster_ids).make_splits(strata, 3, repeat_count, seed)

    def get_searchable_rows(self, holdout_row_count: int) -> Array:
        """Return the rows that the search may use if `holdout_row_count` rows are held out."""
        return np.arange(len(self.group_ids))

    def subsample_rows(self, strata: Array, limit: int, seed: int) -> Array:
        """Return a stratified sample of about `limit` rows, in whole groups if there are many."""
        if len(strata) <= limit:
            return np.arange(len(strata))
        # With few large groups, sample rows so that every group is represented.
        is_coarse = self.group_count * limit < _MIN_SUBSAMPLE_GROUP_COUNT * len(strata)
        group_ids = np.arange(len(strata)) if is_coarse else self.group_ids
        parts = assign_folds(strata, group_ids, max(100, 2 * len(strata) // limit), seed, repeat=1)
        part_count = np.searchsorted(np.bincount(parts).cumsum(), limit, side="right")
        return np.flatnonzero(parts < max(part_count, 2))

    def make_holdout_split(
        self, strata: Array, searched_rows: Array, limit: int, seed: int
    ) -> Resampling | None:
        """Return a split that tests on about `limit` rows independent of `searched_rows`.

        Return None if there are too few such rows.
        """
        unseen_rows = np.flatnonzero(~np.isin(self.group_ids, self.group_ids[searched_rows]))
        if len(unseen_rows) < limit:
            return None
        test_rows = unseen_rows[
            self.take(unseen_rows).subsample_rows(strata[unseen_rows], limit, seed)
        ]
        is_test = np.isin(self.group_ids, self.group_ids[test_rows])
        split = Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))
        return PredefinedSplits(self.group_ids, self, [split])

    def draw_bootstrap_weights(self, seed: int) -> Array:
        """Return bootstrap counts [draw, row]. Every draw has at least one out-of-bag cluster."""
        generator = np.random.default_rng([seed, 1])
        cluster_count = int(self.cluster_ids.max()) + 1
        draw_count = int(np.clip(2_000_000 // len(self.group_ids), 300, 1000))
        counts = np.empty((draw_count, cluster_count), np.float32)
        for row in counts:
            row[:] = np.bincount(
                generator.integers(cluster_count, size=cluster_count), minlength=cluster_count
            )
        return counts[(counts == 0).any(axis=1)][:, self.cluster_ids]


@dataclass(frozen=True)
class TimeSeriesResampling(Resampling):
    """Expanding-window splits. Rows with the same timestamp stay together."""

    times: Array
    """Each row's timestamp. A row with NaN is in neither the training nor the test set."""

    @cached_property
    def _blocks(self) -> Array:
        blocks = _assign_time_blocks(np.nan_to_num(self.times, nan=np.inf), _MAX_BLOCK_COUNT)
        return blocks if blocks.max() + 1 >= _MIN_BLOCK_COUNT else self.group_ids

    @cached_property
    def cluster_ids(self) -> Array:
        """Time blocks, because errors are autocorrelated; or the groups, for panel data.

        In a panel every block contains the same groups, so blocks would hide their sampling
        variance.
        """
        first_rows = np.unique(self.group_ids, return_index=True)[1][self.group_ids]
        is_panel = (self._blocks != self._blocks[first_rows]).mean() > 1 / _PANEL_PARTITION_COUNT
        return self.group_ids if is_panel and self.group_count >= _MIN_BLOCK_COUNT else self._blocks

    @property
    def dependence_structures(self) -> list[Array]:
        return (
            [self._blocks, self.group_ids]
            if self.group_count < len(self.group_ids)
            else [self._blocks]
        )

    def take(self, rows: Array) -> TimeSeriesResampling:
        return TimeSeriesResampling(_renumber_codes(self.group_ids[rows]), self.times[rows])

    def _extend_to_groups(self, group_ids: Array) -> Resampling:
        unknown = np.full(len(group_ids) - len(self.group_ids), np.nan)
        return TimeSeriesResampling(group_ids, np.concatenate([self.times, unknown]))

    def split_periods(self, count: int) -> list[Period]:
        return self._build_periods(np.flatnonzero(~np.isnan(self.times)), count)

    def _build_periods(self, rows: Array, count: int) -> list[Period]:
        period_ids = _assign_time_blocks(self.times[rows], count)
        row_sets = (rows[period_ids == period_id] for period_id in np.unique(period_ids))
        return [
            Period(period_rows, self.times[period_rows].min(), self.times[period_rows].max())
            for period_rows in row_sets
        ]

    def find_later_rows(self, fraction: float) -> Array:
        """Return the rows after the earliest `fraction` of rows; at least the last timestamp's."""
        timestamps, sizes = np.unique(self.times[~np.isnan(self.times)], return_counts=True)
        if len(timestamps) < 2:
            return np.zeros(0, np.int64)
        last_early = np.abs(sizes.cumsum()[:-1] - fraction * sizes.sum()).argmin()
        return np.flatnonzero(self.times > timestamps[last_early])

    def make_splits(
        self, strata: Array, fold_count: int, repeat_count: int, seed: int
    ) -> list[Split]:
        """Return the splits, latest period first, since its model is closest to the final one.

        The splits are deterministic, so `repeat_count` only tests more of a panel's groups.
        """
        periods = self._build_periods(self.find_later_rows(INITIAL_TRAIN_FRACTION), fold_count)[
            ::-1
        ]
        index_pairs = [
            pair
            for period in periods
            for pair in self._make_index_pairs(period.rows, repeat_count, seed)
        ]
        if not index_pairs:  # All rows have the same timestamp.
            return super().make_splits(strata, fold_count, repeat_count, seed)
        return [
            Split(*pair, 0, _derive_seed(seed, 0, fold)) for fold, pair in enumerate(index_pairs)
        ]

    def _make_index_pairs(
        self, test_rows: Array, part_count: int, seed: int
    ) -> list[tuple[Array, Array]]:
        """Return (train, test) pairs that train on the earlier rows of the untested groups.

        In a panel most groups persist over time, which would leave too few training rows, so one
        third of the groups is tested at a time.
        """
        past_rows = np.flatnonzero(self.times < self.times[test_rows].min())
        parts = [test_rows]
        if (
            np.isin(self.group_ids[past_rows], self.group_ids[test_rows]).mean()
            > 1 / _PANEL_PARTITION_COUNT
        ):
            test_group_ids = _renumber_codes(self.group_ids[test_rows])
            generator = np.random.default_rng([seed, 2, len(past_rows)])
            partition_ids = (
                generator.permutation(test_group_ids.max() + 1)[test_group_ids]
                % _PANEL_PARTITION_COUNT
            )
            parts = [
                test_rows[partition_ids == part] for part in np.unique(partition_ids)[:part_count]
            ]
        index_pairs = (
            (past_rows[~np.isin(self.group_ids[past_rows], self.group_ids[test])], test)
            for test in parts
        )
        return [(train, test) for train, test in index_pairs if len(train)]

    def make_stability_splits(self, strata: Array, repeat_count: int, seed: int) -> list[Split]:
        """Split by cluster, since nested expanding windows would overstate stability."""
        return super().make_stability_splits(np.zeros_like(strata), repeat_count, seed)

    def get_searchable_rows(self, holdout_row_count: int) -> Array:
        latest = self.find_later_rows(1 - holdout_row_count / len(self.group_ids))
        earlier = self.times < self.times[latest].min(initial=np.inf)
        can_hold_out = (
            len(latest) <= 2 * holdout_row_count and len(np.unique(self.times[earlier])) > 1
        )
        return np.flatnonzero(earlier if can_hold_out else ~np.isnan(self.times))

    def make_holdout_split(
        self, strata: Array, searched_rows: Array, limit: int, seed: int
    ) -> Resampling | None:
        test_rows = self.find_later_rows(1 - limit / len(self.group_ids))
        if not len(test_rows) or np.isin(test_rows, searched_rows).any():
            return None
        index_pairs = self._make_index_pairs(test_rows, 1, seed)
        return (
            PredefinedSplits(self.group_ids, self, [Split(*index_pairs[0])])
            if index_pairs
            else None
        )


@dataclass(frozen=True)
class Period:
    """The rows of a time period, with its first and last timestamps."""

    rows: Array
    start: float
    end: float


@dataclass(frozen=True)
class BlockedFolds(Resampling):
    """Inner folds that keep together the rows that a user's splitter never separates.

    Those rows may be a group that only the splitter knows.
    """

    blocks: Array
    """Zero-based block of each row. Each group lies within one block."""

    @classmethod
    def from_splits(cls, group_ids: Array, index_pairs: list[tuple[Array, Array]]) -> Resampling:
        """Return blocked folds, or a plain `Resampling` if `index_pairs` divides a group."""
        blocks = np.zeros(len(group_ids), np.int64)
        for train, test in index_pairs:
            blocks *= 3
            blocks[train] += 1
            blocks[test] += 2
            blocks = _renumber_codes(blocks)
        first_rows = np.unique(group_ids, return_index=True)[1][group_ids]
        return (
            cls(group_ids, blocks)
            if (blocks == blocks[first_rows]).all()
            else Resampling(group_ids)
        )

    def take(self, rows: Array) -> BlockedFolds:
        return BlockedFolds(
            _renumber_codes(self.group_ids[rows]), _renumber_codes(self.blocks[rows])
        )

    def make_splits(
        self, strata: Array, fold_count: int, repeat_count: int, seed: int
    ) -> list[Split]:
        """Split by `blocks`, or by `group_ids` if there is only one block."""
        split_group_ids = self.blocks if self.blocks.any() else self.group_ids
        return Resampling(split_group_ids).make_splits(strata, fold_count, repeat_count, seed)


@dataclass(frozen=True)
class PredefinedSplits(Resampling):
    """A fixed list of splits."""

    inner: Resampling
    """The resampling for inner splits and for the bootstrap."""
    predefined_splits: list[Split]

    @classmethod
    def from_index_pairs(
        cls, group_ids: Array, index_pairs: Iterable[tuple[Array, Array]]
    ) -> PredefinedSplits:
        """Wrap a user's splits. If they are all in time order, the inner splits are too."""
        index_pairs = [(np.unique(train), np.unique(test)) for train, test in index_pairs]
        is_ordered = all(train[-1] < test[0] for train, test in index_pairs)
        times = np.arange(1.0, len(group_ids) + 1)
        is_temporal = is_ordered and len(index_pairs) > 1
        inner = (
            TimeSeriesResampling(group_ids, times)
            if is_temporal
            else BlockedFolds.from_splits(group_ids, index_pairs)
        )
        fold_count = _infer_folds_per_repeat([test for _, test in index_pairs])
        return cls(
            group_ids,
            inner,
            [Split(*pair, index // fold_count) for index, pair in enumerate(index_pairs)],
        )

    @property
    def cluster_ids(self) -> Array:
        return self.inner.cluster_ids

    @property
    def dependence_structures(self) -> list[Array]:
        return self.inner.dependence_structures

    def take(self, rows: Array) -> Resampling:
        return self.inner.take(rows)

    def restrict_rows(self, rows: Array) -> Resampling:
        inner = self.take(rows)
        splits = []
        for split in self.predefined_splits:
            train, test = (
                np.flatnonzero(np.isin(rows, indices)) for indices in (split.train, split.test)
            )
            if len(train) and len(test):
                splits.append(Split(train, test, split.repeat))
        return PredefinedSplits(inner.group_ids, inner, splits) if splits else inner

    def make_splits(
        self, strata: Array, fold_count: int, repeat_count: int, seed: int
    ) -> list[Split]:
        return [
            Split(split.train, split.test, split.repeat, seed) for split in self.predefined_splits
        ]

    def make_stability_splits(self, strata: Array, repeat_count: int, seed: int) -> list[Split]:
        return self.inner.make_stability_splits(strata, repeat_count, seed)

    def split_periods(self, count: int) -> list[Period]:
        return self.inner.split_periods(count)

    def get_searchable_rows(self, holdout_row_count: int) -> Array:
        """Return no rows: the predefined splits use all rows, so none can be held out."""
        return np.zeros(0, np.int64)


def _infer_folds_per_repeat(test_sets: list[Array]) -> int:
    """Return the fold count with which each repeat tests the same rows once, or else the total."""
    for fold_count in (
        divisor for divisor in range(2, len(test_sets)) if len(test_sets) % divisor == 0
    ):
        starts = range(0, len(test_sets), fold_count)
        first, *others = (
            np.sort(np.concatenate(test_sets[start : start + fold_count])) for start in starts
        )
        if np.diff(first).all() and all(np.array_equal(first, other) for other in others):
            return fold_count
    return len(test_sets)


def _assign_time_blocks(times: Array, count: int) -> Array:
    """Assign `times` to up to `count` blocks of about equal size, never dividing a timestamp."""
    _, timestamp_ids, sizes = np.unique(times, return_inverse=True, return_counts=True)
    midpoints = sizes.cumsum() - sizes / 2
    return _renumber_codes((midpoints * count // max(len(times), 1))[timestamp_ids])


def _renumber_codes(codes: Array) -> Array:
    return np.unique(codes, return_inverse=True)[1]


def _derive_seed(seed: int, repeat: int, fold: int) -> int:
    return int(np.random.SeedSequence([seed, repeat, fold]).generate_state(1)[0] >> 1)


def assign_folds(y: Array, group_ids: Array, fold_count: int, seed: int, repeat: int = 0) -> Array:
    """Return each row's stratified fold. Rows with equal zero-based `group_ids` share a fold."""
    generator = np.random.default_rng([seed, 0, repeat])
    group_count = int(group_ids.max()) + 1
    if group_count < 2:
        raise InputError(
            "All rows are in one group, so none can be held out. "
            f"Check {format_option('group', python_name='groups')}."
        )
    fold_count = min(fold_count, group_count)
    # Classes are numbered as they first appear, so that renaming them changes no fold.
    _, first_rows, y = np.unique(y, return_index=True, return_inverse=True)
    y = np.argsort(np.argsort(first_rows))[y]
    shuffled = generator.permutation(group_count)
    if group_count == len(y):
        rows = shuffled[np.argsort(y[shuffled], kind="stable")]
        folds = np.empty(len(y), dtype=np.int64)
        folds[rows] = np.arange(len(y)) % fold_count
        return folds

    group_sizes = np.bincount(group_ids)
    if group_count > _MAX_GREEDY_GROUP_COUNT and group_sizes.max() * fold_count * 20 < len(y):
        # Many small groups balance out under round-robin assignment, ordered by rarest class.
        rarity_ranks = np.argsort(np.argsort(np.bincount(y), kind="stable"))
        rarest_class_ranks = np.full(group_count, len(rarity_ranks))
        np.minimum.at(rarest_class_ranks, group_ids, rarity_ranks[y])
        order = shuffled[np.lexsort((group_sizes[shuffled], rarest_class_ranks[shuffled]))]
        return (np.argsort(order) % fold_count)[group_ids]

    class_fractions = np.zeros((group_count, len(first_rows)))
    np.add.at(class_fractions, (group_ids, y), 1.0)
    sizes = class_fractions.sum(axis=1)
    class_fractions /= class_fractions.sum(axis=0)
    fold_fractions = np.zeros((fold_count, len(first_rows)))
    fold_sizes = np.zeros(fold_count)
    group_folds = np.empty(group_count, dtype=np.int64)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        # Choose the fold with the least of this group's classes; break ties by fold size.
        group_folds[group] = fold = (
            fold_fractions @ class_fractions[group] + 1e-9 / len(y) ** 2 * fold_sizes
        ).argmin()
        fold_fractions[fold] += class_fractions[group]
        fold_sizes[fold] += sizes[group]
    return group_folds[group_ids]
