"""Prediction with an RDKit version that computes a descriptor differently."""

import pytest
from support.datasets import QUICK_OPTIONS

import featsift
from featsift.features.sources import molecules

pytest.importorskip("rdkit")


def test_predict_raises_only_if_a_selected_descriptor_changed(tmp_path, monkeypatch):
    chains = ["C" * length + end for length in range(1, 6) for end in ("O", "N")]
    smiles = chains + [chain + "c1ccccc1" for chain in chains]
    y = [0] * 10 + [1] * 10
    functions = {
        name: molecules._load_descriptor_functions()[name]
        for name in ("RingCount", "NumHAcceptors")
    }
    monkeypatch.setattr(molecules, "_load_descriptor_functions", lambda: functions)
    featsift.SiftClassifier(**QUICK_OPTIONS, levels="1", max_features=1).fit(smiles, y).save(
        tmp_path / "m"
    )
    model = featsift.load_model(tmp_path / "m")
    assert model.result_.selected == ["RingCount"]
    functions["NumHAcceptors"] = lambda molecule: 0
    assert model.predict(["CCCO", "Cc1ccccc1"]).tolist() == [0, 1]
    functions["RingCount"] = lambda molecule: min(molecule.GetRingInfo().NumRings(), 1)
    with pytest.raises(featsift.InputError, match="computes 'RingCount' differently"):
        model.predict(["CCCO"])
