"""Forward-backward selection in which a feature stays only if it adds significantly to the others.

The model is additive in smooth main effects and pairwise products: logistic for two classes, and
least squares otherwise. Score tests propose terms, and a penalized deviance accepts them. The
penalty is that of the extended BIC (Chen and Chen, 2008), scaled to a false discovery rate.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, eigh, solve_triangular
from scipy.special import chdtri, gammaln

from featsift.arrays import Array
from featsift.features.labeled_data import LabeledData
from featsift.learners.trees.screening import screen_features
from featsift.methods import ALL_TARGET_KINDS, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.embedded.base import EmbeddedReducer
from featsift.reducers.embedded.likelihoods import (
    LinearSolution,
    solve_least_squares,
    solve_logistic,
)
from featsift.reducers.embedded.term_basis import TermBasis

_MAX_FDR = 0.5
_LEAST_SQUARES_FDR_ROWS = 15
_LOGISTIC_FDR_ROWS = 45
"""The false discovery rate is these rows divided by all rows: as in the BIC, more data raises the
bar. A binary label carries about a third of the information of a number."""
_MAX_TERM_COUNT = 24
_LOOKAHEAD_STEPS = 3
_PROPOSAL_COUNT = 2
_CURVE_PRIOR = 0.3
"""The prior odds of a parabola or a curve against a line."""
_DENSE_PENALTIES = np.logspace(-2, 1.5, 8)
_MIN_SPARSE_ADVANTAGE = -5.0
"""A Bayes factor under about 12 is too weak to justify hundreds of further features."""
_MAX_ELEMENT_COUNT = 500_000
_MIN_SCREENED_COUNT = 150
_MAX_SCREENED_COUNT = 2500


class Term(NamedTuple):
    """A main effect, by its index in the `TermBasis`; or the product of two features."""

    features: tuple[int, ...]
    basis_index: int = -1


@dataclass(frozen=True, kw_only=True)
class _Fit(LinearSolution):
    terms: tuple[Term, ...]
    criterion: float
    """The deviance plus the penalty."""
    design: Array
    """[column, row]"""


class EvidenceSearch:
    """The search for the set of terms with the lowest penalized deviance."""

    def __init__(self, data: LabeledData, candidate_count: int) -> None:
        """`candidate_count` includes the features that screening removed from `data`."""
        target = data.target
        self._basis = basis = TermBasis.from_features(data.features)
        self._squared_columns = basis.columns**2
        self._is_logistic = target.has_softmax_link and target.responses.shape[1] == 1
        self._responses = (
            (target.responses + 1) / 2 if self._is_logistic else 1.0 * target.responses
        )
        # The indicators of several classes sum to a constant.
        self._response_count = max(target.responses.shape[1] - target.has_softmax_link, 1)
        self._sample_size = data.resampling.group_count * target.effective_sample_fraction
        self._weights = (
            target.frequency_weights * self._sample_size / target.frequency_weights.sum()
        )

        fdr_rows = _LOGISTIC_FDR_ROWS if target.has_softmax_link else _LEAST_SQUARES_FDR_ROWS
        fdr = min(fdr_rows / self._sample_size, _MAX_FDR)
        self._log_odds_per_feature = np.log(candidate_count / fdr)
        tail = min(3 * fdr / candidate_count, fdr)
        freedoms = (basis.term_stops - basis.term_starts) * self._response_count
        priors = np.where(basis.term_is_simplest, 1.0, _CURVE_PRIOR)
        self._term_penalties = chdtri(freedoms, tail * priors) - chdtri(1, tail)
        self._product_penalty = chdtri(self._response_count, tail) - chdtri(1, tail)
        self._empty_fit = self._fit((), np.zeros(self._responses.shape))

    def _get_columns(self, term: Term) -> Array:
        basis = self._basis
        if len(term.features) == 1:
            return basis.columns[
                basis.term_starts[term.basis_index] : basis.term_stops[term.basis_index]
            ]
        return (
            basis.factors[list(term.features)].prod(axis=0, keepdims=True)
            / len(self._weights) ** 0.5
        )

    def _compute_penalty(self, terms: tuple[Term, ...]) -> float:
        """The k-th feature must pass Benjamini and Hochberg's threshold for k discoveries."""
        count = len(_list_features(terms))
        # -1.5 converts 2 ln(1 / p) to the chi-squared quantile at usual p-values.
        penalty = count * (2 * self._log_odds_per_feature - 1.5) - 2 * gammaln(count + 1)
        main_effects = {term.features[0] for term in terms if len(term.features) == 1}
        for term in terms:
            if len(term.features) == 1:
                penalty += self._term_penalties[term.basis_index]
            else:  # a product has no degree of freedom to spare for features that are paid for
                shared_count = len(main_effects.intersection(term.features))
                penalty += self._product_penalty + 2 * np.log(count) + 5 * shared_count - 1
        return float(penalty)

    def _fit(self, terms: tuple[Term, ...], start: Array) -> _Fit:
        """Return the fit of `terms`. An iterative fit begins at the linear predictor `start`."""
        row_count = len(self._weights)
        intercept = np.full((1, row_count), row_count**-0.5)
        design = np.vstack([intercept, *map(self._get_columns, terms)])
        if self._is_logistic:
            solution = solve_logistic(design, self._responses, self._weights, start)
        else:
            solution = solve_least_squares(
                design, self._responses, self._weights, self._response_count
            )
        criterion = round(solution.deviance + self._compute_penalty(terms), 4)
        return _Fit(terms=terms, criterion=criterion, design=design, **vars(solution))

    def _score_main_effects(self, fit: _Fit) -> Array:
        """Return each main effect's score statistic given `fit`, less its own penalty."""
        basis, curvatures = self._basis, fit.curvatures.astype(np.float32)
        whitened = solve_triangular(
            fit.factor, fit.design * fit.curvatures, lower=True, check_finite=False
        )
        products = basis.columns @ np.vstack([fit.residuals.T, whitened]).astype(np.float32).T
        products *= products
        response_count = fit.residuals.shape[1]
        totals = self._squared_columns @ curvatures
        variances = totals - products[:, response_count:].sum(axis=1)
        statistics = products[:, :response_count].sum(axis=1) / np.maximum(variances, 1e-30)
        sums = np.cumsum(np.append(0.0, np.where(variances > 1e-3 * totals, statistics, 0.0)))
        return (sums[basis.term_stops] - sums[basis.term_starts] - self._term_penalties).round(3)

    def _propose_products(self, fit: _Fit, features: Array) -> list[Term]:
        """Return the best products of one of `features` with any feature."""
        factors, residuals = self._basis.factors, fit.residuals.astype(np.float32)
        left = factors[features]
        statistics = sum(((left * residual) @ factors.T) ** 2 for residual in residuals.T)
        statistics /= (left**2 * fit.curvatures.astype(np.float32)) @ (factors**2).T + 1e-6
        statistics[np.arange(len(features)), features] = 0.0
        partners = statistics.argmax(axis=1)
        best = np.argsort(-statistics.max(axis=1).round(2), kind="stable")[:_PROPOSAL_COUNT]
        return [Term(tuple(sorted((int(features[index]), int(partners[index]))))) for index in best]

    def _add_term(
        self, fit: _Fit, tries_all_products: bool = False, exact_count: int = _PROPOSAL_COUNT
    ) -> _Fit | None:
        """Return the best fit with one more term, or with a more flexible main effect."""
        basis, selected = self._basis, np.array(_list_features(fit.terms), np.int64)
        scores = self._score_main_effects(fit)
        scores[[term.basis_index for term in fit.terms if len(term.features) == 1]] = -np.inf
        scores[np.isin(basis.term_features, selected)] += self._log_odds_per_feature
        best = np.argsort(-scores, kind="stable")[:exact_count].tolist()
        proposals = [Term((int(basis.term_features[index]),), index) for index in best]
        partners = np.arange(len(basis.factors)) if tries_all_products else selected
        if len(partners) and len(basis.factors) > 1:
            proposals += self._propose_products(fit, partners)[
                : exact_count if tries_all_products else 1
            ]
        fits = (
            self._fit(
                (*(old for old in fit.terms if old.features != term.features), term),
                fit.linear_predictor,
            )
            for term in dict.fromkeys(proposals)
            if term not in fit.terms and len(set(term.features)) == len(term.features)
        )
        return min(fits, key=_get_criterion, default=None)

    def _remove_term(self, fit: _Fit, term: Term) -> _Fit:
        return self._fit(
            tuple(other for other in fit.terms if other != term), fit.linear_predictor / 2
        )

    def _compute_wald_statistics(self, fit: _Fit) -> Array:
        """Return, per term, about how much the deviance rises without it."""
        covariance = cho_solve((fit.factor, True), np.eye(len(fit.factor)), check_finite=False)
        statistics, start = [], 1
        for term in fit.terms:
            span = slice(start, start := start + len(self._get_columns(term)))
            values = fit.coefficients[span]
            statistics.append((values * np.linalg.solve(covariance[span, span], values)).sum())
        return np.array(statistics)

    def _prune_terms(self, fit: _Fit, max_criterion: float) -> _Fit:
        """Remove earlier terms that later ones replace, while that beats `max_criterion`."""
        while len(fit.terms) > 1:
            penalties = [
                self._compute_penalty(fit.terms[:index] + fit.terms[index + 1 :])
                for index in range(len(fit.terms) - 1)
            ]
            changes = (
                self._compute_wald_statistics(fit)[:-1]
                + penalties
                - self._compute_penalty(fit.terms)
            )
            if changes.min() > 0:
                break
            smaller = self._remove_term(fit, fit.terms[changes.argmin()])
            if smaller.criterion >= min(fit.criterion, max_criterion):
                break
            fit = smaller
        return fit

    def find_best_fit(self) -> _Fit:
        fit = best = self._empty_fit
        failure_count = 0
        while failure_count <= _LOOKAHEAD_STEPS and len(fit.terms) < _MAX_TERM_COUNT:
            # Two features that matter only together are searched for once the others are in.
            larger = self._add_term(fit, tries_all_products=failure_count == 1)
            if larger is None or 2 * len(larger.design) > self._sample_size:
                break
            fit = self._prune_terms(larger, best.criterion)
            failure_count = 0 if fit.criterion < best.criterion else failure_count + 1
            best = min(best, fit, key=_get_criterion)
        for term in best.terms[: _MAX_TERM_COUNT // 2]:  # an early term may be a correlated proxy
            if term in best.terms:
                smaller = self._remove_term(best, term)
                best = min(
                    best,
                    smaller,
                    self._add_term(smaller, exact_count=1) or best,
                    key=_get_criterion,
                )
        return best

    def compute_sparse_advantage(self) -> float:
        """Return twice the log Bayes factor of the best fit over a ridge fit of all features."""
        factors = self._basis.factors.astype(np.float64)
        eigenvalues, vectors = eigh(factors.T @ factors / len(factors), check_finite=False)
        squares = ((vectors.T @ (self._responses - self._responses.mean(axis=0))) ** 2).sum(axis=1)
        inflations = 1 + np.maximum(eigenvalues, 0.0) / _DENSE_PENALTIES[:, None]
        deviances = len(squares) * np.log((squares / inflations).sum(axis=1) / squares.sum())
        deviances += np.log(inflations).sum(axis=1)
        dense_gain = -deviances.min() * self._response_count * self._sample_size / len(squares)
        return self._empty_fit.criterion - self.find_best_fit().criterion - max(dense_gain, 0.0)

    def rank_features(self) -> Ranking:
        """Return the selected features by evidence, then the others by what they would add."""
        fit, basis = self.find_best_fit(), self._basis
        scores = np.zeros(len(basis.factors))
        is_simplest = basis.term_is_simplest
        np.maximum.at(
            scores, basis.term_features[is_simplest], self._score_main_effects(fit)[is_simplest]
        )
        is_selected = np.isin(np.arange(len(scores)), _list_features(fit.terms))
        scores[is_selected] = 0.0
        for term, statistic in zip(fit.terms, self._compute_wald_statistics(fit), strict=True):
            scores[list(term.features)] += statistic
        scores = scores.round(2)
        return Ranking(np.lexsort((-scores, ~is_selected)), scores, int(is_selected.sum()))


def _get_criterion(fit: _Fit) -> float:
    return fit.criterion


def _list_features(terms: tuple[Term, ...]) -> list[int]:
    return list(dict.fromkeys(feature for term in terms for feature in term.features))


def _get_screened_count(row_count: int) -> int:
    return int(np.clip(_MAX_ELEMENT_COUNT // row_count, _MIN_SCREENED_COUNT, _MAX_SCREENED_COUNT))


def _build_search(data: LabeledData) -> tuple[EvidenceSearch, Array]:
    """Return the search over the features that pass screening, and their indices."""
    indices = screen_features(data.features, data.target, _get_screened_count(len(data.target)))
    return EvidenceSearch(data.select_features(indices), len(data.features)), indices


class EvidenceSelection(EmbeddedReducer):
    """Runs `EvidenceSearch` on the features that pass univariate screening."""

    name = "evidence"
    summary = "Keeps the features whose lines, curves or products add significantly to the others"
    target_kinds = ALL_TARGET_KINDS
    has_stopping_rule = True

    def estimate_seconds(self, shape: ProblemShape) -> float:
        count = min(shape.feature_count, _get_screened_count(shape.row_count))
        return 0.03 + shape.row_count * (2e-5 + 3e-7 * count * shape.output_count**0.5)

    def is_auto_subset_sufficient(self, data: LabeledData) -> bool:
        """Return False for regression, where a fold has enough power for cross-validation."""
        if not data.target.has_softmax_link:
            return False
        search, _ = _build_search(data)
        return search.compute_sparse_advantage() >= _MIN_SPARSE_ADVANTAGE

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        feature_count = len(data.features)
        search, indices = _build_search(data)
        ranking = search.rank_features()
        scores = np.zeros(feature_count)
        scores[indices] = ranking.scores
        order = np.concatenate(
            [indices[ranking.order], np.setdiff1d(np.arange(feature_count), indices)]
        )
        return Ranking(order, scores, ranking.auto_feature_count)
