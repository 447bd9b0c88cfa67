"""Words, n-grams and languages, against plain counting and scikit-learn."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from support.datasets import QUICK_OPTIONS, make_documents

import featsift
from featsift.data.table import Table
from featsift.features.featurizer import FeatureOptions, fit_featurizer
from featsift.features.sources import languages
from featsift.features.sources import tokens as tokens_module
from featsift.features.sources.tokens import Tokenizer

tokenize = Tokenizer().tokenize
encode_documents = Tokenizer().encode_documents


def count_terms(texts, **options):
    """Return a mapping from term to count for each of `texts`."""
    _, features = fit_featurizer(
        Table.from_documents(texts), FeatureOptions(**{"min_documents": 1} | options)
    )
    return [
        {name: count for name, count in zip(features.names, row, strict=True) if count}
        for row in features.term_matrix.toarray()
    ]


def make_random_texts(seed=0):
    rng = np.random.default_rng(seed)
    common = "The of and Run runs running geese goose new York city, e-mail; 42 b52 x café"
    words = common.split() + [f"rare{number}" for number in range(40)]
    frequencies = 1 / np.arange(3, len(words) + 3)
    return [
        " ".join(rng.choice(words, size, p=frequencies / frequencies.sum())) for size in range(40)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't e-mail A_B,\tx86\0!", ["don", "t", "e", "mail", "a", "b", "x86"]),
        ("Don’t “ÉTÉ”—ﬁn\u00a0ＡＢ", ["don", "t", "été", "fin", "ab"]),
        ("cafe\u0301 Sil\u00adbe", ["café", "silbe"]),
        ("हिन्दी Привет", ["हिन्दी", "привет"]),
        ("東京都 in 京", ["東京", "京都", "in", "京"]),
        ("half\ud800pair 🙂", ["half", "pair"]),
    ],
)
def test_tokenizer_normalizes_and_splits_text(text, expected):
    assert tokenize(text) == expected


@given(
    st.lists(st.text("abAB1 .\né’東京\u0301\u2003") | st.text(), max_size=12),
    st.sampled_from([1, 20, 10**6]),
)
def test_encode_documents_matches_tokenize_for_any_batch_size(texts, batch_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokens_module, "_BATCH_BYTES", batch_bytes)
        sequence, pointers, distinct_tokens = encode_documents(texts)
    assert len(set(distinct_tokens)) == len(distinct_tokens)
    actual = [
        [distinct_tokens[i] for i in document] for document in np.split(sequence, pointers[1:])[:-1]
    ]
    assert actual == [tokenize(text) for text in texts]


def test_encode_documents_handles_maximum_distinct_token_density():
    characters = "abcdefghijklmnopqrstuvwxyz0123456789"
    shortest = [a + b for a in characters for b in ["", *characters]]
    sequence, _, distinct_tokens = encode_documents([" ".join(shortest)])
    assert [distinct_tokens[i] for i in sequence] == shortest


@pytest.mark.parametrize("min_documents", [1, 3])
@pytest.mark.parametrize("ngrams", [1, 2, 3])
def test_word_ngrams_match_scikit_learn(ngrams, min_documents):
    reference = CountVectorizer(
        token_pattern=r"\b[^\W\d]\w+",
        stop_words="english",
        ngram_range=(1, ngrams),
        min_df=min_documents,
    )
    counts = reference.fit_transform(make_random_texts()).toarray()
    names = reference.get_feature_names_out()
    expected = [{names[i]: row[i] for i in np.flatnonzero(row)} for row in counts]
    assert count_terms(make_random_texts(), ngrams=ngrams, min_documents=min_documents) == expected


def test_character_ngrams_match_scikit_learn():
    reference = CountVectorizer(analyzer="char_wb", ngram_range=(2, 3)).build_analyzer()
    texts = ["banana bandana", "The 42 abc", ""]
    expected = [Counter(f"[{run.replace(' ', '_')}]" for run in reference(text)) for text in texts]
    actual = count_terms(texts, char_ngrams="2-3")
    assert [{t: n for t, n in document.items() if t[0] == "["} for document in actual] == expected


def test_min_documents_applies_after_stemming():
    texts = ["connected", "connecting connects", "connection", "other words"]
    actual = count_terms(texts, stem=True, min_documents=3)
    assert actual == [{"connect": 1}, {"connect": 2}, {"connect": 1}, {}]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("german", "Die Häuser und das Haus", {"haus": 2}),
        ("French", "Les chevaux et l’autre cheval", {"cheval": 2}),
        ("russian", "Эти книги и книга", {"книг": 2}),
        ("spanish", "Los gatos y el gato", {"gat": 2}),
    ],
)
def test_a_language_sets_stop_words_and_stems(language, text, expected):
    assert count_terms([text], language=language, stem=True) == [expected]


def test_stop_lists_contain_tokens_and_english_matches_scikit_learn():
    assert languages.load_stop_words("english") == ENGLISH_STOP_WORDS
    for language in languages.STOP_WORD_LANGUAGES:
        words = list(languages.load_stop_words(language))
        assert tokenize(" ".join(words)) == words
        assert language in Stemmer.algorithms()


def test_stop_words_accepts_file_list_or_none(tmp_path):
    (tmp_path / "stop.txt").write_bytes("\ufeffCat\r\nDÖG\r\n".encode())
    text = ["the cat dög"]
    assert count_terms(text, stop_words=str(tmp_path / "stop.txt")) == [{"the": 1}]
    assert count_terms(text, stop_words=["the", "Cat"]) == [{"dög": 1}]
    assert count_terms(text, stop_words="none") == [{"the": 1, "cat": 1, "dög": 1}]


@given(st.integers(0, 10**6), st.booleans(), st.integers(1, 3), st.sampled_from([None, 3]))
def test_reduced_featurizer_reproduces_term_counts(seed, stem, ngrams, chars):
    table = Table.from_documents(make_random_texts())
    rng = np.random.default_rng(seed)
    featurizer, features = fit_featurizer(
        table, FeatureOptions(stem=stem, ngrams=ngrams, char_ngrams=chars)
    )
    selected_indices = np.sort(rng.choice(len(features), 5, replace=False))
    rows = rng.choice(40, 3)
    reloaded = featurizer.select_features(selected_indices).transform(table.take(rows))
    assert (
        reloaded.term_matrix.toarray()
        == features.term_matrix.toarray()[np.ix_(rows, selected_indices)]
    ).all()


def test_saved_bigram_model_distinguishes_word_order(tmp_path):
    texts, y = make_documents()
    orders = {"ham": "dog bites man", "spam": "man bites dog"}
    texts = [f"{text.rpartition(' ')[0]} {orders[c]}" for text, c in zip(texts, y, strict=True)]
    model = featsift.SiftClassifier(**QUICK_OPTIONS, features={"ngrams": 2, "stem": True}).fit(
        texts, y
    )
    model.save(tmp_path / "model")
    new = ["A dog was biting the man.", "MAN BITES DOGS"]
    assert featsift.load_model(tmp_path / "model").predict(new).tolist() == ["ham", "spam"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--language", "germn"], "Did you mean 'german'"),
        (["--stop-words", "absent.txt"], "no stop list or file"),
        (["--ngrams", 0], "at least 1"),
        (["--ngrams", 99], "at most 10"),
        (["--char-ngrams", "5-3"], "a range such as 3-5"),
        (["--wordnet-stems"], "need --wordnet"),
        (["--trust-headers"], "needs --mail-rules"),
        (["--ngrams", 2], "need text"),
    ],
)
def test_invalid_options_report_the_cause(cli, flags, message):
    assert message in cli("features", "example:iris", "-o", "out.csv", *flags, status=2).stderr
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.arff", "out.svm"])
def test_feature_table_round_trips(cli, name):
    texts, y = make_documents(30)
    for number, (text, label) in enumerate(zip(texts, y, strict=True)):
        Path("mail", label).mkdir(parents=True, exist_ok=True)
        Path("mail", label, f"{number}.txt").write_text(text + " class label id")
    cli("features", "mail", "-o", name)
    first, reloaded = (cli("rank", source, "--top", 2).stdout for source in ("mail", name))
    for text in (first, reloaded) if name != "out.svm" else ():
        assert "pills" in text
        assert "meeting" in text
    table = featsift.load(name).table
    counts = fit_featurizer(featsift.load("mail").table, FeatureOptions())[1].term_matrix
    assert (table.drop_columns(["id"]).values != counts).sum() == 0


def test_features_needs_no_labels_and_never_overwrites_its_input(cli):
    texts, _ = make_documents(30)
    pd.DataFrame({"text": texts}).to_csv("notes.csv", index=False)
    assert "found no labels" in cli("features", "notes.csv", "-o", "out.csv").stderr
    assert pd.read_csv("out.csv")["pills"].tolist() == [text.count("pills") for text in texts]
    assert "is an input" in cli("features", "notes.csv", "-o", "notes.csv", status=2).stderr


def test_features_reads_unlabelled_rows_from_a_pipe_and_keeps_their_ids(cli):
    piped = "key,text\nk1,red apples\nk2,red pears\nk3,green pears\n"
    flags = "--id", "key", "--text", "text", "--min-documents", 2
    cli("features", "-", "-o", "out.csv", *flags, stdin=piped)
    assert Path("out.csv").read_text() == "id,pears,red\nk1,0,1\nk2,1,1\nk3,1,0\n"


def test_large_sparse_table_is_rejected_for_csv_output(cli, monkeypatch):
    monkeypatch.setattr("featsift.cli.features._MAX_DENSE_ELEMENT_COUNT", 100)
    pd.DataFrame({"text": [f"w{n}-x{n}" for n in range(50)]}).to_csv("in.csv", index=False)
    flags = "in.csv", "--text", "text", "--min-documents", 1, "-o"
    assert "Write .svm or .arff" in cli("features", *flags, "out.csv", status=2).stderr
    assert "50 rows and 100 columns" in cli("features", *flags, "out.arff").stderr
