"""The final fit of one candidate on all training rows."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from featsift.arrays import Array
from featsift.features.encoding import Encoding
from featsift.features.labeled_data import LabeledData
from featsift.learners.base import PairedInputs, Predictor
from featsift.learners.dummy import get_dummy_learner
from featsift.model.extrapolation import fit_extrapolation
from featsift.model.fit_spec import FitSpec
from featsift.model.pipeline import FittedPipeline
from featsift.search.fit_specs import build_refit_plan
from featsift.search.fold import Fold, Reduction
from featsift.search.plan import Candidate, Plan
from featsift.stats.metrics import Metric
from featsift.targets.regression import RegressionTarget
from featsift.warning_records import WarningRecord


@dataclass(frozen=True)
class RefitResult:
    """A fitted pipeline and the features that it selected."""

    pipeline: FittedPipeline
    feature_indices: Array
    """The features that it reads, best first."""
    scores: Array | None = None
    """The reducer's score for each of them, where it gives one."""
    warning_records: list[WarningRecord] = field(default_factory=list)

    def predict_metric_input(self, metric: Metric, train: LabeledData, test: LabeledData) -> Array:
        """Return the predictions for `test` in the form that `metric` takes."""
        features = test.features.select_features(np.sort(self.feature_indices))
        predictions = self.pipeline.predict(features, train.target)
        return train.target.get_metric_input(metric, predictions, self.pipeline.decision_rule)


def refit_pipeline(data: LabeledData, spec: FitSpec, deadline: float | None = None) -> RefitResult:
    """Fit the reducer and the learner of `spec` on `data`."""
    if spec.pipeline is None:
        return _fit_dummy_model(data, spec)
    plan = build_refit_plan(spec.pipeline, data.target)
    (candidate,) = plan.candidates
    configuration = candidate.configuration
    fold = Fold(data, plan, plan.seed, deadline, configuration.text_representation)
    reduction = fold.fit_reducer(
        configuration.reducer, configuration.learner, [configuration.subset_size]
    )
    if not reduction.select_features(configuration.subset_size).size:
        return _fit_dummy_model(data, spec)
    calibration = spec.calibration_slope, spec.calibration_intercepts
    calibrated_pipeline = FittedPipeline(
        None, None, [], *calibration, decision_rule=spec.decision_rule
    )
    return _add_extrapolation(
        fit_learner(fold, reduction, plan, candidate, calibrated_pipeline), data
    )


def _fit_dummy_model(data: LabeledData, spec: FitSpec) -> RefitResult:
    predictors: list[Predictor] = [
        get_dummy_learner(subproblem).fit(None, subproblem, {}, 0)
        for subproblem in data.target.split_subproblems()
    ]
    pipeline = FittedPipeline(None, None, predictors, 1.0, decision_rule=spec.dummy_decision_rule)
    return RefitResult(pipeline, np.zeros(0, dtype=np.int64))


def _add_extrapolation(fit: RefitResult, data: LabeledData) -> RefitResult:
    if (
        not data.target.has_prediction_intervals
        or fit.feature_indices.min() >= data.features.column_count
    ):
        return fit
    train = data.features.select_features(np.sort(fit.feature_indices))
    extrapolation = fit_extrapolation(
        train, cast(RegressionTarget, data.target), fit.pipeline.linear_encoding
    )
    return replace(fit, pipeline=replace(fit.pipeline, extrapolation=extrapolation))


def fit_learner(
    fold: Fold,
    reduction: Reduction,
    plan: Plan,
    candidate: Candidate,
    calibrated_pipeline: FittedPipeline,
) -> RefitResult:
    """Fit the learner of `candidate`, reusing `calibrated_pipeline`'s calibration and rule."""
    configuration, params = candidate
    selection = reduction.select_features(configuration.subset_size)
    ranked_indices = selection.indices
    sorted_indices = np.sort(ranked_indices)
    scaling = configuration.learner.scaling
    train = reduction.train.select_features(sorted_indices)
    encoding = None
    if scaling:
        weights = reduction.compute_feature_weights(configuration.weighting, scaling)
        weights = None if weights is None else weights[sorted_indices]
        log_offsets = (
            None
            if reduction.log_offsets is None
            else reduction.log_offsets[sorted_indices[: train.column_count]]
        )
        encoding_options = plan.get_encoding_options(
            scaling, is_log_target=fold.target.log_transform is not None
        )
        encoding = Encoding.fit(train, encoding_options, weights, log_offsets)
    inputs = encoding.transform(train) if encoding else train
    if configuration.learner.takes_paired_inputs:
        inputs = PairedInputs(train, inputs)
    predictors = [
        (configuration.learner if subproblem.has_variance else get_dummy_learner(subproblem)).fit(
            inputs, subproblem, params, train.term_count
        )
        for subproblem in fold.subproblems
    ]
    pipeline = replace(
        calibrated_pipeline,
        encoding=encoding,
        predictors=predictors,
        log_transform=fold.target.log_transform,
    )
    if reduction.components:
        projection = reduction.components.projection.truncate_components(
            selection.size - len(reduction.forced_indices)
        )
        pipeline = replace(
            pipeline, components=replace(reduction.components, projection=projection)
        )
        return RefitResult(pipeline, fold.feature_indices, None, reduction.ranking.warning_records)
    scores = np.full(len(reduction.train), np.nan)
    scores[reduction.selectable_indices] = reduction.ranking.scores
    return RefitResult(
        pipeline,
        fold.feature_indices[ranked_indices],
        scores[ranked_indices] if configuration.reducer else None,
        reduction.ranking.warning_records,
    )
