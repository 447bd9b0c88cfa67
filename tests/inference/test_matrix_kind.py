"""Inference of whether a sparse numeric table is a document-term matrix."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from featsift.features.featurizer import FeatureOptions
from featsift.features.protocol import ExperimentProtocol
from featsift.workflows.preparation import prepare_data, to_dataset

ROW_COUNT = 200


def make_term_counts(rng, mean_length=60, term_count=800):
    frequencies = 1 / np.arange(5, term_count + 5)
    lengths = 1 + rng.lognormal(np.log(mean_length), 0.5, ROW_COUNT).astype(int)
    return rng.multinomial(lengths, frequencies / frequencies.sum())


def make_named_term_presence(rng):
    counts = make_term_counts(rng, term_count=676)
    names = [chr(97 + index // 26) + chr(97 + index % 26) + "s" for index in range(676)]
    return pd.DataFrame((counts > 0).astype(int), columns=names)


def make_amounts(rng, column_count):
    shape = ROW_COUNT, column_count
    return (rng.random(shape) < 0.15) * rng.lognormal(3, 0.6, shape)


def make_one_hot_table(rng):
    indicators = np.eye(80)[rng.integers(80, size=ROW_COUNT)]
    return np.column_stack([rng.integers(1, 80, (ROW_COUNT, 2)), indicators])


TEXT_GENERATORS = {
    "counts": make_term_counts,
    "short documents": lambda rng: make_term_counts(rng, 8, 2000),
    "tf-idf": lambda rng: TfidfTransformer().fit_transform(make_term_counts(rng)).toarray(),
    "named presence": make_named_term_presence,
}
TABLE_GENERATORS = {
    "amounts": lambda rng: make_amounts(rng, 20),
    "wide integer amounts": lambda rng: make_amounts(rng, 200).round(),
    "one-hot": make_one_hot_table,
    "genotypes": lambda rng: rng.binomial(2, rng.uniform(0.01, 0.15, 500), (ROW_COUNT, 500)),
    "fingerprints": lambda rng: (make_term_counts(rng, 45, 1024) > 0).astype(int),
}


def get_feature_kinds(X, protocol=ExperimentProtocol.SEARCH, **options):
    data = to_dataset(X, np.arange(ROW_COUNT) % 2, groups="none", time="none")
    prepared = prepare_data(data, FeatureOptions(**options).with_protocol(protocol))
    return set(prepared.features.get_feature_kinds())


@pytest.mark.parametrize("name", TEXT_GENERATORS)
def test_document_term_matrix_is_text(name):
    assert get_feature_kinds(TEXT_GENERATORS[name](np.random.default_rng(0))) == {"word"}


@pytest.mark.parametrize("name", TABLE_GENERATORS)
def test_sparse_table_is_numeric_in_a_search_and_terms_for_filters(name):
    X = TABLE_GENERATORS[name](np.random.default_rng(0))
    assert get_feature_kinds(X) == get_feature_kinds(sparse.csr_array(X)) == {"numeric"}
    assert get_feature_kinds(X, ExperimentProtocol.RANKING) == {"word"}
    assert get_feature_kinds(X, kind="words") == {"word"}
