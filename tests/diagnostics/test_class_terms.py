"""The selection of each class's top terms, and the source words of character n-grams."""

import numpy as np

from featsift.diagnostics.class_terms import OneVsRestCounts, Vocabulary


def find_top_terms(counts_by_term, totals=(200, 200)):
    """Return the top terms for counts of the form {term: (other classes, this class)}."""
    terms = list(counts_by_term)
    counts = np.array(list(counts_by_term.values()), dtype=float)
    vocabulary = Vocabulary(terms, ["text"] * len(terms), counts.sum(axis=1))
    indices = OneVsRestCounts(counts, np.array(totals, dtype=float)).find_top_terms(vocabulary)
    return [terms[index] for index in indices]


def test_top_terms_are_significantly_enriched_and_ordered_by_strength():
    counts = {"weak": (10, 40), "depleted": (90, 5), "strong": (5, 90), "chance": (20, 25)}
    assert find_top_terms(counts) == ["strong", "weak"]


def test_only_whole_words_and_short_phrases_are_listed():
    excluded = ["[ancel]", "!", "refund .", "t", "t work", "wn:dog.n.01", "one two three four"]
    assert find_top_terms(dict.fromkeys([*excluded, "refund", "好"], (0, 50))) == ["refund", "好"]


def test_collocation_replaces_word_that_seldom_occurs_outside_it():
    counts = {"new": (60, 120), "york": (1, 62), "new york": (1, 60)}
    assert find_top_terms(counts) == ["new york", "new"]


def test_phrase_must_be_more_specific_than_each_of_its_words():
    counts = {"the": (190, 190), "refund": (10, 100), "the refund": (5, 50)}
    counts |= {"not": (80, 80), "good": (90, 60), "not good": (2, 40)}
    assert find_top_terms(counts) == ["refund", "not good"]


def test_character_ngram_maps_to_most_frequent_word_of_its_column():
    frequencies = {"cancel": 30, "cancelled": 20, "[ancel]": 50, "[led_]": 25, "[el]": 200}
    terms = [*frequencies, "chancellor", "[ancel]"]
    vocabulary = Vocabulary(
        terms, ["note"] * 5 + ["title"] * 2, np.array([*frequencies.values(), 90, 90])
    )
    assert vocabulary.find_source_words([0, 2, 3, 4, 6]) == {2: 0, 3: 1, 6: 5}
