"""Model files: validation on loading, error attribution and the absence of row data."""

import io
import json
import os
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.datasets import QUICK_FLAGS, QUICK_OPTIONS, make_classification_data, make_documents

import featsift
from featsift import InputError


@pytest.fixture(scope="module")
def model_bytes(tmp_path_factory):
    file = tmp_path_factory.mktemp("model") / "m"
    featsift.SiftClassifier(**QUICK_OPTIONS, levels=3).fit(*make_classification_data(40, 5)).save(
        file
    )
    return file.read_bytes()


def repack_archive(archive_bytes, modify):
    with zipfile.ZipFile(io.BytesIO(archive_bytes)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    modify(manifest, members)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    return buffer.getvalue()


def load_model_bytes(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    return featsift.load_model(tmp_path / "m")


def test_truncated_or_corrupt_model_is_rejected_or_predicts_unchanged(tmp_path, model_bytes):
    for length in range(0, len(model_bytes), len(model_bytes) // 40):
        with pytest.raises(InputError, match="not a whole featsift model"):
            load_model_bytes(tmp_path, model_bytes[:length])
    rng = random.Random(0)
    X = make_classification_data(40, 5)[0]
    expected = load_model_bytes(tmp_path, model_bytes).predict_proba(X)
    for _ in range(150):
        corrupted = bytearray(model_bytes)
        corrupted[rng.randrange(len(model_bytes))] ^= 1 << rng.randrange(8)
        try:
            model = load_model_bytes(tmp_path, corrupted)
        except InputError:
            continue
        assert np.array_equal(model.predict_proba(X), expected)


def raise_internal_error(*arguments):
    raise KeyError("internal")


@pytest.mark.parametrize("has_checksum", [True, False])
@pytest.mark.parametrize(
    ("command", "function"),
    [
        (["predict", "m", "new.csv"], "workflows.predict.tables.build_prediction_columns"),
        (
            ["transform", "m", "new.csv", "-o", "x.svm"],
            "workflows.predict.tables.build_reduced_table",
        ),
        (["show", "m"], "model.model.Model.describe"),
        (["export", "m", "-o", "x.onnx"], "export.files.export_model"),
    ],
)
def test_internal_error_in_use_is_not_attributed_to_the_model(
    cli, model_bytes, monkeypatch, command, function, has_checksum
):
    content = (
        model_bytes
        if has_checksum
        else repack_archive(model_bytes, lambda manifest, _: manifest.pop("checksum"))
    )
    Path("m").write_bytes(content)
    pd.DataFrame(make_classification_data(40, 5)[0]).add_prefix("x").to_csv("new.csv", index=False)
    monkeypatch.setattr(f"featsift.{function}", raise_internal_error)
    with pytest.raises(KeyError, match="internal"):
        cli(*command)


def test_internal_error_in_loading_is_not_attributed_to_the_model(
    tmp_path, model_bytes, monkeypatch
):
    monkeypatch.setattr("featsift.model.model.Model.predict_outputs", raise_internal_error)
    with pytest.raises(KeyError, match="internal"):
        load_model_bytes(tmp_path, model_bytes)
    with pytest.raises(InputError, match=r"no checksum.*or a bug in featsift"):
        load_model_bytes(
            tmp_path, repack_archive(model_bytes, lambda manifest, _: manifest.pop("checksum"))
        )


def test_non_model_file_is_rejected_as_wrong_type(tmp_path, model_bytes):
    np.savez(arrays := io.BytesIO(), x=np.ones(2))
    other_kind = repack_archive(model_bytes, lambda manifest, _: manifest.update(kind="other"))
    for content in (b"a,b\n1,2\n", pickle.dumps([1]), arrays.getvalue(), other_kind):
        with pytest.raises(InputError, match="is not a featsift model"):
            load_model_bytes(tmp_path, content)


@pytest.mark.parametrize(
    "modify",
    [
        lambda manifest, _: manifest.update(format=99),
        lambda manifest, _: manifest["content"]["fields"].update(later=1),
        lambda manifest, _: manifest["content"]["fields"]["pipeline"].update({"class": "later"}),
    ],
)
def test_newer_model_error_requests_upgrade(tmp_path, model_bytes, modify):
    with pytest.raises(InputError, match="newer featsift"):
        load_model_bytes(tmp_path, repack_archive(model_bytes, modify))


class DirectoryCreatingPickle:
    def __reduce__(self):
        return os.mkdir, ("made-by-pickle",)


def test_loading_executes_no_pickle_and_extracts_no_file(tmp_path, model_bytes, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save(array := io.BytesIO(), np.array([DirectoryCreatingPickle()]), allow_pickle=True)
    with pytest.raises(InputError):
        load_model_bytes(
            tmp_path,
            repack_archive(
                model_bytes, lambda _, members: members.update({"arrays/0.npy": array.getvalue()})
            ),
        )
    load_model_bytes(
        tmp_path,
        repack_archive(model_bytes, lambda _, members: members.update({"extra.txt": b"x"})),
    )
    assert [file.name for file in tmp_path.iterdir()] == ["m"]


def test_saved_model_contains_no_row_text_or_id(cli):
    texts, labels = make_documents()
    labels[:4] = np.where(labels[:4] == "ham", "spam", "ham")
    ids = [f"case-{row}" for row in range(len(texts))]
    pd.DataFrame({"id": ids, "text": texts, "label": labels}).to_csv("mail.csv", index=False)
    assert json.loads(cli("run", "mail.csv", *QUICK_FLAGS, "--json").stdout)["mistakes"]
    with zipfile.ZipFile("featsift-results/model.featsift") as archive:
        manifest = archive.read("manifest.json").decode()
    assert "case-" not in manifest
    assert not [text for text in texts if text[:30] in manifest]
