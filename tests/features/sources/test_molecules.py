"""Descriptors from the real RDKit, for SMILES columns, lists of SMILES and SDF files."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from support.datasets import QUICK_FLAGS

import featsift
from featsift.features.sources import molecules
from featsift.progress import NULL_PROGRESS

CHAINS = ["C" * length + end for length in range(1, 6) for end in ("O", "N")]
RINGS = [chain + "c1ccccc1" for chain in CHAINS]
NEW = ["Cc1ccccc1C", "CC(C)CO"]


def make_compound_frame(column="SMILES"):
    names = [f"m{number}" for number in range(20)]
    kinds = ["chain"] * 10 + ["ring"] * 10
    return pd.DataFrame({"name": names, column: CHAINS + RINGS, "class": kinds})


def format_sdf(smiles, labels=None):
    blocks = [Chem.MolToMolBlock(Chem.MolFromSmiles(smiles_string)) for smiles_string in smiles]
    fields = [f"> <class>\n{label}\n\n" for label in labels] if labels else [""] * len(blocks)
    return "".join(f"m{i}{blocks[i]}{field}$$$$\n" for i, field in enumerate(fields))


def parse_predictions(text):
    return pd.read_csv(io.StringIO(text))["prediction"].tolist()


def test_equivalent_smiles_give_identical_known_descriptors():
    values, names, failed = molecules.compute_descriptors(
        ["CCO", " OCC", "C(C"], None, 1, NULL_PROGRESS
    )
    ethanol = dict(zip(names, values[0], strict=True))
    assert ethanol["MolWt"] == pytest.approx(46.069, abs=1e-3)
    assert (ethanol["HeavyAtomCount"], ethanol["NumHDonors"], ethanol["RingCount"]) == (3, 1, 0)
    assert (values[0] == values[1]).all()
    assert failed.tolist() == [False, False, True]
    assert np.isnan(values[2]).all()


def test_parallel_descriptors_match_serial(monkeypatch):
    monkeypatch.setattr(molecules, "_MIN_VALUES_FOR_PROCESSES", 0)
    monkeypatch.setattr(molecules, "_BATCH_SIZE", 3)
    serial, parallel = (
        molecules.compute_descriptors(RINGS, ["MolWt"], n, NULL_PROGRESS)[0] for n in (1, 2)
    )
    assert (serial == parallel).all()


def test_descriptors_match_reference_data(cli, real_data):
    pd.read_csv(real_data / "pgp/smiles.csv")[::4].to_csv("some.csv", index=False)
    cli("features", "some.csv", "-o", "out.csv")
    actual = pd.read_csv("out.csv")
    expected = pd.read_csv(real_data / "pgp/descriptors.csv")[::4]
    assert list(actual)[:-1] == list(expected)[:-1]
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-9, abs=1e-9, nan_ok=True)


def test_file_formats_give_same_table_and_report_unparsable_row(cli):
    smiles = [*CHAINS[:3], *RINGS[:3]]
    labels = ["a", "b"] * 3
    lines = [
        f"{smiles_string}\t{label}"
        for smiles_string, label in zip(["C(C", *smiles[1:]], labels, strict=True)
    ]
    Path("a.tsv").write_text("\n".join(["Smiles\tclass", *lines]))
    Path("b.smi").write_text("\n".join(lines), newline="\r\n")
    Path("c.sdf").write_text(format_sdf(smiles, labels).replace("V2000\n", "V2000\nbroken\n", 1))
    tables = []
    for name in ("a.tsv", "b.smi", "c.sdf"):
        stderr = cli("features", name, "-o", "out.csv").stderr
        assert "unparsable-molecule" in stderr
        assert "row 1 (" in stderr
        tables.append(pd.read_csv("out.csv").drop(columns="id", errors="ignore"))
    assert tables[0]["RingCount"].fillna(-1).tolist() == [-1, 0, 0, 1, 1, 1]
    assert all(table.equals(tables[0]) for table in tables)


def test_first_line_of_smiles_list_is_not_a_header(cli):
    Path("list.txt").write_text("\n".join(NEW))
    cli("features", "list.txt", "-o", "out.csv")
    assert pd.read_csv("out.csv")["RingCount"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("columns", "flags"),
    [(["SMILES", "class"], []), (["name", "mol", "class"], ["--smiles", "mol"])],
)
@pytest.mark.slow
def test_a_saved_model_classifies_smiles_in_any_form(cli, run_cli_subprocess, columns, flags):
    make_compound_frame(columns[-2])[columns].to_csv("train.csv", index=False)
    result = json.loads(cli("run", "train.csv", *flags, *QUICK_FLAGS, "--json").stdout)
    assert result["estimate"]["value"] > 0.9
    model = "featsift-results/model.featsift"
    expected = ["ring", "chain"]
    files = {
        "new.csv": "\n".join([columns[-2], *NEW]),
        "bare.csv": "\n".join(NEW),
        "new.smi": f"{NEW[0]} ortho xylene\n\n{NEW[1]} isobutanol\n",
        "new.txt": "\n".join(NEW),
        "new.sdf": format_sdf(NEW),
    }
    for name, text in files.items():
        Path(name).write_text(text)
        assert parse_predictions(cli("predict", model, name).stdout) == expected, name
    assert parse_predictions(cli("predict", model, "-", stdin=format_sdf(NEW)).stdout) == expected
    assert featsift.load_model(model).predict(NEW).tolist() == expected
    if flags:
        assert parse_predictions(
            run_cli_subprocess("predict", model, "-", stdin=NEW[0]).stdout
        ) == ["ring"]


def test_without_rdkit_the_message_names_the_extra(cli, monkeypatch):
    make_compound_frame().to_csv("train.csv", index=False)
    Path("train.sdf").write_text(format_sdf(NEW, ["ring", "chain"]))
    assert "no SMILES that RDKit" in cli("rank", "train.csv", "--smiles", "name", status=2).stderr
    monkeypatch.setitem(sys.modules, "rdkit", None)
    for name in ("train.csv", "train.sdf"):
        assert "pip install rdkit" in cli("run", name, status=2).stderr
