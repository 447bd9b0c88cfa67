"""Public names and result attributes have real types, at run time and for a type checker."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec import UNSET, structs
from support.datasets import QUICK_OPTIONS, make_classification_data

import featsift
from featsift.results.base import to_builtin_types

TYPED_USAGE = """
from typing import assert_type
import featsift

result = featsift.SiftClassifier().fit([[0]], [0]).result_
assert_type(result.estimate.value, float)
assert_type(result.baseline, float | None)
assert_type(result.warnings, list[str])
assert_type(featsift.load_model("model").result_.features[0].name, str)
assert_type(featsift.compare("data.csv").cells[0].score, float)
assert_type(featsift.compare("data.csv").command, str | None)
featsift.SiftClassifer  # type: ignore[attr-defined]
result.estimates  # type: ignore[attr-defined]
"""


@pytest.fixture(scope="module", params=["run", "compare"])
def result(request):
    if request.param == "run":
        return (
            featsift.SiftClassifier(**QUICK_OPTIONS, levels="3")
            .fit(*make_classification_data())
            .result_
        )
    return featsift.compare(*make_classification_data(), "ig", "3,all", "svm", 3)


def test_each_json_key_is_an_attribute(result):
    expected = result.to_dict()
    assert {key: to_builtin_types(getattr(result, key)) for key in expected} == expected


def test_omitted_keys_read_as_none(result):
    assert "command" not in result.to_dict()
    assert result.command is None
    assert not any(value is UNSET for value in structs.astuple(result))


def test_result_survives_pickling(result):
    restored = pickle.loads(pickle.dumps(result))
    assert restored.to_dict() == result.to_dict()
    assert restored.versions == result.versions
    assert repr(restored) == repr(result)


def test_mutating_an_attribute_leaves_the_json_unchanged(result):
    restored = pickle.loads(pickle.dumps(result))
    restored.versions.clear()
    assert restored.to_dict() == result.to_dict()


def test_result_of_first_release_reads_missing_keys_as_none():
    result = featsift.load_model(Path(__file__).parents[1] / "models/0.1.0/text.featsift").result_
    assert (result.tolerance, result.decision, result.auc) == (None, None, None)
    assert result.estimate.value == result.to_dict()["estimate"]["value"]


def test_every_public_name_resolves_at_run_time():
    assert all(hasattr(featsift, name) for name in featsift.__all__)
    assert set(featsift._MODULE_BY_NAME) <= set(featsift.__all__)


@pytest.mark.slow
def test_type_checker_sees_every_public_name(tmp_path):
    script = tmp_path / "usage.py"
    reveals = [f"reveal_type(featsift.{name})" for name in featsift.__all__]
    script.write_text(TYPED_USAGE + "\n".join(reveals))
    # Skipping the dependencies' sources keeps this quick. It leaves featsift's own types intact.
    config = tmp_path / "mypy.ini"
    config.write_text(
        "[mypy]\nfollow_imports = skip\nignore_missing_imports = True\nwarn_unused_ignores = True\n"
        f"mypy_path = {Path(featsift.__file__).parents[1]}\n"
        "[mypy-featsift.*,msgspec.*]\nfollow_imports = silent\n"
    )
    command = [sys.executable, "-m", "mypy", "--config-file", config, script]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    revealed = re.findall(r'Revealed type is "(.*)"', process.stdout)
    assert len(revealed) == len(featsift.__all__)
    assert "Any" not in revealed


def test_help_imports_neither_numba_nor_scikit_learn(run_cli_subprocess):
    before = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    modules = set(run_cli_subprocess("run", "--help", before=before).stderr.split())
    assert "featsift.cli.run" in modules
    assert not modules & {"numba", "sklearn"}
