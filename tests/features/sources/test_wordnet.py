"""Concepts from the real WordNet 3.0, as Debian's `wordnet-base` installs it."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.datasets import QUICK_FLAGS, make_documents

from featsift.features.sources import wordnet

BIRDS = "sparrow finch falcon heron pelican penguin toucan oriole osprey magpie starling wren"
TREES = "maple birch willow poplar cypress sequoia hickory mahogany sycamore larch aspen cedar"


def find_concepts(word, depth=0, by_stem=False, directory=None):
    return set(wordnet.load_lexicon(depth, by_stem, directory).find_concepts([word])[1])


@pytest.mark.needs("wordnet")
def test_synset_names_match_nltk():
    nouns = ["dog.n.01", "frump.n.01", "dog.n.03", "cad.n.01", "frank.n.02", "pawl.n.01"]
    assert find_concepts("dog") == {f"wn:{name}" for name in [*nouns, "andiron.n.01", "chase.v.01"]}
    assert find_concepts("qwertyuiop") == set()


@pytest.mark.parametrize(
    ("form", "base"),
    [
        ("geese", "goose.n.01"),
        ("churches", "church.n.01"),
        ("ponies", "pony.n.01"),
        ("ate", "eat.v.01"),
        ("baking", "bake.v.01"),
        ("happier", "happy.a.01"),
    ],
)
@pytest.mark.needs("wordnet")
def test_inflected_form_maps_to_base_form(form, base):
    assert f"wn:{base}" in find_concepts(form)


@pytest.mark.needs("wordnet")
def test_each_depth_adds_one_step_of_hypernyms():
    chain = ["poodle.n.01", "dog.n.01", "canine.n.02", "carnivore.n.01"]
    for depth in range(3):
        concepts = find_concepts("poodle", depth)
        assert [f"wn:{name}" in concepts for name in chain] == [i <= depth for i in range(4)]
    assert "wn:physicist.n.01" in find_concepts("einstein", 1)  # an instance


@pytest.mark.needs("wordnet")
def test_stemmed_text_is_matched_by_stem():
    assert not find_concepts("librari")
    assert "wn:library.n.01" in find_concepts("librari", by_stem=True)


@pytest.mark.needs("wordnet")
@pytest.mark.slow
def test_saved_model_maps_unseen_words_to_concepts_without_database(cli, run_cli_subprocess):
    rng = np.random.default_rng(0)
    labels = np.resize(["bird", "tree"], 80)
    kinds = {"bird": BIRDS.split(), "tree": TREES.split()}
    filler = [text.replace("pills", "").replace("meeting", "") for text in make_documents()[0]]
    texts = [f"{text} {rng.choice(kinds[c])}" for text, c in zip(filler, labels, strict=True)]
    pd.DataFrame({"text": texts, "label": labels}).to_csv("nature.csv", index=False)

    terms = "--wordnet", 6, "--tokens", "all", "--stop-words", "none", "--min-documents", 3
    cli("features", "nature.csv", *terms, "-o", "table.csv")
    table = pd.read_csv("table.csv")
    assert (table["wn:bird.n.01"] == (labels == "bird")).all()
    words = {name for name in table.columns[:-1] if not name.startswith("wn:")}

    flags = *terms, "--levels", 6, "--weighting", 0, "--max-features", len(words) + 6
    result = json.loads(cli("run", "nature.csv", *flags, *QUICK_FLAGS, "--json").stdout)
    assert words < set(result["selected"])
    assert len(result["selected"]) == len(words) + 6

    Path("new.csv").write_text("text\nword1 two ostriches\nword1 some elms\n")
    no_database = "import featsift.features.sources.wordnet as w; w._find_database = None"
    stdout = run_cli_subprocess(
        "predict", "featsift-results/model.featsift", "new.csv", before=no_database
    ).stdout
    assert pd.read_csv(io.StringIO(stdout))["prediction"].tolist() == ["bird", "tree"]


def make_minimal_database():
    files = {
        name: "  a licence\n"
        for part in ("noun", "verb", "adj", "adv")
        for name in (f"index.{part}", f"data.{part}", f"{part}.exc")
    }
    files["index.noun"] += "bird n 1 0 1 0 00000001\ngoose n 1 1 @ 1 0 00000002\n"
    files["data.noun"] += "00000001 05 n 01 bird 0 000 | flies\n"
    files["data.noun"] += "00000002 05 n 01 goose 0 001 @ 00000001 n 0000 | honks\n"
    return files | {"noun.exc": "geese goose\n"}


def test_database_loads_from_directory_and_nltk_zip(tmp_path, monkeypatch):
    (tmp_path / "own/dict").mkdir(parents=True)
    (tmp_path / "nltk/corpora").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "nltk/corpora/wordnet.zip", "w") as archive:
        for name, text in make_minimal_database().items():
            archive.writestr(f"wordnet/{name}", text)
            (tmp_path / "own/dict" / name).write_text(text, newline="\r\n")
    monkeypatch.delenv("WNSEARCHDIR", raising=False)
    monkeypatch.setenv("NLTK_DATA", str(tmp_path / "nltk"))
    for directory in (tmp_path / "own", None):
        assert find_concepts("geese", 1, directory=directory) == {"wn:goose.n.01", "wn:bird.n.01"}


def test_missing_or_corrupt_database_reports_cause_and_remedy(cli, monkeypatch):
    pd.DataFrame(dict(zip(["text", "label"], make_documents(), strict=True))).to_csv("d.csv")
    monkeypatch.setattr(wordnet, "_get_default_search_paths", list)
    assert "apt install wordnet-base" in cli("run", "d.csv", "--wordnet", 1, status=2).stderr
    Path("broken").mkdir()
    Path("broken/data.noun").write_text("nonsense")
    stderr = cli("rank", "d.csv", "--wordnet", 1, "--wordnet-dir", "broken", status=2).stderr
    assert "not a whole WordNet database" in stderr
