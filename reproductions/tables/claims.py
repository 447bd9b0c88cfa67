"""Testable claims from the paper's four conclusions.

Values are percentages, averaged over the learners.
"""

from collections.abc import Iterator

from common import Claim
from tables.results import PCAS, Results

CLEAR_DIFFERENCE = 2.0
"""The accuracy difference, in points, that counts as clear. The paper's differences are larger."""


def check_claims(mail: Results, molecules: Results) -> Iterator[Claim]:
    """Yield each claim with its verdict."""
    for check_conclusion in (_check_wrappers, _check_svm, _check_sensitivity, _check_variance):
        yield from check_conclusion(mail, molecules)


def _check_wrappers(mail: Results, molecules: Results) -> Iterator[Claim]:
    for select_on_all_rows, description in [
        (True, "selected on all rows"),
        (False, "selected inside the folds"),
    ]:
        wrapper_score = molecules.get_wrapper_scores(select_on_all_rows).score.mean()
        ig_score = molecules.get_best_accuracy("ig")
        yield Claim(
            f"1. On molecules the wrapper, {description}, clearly beats IG at its best size",
            "79.4 against 72.8" if select_on_all_rows else "not measured",
            f"{wrapper_score:.1f} against {ig_score:.1f}",
            bool(wrapper_score >= ig_score + CLEAR_DIFFERENCE),
        )
        wrapper = mail.get_wrapper_scores(select_on_all_rows)
        wrapper_score = wrapper.score.mean()
        ig_score = mail.get_ig_accuracy_at_size(wrapper)
        yield Claim(
            f"1. On mail the wrapper, {description}, beats IG at a similar size",
            "99.6 against its Figure 1" if select_on_all_rows else "not measured",
            f"{wrapper_score:.1f} against {ig_score:.1f}",
            bool(wrapper_score > ig_score),
        )
    wrapper_score = mail.get_wrapper_scores(select_on_all_rows=True).score.mean()
    ig_score = mail.get_best_accuracy("ig")
    yield Claim(
        "1. On mail IG at its best size beats the wrapper, even selected on all rows",
        "99.7 against 99.6",
        f"{ig_score:.1f} against {wrapper_score:.1f}",
        bool(ig_score > wrapper_score),
    )


def _check_svm(mail: Results, molecules: Results) -> Iterator[Claim]:
    table = mail.averages.loc[PCAS]
    svm = table.SVM
    other_minimum = table.drop(columns="SVM").min(axis=1)
    yield Claim(
        "2. On mail the SVM is the worst learner on each PCA",
        "99.3, 99.6, 99.5 against at least 99.7, 99.7, 99.6",
        f"{_format_values(svm)} against at least {_format_values(other_minimum)}",
        bool((svm < other_minimum).all()),
    )
    table = molecules.averages.loc[PCAS]
    difference = table.SVM - table.mean(axis=1)
    yield Claim(
        "2. On molecules the SVM beats the learners' mean only on pca3",
        "-1.1, -4.8, +0.9",
        _format_values(difference, "+.1f"),
        (difference > 0).tolist() == [False, False, True],
    )


def _check_sensitivity(mail: Results, molecules: Results) -> Iterator[Claim]:
    means = mail.averages.mean(axis=1)
    deviations = {reducer: mail.get_curves(reducer).mean(axis=1).std() for reducer in means.index}
    yield Claim(
        "3. On mail each PCA beats IG over the sizes, and varies less with the size",
        "99.6, 99.7, 99.6 against 99.2",
        f"{_format_values(means[PCAS])} against {means.ig:.1f}; deviations "
        f"{_format_values(map(deviations.get, PCAS))} against {deviations['ig']:.1f}",
        all(means[pca] > means.ig and deviations[pca] < deviations["ig"] for pca in PCAS),
    )
    means = molecules.averages.mean(axis=1)
    yield Claim(
        "3. On molecules each PCA trails IG over the sizes",
        "64.6, 65.8, 67.9 against 69.0",
        f"{_format_values(means[PCAS])} against {means.ig:.1f}",
        bool((means[PCAS] < means.ig).all()),
    )


def _check_variance(mail: Results, molecules: Results) -> Iterator[Claim]:
    means = mail.averages.mean(axis=1)[PCAS]
    variances = [mail.get_explained_variance(pca)[10] for pca in PCAS[:2]]
    yield Claim(
        "4. On mail ten components of pca1 hold far more variance, yet all three PCAs score alike",
        "variance 75.7 against 15.8; accuracy 99.6, 99.7, 99.6",
        f"variance {variances[0]:.1f} against {variances[1]:.1f}; accuracy {_format_values(means)}",
        bool(variances[0] > 2 * variances[1] and means.max() - means.min() < CLEAR_DIFFERENCE),
    )
    means = molecules.averages.mean(axis=1)[PCAS]
    yield Claim(
        "4. On molecules pca1 and pca2 score alike",
        "64.6, 65.8",
        _format_values(means[:2]),
        bool(abs(means.pca1 - means.pca2) < CLEAR_DIFFERENCE),
    )
    yield Claim(
        "4. On molecules standardising (pca3) scores best",
        "67.9 against at most 65.8",
        f"{means.pca3:.1f} against at most {means[:2].max():.1f}",
        means.idxmax() == "pca3",
    )


def _format_values(values, format_spec: str = ".1f") -> str:
    return ", ".join(format(value, format_spec) for value in values)
