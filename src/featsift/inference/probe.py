"""A cheap model that measures whether a proposed column role changes the estimate.

A rule proposes a role, and a `Probe` scores the training rows with and without it. Construct one
only after a rule has made a proposal: each score fits `FOLD_COUNT` small forests.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.tree import ExtraTreeRegressor

from featsift.arrays import Array, divide_or_zero, to_dense
from featsift.data.table import Table
from featsift.errors import InputError, format_option, format_per_interface, render_for_cli
from featsift.targets.base import Target

MAX_ROW_COUNT = 1500
MAX_CELL_COUNT = 4_000_000
MAX_COLUMN_COUNT = 20_000
MAX_FEATURE_COUNT = 30
MAX_OUTPUT_COUNT = 10
MAX_DOCUMENT_LENGTH = 1000
HASHED_TERM_COUNT = 512
FOLD_COUNT = 4
TREE_COUNT = 12
MIN_SCORE_DIFFERENCE = 0.05
MIN_QUESTION_DIFFERENCE = 0.1
MIN_Z_SCORE = 3.0


@dataclass(frozen=True)
class ProbeScore:
    """The out-of-fold errors of a `Probe` under one configuration."""

    squared_errors: Array
    """The error of each sampled row, or NaN for a row that no fold tests."""
    baseline_errors: Array
    """The error of each sampled row when the mean output is predicted."""

    @property
    def value(self) -> float:
        """The R² of the tested rows, which for classes is the Brier skill score."""
        is_tested = ~np.isnan(self.squared_errors)
        baseline = self.baseline_errors[is_tested].sum()
        return float(1 - self.squared_errors[is_tested].sum() / baseline) if baseline else 0.0

    def exceeds(self, other: ProbeScore, min_difference: float = MIN_SCORE_DIFFERENCE) -> bool:
        """Return whether this score is above `other`, of the same probe, beyond noise.

        The difference must reach `min_difference` and `MIN_Z_SCORE` paired standard errors. An
        error above the baseline's counts as the baseline's, since a search discards such a model.
        """
        is_tested = ~np.isnan(self.squared_errors + other.squared_errors)
        baseline = self.baseline_errors[is_tested]
        if not baseline.any():
            return False
        gains = min(other.squared_errors[is_tested], baseline, key=np.sum)
        gains = gains - self.squared_errors[is_tested]
        standard_error = gains.std() / np.sqrt(len(gains))
        return bool(
            gains.mean() >= max(min_difference * baseline.mean(), MIN_Z_SCORE * standard_error)
        )


class Probe:
    """Extremely randomized trees on a bounded, seeded subsample of the rows of `table`.

    `groups` holds an integer code per row. If it is given, the subsample consists of whole groups,
    so that it keeps their repeats.
    """

    def __init__(self, table: Table, target: Target, groups: Array | None = None) -> None:
        generator = np.random.default_rng(0)
        row_count = min(MAX_ROW_COUNT, max(200, MAX_CELL_COUNT // max(len(table.header), 1)))
        self.rows = _sample_rows(table.row_count, row_count, groups, generator)
        table = _drop_sparsest_columns(table.take(self.rows))
        outputs = np.asarray(target.take(self.rows).outputs, np.float64)
        self._outputs = outputs[:, np.argsort(-outputs.var(axis=0))[:MAX_OUTPUT_COUNT]]
        blocks = [to_dense(table.values)]
        names = list(table.value_column_names)
        vectorizer = HashingVectorizer(
            n_features=HASHED_TERM_COUNT, binary=True, norm=None, alternate_sign=False
        )
        for name, documents in table.texts.items():
            terms = vectorizer.transform(text[:MAX_DOCUMENT_LENGTH] for text in documents)
            blocks.append(terms.toarray())
            names += [name] * HASHED_TERM_COUNT
        self._values = np.hstack(blocks)
        self._values[np.isinf(self._values)] = np.nan
        self._names = names
        self._is_nominal = np.array([name in table.categories for name in names], bool)

    def score(
        self,
        *,
        columns: Collection[str] | None = None,
        excluded_columns: Collection[str] = (),
        forced_columns: Collection[str] = (),
        nominal_columns: Collection[str] = (),
        groups: Array | None = None,
        times: Array | None = None,
    ) -> ProbeScore:
        """Return the cross-validated score of `columns` (default all) less `excluded_columns`.

        Each fold screens the columns down to `MAX_FEATURE_COUNT`, always with `forced_columns`.
        The numbers in `nominal_columns` are read as categories.
        Folds are random, unless `groups` (integer codes) or `times` give a value per table row.
        """
        selected = (set(self._names) if columns is None else set(columns)) - set(excluded_columns)
        indices = np.flatnonzero([name in selected for name in self._names])
        is_forced = np.array([self._names[index] in forced_columns for index in indices], bool)
        values = self._values[:, indices]
        is_nominal = self._is_nominal[indices]
        for position in np.flatnonzero([self._names[i] in nominal_columns for i in indices]):
            values[:, position] = np.unique(values[:, position], return_inverse=True)[1]
            is_nominal[position] = True
        outputs = self._outputs
        errors = np.full(len(outputs), np.nan)
        for train, test in self._split_rows(groups, times):
            matrix = _encode_columns(values, is_nominal, outputs, train)
            matrix = matrix[:, _screen_columns(matrix[train], outputs[train], is_forced)]
            predictions = _fit_predict(matrix[train], outputs[train], matrix[test])
            errors[test] = ((predictions - outputs[test]) ** 2).sum(axis=1)
        return ProbeScore(errors, ((outputs - outputs.mean(axis=0)) ** 2).sum(axis=1))

    def _split_rows(
        self, groups: Array | None, times: Array | None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the training and test indices of each fold that has both."""
        keys = self.rows if groups is None else groups[self.rows]
        codes = np.unique(keys, return_inverse=True)[1]
        folds = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % FOLD_COUNT
        if times is None:
            masks = [(folds != fold, folds == fold) for fold in range(FOLD_COUNT)]
        else:
            times = times[self.rows]
            cuts = np.nanquantile(times, np.linspace(0.4, 1, FOLD_COUNT + 1)[:-1])
            masks = [
                (times <= start, (times > start) & (times <= end))
                for start, end in zip(cuts, [*cuts[1:], np.inf], strict=True)
            ]
        for fold, (is_train, is_test) in enumerate(masks):
            if 2 * np.isin(codes[is_test], codes[is_train]).sum() > is_test.sum():
                # In a panel every group has earlier rows, so half of the groups are held out.
                is_train = is_train & (folds % 2 != fold % 2)
            is_test = is_test & ~np.isin(codes, codes[is_train])
            if is_train.any() and is_test.any():
                yield np.flatnonzero(is_train), np.flatnonzero(is_test)


def build_question(
    finding: str,
    first: tuple[ProbeScore, str],
    second: tuple[ProbeScore, str],
    *answers: tuple[str, str],
) -> InputError:
    """Return the error that asks the user to settle a role.

    Args:
        finding: A sentence that names the column, such as "'store' repeats."
        first: A score and its configuration, such as "with random folds".
        second: The other score and its configuration.
        answers: Pairs of a condition, such as "new rows come from other stores", and the
            `format_option` fragment that states it.
    """
    remedies = " ".join(f"If {condition}, pass {option}." for condition, option in answers)
    return InputError(
        f"{finding} A quick model scores R² {first[0].value:.2f} {first[1]} and "
        f"{second[0].value:.2f} {second[1]}. {remedies}"
    )


def format_keep_option(names: list[str]) -> str:
    """Return the answer that keeps the columns `names` as features."""
    return _format_columns_option("keep", names, "keep={!r}")


def format_ignore_option(names: list[str]) -> str:
    """Return the answer that excludes the columns `names`."""
    return _format_columns_option("ignore", names, "X.drop(columns={0!r}) or load(ignore={0!r})")


def _format_columns_option(option: str, names: list[str], python_template: str) -> str:
    flags = " ".join(render_for_cli(format_option(option, name)) for name in names)
    return format_per_interface(cli=flags, python=python_template.format(names))


def _drop_sparsest_columns(table: Table) -> Table:
    """Return `table` with only the `MAX_COLUMN_COUNT` densest columns, if its values are sparse."""
    names = table.value_column_names
    if not sparse.issparse(table.values) or len(names) <= MAX_COLUMN_COUNT:
        return table
    nonzero_counts = np.bincount(table.values.indices, minlength=len(names))
    order = np.argsort(-nonzero_counts, kind="stable")
    return table.drop_columns(names[index] for index in order[MAX_COLUMN_COUNT:])


def _sample_rows(
    row_count: int, sample_size: int, groups: Array | None, generator: np.random.Generator
) -> Array:
    """Return at most `sample_size` sorted indices, taking `groups` whole up to a size limit."""
    rows = generator.permutation(row_count)
    if groups is not None and row_count > sample_size:
        keys = generator.permutation(groups.max() + 1)[groups[rows]]
        order = np.argsort(keys, kind="stable")
        positions = np.arange(row_count) - np.searchsorted(keys[order], keys[order])
        # Rows beyond the limit come last, so that a few large groups cannot fill the sample.
        rows = rows[order][np.argsort(positions // (sample_size // 50), kind="stable")]
    return np.sort(rows[:sample_size])


def _encode_columns(values: Array, is_nominal: Array, outputs: Array, train: Array) -> Array:
    """Return standardized float32 `values` without NaN, using statistics of the `train` rows.

    Categories are replaced by their mean output. Missing numbers are placed below the minimum.
    """
    values = values.copy()
    response = outputs[train] @ np.arange(1, outputs.shape[1] + 1)
    response = response - response.mean()
    for index in np.flatnonzero(is_nominal):
        codes = np.nan_to_num(values[:, index], nan=-1).astype(np.int64) + 1
        size = codes.max() + 1
        means = np.bincount(codes[train], response, size) / (
            np.bincount(codes[train], None, size) + 1
        )
        # The mean of a rare category is its own target, which a tree would trust on every row.
        is_frequent = len(train) >= 2 * len(np.unique(codes[train]))
        values[:, index] = means[codes] if is_frequent else codes
    low = np.nan_to_num(np.fmin.reduce(values[train], axis=0))
    spread = np.nan_to_num(np.fmax.reduce(values[train], axis=0)) - low
    scaled = (values - low) / np.where(spread > 0, spread, 1)
    return np.nan_to_num(scaled.clip(-0.5, 2), nan=-1, copy=False).astype(np.float32)


def _screen_columns(matrix: Array, outputs: Array, is_forced: Array) -> Array:
    """Return the indices of the forced columns and of those most correlated with `outputs`."""
    centered = matrix - matrix.mean(axis=0)
    covariances = np.linalg.norm(centered.T @ (outputs - outputs.mean(axis=0)), axis=1)
    strengths = divide_or_zero(covariances, np.linalg.norm(centered, axis=0))
    return np.lexsort((-strengths, ~is_forced))[:MAX_FEATURE_COUNT]


def _fit_predict(train_matrix: Array, outputs: Array, test_matrix: Array) -> Array:
    """Return the mean prediction of `TREE_COUNT` trees, or the mean output without columns."""
    if not train_matrix.shape[1]:
        return outputs.mean(axis=0)
    train_matrix = np.asfortranarray(train_matrix)
    test_matrix = np.ascontiguousarray(test_matrix)
    trees = (
        ExtraTreeRegressor(max_features=None, min_samples_split=4, random_state=seed)
        for seed in range(TREE_COUNT)
    )
    predictions = [
        tree.fit(train_matrix, outputs, check_input=False).predict(test_matrix, check_input=False)
        for tree in trees
    ]
    return np.mean(predictions, axis=0).reshape(len(test_matrix), -1)
