"""The manual's examples run, its outputs and references are current, and its links resolve."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]
update_docs = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "update_docs.py")))
PAGES = update_docs.list_pages()
CODE_BLOCK_PATTERN = re.compile(r"^```\w*\n.*?^```$", re.MULTILINE | re.DOTALL)
USAGE_PATTERN_BY_PROGRAM = {
    "wordnet": r'--wordnet|"wordnet"',
    "spamassassin": r'--mail-rules|"mail_rules"',
}
UPDATE_HINT = "Run `python scripts/update_docs.py` to update the page."


def find_required_programs(code):
    return [name for name, pattern in USAGE_PATTERN_BY_PROGRAM.items() if re.search(pattern, code)]


def generate_example_cases():
    """Yield each page's examples that need no optional program, and all of them if any does."""
    for page in PAGES:
        examples = update_docs.parse_examples(page.read_text("utf-8"))
        portable = [example for example in examples if not find_required_programs(example.code)]
        if portable:
            yield pytest.param(portable, id=page.name)
        if programs := find_required_programs("".join(example.code for example in examples)):
            yield pytest.param(examples, id=f"{page.name}-all", marks=pytest.mark.needs(*programs))


@pytest.mark.slow
@pytest.mark.parametrize("examples", list(generate_example_cases()))
def test_examples_run_and_print_the_documented_output(examples):
    if any("import onnxruntime" in example.code for example in examples):
        pytest.importorskip("onnxruntime")
    outputs = update_docs.run_examples(examples)
    for example, output in zip(examples, outputs, strict=True):
        if example.output is not None:
            actual = update_docs.normalize_output(output, example.options)
            expected = update_docs.normalize_output(example.output, example.options)
            assert actual == expected, UPDATE_HINT


@pytest.mark.parametrize("page", update_docs.GENERATED_PAGES, ids=lambda page: page.name)
def test_generated_reference_is_current(page):
    assert page.read_text("utf-8") == update_docs.GENERATED_PAGES[page](), UPDATE_HINT


def test_render_outputs_replaces_only_text_blocks_adjacent_to_an_example():
    template = (
        "```python\nvalue = 7\nprint(value, file=open('file', 'w'), flush=True)\n```\n\n"
        "```sh\ncat file; seq 3\n```\n\n<!-- output: first 2 lines -->\n```text\n{}```\n\n"
        "```python\nprint(value + 1)\n```\n\n```text\n{}```\n\n"
        "```sh\necho ignored\n```\n\nProse.\n\n```text\nunchanged\n```\n"
    )
    rendered = update_docs.render_outputs(template.format("", "stale\n"))
    assert rendered == template.format("7\n1\n...\n", "8\n")


def test_failing_example_raises_with_its_stderr():
    examples = update_docs.parse_examples("```sh\necho broken >&2; false\n```\n")
    with pytest.raises(RuntimeError, match="broken"):
        update_docs.run_examples(examples)


def test_normalize_output_ignores_numbers_but_not_labels():
    expected = update_docs.normalize_output("Gain  +0.012", "")
    assert update_docs.normalize_output("Gain -1.5e-03", "") == expected
    assert update_docs.normalize_output("Loss  +0.012", "") != expected


def read_prose(page):
    return CODE_BLOCK_PATTERN.sub("", page.read_text("utf-8"))


def find_anchors(page):
    prose = read_prose(page)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    slugs = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return slugs | set(re.findall(r'<a id="([^"]+)">', prose))


def test_relative_links_resolve():
    broken_links = []
    for page in PAGES:
        for link in re.findall(r"\]\(((?!https?:)[^)]+)\)", read_prose(page)):
            filename, _, anchor = link.partition("#")
            target = page.parent / (filename or page.name)
            if not target.exists() or (anchor and anchor not in find_anchors(target)):
                broken_links.append(f"{page.name}: {link}")
    assert broken_links == []


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if path not in readme] == []
