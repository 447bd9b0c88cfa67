"""The pages in headless Chromium, from data whose names contain markup and control codes."""

import csv
import json
import shutil
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright
from support.datasets import make_classification_data, make_regression_data

from featsift.cli.main import main

SCRIPT = "</table></script><script>window.ran=1</script>"
IMAGE = "\"'><img src=x onerror=window.ran=1>"
NAMES = [SCRIPT, IMAGE, "=1+1", "{{ 7 * 7 }}", "W" * 300, "left\u202eright\x1b[2J"]
CLASSES = ["</svg><b id=ran>&amp;", "<!--<svg onload=window.ran=1>"]
DOCUMENT = "<iframe src=x></iframe><script>window.ran=1</script> some words"
FILES = [f"<i id=ran>{n}.csv" for n in range(3)]
COMMANDS = {
    "run": [FILES[0], "--learners", "svm", "--reducers", "ig", "--levels", "30", "--repeats", "1"],
    "compare": [*FILES, "--learners", "svm", "--reducers", "ig,chi", "--levels", "3,10,all"],
    "rank": [FILES[0]],
}
SMALL_RUN_ARGUMENTS = [
    "kinds.csv",
    "--learners",
    "lda",
    "--levels",
    "4",
    "--folds",
    "2",
    "--repeats",
    "1",
]
OTHER_RUNS = {
    "given-split": [*SMALL_RUN_ARGUMENTS, "--reducers", "anova", "--split", "part"],
    "projection": [
        *SMALL_RUN_ARGUMENTS,
        "--reducers",
        "pca3",
        "--ignore",
        "part",
        "--tolerance",
        "1",
    ],
}
LONG_CLASS_NAMES = [f"a kind with a long name, number {n}" for n in range(6)]


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    report_directory = tmp_path_factory.mktemp("reports")
    for seed, file in enumerate(FILES):
        X, y = make_classification_data(column_count=300, informative_count=6 + 8 * seed, seed=seed)
        y[:4] = 1 - y[:4]
        frame = pd.DataFrame(X).add_prefix("x")
        frame.columns = [*NAMES, *frame.columns[len(NAMES) :]]
        frame["note"] = [f"{DOCUMENT} and then number{row}" for row in range(len(y))]
        frame.assign(label=np.take(CLASSES, y)).to_csv(report_directory / file, index=False)
    X, y = make_classification_data(
        row_count=180, column_count=8, class_count=len(LONG_CLASS_NAMES)
    )
    parts = np.where(np.arange(len(y)) % 3, "train", "test")
    kinds = pd.DataFrame(X).add_prefix("x").assign(part=parts, label=np.take(LONG_CLASS_NAMES, y))
    kinds.to_csv(report_directory / "kinds.csv", index=False)
    X, y = make_classification_data(row_count=30, column_count=2100)
    pd.DataFrame(X.round(2)).add_prefix("x").assign(label=y).to_csv(
        report_directory / "w.csv", index=False
    )
    with chdir(report_directory):
        other_commands = {name: ["run", *arguments] for name, arguments in OTHER_RUNS.items()}
        for name, arguments in (other_commands | {"wide": ["rank", "w.csv"]}).items():
            command_result = CliRunner().invoke(main, [*arguments, "--out", name, "--jobs", "1"])
            assert command_result.exit_code == 0, command_result.output
        for name, arguments in COMMANDS.items():
            command_result = CliRunner().invoke(
                main, [name, *arguments, "--out", name, "--jobs", "1"]
            )
            assert command_result.exit_code == 0, command_result.output
            assert not {"\x1b", "\u202e"} & set(command_result.output)
    return report_directory


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser, report_directory):
    """Yield a function that opens a report, then assert that no page logged or fetched anything."""
    # The Content Security Policy is bypassed by default, so that it cannot mask missing escaping.
    contexts = []
    console_messages = []
    requested_urls = []
    opened_urls = []

    def open_page(name, width=1100, enforce_csp=False, **options):
        viewport = {"width": width, "height": 800}
        contexts.append(
            browser.new_context(
                viewport=viewport, offline=True, bypass_csp=not enforce_csp, **options
            )
        )
        page = contexts[-1].new_page()
        page.on("console", lambda message: console_messages.append(message.text))
        page.on("pageerror", lambda error: console_messages.append(str(error)))
        page.on("request", lambda request: requested_urls.append(request.url))
        opened_urls.append((report_directory / name / "report.html").as_uri())
        page.goto(opened_urls[-1])
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert console_messages == []
    assert requested_urls == opened_urls


def get_column_texts(page, section, position):
    return page.locator(f"{section} tbody td:nth-child({position})").all_text_contents()


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_markup_in_names_is_escaped_and_page_fits_mobile_width(open_report, report_directory, name):
    page = open_report(name, width=360)
    assert page.evaluate("window.ran") is None
    assert page.locator("#ran, img, iframe, [onload]").count() == 0
    assert page.locator("script").count() == 1
    text = page.locator("main").text_content()
    expected_texts = {
        "run": [*NAMES[:4], *CLASSES, DOCUMENT, r"left\u202eright\x1b[2J"],
        "compare": [file.removesuffix(".csv") for file in FILES],
        "rank": [*NAMES[:4], *CLASSES],
    }
    assert [item for item in expected_texts[name] if item not in text] == []
    page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("svg:visible").count() >= 1
    assert (report_directory / name / "report.html").stat().st_size < 1_000_000


def test_csv_escapes_spreadsheet_formulas(report_directory):
    with (report_directory / "run" / "features.csv").open(encoding="utf-8") as file:
        assert "'=1+1" in [row["name"] for row in csv.DictReader(file)]


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_features_can_be_searched_and_sorted(open_report, report_directory):
    features = json.loads((report_directory / "run" / "result.json").read_text())["features"]
    page = open_report("run", enforce_csp=True)
    assert len(get_column_texts(page, "#features", 1)) == 15
    page.locator("#features").get_by_role("button", name="Show all").click()
    assert get_column_texts(page, "#features", 1) == [str(n) for n in range(1, 31)]

    page.get_by_role("button", name="Selection frequency").click()
    indices = [int(rank) - 1 for rank in get_column_texts(page, "#features", 1)]
    frequencies = [features[index]["frequency"] for index in indices]
    assert frequencies == sorted(frequencies, reverse=True)
    page.get_by_role("button", name="Selection frequency").click()
    indices = [int(rank) - 1 for rank in get_column_texts(page, "#features", 1)]
    assert [features[index]["frequency"] for index in indices] == frequencies[::-1]

    page.get_by_label("Search the features").fill("ONERROR")
    assert get_column_texts(page, "#features", 2) == [IMAGE]
    page.get_by_label("Search the features").fill("high")  # matches only the Direction column
    assert get_column_texts(page, "#features", 2) == []
    assert page.locator("#features [role=status]").text_content() == "Nothing matches."


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_paired_tests_can_be_searched_and_sorted(open_report):
    page = open_report("compare", enforce_csp=True)
    page.get_by_role("button", name="A − B").click()
    differences = list(map(float, get_column_texts(page, "#tests", 3)))
    assert len(set(differences)) > 1
    assert differences == sorted(differences, reverse=True)
    page.get_by_label("Search the tests").fill("ig 10")
    pairs = zip(
        get_column_texts(page, "#tests", 1), get_column_texts(page, "#tests", 2), strict=True
    )
    assert {"svm on ig 10" in pair for pair in pairs} == {True}


@pytest.mark.parametrize("width", [360, 1100])
@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_time_ordered_run_shows_score_per_period(open_report, report_directory, cli, width):
    X, y = make_classification_data(row_count=400, column_count=8)
    y[340:] = np.roll(y[340:], 1)  # concept drift in the last period
    days = pd.date_range("2024-01-01", periods=100).repeat(4)
    pd.DataFrame(X).add_prefix("x").assign(**{IMAGE: days}, label=y).to_csv("days.csv", index=False)
    arguments = "--learners", "svm", "--reducers", "ig", "--levels", "3", "--jobs", "1", "--json"
    command_result = cli("run", "days.csv", *arguments, "--out", report_directory / "time")
    periods = json.loads(command_result.stdout)["periods"]
    page = open_report("time", width=width)
    assert "5 time-series splits" in page.locator("header").text_content()
    assert f"Rows are ordered by {IMAGE!r}" in page.locator("main").text_content()
    assert page.locator("#periods svg:visible title", has_text="2024-").count() == len(periods) == 5
    page.get_by_text("The score in each period").last.click()
    assert get_column_texts(page, "#periods", 1) == [period["start"] for period in periods]
    scores = list(map(float, get_column_texts(page, "#periods", 4)))
    assert scores[-1] < min(scores[:-1])
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_all_rows_are_visible_without_javascript(open_report):
    page = open_report("run", java_script_enabled=False)
    assert page.locator("#features tbody tr:visible").count() == 30
    assert not page.locator("#features input").is_visible()


def is_in_viewport(page, locator):
    box = locator.bounding_box()
    return box["x"] >= 0 and box["x"] + box["width"] <= page.viewport_size["width"]


@pytest.mark.parametrize("width", [1100, 360])
@pytest.mark.parametrize("name", OTHER_RUNS)
@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_predefined_split_and_projection_pages_do_not_overflow(open_report, name, width):
    page = open_report(name, width)
    page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    expected_tags = {"given-split": "Test-set scores", "projection": "Bias-corrected estimates"}
    assert page.locator(".tag.corrected").all_text_contents() == [expected_tags[name]]
    expected_phrases = {
        "given-split": "the 60 test rows",
        "projection": "4 components of 8 features",
    }
    assert expected_phrases[name] in page.locator("header").text_content()
    assert "The most frequent confusions" in page.locator("#errors").text_content()
    overflow_check = "(cells) => cells.some((cell) => cell.scrollWidth > cell.clientWidth)"
    assert not page.locator(".matrix td:first-child").evaluate_all(overflow_check)
    assert not page.locator("pre.model").evaluate_all(overflow_check.replace("Width", "Height"))


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_row_labels_stay_visible_at_mobile_width(open_report):
    page = open_report("compare", width=360)
    cells = page.locator("#tests tbody tr").first.locator("td").all()
    assert all(is_in_viewport(page, cell) for cell in cells)
    for label in page.locator("#ranks .narrow text").all():
        assert label.evaluate("(text) => text.getBBox().x") >= 0
    page = open_report("run", width=360)
    page.locator("#features .scroll").first.evaluate("(box) => (box.scrollLeft = 9999)")
    assert is_in_viewport(page, page.locator("#features td:nth-child(2)").first)


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_truncated_table_shows_search_note_and_sticky_collapse_button(open_report):
    page = open_report("wide", enforce_csp=True)
    page.get_by_role("button", name="Show all").click()
    page.locator("#features tbody tr").nth(500).scroll_into_view_if_needed()
    assert 0 < page.get_by_role("button", name="Show fewer").bounding_box()["y"] < 800
    page.get_by_label("Search the features").fill("no such name")
    status = page.locator("#features [role=status]").text_content()
    assert status.startswith("Nothing matches. Only the best 2,000 of 2,100")


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_regression_page_shows_residual_charts_and_largest_residuals(
    open_report, report_directory, cli
):
    X, y = make_regression_data(row_count=150, column_count=8)
    y[41] += 20
    pd.DataFrame(X).add_prefix("x").assign(**{IMAGE: 1e4 * y}).to_csv("homes.csv", index=False)
    arguments = "--learners", "ridge", "--effort", "quick", "--metric", "mae", "--jobs", "1"
    cli("run", "homes.csv", *arguments, "--out", report_directory / "numbers")
    for width in (360, 1100):
        page = open_report("numbers", width=width)
        assert page.evaluate("window.ran") is None
        assert page.evaluate("document.documentElement.scrollWidth") == width
        charts = page.locator("#errors svg:visible")
        assert [chart.locator("circle").count() for chart in charts.all()] == [150, 150]
        assert "(× 1,000)" in charts.first.text_content()
        assert get_column_texts(page, "#errors", 1)[0] == "row 42"
        assert "class" not in page.locator("main").text_content().lower()
