"""The paragraph that describes a run for the methods section of a paper."""

from featsift.errors import format_count, format_names
from featsift.report.feature_list import get_covariate_names
from featsift.report.formatting import (
    format_data_shape,
    format_interval,
    format_metric_name,
    truncate_text,
)
from featsift.report.method_descriptions import (
    PREPROCESSING_STATEMENT,
    describe_cross_validation,
    describe_learners,
    describe_methods,
)
from featsift.report.run import text
from featsift.results.run import RunResult, ValidationSummary

_LOSS_NAMES = {"r2": "squared error", "rmse": "squared error", "mae": "absolute error"}


def build_methods_paragraph(result: RunResult) -> str:
    validation = result.validation
    loss_name = _LOSS_NAMES.get(result.metric, "calibrated Brier loss")
    sentences = [
        f"We analysed {truncate_text(result.data.name)} ({format_data_shape(result)}) with "
        f"featsift {result.versions['featsift']}.",
        _describe_reduction(result),
        describe_learners(result.data, (curve.learner for curve in result.curves)),
        f"In all, {format_count(validation.n_candidates, 'candidate')}, including those with all "
        f"features, entered {describe_cross_validation(validation)} (seed {validation.seed}).",
        PREPROCESSING_STATEMENT,
        f"The smallest candidate whose {loss_name} was within a tolerance of the best was "
        "selected, with a selection penalty on the more complex of the default methods.",
        _describe_estimation(validation),
        _describe_outcome(result),
    ]
    if result.given:
        sentences.append("Features were ranked by what they add to the forced features.")
        sentences.append(text.describe_forced_features(result))
    if text.format_significant_count(result):
        covariates = get_covariate_names(result)
        sentences.append(
            "Each feature was tested against the target by a rank, chi-squared or exact test"
            + (f", adjusted for {format_names(covariates, 20)}" if covariates else "")
            + ", with Benjamini and Hochberg's correction over all features."
        )
    if result.choice.log_scale:
        sentences.append(
            "The model was fitted to the target's logarithm, and scored on the original scale."
        )
    if residuals := result.residuals:
        sentences.append(
            f"The model's {residuals.coverage:.0%} prediction intervals are cross-conformal, from "
            "the out-of-fold residuals."
        )
    if horizon := text.format_horizon(result):
        sentences.append(f"The estimate's interval is a prediction interval for {horizon}.")
    if result.nested:
        nested_estimate = format_interval(result, result.nested.estimate)
        sentences.append(f"Nested cross-validation of the whole procedure gave {nested_estimate}.")
    if (stability := result.stability) and stability.index is not None:
        sentences.append(
            f"Nogueira's stability index of the selection was {stability.index:.2f} over "
            f"{stability.resamples} subsamples of the rows."
        )
    return " ".join(sentences)


def _describe_reduction(result: RunResult) -> str:
    reducers = [curve.reducer for curve in result.curves if curve.reducer != "none"]
    sizes = [size.n_features for size in result.tradeoff if size.level != "all"]
    if not (reducers and sizes):
        return "No reduction was tried."
    size_range = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
    methods = describe_methods(result.data, reducers)
    return f"Features were reduced by {methods} to a size of {size_range}."


def _describe_estimation(validation: ValidationSummary) -> str:
    if validation.method == "given-split":
        return (
            f"Performance was measured on {format_count(validation.n_test_rows, 'test row')} that "
            "took no part in model selection, with bootstrap confidence intervals."
        )
    return (
        "Performance estimates were corrected for selection bias by bootstrapping the out-of-fold "
        "predictions (Tsamardinos, Greasidou and Borboudakis, 2018)."
    )


def _describe_outcome(result: RunResult) -> str:
    metric = format_metric_name(result)
    estimate = text.format_estimate(result)
    if not text.has_signal(result):
        return (
            "No candidate did clearly better than the dummy baseline; the estimated "
            f"{metric} was {estimate}."
        )
    outcome = (
        f"The final model was {text.describe_model(result.choice)}, using "
        f"{text.format_selected_count(result)}. Its estimated {metric} was {estimate}. "
        f"{text.describe_reference_scores(result)}"
    )
    if not text.has_reduced_candidates(result):
        return outcome
    gain = format_interval(result, result.gain, signed=True)
    return f"{outcome} The gain in {metric} from reduction was {gain}."
