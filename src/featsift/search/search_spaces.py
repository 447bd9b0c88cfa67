"""The search space for each kind of data, in order of priority."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from featsift.features.labeled_data import LabeledData
from featsift.features.sources.terms import TextRepresentation
from featsift.learners.base import Learner
from featsift.methods import CLASSIFICATION_TARGET_KINDS, REGRESSION_TARGET_KINDS
from featsift.reducers.base import Reducer


@dataclass(frozen=True)
class MethodPair:
    """A reducer and a learner, evaluated at every subset size."""

    reducer: str | Reducer
    learner: str | Learner
    weighting_powers: tuple[float, ...] = (0.0,)
    is_coarse: bool = False
    """Whether to evaluate fewer subset sizes."""
    text_representation: TextRepresentation = TextRepresentation.WORDS
    """The representation of text, or the richest simpler one that the data has."""
    is_auto_only: bool = False
    """Whether the reducer's stopping rule is the only default subset size."""
    max_output_count: float = math.inf
    """The pair is skipped for a target with more outputs."""
    is_penalized: bool = True
    """Whether its deviations from the default pair incur the selection penalty."""


class ResamplingDefaults(NamedTuple):
    """The default numbers of folds and repeats."""

    min_rows_by_fold_count: dict[int, int]
    """The first fold count whose row count the data exceeds applies."""
    max_repeats: int
    """At normal effort."""


_TEXT_RESAMPLING = ResamplingDefaults({4: 2000, 5: 0}, max_repeats=3)
_TABLE_RESAMPLING = ResamplingDefaults({3: 3000, 4: 500, 5: 0}, max_repeats=2)


@dataclass(frozen=True)
class SearchSpace:
    """The method pairs that the planner may add to a plan."""

    required: list[list[MethodPair]]
    """Lists of alternatives, in order of preference. One pair of each list is always evaluated."""
    optional: list[MethodPair]
    thorough: list[MethodPair] = field(default_factory=list)
    limited: list[MethodPair] = field(default_factory=list)
    """Further optional pairs, if `max_features` limits the subset size."""
    wrapper_learners: tuple[str, ...] = ("svm", "knn")
    """Fast learners, since a wrapper repeats its search for each learner."""
    is_weighting_default: bool = False
    """Whether weighting by score is part of the default configuration."""
    specified_pair: MethodPair | None = None
    """It replaces `default_pair` if the user specifies both the reducers and the learners."""
    nonlinear_pairs: list[MethodPair] = field(default_factory=list)
    """The alternatives that detect interactions, for columns beside a larger vocabulary."""
    resampling: ResamplingDefaults = _TEXT_RESAMPLING

    @property
    def default_pair(self) -> MethodPair:
        """The preferred alternative of the first requirement."""
        return self.required[0][0]


class _SpacesByDataKind(NamedTuple):
    table: SearchSpace
    small_corpus: SearchSpace
    words: SearchSpace
    ngrams: SearchSpace


_REFERENCE_PATH = [
    MethodPair("reference", "blend"),
    MethodPair("reference", "blend", is_coarse=True),
    MethodPair("reference", "ridge", is_coarse=True),
]
_EVIDENCE_LIST = MethodPair(
    "evidence", "blend", is_auto_only=True, max_output_count=5, is_penalized=False
)

_CLASSIFICATION_TABLE_SPACE = SearchSpace(
    required=[_REFERENCE_PATH],
    optional=[_EVIDENCE_LIST],
    # Under a limit, a list for a linear model is often better on noisy data.
    limited=[
        MethodPair("stepwise", "logistic", is_coarse=True, is_penalized=False),
        MethodPair("anova", "logistic", is_coarse=True, is_penalized=False),
    ],
    thorough=[
        MethodPair("boosting", "blend"),
        MethodPair("stepwise", "logistic"),
        MethodPair("relieff", "knn", (0.0, 0.5)),
        MethodPair("ig", "forest", is_coarse=True),
    ],
    specified_pair=MethodPair("anova", "ridge", (0.0, 0.5)),
    nonlinear_pairs=[
        MethodPair("boosting", "boosting"),
        MethodPair("boosting", "boosting", is_coarse=True),
        MethodPair("relieff", "knn", is_coarse=True),
    ],
    resampling=_TABLE_RESAMPLING,
)

# Each label has its own ranking and model, so a blend at every size would be too slow.
_MULTILABEL_TABLE_SPACE = replace(
    _CLASSIFICATION_TABLE_SPACE,
    required=[
        [MethodPair("anova", "ridge", (0.0, 0.5)), MethodPair("anova", "ridge", is_coarse=True)],
        [MethodPair("stepwise", "logistic"), MethodPair("stepwise", "lda", is_coarse=True)],
        _CLASSIFICATION_TABLE_SPACE.nonlinear_pairs,
    ],
    optional=[MethodPair("relieff", "knn", (0.0, 0.5))],
    thorough=_REFERENCE_PATH[1:2],
    limited=[],
)

_TEXT_POWERS = (0.0, 0.5, 1.0)
_MILD_POWERS = (0.25,)
_THOROUGH_TEXT_PAIRS = [
    MethodPair("chi", "bayes"),
    MethodPair("mrmr", "svm"),
    MethodPair("l1", "logistic", is_coarse=True),
]

_INFORMATION_GAIN_PAIR = MethodPair("soft-ig", "svm-squared", _MILD_POWERS)
_SVM_WEIGHTS_PAIR = MethodPair("svm-weights", "svm-squared", _MILD_POWERS)

# In a small corpus a few dozen words often carry the signal, so more learners are worthwhile.
_SMALL_CORPUS_SPACE = SearchSpace(
    required=[[MethodPair("soft-ig", "ridge", _TEXT_POWERS)]],
    optional=[
        MethodPair("soft-ig", "svm", _TEXT_POWERS),
        MethodPair("soft-ig", "knn", _TEXT_POWERS),
    ],
    thorough=[_SVM_WEIGHTS_PAIR, *_THOROUGH_TEXT_PAIRS],
    is_weighting_default=True,
)

_WORD_SPACE = SearchSpace(
    required=[[_INFORMATION_GAIN_PAIR, replace(_INFORMATION_GAIN_PAIR, is_coarse=True)]],
    optional=[
        _SVM_WEIGHTS_PAIR,
        replace(_INFORMATION_GAIN_PAIR, weighting_powers=(0.5,), is_coarse=True),
    ],
    thorough=[
        replace(_INFORMATION_GAIN_PAIR, weighting_powers=_TEXT_POWERS),
        *_THOROUGH_TEXT_PAIRS,
    ],
    is_weighting_default=True,
)

_NGRAM_SPACE = SearchSpace(
    required=[
        [_SVM_WEIGHTS_PAIR, replace(_SVM_WEIGHTS_PAIR, is_coarse=True)],
        [
            replace(_SVM_WEIGHTS_PAIR, text_representation=TextRepresentation.CHARACTERS),
            replace(
                _SVM_WEIGHTS_PAIR, text_representation=TextRepresentation.CHARACTERS, is_coarse=True
            ),
        ],
    ],
    optional=[
        replace(_INFORMATION_GAIN_PAIR, text_representation=TextRepresentation.CHARACTERS),
        replace(_SVM_WEIGHTS_PAIR, text_representation=TextRepresentation.PAIRS),
        _INFORMATION_GAIN_PAIR,
        replace(_INFORMATION_GAIN_PAIR, weighting_powers=(1.0,), is_coarse=True),
    ],
    thorough=[
        replace(_INFORMATION_GAIN_PAIR, text_representation=TextRepresentation.PAIRS),
        replace(_INFORMATION_GAIN_PAIR, weighting_powers=_TEXT_POWERS),
        *_THOROUGH_TEXT_PAIRS,
    ],
    is_weighting_default=True,
)

_REGRESSION_TABLE_SPACE = SearchSpace(
    required=[_REFERENCE_PATH],
    # Least squares alone is best for spectra, and can follow a trend beyond the training range.
    optional=[MethodPair("reference", "ridge", is_penalized=False), _EVIDENCE_LIST],
    thorough=[
        MethodPair("boosting", "blend"),
        MethodPair("l1", "lasso", is_coarse=True),
        MethodPair("stepwise", "svm-rbf"),
        MethodPair("pls", "ridge"),
    ],
    wrapper_learners=("ridge",),
    nonlinear_pairs=[
        MethodPair("boosting", "boosting"),
        MethodPair("boosting", "boosting", is_coarse=True),
    ],
    resampling=_TABLE_RESAMPLING,
)

_REGRESSION_TEXT_SPACE = SearchSpace(
    required=[
        [MethodPair("pearson", "ridge", _MILD_POWERS, is_coarse=True)],
        [
            MethodPair(
                "pearson",
                "ridge",
                _MILD_POWERS,
                is_coarse=True,
                text_representation=TextRepresentation.PAIRS,
            )
        ],
    ],
    optional=[
        MethodPair(
            "pearson",
            "ridge",
            _MILD_POWERS,
            is_coarse=True,
            text_representation=TextRepresentation.CHARACTERS,
        )
    ],
    thorough=[
        MethodPair("l1", "ridge", is_coarse=True),
        MethodPair("pearson", "knn", _MILD_POWERS),
    ],
    wrapper_learners=("ridge",),
    is_weighting_default=True,
)

_SPACES_BY_TARGET_KIND = {
    **dict.fromkeys(
        CLASSIFICATION_TARGET_KINDS,
        _SpacesByDataKind(
            _CLASSIFICATION_TABLE_SPACE, _SMALL_CORPUS_SPACE, _WORD_SPACE, _NGRAM_SPACE
        ),
    ),
    **dict.fromkeys(
        REGRESSION_TARGET_KINDS,
        _SpacesByDataKind(
            _REGRESSION_TABLE_SPACE,
            _REGRESSION_TEXT_SPACE,
            _REGRESSION_TEXT_SPACE,
            _REGRESSION_TEXT_SPACE,
        ),
    ),
}


def select_search_space(
    data: LabeledData, is_within_budget: Callable[[list[MethodPair]], bool]
) -> SearchSpace:
    """Return the search space for the target and the feature types of `data`.

    `is_within_budget` tests whether a list of pairs fits the time budget for small data.
    """
    features = data.features
    spaces = _SPACES_BY_TARGET_KIND[data.target.kind]
    table_space = _MULTILABEL_TABLE_SPACE if data.target.is_multilabel else spaces.table
    has_ngrams = len(features.representations) > 1
    simplest_indices = features.get_feature_indices(min(features.representations, default=None))
    if len(simplest_indices) - features.column_count <= features.column_count:
        ngram_requirements = [
            pairs
            for pairs in spaces.ngrams.required
            if has_ngrams and any(pair.text_representation for pair in pairs)
        ]
        return replace(table_space, required=[*table_space.required, *ngram_requirements])
    text_space = spaces.ngrams if has_ngrams else spaces.words
    if not has_ngrams and is_within_budget(
        [spaces.small_corpus.default_pair, *spaces.small_corpus.optional]
    ):
        text_space = spaces.small_corpus
    if features.min_documents and not features.column_count:
        return text_space
    # Columns beside the text may interact, and a sparse table may hold indicators and amounts
    # instead of term counts.
    return replace(text_space, required=[*text_space.required, table_space.nonlinear_pairs])
