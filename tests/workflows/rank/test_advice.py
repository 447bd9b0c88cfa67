"""Selection advice derived from the Outlier Count."""

import numpy as np
import pytest

import featsift
from featsift.features.counts import ContingencyTables
from featsift.results.base import DataDescription
from featsift.workflows.rank.advice import build_advice


def advise(
    outlier_count=17, row_count=160, word_count=4000, length=240, class_count=2, multi_label=False
):
    """Return the advice for a corpus with `length` distinct words per document."""
    sizes = np.full(class_count, row_count // class_count)
    table = ContingencyTables(np.tile(sizes * length / word_count, (word_count, 1)), sizes)
    classes = {str(label): size for label, size in enumerate(sizes.tolist())}
    return build_advice(
        outlier_count, table, DataDescription("data", None, multi_label, classes, {}, [], [])
    )


@pytest.mark.parametrize(
    ("informative_count", "rates", "expected"),
    [(8, (0.6, 0.02), "gain"), (300, (0.16, 0.02), "loss")],
)
def test_advice_matches_outcome_on_synthetic_text(informative_count, rates, expected):
    """The data has either a few strong words among noise, or many weak ones."""
    rng = np.random.default_rng(0)
    y = np.arange(160) % 2
    probabilities = np.full((160, 4000), 0.06)
    probabilities[:, :informative_count] = np.where(
        y[:, None] == np.arange(informative_count) % 2, *rates
    )
    X = (rng.random(probabilities.shape) < probabilities).astype(float)
    reduced, baseline = featsift.compare(X, y, "ig", "0.5%,all", "svm:C=1", 4).to_dict()["cells"]
    assert advise(featsift.outlier_count(X, y)).expect == expected
    assert ("gain" if reduced["score"] > baseline["score"] else "loss") == expected


@pytest.mark.parametrize(
    ("arguments", "expected_reason"),
    [
        ({"length": 12}, "distinct words per document, and this corpus has 12"),
        ({"row_count": 20_000}, "documents, and this corpus has 20,000"),
        ({"row_count": 60}, "documents, and this corpus has 60"),
        ({"word_count": 1200}, "vocabulary, and this corpus has 1,200"),
        ({"class_count": 4}, "two classes"),
        ({"multi_label": True}, "two classes"),
        ({"outlier_count": 0}, "no word is an outlier"),
    ],
)
def test_advice_abstains_outside_calibrated_range(arguments, expected_reason):
    advice = advise(**arguments)
    assert advice.expect == "unknown"
    assert expected_reason in advice.text
