"""Write this version's model fixtures: a small model of each learner, reducer and kind of input.

Run it just before a release. The directories of released versions are never rewritten, and
tests/model/test_model_fixtures.py checks that every later version reproduces their predictions.
"""

import csv
import json
import shutil
import warnings
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import featsift
from featsift.learners.catalog import LEARNERS
from featsift.reducers.catalog import REDUCERS

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "tests" / "models" / featsift.__version__
TRAIN_ROW_COUNT = 90
NEW_ROW_COUNT = 12
SUBSET_SIZE = 4


def generate_table(rng, row_count):
    """Yield CSV rows in which every feature is informative, so that any subset gives a model."""
    yield ["id", "length", "width", "count", "depth", "seen", "colour", "class"]
    for row in range(row_count):
        class_index = row % 3
        length, width, count, depth, day = (
            (rng.normal(size=5) + 2.5 * class_index).round(2).tolist()
        )
        colour = ["red", "green", "blue"][class_index if rng.random() < 0.8 else rng.integers(3)]
        observation_date = date(2024, 3, 1) + timedelta(round(20 * day))
        values = [
            length,
            width,
            max(round(count), 0),
            depth,
            observation_date.strftime("%d/%m/%Y"),
            colour,
        ]
        yield [
            f"r{row}",
            *("" if rng.random() < 0.04 else value for value in values),
            "abc"[class_index],
        ]


def generate_amounts(rng, row_count):
    """Yield the rows of `generate_table` with a regression target."""
    rows = generate_table(rng, row_count)
    yield next(rows)
    for row, values in enumerate(rows):
        yield [*values[:-1], round(row % 3 + rng.normal(0, 0.2), 3)]


def generate_prices(rng, row_count):
    yield ["a", "b", "c", "d", "e", "f", "class"]
    for values in rng.normal(size=(row_count, 6)).round(2).tolist():
        yield [*values, round(100 * np.exp(values[0] + values[1] / 2 + rng.normal(0, 0.1)), 1)]


def generate_flat_amounts(rng, row_count):
    yield ["a", "b", "class"]
    yield from ([1, 2, round(rng.normal(), 3)] for _ in range(row_count))


def generate_texts(rng, row_count, get_labels=lambda row: [["pets", "travel"][row % 2]]):
    words_by_label = {
        "pets": ["dogs", "cats", "horse", "rabbit"],
        "travel": ["trains", "bus", "ship"],
    }
    filler = ["table", "window", "paper", "stone", "river", "music", "glass", "winter", "bread"]
    yield ["text", "class"]
    for row in range(row_count):
        words = [word for label in get_labels(row) for word in rng.choice(words_by_label[label], 4)]
        yield [
            " ".join(rng.permutation([*words, *rng.choice(filler, 6)])),
            "|".join(get_labels(row)),
        ]


def generate_tagged_texts(rng, row_count):
    return generate_texts(
        rng, row_count, lambda row: [["pets"], ["travel"], ["pets", "travel"]][row % 3]
    )


def generate_molecules(rng, row_count):
    yield ["smiles", "class"]
    for row in range(row_count):
        chain = "".join(rng.choice(["C", "CC", "C(C)", "C(F)"], rng.integers(3, 7)))
        yield [chain + ["O", "c1ccccc1"][row % 2], ["alcohol", "aromatic"][row % 2]]


def generate_noise(rng, row_count):
    yield ["a", "b", "class"]
    yield from ([1, 2, "xxy"[row % 3]] for row in range(row_count))


def iter_cases():
    """Yield each fixture's name, row generator, `load` options and estimator parameters."""
    for name, learner in LEARNERS.items():
        options = {"learners": "forest:trees=5" if name == "forest" else name, "keep": "colour"}
        if "classes" in learner.supported_target_kinds:
            yield f"learner-{name}", generate_table, {}, options
        if "numbers" in learner.supported_target_kinds:
            yield f"regression-{name}", generate_amounts, {}, options
    for name, reducer in REDUCERS.items():
        generate_rows = (
            generate_table if "classes" in reducer.supported_target_kinds else generate_amounts
        )
        yield f"reducer-{name}", generate_rows, {}, {"reducers": name, "levels": 2}
    yield "regression-log-scale", generate_prices, {}, {}
    yield "regression-no-signal", generate_flat_amounts, {}, {"levels": 1}
    stemmed = {"features": {"stem": True, "ngrams": 2, "char_ngrams": 4}}
    yield "text", generate_texts, {}, stemmed
    blocks = {"features": {"ngrams": 2, "char_ngrams": 4}, "levels": 60, "max_features": 60}
    yield "text-blocks", generate_texts, {}, blocks
    yield "text-knn", generate_texts, {}, {"learners": "knn"}
    yield "text-lsa", generate_texts, {}, {"reducers": "lsa", "levels": 2}
    yield "text-wordnet", generate_texts, {}, {"features": {"wordnet": 1, "select_words": True}}
    yield "multi-label", generate_tagged_texts, {"multi_label": True}, {}
    yield "molecules", generate_molecules, {}, {}
    yield "no-signal", generate_noise, {}, {"levels": 1}


def write_csv(file, rows):
    with file.open("w", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(rows)
    return file


def train_model(name, generate_rows, load_options, options, temporary_directory):
    """Return a model that uses the requested methods.

    The search may select all features instead of the reducer's subset, so the data is resampled
    until it does not.
    """
    is_numeric = generate_rows in (generate_amounts, generate_prices, generate_flat_amounts)
    estimator = featsift.SiftRegressor if is_numeric else featsift.SiftClassifier
    parameters = {
        "learners": "ridge" if is_numeric else "svm",
        "reducers": "ig",
        "levels": SUBSET_SIZE,
        "repeats": 1,
        "folds": 3,
    } | options
    is_projection = REDUCERS[parameters["reducers"]].is_projection
    for seed in range(1, 30):
        source = write_csv(
            temporary_directory / "training.csv",
            generate_rows(np.random.default_rng(seed), TRAIN_ROW_COUNT),
        )
        model = estimator(
            **{"max_features": None if is_projection else SUBSET_SIZE + 1} | parameters
        )
        # The date column of `generate_table` depends on the target, but does not order the rows.
        model.fit(featsift.load(source, **load_options), time="none")
        choice = model.result_.to_dict()["choice"]
        selected_methods = choice["learner"], choice["reducer"]
        if name.endswith("no-signal") or selected_methods == (
            parameters["learners"],
            parameters["reducers"],
        ):
            return model
    raise SystemExit(
        f"{name}: the search keeps choosing {selected_methods}. Make the data suit the method."
    )


def compute_expected_outputs(model, X):
    """Return the predictions of `model` on `X`, in the format of expected.json."""
    if isinstance(model, featsift.SiftRegressor):
        values = np.column_stack([model.predict(X), model.predict_interval(X)])
        return {"values": values.round(9).tolist()}
    return {
        "predictions": ["|".join(np.atleast_1d(labels)) for labels in model.predict(X)],
        "probabilities": model.predict_proba(X).round(9).tolist(),
    }


def main(temporary_directory):
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
    OUTPUT_DIRECTORY.mkdir(parents=True)
    expected = {}
    for name, generate_rows, load_options, options in iter_cases():
        model = train_model(name, generate_rows, load_options, options, temporary_directory)
        model.save(OUTPUT_DIRECTORY / f"{name}.featsift")

        new_rows_file = write_csv(
            OUTPUT_DIRECTORY / f"{generate_rows.__name__.removeprefix('generate_')}.csv",
            generate_rows(np.random.default_rng(0), NEW_ROW_COUNT),
        )
        X = featsift.load(new_rows_file, **load_options).X
        expected[name] = {"rows": new_rows_file.name} | compute_expected_outputs(model, X)
        print(name)
    lines = (f"{json.dumps(name)}: {json.dumps(case)}" for name, case in expected.items())
    (OUTPUT_DIRECTORY / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", featsift.DataWarning)
    with TemporaryDirectory() as directory:
        main(Path(directory))
