"""Prediction of the effect of aggressive feature selection from the Outlier Count.

The thresholds, ranges and success rates come from benchmarks/advice.py, on the TechTC-100 tasks.
"""

from dataclasses import dataclass

from featsift.features.counts import ContingencyTables
from featsift.results.base import DataDescription
from featsift.results.rank import SelectionAdvice

MAX_OUTLIER_COUNT_FOR_GAIN = 29
MIN_OUTLIER_COUNT_FOR_LOSS = 51

# Each task was evaluated with thresholds fitted on tasks that share no category with it.
_ADVICE_TEXTS = {
    "gain": "Expect aggressive selection to help a linear SVM. On TechTC-100 tasks left out of the "
    "calibration, that advice was right for 57 of 63. It is unconfirmed on other corpora, so "
    "measure the gain with run.",
    "loss": "Expect aggressive selection to harm a linear SVM. On TechTC-100 tasks left out of the "
    "calibration, that advice was right for 9 of 11.",
    "unclear": "Aggressive selection may help or harm. It helped a linear SVM on 16 of the 26 "
    "TechTC-100 tasks that got this advice.",
}


@dataclass(frozen=True)
class _CalibratedRange:
    """The range of one statistic over the TechTC-100 tasks, rounded outward to one digit.

    The thresholds do not transfer beyond it. The Outlier Count and the size of a 0.5% subset grow
    with the vocabulary, a short document often contains no word of that subset, and with more
    documents an SVM can use weak words too.
    """

    low: int
    high: int
    unit: str


_DOCUMENT_COUNT_RANGE = _CalibratedRange(100, 200, "documents")
_DOCUMENT_LENGTH_RANGE = _CalibratedRange(100, 500, "distinct words per document")
_VOCABULARY_SIZE_RANGE = _CalibratedRange(2000, 6000, "words in the vocabulary")


def build_advice(
    outlier_count: float, table: ContingencyTables, data: DataDescription
) -> SelectionAdvice:
    """Return the effect of aggressive selection that `outlier_count` predicts, if it applies.

    `table` holds the features that `outlier_count` was computed from.
    """
    if reason := _find_abstention_reason(outlier_count, table, data):
        return SelectionAdvice(f"The count gives no advice here: {reason}.", "unknown")
    expected_effect = classify_outlier_count(outlier_count)
    return SelectionAdvice(_ADVICE_TEXTS[expected_effect], expected_effect)


def classify_outlier_count(outlier_count: float) -> str:
    """Return "gain", "loss" or "unclear" from the thresholds alone."""
    if outlier_count <= MAX_OUTLIER_COUNT_FOR_GAIN:
        return "gain"
    return "loss" if outlier_count >= MIN_OUTLIER_COUNT_FOR_LOSS else "unclear"


def _find_abstention_reason(
    outlier_count: float, table: ContingencyTables, data: DataDescription
) -> str | None:
    """Return why the thresholds do not apply to `data`, or None if they do."""
    is_text = 2 * table.column_count < len(table)
    if not is_text or len(data.classes) != 2 or data.multi_label:
        return "it requires text with two classes"
    for calibrated, value in (
        (_DOCUMENT_COUNT_RANGE, sum(data.classes.values())),
        (_DOCUMENT_LENGTH_RANGE, table.document_frequencies.sum() / table.class_totals.sum()),
        (_VOCABULARY_SIZE_RANGE, len(table.document_frequencies)),
    ):
        if not calibrated.low <= round(value) <= calibrated.high:
            return (
                f"it was calibrated on {calibrated.low:,} to {calibrated.high:,} "
                f"{calibrated.unit}, and this corpus has {round(value):,}"
            )
    return None if outlier_count else "no word is an outlier in information gain"
