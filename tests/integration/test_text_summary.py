"""The top terms and source columns of a run, in its result, terminal output, report and model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import accuracy_score

import featsift
from tests.support.datasets import QUICK_OPTIONS, make_classification_data, make_documents

NOISE_WORDS = [f"word{number}" for number in range(40)]


def write_documents(phrases, seed=0):
    """Return a document per item of `phrases`, with the item between noise words."""
    rng = np.random.default_rng(seed)
    return [
        " ".join([*rng.choice(NOISE_WORDS, 3), phrase, *rng.choice(NOISE_WORDS, 3)])
        for phrase in phrases
    ]


def get_terms_by_label(result):
    return result.to_frame("terms").groupby("label")["term"].agg(list).to_dict()


def test_each_class_lists_its_words_and_phrases_in_every_output(tmp_path):
    labels = np.resize(["billing", "travel", "closing"], 90)
    texts = write_documents(np.resize(["refund", "new york", "cancel"], 90))
    model = featsift.SiftClassifier(**QUICK_OPTIONS, levels="10").fit(texts, labels)
    terms = get_terms_by_label(model.result_)
    expected = {"billing": "refund", "closing": "cancel", "travel": "new york"}
    assert {label: words[0] for label, words in terms.items()} == expected
    assert not {"new", "york"} & set(terms["travel"])
    assert "travel: new york" in repr(model.result_)
    assert model.result_.source_columns is None
    model.result_.save(tmp_path / "out")
    assert "<b>travel</b></td><td>new york</td>" in (tmp_path / "out/report.html").read_text(
        "utf-8"
    )
    model.save(tmp_path / "model.featsift")
    assert get_terms_by_label(featsift.load_model(tmp_path / "model.featsift").result_) == terms


def test_rates_match_documents_and_ngrams_are_listed_under_their_word():
    texts, labels = make_documents()
    options = {"levels": "12", "max_features": 12, "features": {"char_ngrams": 4}}
    result = featsift.SiftClassifier(**QUICK_OPTIONS, **options).fit(texts, labels).result_
    assert {term.term for term in result.top_terms} == {"meeting", "pills"}
    for term in result.top_terms:
        has_term = np.array([term.term in text.split() for text in texts])
        assert term.class_rate == pytest.approx(has_term[labels == term.label].mean())
        assert term.other_rate == pytest.approx(has_term[labels != term.label].mean())
        assert term.is_selected == (term.term in result.selected)
        ngrams = [
            name for name in result.selected if name[0] == "[" and name[1:-1] in f"_{term.term}_"
        ]
        assert term.character_ngrams == ngrams != []
        assert [feature.name for feature in result.features if feature.word == term.term] == ngrams
    assert "[ill" not in repr(result)


def test_regression_lists_terms_of_higher_and_lower_values():
    y = np.resize([0.0, 5.0], 80) + np.random.default_rng(0).normal(size=80)
    texts = write_documents(np.resize(["intern", "director"], 80))
    model = featsift.SiftRegressor(learners="ridge", reducers="ig", repeats=1, levels="5")
    terms = get_terms_by_label(model.fit(texts, y).result_)
    assert {label.split()[0]: words for label, words in terms.items()} == {
        "higher": ["director"],
        "lower": ["intern"],
    }


def test_multilabel_target_lists_terms_of_each_label():
    label_sets = [(), ("grain",), ("oil",), ("grain", "oil")] * 20
    texts = write_documents(["", "wheat", "barrel", "wheat barrel"] * 20)
    model = featsift.SiftClassifier(**QUICK_OPTIONS, levels="5").fit(texts, label_sets)
    assert get_terms_by_label(model.result_) == {"grain": ["wheat"], "oil": ["barrel"]}


def test_count_matrix_lists_its_column_names():
    texts, labels = make_documents()
    labels[:8] = labels[8:16]  # a column that predicts the labels perfectly would be a leak
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(texts).toarray()
    frame = pd.DataFrame(counts, columns=vectorizer.get_feature_names_out())
    model = featsift.SiftClassifier(**QUICK_OPTIONS, levels="5", features={"kind": "words"})
    assert get_terms_by_label(model.fit(frame, labels).result_) == {
        "ham": ["meeting"],
        "spam": ["pills"],
    }


def test_noise_has_no_top_terms_and_table_omits_the_keys():
    model = featsift.SiftClassifier(**QUICK_OPTIONS, levels="5")
    assert model.fit(write_documents([""] * 80), np.arange(80) % 2).result_.top_terms == []
    stored = model.fit(*make_classification_data()).result_.to_dict()
    assert not {"top_terms", "source_columns"} & set(stored)


def make_two_text_frame(row_count, seed):
    """Return a frame and y. `note` has two redundant signal words, and `title` only noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(row_count) % 2
    phrases = np.array(["refund broken", "thanks great"])[y ^ (rng.random(row_count) < 0.15)]
    columns = {
        "title": write_documents([""] * row_count, seed + 1),
        "size": rng.normal(size=row_count) + y,
        "noise": rng.normal(size=row_count),
        "note": write_documents(phrases, seed + 2),
    }
    return pd.DataFrame(columns), y


def test_text_column_importance_matches_permuting_raw_column_of_new_rows():
    options = {"levels": "all", "metric": "accuracy", "features": {"ngrams": 1}}
    model = featsift.SiftClassifier(**QUICK_OPTIONS, **options).fit(*make_two_text_frame(400, 0))
    columns = {column.name: column for column in model.result_.source_columns}
    frame, y = make_two_text_frame(2000, 10)
    for name in ("note", "title"):
        permuted = frame.assign(**{name: np.random.default_rng(0).permutation(frame[name])})
        expected = accuracy_score(y, model.predict(frame)) - accuracy_score(
            y, model.predict(permuted)
        )
        assert columns[name].loss_without.low < expected < columns[name].loss_without.high
    assert columns["title"].loss_without.low < 0 < 0.15 < columns["note"].loss_without.low
    assert columns["size"].loss_without is None
    assert "permuting note costs" in repr(model.result_)


def test_needed_columns_suffice_for_prediction():
    frame, y = make_two_text_frame(200, 0)
    model = featsift.SiftClassifier(**QUICK_OPTIONS, levels="4", max_features=4).fit(frame, y)
    columns = model.result_.to_frame("columns").set_index("name")["n_selected"]
    assert columns.to_dict() == {"note": 4, "size": 0, "noise": 0, "title": 0}
    assert model.predict(frame[["note"]]).tolist() == model.predict(frame).tolist()
    assert "1 of 4: note" in repr(model.result_)
