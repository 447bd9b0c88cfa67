"""Reports as files, as terminal text and in Python. test_report_in_browser.py opens them."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import sparse, stats
from selectolax.lexbor import LexborHTMLParser
from sklearn.datasets import dump_svmlight_file
from support.datasets import (
    QUICK_FLAGS,
    QUICK_OPTIONS,
    make_classification_data,
    make_multilabel_documents,
)

import featsift
from featsift.cli.main import main
from featsift.report.axes import Axis
from featsift.report.compare.critical_difference import find_cliques
from featsift.report.latex import render_latex
from featsift.report.rendering import render_page, render_text
from featsift.report.run.text import SizeSuggestion, describe_verdict, suggest_smaller_size
from featsift.report.tables import Table, TableCell, build_text_columns
from featsift.results.deserialization import deserialize_result
from featsift.results.run import TradeoffPoint
from featsift.stats.intervals import Interval
from featsift.stats.significance import compute_critical_difference, run_friedman_test

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def fit_result(X, y, is_test=None, **options):
    return featsift.SiftClassifier(**QUICK_OPTIONS | options).fit(X, y, is_test=is_test).result_


def extract_text(html, selector="main"):
    return " ".join(LexborHTMLParser(html).css_first(selector).text().split())


def write_table(name, **shape):
    X, y = make_classification_data(**shape)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(name, index=False)
    return name


@pytest.fixture(scope="module")
def run_result():
    return fit_result(*make_classification_data())


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")
    tables = [
        write_table(
            directory / f"set_{n}.csv", row_count=60, column_count=60, informative_count=n, seed=n
        )
        for n in (1, 2, 3, 12)
    ]
    grid = {"reducers": "ig,pca3", "levels": "2,10%,all", "learners": "svm,knn:k=3", "folds": 3}
    return featsift.compare(tables, **grid)


def test_page_header_shows_verdict_and_estimate(run_result):
    stored = run_result.to_dict()
    html = render_page(deserialize_result(stored))
    estimate = stored["estimate"]
    header = extract_text(html, "header")
    assert f"Keep {len(run_result.selected)} of 30 features." in header
    assert (
        "{value:.3f} (95% confidence interval {low:.3f} to {high:.3f})".format(**estimate) in header
    )
    assert f"against {stored['all_features']['value']:.3f} with all features" in header
    assert extract_text(html, "#sizes .tag") == "For comparing sizes"
    assert (
        extract_text(html, "#methods .tag")
        == extract_text(html, "#errors .tag")
        == "Uncorrected scores"
    )
    assert f"{estimate['value']:.3f}" in extract_text(html, "blockquote")
    counts = [int(cell.text()) for cell in LexborHTMLParser(html).css(".matrix td.numeric")]
    assert counts == np.ravel(stored["confusion"]["counts"]).tolist()


def test_size_chart_marker_positions_match_axis_ticks(run_result):
    chart = ElementTree.fromstring(run_result.plot("sizes").svg)
    ticks = [t for t in chart.iter(f"{SVG_NAMESPACE}text") if t.get("text-anchor") == "end"]
    heights = [float(tick.get("y")) - 4 for tick in ticks]
    to_score = np.poly1d(np.polyfit(heights, [float(tick.text) for tick in ticks], 1))
    marker_paths = [path.get("d") for path in chart.iter(f"{SVG_NAMESPACE}path") if path[0].text]
    x, y = np.array([re.match(r"M(\S+) ([\d.]+)", d).groups() for d in marker_paths], dtype=float).T
    sizes = run_result.to_frame("sizes")
    assert to_score(y) == pytest.approx(sizes["estimate_value"], abs=1e-3)
    assert np.corrcoef(x, np.log(sizes["n_features"]))[0, 1] > 0.9999
    is_selected = sizes["n_features"] == len(run_result.selected)
    assert [float(chart.find(f"{SVG_NAMESPACE}circle").get("cx"))] == x[is_selected].tolist()


def test_suggest_smaller_size_returns_smallest_size_with_small_loss(run_result):
    def build_size(feature_count, cost):
        costs = Interval(cost, cost - 0.02, cost + 0.02)
        return TradeoffPoint(
            feature_count, str(feature_count), "feature", "ig", "svm", costs, costs
        )

    def build_result(level):
        result = deserialize_result(run_result.to_dict())
        choice = replace(result.choice, level=level)
        return replace(result, metric="auc", choice=choice, tradeoff=sizes)

    sizes = [build_size(1, 0.2), build_size(5, 0.008), build_size(10, 0.003), build_size(50, 0.0)]
    assert suggest_smaller_size(build_result("50")) == SizeSuggestion(
        "Reducing to 5 features costs about 0.008 in AUC, though it could cost up to 0.028.",
        "--max-features 5",
    )
    assert suggest_smaller_size(build_result("1")) is None


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (make_classification_data(shift=0), {}, "No signal was found"),
        (
            make_classification_data(informative_count=30, shift=0.5),
            {"levels": "1"},
            "Keep all features. The best reduction",
        ),
        (
            make_classification_data(informative_count=30, shift=0.5),
            {"levels": "1", "max_features": 1},
            "Within your limit",
        ),
        (make_classification_data(), {"levels": "all"}, "No smaller subset was tried"),
        (make_classification_data(column_count=1), {}, "No smaller subset was tried"),
        (
            make_classification_data(informative_count=20),
            {"reducers": "pca3", "levels": "2"},
            "Loadings of component 1",
        ),
        (
            make_classification_data(),
            {"is_test": np.arange(120) % 4 == 0, "levels": "3"},
            "Test-set scores",
        ),
        (make_classification_data(), {"validation": "nested", "levels": "3"}, "Nested CV"),
        (
            make_classification_data(240, 6, class_count=30),
            {"levels": "3", "learners": "knn"},
            "frequent confusions",
        ),
        (make_multilabel_documents(), {"levels": "3"}, "expect micro F1"),
    ],
)
def test_run_renders_page_and_at_most_21_terminal_lines(data, options, expected, tmp_path):
    result = fit_result(*data, **options)
    result.save(tmp_path)
    text = extract_text((tmp_path / "report.html").read_text("utf-8"))
    assert expected in text
    assert not re.search(r"\b(None|nan|inf)\b", text)
    assert describe_verdict(deserialize_result(result.to_dict()))[0] in result._repr_html_()
    lines = repr(result).splitlines()
    assert sum(max(1, -(-len(line) // 80)) for line in lines) <= 21


@pytest.mark.slow
def test_page_is_under_one_megabyte_with_100_000_features(tmp_path):
    generator = np.random.default_rng(0)
    y = np.arange(60) % 2
    noise = sparse.random_array((60, 99_990), density=0.002, rng=generator)
    signal = y[:, None] + generator.normal(scale=0.6, size=(60, 10))
    X = sparse.hstack([signal, noise], format="csr")
    result = fit_result(X, y, levels="all", folds=2)
    result.save(tmp_path)
    assert len(result.selected) == 100_000
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert len((tmp_path / "features.csv").read_text().splitlines()) == 100_001


def test_comparison_files_match_result(comparison, tmp_path):
    comparison.save(tmp_path)
    charts = {file.stem for file in tmp_path.glob("*.svg")}
    assert charts >= {"levels-svm", "critical-difference", "outliers-svm", "variance-knn-k-3"}
    for name in charts:
        assert ElementTree.parse(tmp_path / f"{name}.svg").getroot().tag == f"{SVG_NAMESPACE}svg"
    cells = pd.read_csv(tmp_path / "cells.csv")
    assert cells["score"].tolist() == [cell["score"] for cell in comparison.to_dict()["cells"]]
    means = cells.groupby(["reducer", "level", "learner"])["score"].mean()
    latex = re.sub(r"\\textbf|[{}]| \$\S+\$", "", (tmp_path / "means.tex").read_text())
    expected = [means["ig", "10%", "svm"], means["ig", "10%", "knn:k=3"]]
    row = re.search(r"ig & 10\\% & (\S+) & (\S+) &\s+\\\\", latex)
    assert list(map(float, row.groups())) == pytest.approx(expected, abs=6e-4)
    assert f"is {means.max():.3f} on average" in extract_text(
        render_page(deserialize_result(comparison.to_dict())), "header"
    )


def test_mean_ranks_match_pandas(comparison):
    ranks = comparison.to_frame("ranks")
    cells = comparison.to_frame()
    keys = ["reducer", "level", "learner"]
    ranked = cells.merge(ranks[keys]).pivot(index="dataset", columns=keys, values="score")
    expected = ranked.rank(axis=1, ascending=False).mean()
    assert len(ranks) == 10
    assert ranks.set_index(keys)["rank"].to_dict() == pytest.approx(expected.to_dict())


def test_friedman_and_nemenyi_match_scipy_and_the_published_quantiles():
    scores = np.random.default_rng(0).integers(5, size=(14, 4)) + np.arange(4)
    assert run_friedman_test(scores)[1] == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert run_friedman_test(np.ones((5, 3)))[1] == 1
    for k, q in {2: 1.960, 4: 2.569, 10: 3.164}.items():
        assert compute_critical_difference(k, 14) == pytest.approx(
            q * (k * (k + 1) / 84) ** 0.5, 1e-3
        )
    assert find_cliques([1.0, 1.5, 2.2, 2.4, 4.0], 1.0) == [(0, 1), (1, 3)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ablation": True, "levels": "10%"}, "mostly irrelevant"),
        ({"levels": "without-3"}, "without the best"),
        ({"levels": "all"}, "Best: svm on all features"),
        ({"levels": "3", "select_on_all_rows": True}, "biases it optimistically"),
        ({"levels": "3,all", "is_test": np.arange(120) % 4 == 0}, "a predefined split"),
    ],
)
def test_comparison_renders_page_text_and_notebook_card(options, expected, tmp_path):
    result = featsift.compare(*make_classification_data(), learners="svm", folds=3, **options)
    result.save(tmp_path)
    assert expected in extract_text((tmp_path / "report.html").read_text("utf-8"))
    assert f"{result.to_dict()['means'][0]['score']:.3f}" in repr(result)
    assert "uncorrected scores" in result._repr_html_()


def test_multilabel_comparison_shows_precision_and_recall():
    summary = featsift.compare(
        *make_multilabel_documents(), levels="2", learners="svm", folds=2
    ).to_dict()
    expected = "svm on ig 2{precision:.3f}{recall:.3f}".format(**summary["means"][0])
    assert expected in extract_text(render_page(deserialize_result(summary)), "#means")


def test_fit_screen_keeps_best_rows_of_large_grid():
    levels = [*range(1, 25), "all"]
    result = featsift.compare(
        *make_classification_data(), levels=levels, learners="knn:k=3", folds=2
    )
    best = result.to_dict()["best"][0]
    text = render_text(deserialize_result(result.to_dict()), fit_screen=True)
    assert len(text.splitlines()) <= 22 < len(repr(result).splitlines())
    assert re.search(rf"^ig +{best['level']} +{best['score']:.3f}", text, re.MULTILINE)


@pytest.mark.parametrize(
    "command", [["run", *QUICK_FLAGS], ["compare", "--levels", "3,all"], ["rank"]]
)
def test_report_command_regenerates_identical_files_without_data(cli, command):
    table = write_table("table.csv")
    output = cli(command[0], table, *command[1:], "--out", "out").stdout
    assert "\x1b" not in output
    assert "Next: open out/report.html" in output.split("\n\n")[-1]
    Path(table).unlink()
    original_files = {file: file.read_bytes() for file in Path("out").iterdir()}
    for file in original_files:
        if file.suffix in (".html", ".csv", ".svg", ".tex"):
            file.unlink()
    cli("report", "out")
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == original_files

    # As Windows PowerShell saves what --json prints.
    Path("saved.json").write_text(Path("out/result.json").read_text(), "utf-16")
    cli("report", "saved.json", "--out", "again")
    assert Path("again/report.html").read_bytes() == original_files[Path("out/report.html")]


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (None, "Cannot read"),
        ('{"format": 1, "ki', "not JSON"),
        ("[]", "not a featsift result"),
        ('{"kind": "run", "format": 99}', "format 99"),
        ('{"kind": "run", "format": 1}', "incomplete"),
    ],
)
def test_report_command_rejects_invalid_result_and_keeps_existing_page(cli, stored, cause):
    Path("report.html").write_text("earlier")
    if stored:
        Path("result.json").write_text(stored)
    assert cause in cli("report", ".", status=2).stderr
    assert Path("report.html").read_text() == "earlier"


def test_rank_advice_depends_on_outlier_count(cli):
    rng = np.random.default_rng(0)
    y = np.arange(150) % 2
    X = 1.0 * (rng.random((150, 2400)) < 0.1)
    X[:, :3] = y[:, None]
    dump_svmlight_file(X, y, "words.svm")
    advice = "Aggressive feature selection is likely to help."
    output = cli("rank", "words.svm", "--out", "ranked").stdout
    assert f"Outlier Count: 3. {advice}" in output
    stored = json.loads(Path("ranked/result.json").read_bytes())
    assert stored["advice"]["text"] in " ".join(output.split())
    assert extract_text(Path("ranked/report.html").read_text("utf-8"), "h1").endswith(
        f"3. {advice}"
    )
    with Path("ranked/features.csv").open() as file:
        assert [row["name"] for row in csv.DictReader(file)][:3] == ["0", "1", "2"]
    assert "no advice" in cli("rank", "example:iris").stdout


def test_to_frame_and_plot_select_by_name(run_result, tmp_path):
    assert run_result.to_frame()["name"].tolist() == run_result.selected
    assert run_result.to_frame("confusion")["rows"].sum() == 120
    assert set(run_result.to_frame("search")["reducer"]) == {"ig", "none"}
    run_result.plot("information").save(tmp_path / "chart.svg")
    assert (tmp_path / "chart.svg").read_text("utf-8") == run_result.plot(
        "information"
    )._repr_svg_()
    with pytest.raises(featsift.InputError, match="Did you mean 'sizes'"):
        run_result.plot("size")
    with pytest.raises(featsift.InputError, match="svg"):
        run_result.plot().save(tmp_path / "chart.png")


def test_latex_escapes_special_characters():
    table = Table(build_text_columns("a&b"), [[TableCell("[x] \\input{y} 5%_#\n")]])
    assert render_latex(table).splitlines()[3:6] == [
        r"a\&b \\",
        r"\midrule",
        r"{[}x{]} \textbackslash{}input\{y\} 5\%\_\#\textbackslash{}n \\",
    ]


@given(st.lists(st.floats(-1, 1) | st.floats(0, 5000), min_size=1, max_size=5), st.booleans())
def test_axis_covers_values_with_distinct_tick_labels(values, is_logarithmic):
    values = [round(abs(value)) + 1 for value in values] if is_logarithmic else values
    scale = Axis("", is_logarithmic=is_logarithmic).build_scale(values)
    assert all(-1e-5 <= scale.normalize(value) <= 1 + 1e-5 for value in values)
    assert 1 <= len({label for _, label in scale.ticks}) == len(scale.ticks) <= 12


@pytest.mark.parametrize("name", main.commands)
def test_help_has_an_example(cli, name):
    assert re.search(rf"Examples?:\n +featsift {name}\b", cli(name, "--help").stdout)


def test_report_command_imports_neither_matplotlib_nor_sklearn(run_result, tmp_path):
    run_result.save(tmp_path)
    script = (
        "import sys; from featsift.cli.main import main; "
        "main(['report', sys.argv[1], '-q'], standalone_mode=False); "
        "print({'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b"set()"


@pytest.mark.parametrize(
    ("kind", "sections"),
    [
        ("run", "sizes methods information features errors model warnings data repeat"),
        ("rank", "information features warnings data repeat"),
        ("compare", "means tests ranks variance warnings data repeat"),
    ],
)
def test_first_release_result_round_trips_and_renders_all_sections(cli, kind, sections):
    file = Path(__file__).parents[1] / "results" / "0.1.0" / f"{kind}.json"
    stored = json.loads(file.read_bytes())
    assert json.dumps(deserialize_result(stored).to_dict()) == json.dumps(stored)
    cli("report", file, "--out", "out")
    html = Path("out/report.html").read_text("utf-8")
    assert {node.id for node in LexborHTMLParser(html).css("section")} >= set(sections.split())
    assert all(text.partition(": ")[2] in extract_text(html) for text in stored["warnings"])
    assert not re.search(r"\b(None|UNSET|nan)\b", extract_text(html))


def test_warning_names_parameter_in_python_and_flag_in_json():
    X, y = make_classification_data(40, 5)
    frame = pd.DataFrame(X).add_prefix("x").assign(id=[f"p{row}" for row in range(40)])
    with pytest.warns(featsift.DataWarning, match="`keep`"):
        result = fit_result(frame, y, levels=2, folds=2)
    assert "`keep`" in result.warnings[0]
    assert "--keep" in result.to_dict()["warnings"][0]


def test_results_package_imports_no_search_code():
    script = (
        "import sys, featsift.results.deserialization; "
        "print({'featsift.search', 'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"
