"""Linear decision functions and the conversion of their margins to class scores."""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array, Matrix
from featsift.learners.base import DisplayNames
from featsift.serialization import storable

REST_CLASS = -1
SINGLE_OUTPUT_PAIRS = np.array([[0, REST_CLASS]])
"""The class pairs of a regression model, whose only margin is its score."""


def build_class_pairs(class_count: int, pairwise: bool) -> Array:
    """Return rows of (positive class, negative class). The latter may be `REST_CLASS`."""
    if pairwise or class_count == 2:
        return np.column_stack(np.tril_indices(class_count, -1))
    return np.column_stack([np.arange(class_count), np.full(class_count, REST_CLASS)])


def compute_class_scores(margins: Array, class_pairs: Array) -> Array:
    """Return scores [..., class], each class's minimum over `margins` [..., class pair]."""
    if class_pairs[0, 1] == REST_CLASS:
        return margins
    scores = np.full((*margins.shape[:-1], class_pairs.max() + 1), np.inf)
    for pair_index, (positive_class, negative_class) in enumerate(class_pairs):
        np.minimum(
            scores[..., positive_class], margins[..., pair_index], out=scores[..., positive_class]
        )
        np.minimum(
            scores[..., negative_class], -margins[..., pair_index], out=scores[..., negative_class]
        )
    return scores


@storable("linear", formerly={"sides": "class_pairs"})
@dataclass(frozen=True)
class LinearModel:
    """One linear decision function per row of `class_pairs`."""

    weights: Array
    """The coefficients [class pair, input]."""
    biases: Array
    class_pairs: Array

    def predict_scores(self, inputs: Matrix) -> Array:
        return compute_class_scores(inputs @ self.weights.T + self.biases, self.class_pairs)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        lines = ["Weights on the scaled inputs, largest first."]
        for label in range(len(names.classes) == 2, len(names.classes)):
            signs = 1.0 * (self.class_pairs[:, 0] == label) - (self.class_pairs[:, 1] == label)
            weights = signs @ self.weights / np.abs(signs).sum()
            negative_name = names.classes[0] if len(names.classes) == 2 else "the others"
            comparison = f" (+) against {negative_name} (-)" if len(names.classes) > 1 else ""
            lines += ["", f"For {names.classes[label]}{comparison}:"]
            top_indices = np.argsort(-np.abs(weights), kind="stable")[:limit]
            lines += [f"  {weights[i]:+9.4f}  {names.inputs[i]}" for i in top_indices]
            if len(weights) > limit:
                lines.append(f"  and {len(weights) - limit:,} smaller")
        return lines
