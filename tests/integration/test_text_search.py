"""`run` on text, where every token is a term and the search selects the representation."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from support.datasets import make_classification_data, make_documents

import featsift
from featsift.data.table import Table
from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.featurizer import FeatureOptions, fit_featurizer
from featsift.features.nested_subsets import FeatureSubset, NestedSubsets
from featsift.features.protocol import ExperimentProtocol
from featsift.features.sources.terms import TextRepresentation, map_kinds_to_blocks
from featsift.features.sources.tokens import Tokenizer
from featsift.learners.catalog import LEARNERS
from featsift.search.options import parse_search_options
from featsift.search.planner import build_search_plan
from featsift.search.split_evaluation import evaluate_split
from featsift.stats.resampling import Split
from featsift.targets.multiclass import MulticlassTarget
from featsift.workflows.preparation import prepare_data, to_dataset

FILLER = [
    "lamp",
    "chair",
    "kettle",
    "arrived",
    "today",
    "bought",
    "our",
    "new",
    "garden",
    "table",
    "radio",
    "blanket",
]


def make_corpus(phrases_by_class, row_count=120, filler=FILLER, separator=" ", seed=0):
    """Return documents of filler words around one phrase of their class, and the labels."""
    rng = np.random.default_rng(seed)
    labels = np.resize(list(phrases_by_class), row_count)
    texts = [
        separator.join(
            [*rng.choice(filler, 4), rng.choice(phrases_by_class[label]), *rng.choice(filler, 3)]
        )
        for label in labels
    ]
    return texts, labels


def fit_classifier(X, y, **options):
    return featsift.SiftClassifier(effort="quick", **options).fit(X, y)


def get_result_dict(model):
    return model.result_.to_dict()


def count_terms(texts, **options):
    options = FeatureOptions(**{"min_documents": 1} | options).with_protocol(
        ExperimentProtocol.SEARCH
    )
    features = fit_featurizer(Table.from_documents(texts), options)[1]
    return [
        {name: n for name, n in zip(features.names, row, strict=True) if n}
        for row in features.term_matrix.toarray()
    ]


def make_labeled_data(X, y):
    return prepare_data(
        to_dataset(X, y), FeatureOptions().with_protocol(ExperimentProtocol.SEARCH)
    ).train_data


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay $5!!!", ["don", "'", "t", "pay", "$", "5", "!!!"]),
        ("fine :-) bad:( <3", ["fine", ":-)", "bad", ":(", "<3"]),
        ("http://x note:done", ["http", ":", "/", "/", "x", "note", ":", "done"]),
        ("wow😍😍 ❤\ufe0f 🇩🇪", ["wow", "😍", "😍", "❤", "🇩🇪"]),
        ("हिन्दी x東京都y", ["हिन्दी", "x", "東京都", "y"]),
    ],
)
def test_punctuation_and_emoji_are_tokens(text, expected):
    assert Tokenizer(keep_punctuation=True).tokenize(text) == expected


@given(st.lists(st.text("aI1 .:)[_\né東ก😍\u0301\u200d") | st.text(), max_size=8), st.booleans())
def test_encode_documents_matches_tokenize(texts, dotless):
    tokenizer = Tokenizer(True, dotless)
    sequence, pointers, vocabulary = tokenizer.encode_documents(texts)
    actual = [
        [vocabulary[i] for i in token_ids] for token_ids in np.split(sequence, pointers[1:])[:-1]
    ]
    assert actual == [tokenizer.tokenize(text) for text in texts]


@given(st.lists(st.text("ab1 ![", max_size=15), max_size=5))
def test_word_bigram_and_character_counts_match_the_reference(texts):
    def count_reference_terms(text):
        words = re.findall(r"\w+|!{2,3}|\S", text)
        padded = [f"_{word}_" for word in words]
        character_ngrams = [
            w[i : i + n] for w in padded for n in range(2, 6) for i in range(len(w) - n + 1)
        ]
        bigrams = map(" ".join, pairwise(words))
        return Counter([*words, *bigrams, *(f"[{run}]" for run in character_ngrams)])

    texts = [*texts, "a b"]
    assert count_terms(texts) == list(map(count_reference_terms, texts))


def test_unsegmented_scripts_give_word_length_character_ngrams():
    assert count_terms(["很好吃", "ดีมาก"], ngrams=1) == [
        dict.fromkeys(["很", "好", "吃", "很好", "好吃"], 1),
        dict.fromkeys(["ดี", "ีม", "มา", "าก", "ดีม", "ีมา", "มาก", "ดีมา", "ีมาก"], 1),
    ]


def test_turkish_case_folding_distinguishes_dotted_and_dotless_i():
    actual = count_terms(["KIRIK Kırık kırık İYİ iyi"], language="turkish", ngrams=1)
    assert actual == [{"kırık": 3, "iyi": 2}]


def test_stop_words_are_excluded_from_character_ngrams():
    actual = count_terms(["a leak", "甲泄露乙"], stop_words=["leak", "泄露"])
    assert not re.search("[lek泄露]", "".join([*actual[0], *actual[1]]))
    assert {"a", "[_a_]", "甲", "乙"} <= {*actual[0], *actual[1]}


def test_each_term_block_is_normalized_separately():
    texts, labels = make_corpus({"a": ["good"], "b": ["not good"]}, 40)
    features = make_labeled_data([*texts[:-2], "lamp", ""], labels).features
    blocks = map_kinds_to_blocks(features.term_kinds)
    tfidf = TfidfTransformer(sublinear_tf=True)
    weighted_blocks = [
        block_weight**0.5 * tfidf.fit_transform(features.term_matrix[:, blocks == block]).toarray()
        for block, block_weight in enumerate([1, 0.5, 1])
    ]
    encoded = Encoding.fit(features, EncodingOptions()).transform(features).toarray()
    assert encoded == pytest.approx(normalize(np.hstack(weighted_blocks)))


def test_nested_subset_encoding_matches_the_refit_encoding():
    features = make_labeled_data(*make_corpus({"a": ["good"], "b": ["not good"]}, 40)).features
    train = features.take(np.arange(30))
    test = features.take(np.arange(30, 40))
    rng = np.random.default_rng(0)
    order = rng.permutation(len(train))
    weights = rng.uniform(0.5, 1, len(train))
    nested_subsets = NestedSubsets(train, test, order, weights, EncodingOptions())
    for size in (1, 6, 60, len(train)):
        subset = FeatureSubset(nested_subsets, size)
        indices = order[:size]
        encoding = Encoding.fit(train.select_features(indices), EncodingOptions(), weights[indices])
        X_train, X_test = (
            encoding.transform(side.select_features(indices)).toarray() for side in (train, test)
        )
        assert subset.encoded_inputs[1].toarray() == pytest.approx(X_test)
        assert subset.gram_matrices.test == pytest.approx(X_test @ X_train.T)


@pytest.mark.parametrize(("class_count", "C"), [(2, 0.1), (3, 1.0), (12, 3.0)])
def test_the_squared_hinge_svm_matches_liblinear(class_count, C):
    X, y = make_classification_data(150, 60, 10, shift=0.7, class_count=class_count)
    X = sparse.csr_array(normalize(np.where(X > 1, X, 0)))
    model = LEARNERS["svm-squared"].fit(
        X, MulticlassTarget.from_codes(y, class_count), {"C": C}, 60
    )
    reference = LinearSVC(C=C, tol=1e-8, max_iter=100_000, random_state=0).fit(X, y)
    signs = np.where(y[:, None] == np.arange(class_count), 1, -1)[:, -len(model.biases) :]

    def compute_objective(weights, biases):
        hinge = np.maximum(1 - signs * (X @ weights.T + biases), 0)
        return ((weights**2).sum(axis=1) + biases**2) / 2 + C * (hinge**2).sum(axis=0)

    best = compute_objective(reference.coef_, reference.intercept_)
    assert compute_objective(model.weights, model.biases) == pytest.approx(best, rel=0.02)


THAI_FILLER = ["ร้าน", "อาหาร", "ราคา", "วันนี้", "บริการ", "กาแฟ", "ขนม"]


@pytest.mark.parametrize(
    ("phrases_by_class", "options"),
    [
        ({"pos": ["is good"], "neg": ["is not good", "is never good"]}, {}),
        ({"pos": ["😍", ":)"], "neg": ["😡", ":("]}, {}),
        ({"asks": ["?"], "counts": ["5"], "grades": ["b"]}, {}),
        ({"pos": ["อร่อย"], "neg": ["แย่"]}, {"filler": THAI_FILLER, "separator": ""}),
    ],
    ids=["negation", "emoji", "marks", "thai"],
)
@pytest.mark.filterwarnings("ignore:label-copy")
def test_stop_words_punctuation_and_emoji_can_be_selected(phrases_by_class, options):
    model = fit_classifier(*make_corpus(phrases_by_class, **options))
    assert model.score(*make_corpus(phrases_by_class, seed=1, **options)) > 0.97
    assert get_result_dict(model)["choice"]["terms"] == "words"
    assert get_result_dict(model)["choice"]["n_features"] <= 5


@pytest.mark.slow
def test_bigrams_are_selected_if_only_word_order_is_informative(cli):
    phrases_by_class = {"news": ["man bites dog"], "usual": ["dog bites man"]}
    texts, labels = make_corpus(phrases_by_class)
    pd.DataFrame({"text": texts, "label": labels}).to_csv("bites.csv", index=False)
    assert "words and bigrams" in cli("run", "bites.csv", "--repeats", 1, "--out", "r").stdout
    model = featsift.load_model("r/model.featsift")
    assert model.score(*make_corpus(phrases_by_class, seed=1)) == 1
    assert get_result_dict(model)["n_features"] == len(
        make_labeled_data(texts, labels).features.get_feature_indices(TextRepresentation.PAIRS)
    )

    fixed = json.loads(cli("run", "bites.csv", "--ngrams", 1, "--effort", "quick", "--json").stdout)
    assert fixed["verdict"] == "no-signal"


def make_inflected_corpus(seed):
    """Return a corpus in which informative words are unique but share a stem per class."""
    rng = np.random.default_rng(seed)
    suffixes = ["".join(rng.choice(list("bcdfghjklm"), 5)) for _ in range(3000)]
    stems = {"up": "zuvy", "down": "qwox"}
    return make_corpus(
        {label: [stem + suffix for suffix in suffixes] for label, stem in stems.items()}, seed=seed
    )


def test_character_ngrams_are_selected_if_informative_words_are_unique():
    model = fit_classifier(*make_inflected_corpus(0))
    assert get_result_dict(model)["choice"]["terms"] == "words+pairs+characters"
    assert model.score(*make_inflected_corpus(1)) > 0.97


def test_mixed_table_uses_character_ngrams_and_numeric_columns():
    def make_table(seed):
        texts, direction = make_inflected_corpus(seed)
        size = np.random.default_rng(seed).choice([-2.0, 2.0], len(texts))
        frame = pd.DataFrame({"note": texts, "size": size + np.sin(np.arange(len(texts)))})
        return frame, np.where(size > 0, "large", direction)

    model = fit_classifier(*make_table(0))
    assert "size" in get_result_dict(model)["selected"]
    assert model.score(*make_table(1)) > 0.9


def test_max_features_applies_if_only_ngrams_exceed_it():
    model = fit_classifier(*make_corpus({"a": ["good"], "b": ["not good"]}), max_features=30)
    assert get_result_dict(model)["choice"]["n_features"] <= 30


def test_mostly_numeric_table_gets_table_reducers_and_character_ngrams():
    X, y = make_classification_data(60, 30)
    frame = pd.DataFrame(X).add_prefix("x").assign(note=make_corpus({"a": ["good"]}, 60)[0])
    configurations = build_search_plan(
        make_labeled_data(frame, y), parse_search_options(effort="quick")
    ).configurations
    assert {"reference", "evidence"} <= {
        configuration.reducer.name for configuration in configurations if configuration.reducer
    }
    assert TextRepresentation.CHARACTERS in {
        configuration.text_representation for configuration in configurations
    }


def test_output_names_the_baseline_representation_if_it_differs(cli):
    texts, labels = make_documents()
    pd.DataFrame({"text": texts, "label": labels}).to_csv("notes.csv", index=False)
    flags = "--effort", "quick", "--folds", 3, "--out", "r"
    output = " ".join(cli("run", "notes.csv", *flags).stdout.split())
    assert re.search(r"Terms words; the score for all features is of [\d,]+ words\+pairs", output)


def test_forced_bigram_is_selected():
    model = fit_classifier(*make_corpus({"a": ["good"], "b": ["not good"]}), keep=["new garden"])
    assert "new garden" in get_result_dict(model)["selected"]


def test_rank_lists_stop_words_but_outlier_count_uses_the_paper_terms(cli):
    filler = [f"word{number}" for number in range(60)] + ["the", "7", "!"]
    texts, labels = make_corpus({"pos": ["fine"], "neg": ["not broken"]}, filler=filler)
    pd.DataFrame({"text": texts, "label": labels}).to_csv("notes.csv", index=False)
    ranked, paper = (
        json.loads(cli("rank", "notes.csv", *flags, "--json").stdout)
        for flags in ([], ["--tokens", "words", "--stop-words", "english"])
    )
    assert "not" in [feature["name"] for feature in ranked["features"][:3]]
    assert "not" not in [feature["name"] for feature in paper["features"]]
    assert (
        ranked["outlier_count"] == get_result_dict(fit_classifier(texts, labels))["outlier_count"]
    )
    assert ranked["outlier_count"] == paper["outlier_count"] == 2


def test_leakage_warning_names_a_numeric_token():
    with pytest.warns(featsift.DataWarning, match="label-copy.*'4711'"):
        fit_classifier(*make_corpus({"open": ["4711"], "closed": ["done", "shut"]}))


def test_no_representation_leaks_test_rows():
    texts, labels = make_corpus({"a": ["good", "fine"], "b": ["not good", "fine"]}, 90)
    texts[0] += " zebra crossing"  # Frequent only if the changed test rows are counted.
    texts[60] += " zebra crossing"
    changed = texts[:70] + [f"zebra crossing {n} aardvark" for n in range(20)]
    datasets = (
        make_labeled_data(texts, labels),
        make_labeled_data(changed, [*labels[:60], *"a" * 30]),
    )
    plan = build_search_plan(datasets[0], parse_search_options(levels=[5, "30%"]))
    assert {configuration.text_representation for configuration in plan.configurations} == set(
        TextRepresentation
    )
    split = Split(np.arange(60), np.arange(60, 90))
    first, second = (evaluate_split(data, plan, split).configurations for data in datasets)
    assert len(first) == len(plan.configurations)
    for index, actual in first.items():
        assert actual.scores[:, :10] == pytest.approx(second[index].scores[:, :10], abs=1e-6)


def test_every_representation_has_its_own_baseline():
    configurations = build_search_plan(
        make_labeled_data(*make_inflected_corpus(0)), parse_search_options()
    ).configurations
    assert (
        {
            configuration.text_representation
            for configuration in configurations
            if not configuration.reducer
        }
        == {configuration.text_representation for configuration in configurations}
        == set(TextRepresentation)
    )


@pytest.mark.parametrize(
    ("row_count", "learners"), [(150, {"ridge", "svm", "knn"}), (1800, {"svm-squared"})]
)
def test_estimated_time_determines_the_learners_for_unigrams(row_count, learners):
    filler = np.array([f"word{number}" for number in range(800)])
    data = make_labeled_data(*make_corpus({"a": ["good"], "b": ["bad"]}, row_count, filler))
    words = data.select_features(data.features.get_feature_indices(TextRepresentation.WORDS))
    words = replace(words, features=replace(words.features, representations=()))
    assert {
        configuration.learner.name
        for configuration in build_search_plan(words, parse_search_options()).configurations
    } == learners
