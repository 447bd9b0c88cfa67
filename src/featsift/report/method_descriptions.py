"""Descriptions of reducers, learners and the protocol, for glossaries and methods paragraphs."""

import re
from collections.abc import Iterable
from typing import Any

from featsift.learners.catalog import LEARNERS
from featsift.reducers.catalog import REDUCERS
from featsift.report.formatting import format_folds, join_distinct
from featsift.results.base import DataDescription
from featsift.results.compare import ComparedDataset
from featsift.results.run import ValidationSummary

PREPROCESSING_STATEMENT = (
    "Imputation, scaling and reduction were fitted on the training rows of each fold."
)


def build_glossary(data: DataDescription, method_specs: Iterable[str]) -> dict[str, str]:
    """Return the catalog's summary of each method, for the target of `data`.

    A stored result may name a method that the catalogs lack, which is omitted.
    """
    catalog: dict[str, Any] = {**REDUCERS, **LEARNERS}
    names = dict.fromkeys(spec.partition(":")[0] for spec in method_specs)
    methods = {name: catalog[name] for name in names if name in catalog}
    if data.quantity:
        methods = {name: method.variant or method for name, method in methods.items()}
    return {name: method.summary for name, method in methods.items()}


def describe_methods(data: DataDescription, method_specs: Iterable[str]) -> str:
    """Return `ig (Information gain, in bits) and chi (Pearson's chi-squared statistic)`."""

    def describe_method(spec: str) -> str:
        summary = "".join(build_glossary(data, [spec]).values())
        first_clause = re.split("[;:]", summary)[0]
        if first_clause.lower() in ("", spec):
            return first_clause or spec
        return f"{spec} ({first_clause})"

    return join_distinct(map(describe_method, method_specs))


def describe_learners(data: DataDescription, learner_specs: Iterable[str]) -> str:
    task = "Regression" if data.quantity else "Classification"
    return f"{task} was by {describe_methods(data, learner_specs)}."


def describe_cross_validation(validation: ValidationSummary | ComparedDataset) -> str:
    repeats = f"{validation.repeats} repeats of " if validation.repeats > 1 else ""
    return repeats + format_folds(validation.folds, validation.split_by)
