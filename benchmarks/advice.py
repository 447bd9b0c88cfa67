"""Calibrate the advice of `featsift rank` on TechTC-100, or check it on other corpora.

    python benchmarks/advice.py calibrate
    python benchmarks/advice.py check

`calibrate` prints the thresholds of featsift.workflows.rank.advice, and tests them on unseen
categories. `check` compares the advice of `rank` with the measured gain on pairs of classes.
"""

import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import get_data_directory
from sklearn.linear_model import LogisticRegression

import featsift
from featsift.execution.workers import WorkerPool
from featsift.features.featurizer import FeatureOptions
from featsift.io.source import ReadOptions
from featsift.reducers.catalog import REDUCERS
from featsift.results.rank import RankResult
from featsift.workflows.rank.advice import classify_outlier_count
from featsift.workflows.rank.workflow import RankWorkflow

CONFIDENCE = 0.75
MAX_PAIR_COUNT = 12
CLASS_SIZES = (75, 300)
MIN_CLASS_SIZE = 40
CORPUS_DIRECTORIES = ("20_newsgroups", "mail/corpus", "movie_reviews", "reuters21578", "webkb")


def measure_gains(directory: Path) -> pd.DataFrame:
    """Return each task's outlier count and the linear SVM's gain from the top 0.5% by IG."""
    tasks = sorted(directory.glob("Exp_*"))
    # These are the folds of the text paper's reproduction, without near-duplicate grouping.
    result = featsift.compare(tasks, None, "ig", "0.5%,all", "svm", 4, groups="none").to_dict()
    scores = pd.DataFrame(result["cells"]).pivot(index="dataset", columns="level", values="score")
    table = pd.DataFrame(result["datasets"]).set_index("name")
    return table.assign(gain=scores["0.5%"] - scores["all"])


def fit_thresholds(tasks: pd.DataFrame) -> tuple[float, float]:
    """Return the outlier counts at which a gain has probability CONFIDENCE and 1 - CONFIDENCE."""
    model = LogisticRegression(alpha=1e-6).fit(np.log(tasks[["outlier_count"]]), tasks.gain > 0)
    log_odds = np.log(CONFIDENCE / (1 - CONFIDENCE))
    low, high = np.exp((np.array([log_odds, -log_odds]) - model.intercept_[0]) / model.coef_[0, 0])
    return float(np.floor(low)), float(np.ceil(high))


def cross_validate_advice(tasks: pd.DataFrame) -> list[str]:
    """Return each task's advice, with thresholds from the tasks that have neither category."""
    categories = [set(name.split("_")[1:]) for name in tasks.index]
    advice = []
    for task_categories, count in zip(categories, tasks.outlier_count, strict=True):
        low, high = fit_thresholds(
            tasks[[task_categories.isdisjoint(other) for other in categories]]
        )
        advice.append("gain" if count <= low else "loss" if count >= high else "unclear")
    return advice


def calibrate_thresholds() -> None:
    """Print the thresholds, and the outcomes of their advice on unseen TechTC categories."""
    tasks = measure_gains(get_data_directory() / "techtc100")
    print(
        "Expect a gain up to a count of {:g}, and a loss from {:g}.".format(*fit_thresholds(tasks))
    )
    print(summarize_outcomes(tasks.assign(advice=cross_validate_advice(tasks)), ["advice"]))


def summarize_outcomes(tasks: pd.DataFrame, keys: list[str]) -> str:
    """Return a table of how many `tasks` gained and lost, grouped by the columns `keys`."""
    groups = tasks.assign(gained=tasks.gain > 0, lost=tasks.gain < 0).groupby(keys)
    return groups.agg(
        tasks=("gain", "size"),
        gained=("gained", "sum"),
        lost=("lost", "sum"),
        mean_gain=("gain", "mean"),
    ).to_string()


def load_corpora() -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the name of each corpus, and the `text` and `label` of its single-label rows."""
    directory = get_data_directory()
    for name in CORPUS_DIRECTORIES:
        data = featsift.load(directory / name)
        corpus = pd.DataFrame({"text": data.X, "label": data.y})
        if data.is_multilabel:
            corpus = corpus[corpus.label.map(len) == 1].explode("label")
        yield name, corpus
    index = pd.read_csv(directory / "suite" / "index.csv")
    for name in index.name[index.group.isin(["text", "longtext"])]:
        yield name, pd.read_csv(directory / "suite" / f"{name}.csv.gz", keep_default_na=False)


def sample_class_pairs(corpus: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield random pairs of the classes of `corpus`, truncated to each of CLASS_SIZES."""
    corpus = corpus.sample(frac=1, random_state=0)
    sizes = corpus.label.value_counts().sort_index()
    pairs = list(combinations(sizes.index[sizes >= MIN_CLASS_SIZE], 2))
    for index in np.random.default_rng(0).permutation(len(pairs))[:MAX_PAIR_COUNT]:
        rows = corpus[corpus.label.isin(pairs[index])]
        max_size = sizes[list(pairs[index])].max()
        for size in sorted({min(size, max_size) for size in CLASS_SIZES}):
            yield rows.groupby("label").head(size)


def rank_task(task: pd.DataFrame) -> RankResult:
    """Return the result of `featsift rank` for `task`."""
    with TemporaryDirectory() as directory:
        file = Path(directory, "task.csv")
        task.to_csv(file, index=False, errors="replace")
        options = ReadOptions(target="label", task="classification", kinds={"text": "text"})
        workflow = RankWorkflow(str(file), options, FeatureOptions(), REDUCERS["ig"], top=1)
        return workflow.run(WorkerPool())


def evaluate_task(task: pd.DataFrame) -> dict[str, object]:
    """Return the advice for `task`, that of the thresholds alone, and the measured gain."""
    result = rank_task(task)
    reduced, baseline = featsift.compare(
        list(task.text), list(task.label), "ig", "0.5%,all", "svm", 4, groups="none"
    ).cells
    return {
        "rows": len(task),
        "outlier_count": result.outlier_count,
        "advice": result.advice.expect,
        "by_thresholds": classify_outlier_count(result.outlier_count),
        "gain": reduced.score - baseline.score,
    }


def check_advice() -> None:
    """Print the outcomes of the advice on pairs of classes from corpora other than TechTC."""
    tasks = pd.DataFrame(
        {"corpus": name, **evaluate_task(task)}
        for name, corpus in load_corpora()
        for task in sample_class_pairs(corpus)
    )
    print(tasks.to_string(), summarize_outcomes(tasks, ["advice", "by_thresholds"]), sep="\n")


if __name__ == "__main__":
    {"calibrate": calibrate_thresholds, "check": check_advice}[sys.argv[1]]()
