"""The labels and sentences that describe the result of `run`."""

from dataclasses import dataclass

from msgspec import UNSET

from featsift.errors import format_count, format_names
from featsift.report.formatting import (
    format_folds,
    format_interval,
    format_interval_bounds,
    format_metric_name,
    format_score,
    get_format_spec,
    get_metric_sign,
    get_score_scale,
)
from featsift.results.run import (
    MIN_STABILITY_INDEX,
    Q_VALUE_THRESHOLD,
    RunResult,
    SelectedConfiguration,
    TradeoffPoint,
    ValidationSummary,
)
from featsift.stats.intervals import Interval
from featsift.stats.metrics import METRICS

_MIN_FEATURES_FOR_OUTLIER_COUNT = 500
_MIN_STABLE_INDEX = 0.75
# These three are fractions of the score's scale.
_MIN_NOTABLE_SIGNAL = 0.05
_MAX_SMALL_LOSS = 0.01
_MIN_DISPLAYED_LOSS = 0.0005
_UNITS_PER_DAY = {"year": 1 / 365.25, "day": 1, "hour": 24, "minute": 1440, "second": 86_400}
_TEXT_REPRESENTATIONS = {
    "words": "words",
    "words+pairs": "words and bigrams",
    "words+pairs+characters": "words, bigrams, and character n-grams [in brackets]",
}


@dataclass(frozen=True)
class ScoreCard:
    label: str
    value: str
    detail: str
    """The interval's bounds, or a description of the model if there is no interval."""


@dataclass(frozen=True)
class SizeSuggestion:
    sentence: str
    option: str
    """The command-line option that selects the size."""


def has_signal(result: RunResult) -> bool:
    return result.verdict != "no-signal"


def has_reduced_candidates(result: RunResult) -> bool:
    return any(size.reducer != "none" for size in result.tradeoff)


def get_selected_size(result: RunResult) -> TradeoffPoint | None:
    """Return the entry of `result.tradeoff` at the subset size of the selected configuration."""
    return next((size for size in result.tradeoff if size.level == result.choice.level), None)


def format_size(size: TradeoffPoint) -> str:
    count = format_count(size.n_features, size.unit)
    return f"all {count}" if size.reducer == "none" else count


def format_interval_name(result: RunResult) -> str:
    return f"95% {'prediction' if result.horizon else 'confidence'} interval"


def format_estimate(result: RunResult) -> str:
    """Return `0.858 (95% confidence interval 0.812 to 0.904)`."""
    value = format_score(result, result.estimate.value)
    bounds = format_interval_bounds(result, result.estimate)
    return f"{value} ({format_interval_name(result)} {bounds})"


def build_score_cards(result: RunResult) -> list[ScoreCard]:
    """Return the main scores, starting with that of the recommended model."""

    def build_card(label: str, interval: Interval, signed: bool = False) -> ScoreCard:
        value = format_score(result, interval.value, signed)
        return ScoreCard(label, value, format_interval_bounds(result, interval, signed))

    cards = [build_card("All features", result.all_features)]
    if result.choice.reducer != "none":
        cards.insert(0, build_card("Recommended", result.estimate))
    elif has_reduced_candidates(result):
        label = "With components" if result.adds_components else "Best reduction"
        cards.append(build_card(label, result.reduced))
    if not has_signal(result):
        cards.append(ScoreCard("Saved model", format_score(result, result.estimate.value), "dummy"))
    elif has_reduced_candidates(result):
        label = "Component gain" if result.adds_components else "Reduction gain"
        cards.append(build_card(label, result.gain, signed=True))
    if result.nested:
        cards.append(build_card("Nested CV", result.nested.estimate))
    baseline_card, *auc_cards = _build_reference_cards(result)
    return [cards[0], baseline_card, *cards[1:], *auc_cards]


def _build_reference_cards(result: RunResult) -> list[ScoreCard]:
    """Return the score of the dummy baseline and, for a binary target, the AUC."""
    baseline = result.guessing if result.baseline is UNSET else result.baseline
    strategy = "ignores the features"
    if not (result.data.quantity or result.data.multi_label):
        is_decision = METRICS[result.metric].input_kind == "decisions"
        strategy = "always the majority class" if is_decision else "always the class rates"
    cards = [ScoreCard("Dummy baseline", format_score(result, baseline), strategy)]
    if (auc := result.auc) and result.metric != "auc" and has_signal(result):
        cards.append(ScoreCard("AUC", f"{auc.value:.3f}", f"{auc.low:.3f} to {auc.high:.3f}"))
    return cards


def describe_reference_scores(result: RunResult) -> str:
    """Return the score of the dummy baseline and the AUC as sentences."""
    cards = _build_reference_cards(result)
    return " ".join(f"{card.label}: {card.value} ({card.detail})." for card in cards)


def format_selected_count(result: RunResult) -> str:
    """Return `15 of 3,038 features`, or `10 components of 217 features`."""
    choice = result.choice
    if not choice.n_components:
        return f"{choice.n_features:,} of {format_count(result.n_features, 'feature')}"
    components = format_count(choice.n_components, "component")
    if result.adds_components:
        return f"all {choice.n_features:,} features plus {components}"
    return f"{components} of {choice.n_features:,} features"


def describe_verdict(result: RunResult) -> tuple[str, str]:
    """Return the recommendation and its reason."""
    if not has_signal(result):
        return "No signal was found.", _describe_missing_signal(result)
    metric = format_metric_name(result)
    gain = result.gain.value
    verb = "raises" if get_metric_sign(result) > 0 else "lowers"
    improvement = f"{verb} {metric} by about {format_score(result, gain)}"
    keep_selected = f"Keep {format_selected_count(result)}."
    keep_all = "Keep all features."
    if result.adds_components:
        if result.verdict == "reduce-helps":
            return keep_selected, f"Adding them {improvement}."
        reason = f"Adding components brings no clear gain in {metric}."
        return keep_selected if result.choice.n_components else keep_all, reason
    if result.verdict == "reduce-helps" and result.gain.low > 0:
        return keep_selected, f"Reduction {improvement}."
    if result.verdict in ("reduce-helps", "reduce-is-free"):
        return keep_selected, _describe_reduction_loss(result)
    reason = f"The best reduction costs about {format_score(result, -gain)} in {metric}."
    if gain >= 0:  # The test rows of a predefined split can contradict the search.
        reason = "No reduction scored as well in the search."
    if result.choice.reducer != "none":
        return f"Within your limit, keep {format_selected_count(result)}.", reason
    return keep_all, reason if has_reduced_candidates(result) else "No smaller subset was tried."


def _describe_missing_signal(result: RunResult) -> str:
    sign = get_metric_sign(result)
    dummy_score = result.estimate.value
    if sign > 0:
        best_bound = max(result.reduced.high, result.all_features.high)
    else:
        best_bound = min(result.reduced.low, result.all_features.low)
    if sign * (best_bound - dummy_score) < _MIN_NOTABLE_SIGNAL * get_score_scale(result):
        return "No candidate beats the dummy baseline."
    return (
        f"But there are too few rows to rule one out: {format_metric_name(result)} could be as "
        f"{'high' if sign > 0 else 'low'} as {format_score(result, best_bound)}, against "
        f"{format_score(result, dummy_score)} for the dummy model."
    )


def _describe_reduction_loss(result: RunResult) -> str:
    metric = format_metric_name(result)
    scale = get_score_scale(result)
    loss = -result.gain.value
    max_loss = -result.gain.low
    tolerance = (
        METRICS[result.metric].default_tolerance if result.tolerance is UNSET else result.tolerance
    )
    # The test rows of a predefined split can contradict the search.
    if loss > tolerance + 1e-6 * scale:
        return (
            f"The test rows put the cost at {format_score(result, loss)} in {metric}, and up to "
            f"{format_score(result, max_loss)}."
        )
    if max_loss <= tolerance:
        return f"Reduction costs at most {float(f'{tolerance:.3g}'):,g} in {metric}."
    is_displayed = loss >= _MIN_DISPLAYED_LOSS * scale
    amount = f"about {format_score(result, loss)}" if is_displayed else "nothing"
    return (
        f"Reduction is estimated to cost {amount} in {metric}, though the data cannot rule out a "
        f"loss of {format_score(result, max_loss)}."
    )


def describe_evidence(result: RunResult) -> str:
    """Return a sentence with the estimate, its interval and the score of the alternative."""
    metric = format_metric_name(result)
    all_features_score = format_score(result, result.all_features.value)
    if not has_signal(result):
        return (
            f"The saved model is a dummy model, with {metric} of "
            f"{format_score(result, result.estimate.value)}; all features gave "
            f"{all_features_score}. Check the target column, or collect more rows or other "
            "features."
        )
    rows = format_horizon(result) or "new rows"
    expectation = f"On {rows}, expect {metric} of {format_estimate(result)}"
    if result.choice.reducer != "none":
        return f"{expectation}, against {all_features_score} with all features."
    if not has_reduced_candidates(result):
        return f"{expectation}."
    alternative = "components added" if result.adds_components else "the best reduction"
    return (
        f"{expectation}, against {format_score(result, result.reduced.value)} with {alternative}."
    )


def suggest_smaller_size(result: RunResult) -> SizeSuggestion | None:
    """Suggest the smallest size with a small loss, or else the smaller size with the least."""
    selected = get_selected_size(result)
    sizes = [size for size in result.tradeoff if selected and size.n_features < selected.n_features]
    if not sizes:
        return None
    scale = get_score_scale(result)
    least_loss_size = min(sizes, key=lambda size: size.cost.value)
    small_loss_sizes = (size for size in sizes if size.cost.value <= _MAX_SMALL_LOSS * scale)
    size = next(small_loss_sizes, least_loss_size)
    amount = "almost nothing"
    if size.cost.value >= _MIN_DISPLAYED_LOSS * scale:
        amount = f"about {format_score(result, size.cost.value)}"
    sentence = f"Reducing to {format_size(size)} costs {amount} in {format_metric_name(result)}"
    if size.cost.high >= _MIN_DISPLAYED_LOSS * scale:
        sentence += f", though it could cost up to {format_score(result, size.cost.high)}"
    flag = "--max-features" if size.unit == "feature" else "--levels"
    return SizeSuggestion(f"{sentence}.", f"{flag} {size.n_features}")


def describe_decision_rule(result: RunResult) -> str:
    """Return what the model predicts, or "" if that is the most probable class."""
    if residuals := result.residuals:
        transform = ", fitted on a log scale" if result.choice.log_scale else ""
        half_width = format(residuals.half_width, get_format_spec(result, "mae"))
        return (
            f"a value{transform}, with a {residuals.coverage:.0%} prediction interval of "
            f"typically ±{half_width}"
        )
    if not (decision := result.decision):
        return ""
    default_threshold = 0.5 if result.data.multi_label else 1 / len(decision.cutoffs)
    if all(abs(threshold - default_threshold) < 1e-5 for threshold in decision.cutoffs.values()):
        return ""
    if decision.positive is not None:
        return f"{decision.positive!r} from a probability of {decision.threshold:.3g}"
    if result.data.multi_label:
        return "each label by its own probability threshold"
    return "the class that is most probable relative to its prior"


def describe_forced_features(result: RunResult) -> str:
    """Return the score of the forced features alone, and the gain from the selected ones."""
    if not (forced := result.given):
        return ""
    sentence = (
        f"With {format_names(forced.names)} alone, {format_metric_name(result)} is "
        f"{format_interval(result, forced.alone)}."
    )
    if not has_signal(result):
        return sentence
    return f"{sentence} The selection adds {format_interval(result, forced.added, signed=True)}."


def format_significant_count(result: RunResult) -> str:
    """Return how many selected features have a significant q-value, or "" if none was tested."""
    q_values = [feature.q_value for feature in result.features if feature.q_value is not None]
    if not q_values:
        return ""
    significant_count = sum(q_value <= Q_VALUE_THRESHOLD for q_value in q_values)
    return f"{significant_count:,} of these {len(q_values):,}, at q <= {Q_VALUE_THRESHOLD}"


def describe_stability(result: RunResult) -> str:
    if not result.stability or (index := result.stability.index) is None:
        return ""
    interpretation = "Trust the features with the highest selection frequency."
    if index >= _MIN_STABLE_INDEX:
        interpretation = "Other samples select much the same features."
    elif index < MIN_STABILITY_INDEX:
        interpretation = "Other samples select other features, so interpret this list with caution."
    return (
        f"The stability index is {index:.2f}, where 1 is the same selection every time and 0 is "
        f"chance. {interpretation}"
    )


def describe_outlier_count(result: RunResult) -> str:
    """Return how to interpret the Outlier Count, or why it says little about this data."""
    if result.data.quantity:
        return "Here that is information on whether the target is above its median."
    if result.n_features < _MIN_FEATURES_FOR_OUTLIER_COUNT:
        return (
            "It was devised for thousands of words, and says little about "
            f"{format_count(result.n_features, 'feature')}."
        )
    if not result.outlier_count:
        return "No feature stands out from the rest."
    return "The fewer they are, the more aggressive feature selection tends to help."


def describe_model(choice: SelectedConfiguration) -> str:
    """Return the learner, its hyperparameters and the reducer of `choice`."""
    if not choice.n_features:
        return "always the mean" if choice.learner == "mean" else "always the majority class"
    hyperparameters = ", ".join(
        f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in choice.settings.items()
        if f":{name}=" not in choice.learner
    )
    learner = f"{choice.learner} ({hyperparameters})" if hyperparameters else choice.learner
    if choice.reducer == "none":
        return f"{learner} on all features"
    if choice.n_components:
        return f"{learner} on {choice.reducer} components ({choice.variance:.0%} of variance)"
    weighting = ", weighted by their scores" if choice.weighting else ""
    return f"{learner} on features selected by {choice.reducer}{weighting}"


def describe_text_representation(result: RunResult) -> str:
    description = _TEXT_REPRESENTATIONS.get(result.choice.terms or "", "")
    for size in result.tradeoff:
        if size.reducer == "none" and size.terms != result.choice.terms:
            terms = f"{size.n_features:,} {size.terms}"
            return f"{description}; the score for all features is of {terms}"
    return description


def describe_validation(validation: ValidationSummary) -> str:
    if validation.method == "given-split":
        return f"the {format_count(validation.n_test_rows, 'test row')} that were held out"
    repeats = f"{validation.repeats} x " if validation.repeats > 1 else ""
    scheme = repeats + format_folds(validation.folds, validation.split_by)
    if validation.n_searched_rows:
        scheme += f" on a sample of {validation.n_searched_rows:,} rows"
    if validation.n_confirming_rows:
        return f"{validation.n_confirming_rows:,} held-out rows, after {scheme}"
    candidates = format_count(validation.n_candidates, "candidate")
    return f"{scheme}, bias-corrected over {candidates}"


def format_horizon(result: RunResult) -> str:
    """Return `the next 720 rows (about 15 days)`, or "" if `result` has no horizon."""
    if not (horizon := result.horizon):
        return ""
    rows = f"the next {format_count(horizon.n_rows, 'row')}"
    if horizon.days:
        return f"{rows} (about {_format_duration(horizon.days)})"
    if horizon.n_time_steps < horizon.n_rows:
        return f"{rows} ({format_count(horizon.n_time_steps, 'time step')})"
    return rows


def _format_duration(days: float) -> str:
    """Use the largest unit that `days` contains at least twice."""
    for name, units_per_day in _UNITS_PER_DAY.items():
        if days * units_per_day >= 2:
            return format_count(round(days * units_per_day), name)
    return f"{days * _UNITS_PER_DAY['second']:.2g} seconds"
