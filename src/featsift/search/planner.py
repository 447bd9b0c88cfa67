"""The planner of `run`, which decides whatever the user's options leave open.

Each requirement of the search space is met by its first method pair that fits the time budget.
Optional pairs are then added, in order, if the estimated time stays within the budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import ceil

from featsift.errors import InputError, format_count, format_option
from featsift.features.labeled_data import LabeledData
from featsift.features.protocol import ExperimentProtocol
from featsift.features.sources.terms import TextRepresentation
from featsift.learners.base import Learner
from featsift.learners.catalog import find_learner
from featsift.learners.trees.boosting import estimate_param_grid_seconds
from featsift.methods import Method, ProblemShape
from featsift.reducers.base import Reducer
from featsift.reducers.catalog import find_reducer
from featsift.search.options import SearchOptions
from featsift.search.plan import Configuration, Plan
from featsift.search.reducer_properties import enable_swaps
from featsift.search.search_spaces import (
    MethodPair,
    ResamplingDefaults,
    SearchSpace,
    select_search_space,
)
from featsift.search.subset_sizes import (
    ALL_FEATURES,
    AUTO_SIZE,
    SubsetSize,
    build_search_sizes,
    warn_oversized_subsets,
)
from featsift.search.time_budget import TimeBudget

_MAX_AUTO_PREFERENCE_ROWS = 400
_MAX_SWAP_SUBSET_SIZE = 12
_SWAP_ROUND_COUNT = 2
_MIN_SLOW_SWAP_GROUPS = 500
"""A slow reducer scores swaps on inner folds, which are mostly noise with fewer groups."""
_SMALL_VOCABULARY_SIZE = 5000
_MIN_NGRAM_FRACTION = 0.01
"""Smaller subsets of a large n-gram vocabulary are skipped: its top terms are nearly all words."""
_OUTPUTS_PER_COST_UNIT = 5
"""This many outputs are budgeted as one, so that a few classes get the same methods as two."""
_PENALTY_ROWS_PER_DEVIATION = 10
"""With few rows, candidates often win by chance. So each deviation from the default configuration
is penalized by the loss of this many rows."""


@dataclass(frozen=True, kw_only=True)
class _Effort:
    seconds: float
    """The time budget on small data."""
    fit_count: float
    """The time budget on larger data, in grid searches of boosting on all features."""
    prediction_count: int
    """Cross-validation is repeated until about this many rows have been tested."""
    max_repeats: int | None
    """None leaves it to the search space."""
    max_folds: int = 5


_EFFORTS = {
    "quick": _Effort(seconds=1, fit_count=5, prediction_count=0, max_repeats=1, max_folds=4),
    "normal": _Effort(seconds=7, fit_count=30, prediction_count=1200, max_repeats=None),
    "thorough": _Effort(seconds=60, fit_count=300, prediction_count=4000, max_repeats=5),
}


def build_search_plan(data: LabeledData, options: SearchOptions) -> Plan:
    """Return the plan for `data` that satisfies `options` and fits the time budget."""
    metric, warning_records = options.resolve_metric(data.target)
    warning_records += warn_oversized_subsets(options.levels or [], len(data.features))
    # This raises before the search starts if the target does not accept a threshold.
    data.target.build_decision_rule(metric.balance, options.decision_threshold)
    planner = _Planner(data, options.resolve_for_target(data.target))
    configurations = planner.build_configurations(planner.select_pairs())
    has_reduction = any(configuration.reducer for configuration in configurations)
    if options.requires_reduction(len(data.features)) and not has_reduction:
        raise InputError(
            f"No configuration satisfies {format_option('max_features', options.max_features)}. "
            f"Set smaller {format_option('levels')}, and a reducer other than a projection, which "
            "needs every feature."
        )
    return Plan(
        configurations=configurations,
        metric=metric,
        fold_count=planner.fold_count,
        repeat_count=planner.repeat_count,
        seed=options.seed,
        term_weights=options.term_weights,
        time_limit=options.time_limit,
        warning_records=warning_records,
        tolerance=options.tolerance,
        threshold=options.decision_threshold,
        prefers_auto_size=options.tolerance != 0 and _is_auto_size_sufficient(data, configurations),
        protocol=(
            ExperimentProtocol.SEARCH_SPECIFIED_REDUCERS
            if options.reducers
            else ExperimentProtocol.SEARCH
        ),
    )


def _is_auto_size_sufficient(data: LabeledData, configurations: list[Configuration]) -> bool:
    """Return whether, on few rows, a stopping rule's subset is as good as all features.

    There its power rises steeply with the row count, so cross-validation underrates the subset that
    it selects on all rows. The marginal likelihood does not.
    """
    if len(data.target) > _MAX_AUTO_PREFERENCE_ROWS or not data.target.has_variance:
        return False
    reducers = {
        configuration.reducer
        for configuration in configurations
        if configuration.reducer and configuration.subset_size.is_auto
    }
    return any(
        all(map(reducer.is_auto_subset_sufficient, data.split_subproblems()))
        for reducer in reducers
    )


def _get_representation_shape(
    data: LabeledData, representation: TextRepresentation | None
) -> ProblemShape:
    return (
        data
        if representation is None
        else data.select_features(data.features.get_feature_indices(representation))
    ).shape


class _Planner:
    def __init__(self, data: LabeledData, options: SearchOptions) -> None:
        self._data = data
        self._options = options
        effort = _EFFORTS[options.effort]
        row_count = len(data.target)
        self._set_resampling(SearchSpace.resampling)
        available: list[TextRepresentation | None] = [*data.features.representations] or [None]
        train_row_count = max(row_count - row_count // self.fold_count, 1)
        self._shapes = {
            representation: replace(
                _get_representation_shape(data, representation), row_count=train_row_count
            )
            for representation in available
        }
        self._is_weighting_default = False
        small_data_seconds = max(effort.seconds, _EFFORTS["normal"].seconds)
        self._space = select_search_space(
            data, lambda pairs: self._estimate_seconds(pairs) <= small_data_seconds
        )
        self._is_weighting_default = self._space.is_weighting_default
        if not (options.reducers and options.learners):
            self._set_resampling(self._space.resampling)
        reference_seconds = estimate_param_grid_seconds(
            replace(self._shapes[available[0]], output_count=1)
        )
        seconds = max(effort.seconds, effort.fit_count * reference_seconds)
        self._budget_seconds = TimeBudget(limit_seconds=options.time_limit).cap_plan_seconds(
            seconds
        )

    def _set_resampling(self, defaults: ResamplingDefaults) -> None:
        options = self._options
        effort = _EFFORTS[options.effort]
        row_count = len(self._data.target)
        limits = defaults.min_rows_by_fold_count.items()
        fold_count = next(count for count, min_rows in limits if row_count > min_rows)
        self.fold_count = options.folds or min(fold_count, effort.max_folds)
        max_repeats = effort.max_repeats or defaults.max_repeats
        self.repeat_count = options.repeats or max(
            min(effort.prediction_count // row_count, max_repeats), 1
        )

    def select_pairs(self) -> list[MethodPair]:
        """Return the method pairs to evaluate. Methods that the user specifies are always in."""
        options = self._options
        space = self._space
        if options.learners and options.reducers:
            default_pair = space.specified_pair or space.default_pair
            ngram_pairs = [
                replace(default_pair, text_representation=representation)
                for representation in self._shapes
                if representation
            ]
            space = SearchSpace(
                [[default_pair], *([pair] for pair in ngram_pairs[:1])], ngram_pairs[1:]
            )
        if any(reducer.is_wrapper for reducer in options.reducers or []):
            space = SearchSpace(
                [[replace(space.default_pair, learner=name)] for name in space.wrapper_learners], []
            )
        pairs: list[MethodPair] = []
        for alternatives in space.required:
            extensions = [
                pairs + self._apply_user_overrides(pair)
                for pair in alternatives
                if self._is_applicable(pair)
            ]
            if not extensions:
                continue
            affordable = (
                pairs
                for pairs in extensions
                if self._estimate_seconds(pairs) <= self._budget_seconds
            )
            pairs = next(affordable, list[MethodPair]()) or min(
                extensions, key=self._estimate_seconds
            )
        optional_pairs = {
            "quick": [pair for pair in space.optional if not pair.is_penalized],
            "normal": space.optional,
            "thorough": space.optional + space.thorough,
        }
        is_limited = options.requires_reduction(len(self._data.features))
        for pair in optional_pairs[options.effort] + (space.limited if is_limited else []):
            extended_pairs = pairs + self._apply_user_overrides(pair)
            if (
                self._is_applicable(pair)
                and self._estimate_seconds(extended_pairs) <= self._budget_seconds
            ):
                pairs = extended_pairs
        return pairs

    def _is_applicable(self, pair: MethodPair) -> bool:
        """Return False if `pair` needs n-grams and the data has none, or fewer outputs."""
        if self._data.shape.output_count > pair.max_output_count:
            return False
        return not pair.text_representation or bool(self._resolve_representation(pair))

    def _resolve_representation(self, pair: MethodPair) -> TextRepresentation | None:
        available = self._data.features.representations
        return max(
            (
                representation
                for representation in available
                if representation <= pair.text_representation
            ),
            default=min(available, default=None),
        )

    def _apply_user_overrides(self, pair: MethodPair) -> list[MethodPair]:
        reducers: Sequence[str | Reducer] = self._options.reducers or [find_reducer(pair.reducer)]
        learners: Sequence[str | Learner] = self._options.learners or [find_learner(pair.learner)]
        return [
            replace(pair, reducer=reducer, learner=learner)
            for reducer, learner in product(reducers, learners)
        ]

    def _estimate_seconds(self, pairs: list[MethodPair]) -> float:
        configurations = self.build_configurations(pairs)
        rankings = dict.fromkeys(
            (configuration.reducer, configuration.text_representation)
            for configuration in configurations
        )
        fold_seconds = sum(
            reducer.estimate_seconds(self._get_cost_shape(reducer, representation))
            for reducer, representation in rankings
            if reducer
        )
        fold_seconds += sum(
            configuration.estimate_seconds(
                self._get_cost_shape(configuration.learner, configuration.text_representation)
            )
            for configuration in configurations
        )
        # Racing prunes most candidates after the first folds.
        return fold_seconds * (2 + 0.5 * (self.fold_count * self.repeat_count - 2))

    def _get_cost_shape(
        self, method: Method, representation: TextRepresentation | None
    ) -> ProblemShape:
        shape = self._shapes[representation]
        if not method.is_fitted_per_output or self._options.time_limit:
            return shape
        return replace(shape, output_count=ceil(shape.output_count / _OUTPUTS_PER_COST_UNIT))

    def build_configurations(self, pairs: list[MethodPair]) -> list[Configuration]:
        """Return one unweighted baseline per learner and representation, then the reductions."""
        options = self._options
        default_pair = pairs[0]
        kind = self._data.target.kind
        baselines: dict[tuple[Learner, TextRepresentation | None], Configuration] = {}
        reductions: dict[
            tuple[Reducer, Learner, float, SubsetSize, TextRepresentation | None], Configuration
        ] = {}
        for pair in pairs:
            reducer = self._resolve_reducer(pair)
            learner = find_learner(pair.learner).resolve_for_target(kind)
            is_penalized = pair.is_penalized
            deviation_count = int(
                is_penalized and not options.learners and pair.learner != default_pair.learner
            )
            representation = self._resolve_representation(pair)
            baselines[learner, representation] = self._build_configuration(
                None, ALL_FEATURES, learner, 0.0, deviation_count, representation
            )
            deviation_count += (
                is_penalized and not options.reducers and pair.reducer != default_pair.reducer
            )
            powers = options.weighting or (
                pair.weighting_powers if not reducer.is_wrapper else [0.0]
            )
            if not learner.scaling or reducer.is_projection:
                powers = [0.0]
            for power, subset_size in product(
                powers, self._build_subset_sizes(reducer, pair, representation)
            ):
                is_weighting_deviation = (
                    bool(power) and not options.weighting and not self._is_weighting_default
                )
                configuration = self._build_configuration(
                    reducer,
                    subset_size,
                    learner,
                    power,
                    deviation_count + is_weighting_deviation,
                    representation,
                )
                reductions.setdefault(
                    (reducer, learner, power, subset_size, representation), configuration
                )
        return [*baselines.values(), *reductions.values()]

    def _resolve_reducer(self, pair: MethodPair) -> Reducer:
        """Return the reducer of `pair`, with swap refinement if `max_features` is small."""
        reducer = find_reducer(pair.reducer).resolve_for_target(self._data.target.kind)
        options = self._options
        if options.reducers or options.effort == "quick":
            return reducer
        if reducer.is_slow and self._data.resampling.group_count < _MIN_SLOW_SWAP_GROUPS:
            return reducer
        if options.max_features and options.max_features <= _MAX_SWAP_SUBSET_SIZE:
            return enable_swaps(reducer, _SWAP_ROUND_COUNT)
        return reducer

    def _build_configuration(
        self,
        reducer: Reducer | None,
        subset_size: SubsetSize,
        learner: Learner,
        power: float,
        deviation_count: int,
        representation: TextRepresentation | None,
    ) -> Configuration:
        group_count = self._data.resampling.group_count
        penalty_factor = 1 + deviation_count * min(
            _PENALTY_ROWS_PER_DEVIATION / group_count, group_count**-0.5
        )
        param_grid = learner.get_param_grid_for_shape(self._shapes[representation])
        return Configuration(
            reducer, subset_size, learner, param_grid, power, penalty_factor, representation
        )

    def _build_subset_sizes(
        self, reducer: Reducer, pair: MethodPair, representation: TextRepresentation | None
    ) -> list[SubsetSize]:
        """Return the subset sizes for `reducer`. They do not count the forced features."""
        options = self._options
        available = self._data.features.get_feature_indices(representation)
        forced_count = int(self._data.is_forced[available].sum())
        selectable_count = len(available) - forced_count
        max_selectable_count = (options.max_features or len(available)) - forced_count
        if max_selectable_count < 0:
            raise InputError(
                f"{format_option('max_features', options.max_features)} is less than the "
                f"{format_count(forced_count, 'feature')} that {format_option('keep')} and "
                f"{format_option('adjust')} force into the model. Raise it, or force fewer."
            )
        is_capped = max_selectable_count < selectable_count
        if reducer.is_projection and is_capped:
            return []
        if not max_selectable_count:
            return [SubsetSize(0)] if is_capped else []
        subset_sizes = options.levels
        if subset_sizes is None:
            max_count = min(
                reducer.get_max_ranked_count(self._shapes[representation]), max_selectable_count
            )
            default_sizes = build_search_sizes(
                selectable_count, pair.is_coarse or options.effort == "quick"
            )
            if pair.is_auto_only and not options.reducers:
                default_sizes = []
            min_count = (
                _MIN_NGRAM_FRACTION * selectable_count
                if representation and selectable_count > _SMALL_VOCABULARY_SIZE
                else 0
            )
            subset_sizes = [
                subset_size
                for subset_size in default_sizes
                if min_count <= subset_size.get_feature_count(selectable_count) <= max_count
            ]
            subset_sizes += (
                [SubsetSize(max_selectable_count), AUTO_SIZE]
                if is_capped and max_selectable_count == max_count
                else [AUTO_SIZE]
            )

        def is_valid_size(subset_size: SubsetSize) -> bool:
            if subset_size.is_auto:
                return reducer.has_stopping_rule and not is_capped
            return not subset_size.is_all and (
                reducer.is_projection
                or subset_size.get_feature_count(selectable_count)
                <= min(max_selectable_count, selectable_count - 1)
            )

        return list(filter(is_valid_size, dict.fromkeys(subset_sizes)))
