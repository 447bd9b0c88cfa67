"""Computation of RDKit 2D descriptors from SMILES strings."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from featsift.arrays import Array
from featsift.data.chemistry import (
    SMILES_COLUMN_PATTERN,
    import_rdkit_without_logs,
    is_mostly_smiles,
)
from featsift.data.table import Table
from featsift.errors import InputError, format_names
from featsift.processes import start_parent_watchdog
from featsift.progress import NULL_PROGRESS, Progress

_BATCH_SIZE = 50
_MIN_VALUES_FOR_PROCESSES = 100_000  # values to compute
# These cover common groups and ring systems, charges, a salt, stereocenters and a radical.
_REFERENCE_SMILES = (
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "CC(=O)Oc1ccccc1C(=O)O",
    "N[C@@H](Cc1c[nH]c2ccccc12)C(=O)N[C@@H](CS)C(=O)OC",
    "CC1(C)S[C@@H]2[C@H](NC(=O)Cc3ccc(O)cc3)C(=O)N2[C@H]1C(=O)[O-].[Na+]",
    "Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1",
    "C[C@]12CC[C@H]3[C@@H](CCC4=CC(=O)CC[C@]34C)[C@@H]1CC[C@]2(O)C#C",
    "O=[N+]([O-])c1ccc(/C=N/NC(=O)Nc2nc(C(F)(F)F)cs2)o1",
    "N#Cc1cc(Cl)c(-c2nnn[nH]2)c(Br)c1Oc1ncccc1I",
    "C[N+](C)(C)CCOP(=O)([O-])OCC(O)CCCCC=O",
    "NC(=N)NCCN1CCC2(CC1)OC2C1CC2CCC1N2c1ccsc1",
    "CC1(C)CC(N2CCOCC2)CC(C)(C)N1[O]",
)


def find_smiles_column(table: Table) -> str | None:
    """Return the first column with a SMILES name and SMILES values, or the only unnamed column."""
    is_list = not table.has_column_names and len(table.header) == 1
    for name in (*table.categories, *table.texts):
        if (is_list or SMILES_COLUMN_PATTERN.search(name)) and is_mostly_smiles(
            table.get_strings(name)
        ):
            return name
    return None


def compute_descriptors(
    smiles_strings: list[str], names: list[str] | None, n_jobs: int | None, progress: Progress
) -> tuple[Array, list[str], Array]:
    """Return the descriptor values, their names and the mask of unparsable rows.

    If `names` is None, all descriptors are computed.
    """
    from joblib import Parallel, delayed

    functions = _load_descriptor_functions()
    names = list(functions) if names is None else names
    if unknown_names := [name for name in names if name not in functions]:
        raise InputError(
            f"The model needs descriptors that this RDKit lacks: {format_names(unknown_names)}. "
            "Run `pip install --upgrade rdkit`, or train the model again."
        )
    progress.start_stage(len(smiles_strings), "Describing molecules")
    n_jobs = n_jobs if len(smiles_strings) * len(names) >= _MIN_VALUES_FOR_PROCESSES else 1
    calls = (
        delayed(_compute_batch_descriptors)(smiles_strings[i : i + _BATCH_SIZE], names)
        for i in range(0, len(smiles_strings), _BATCH_SIZE)
    )
    rows: list[list[float] | None] = []
    parallel = Parallel(
        n_jobs, return_as="generator", initializer=start_parent_watchdog, initargs=(os.getpid(),)
    )
    for batch in parallel(calls):
        rows += batch
        progress.advance(len(batch))
    values = np.array([row or [np.nan] * len(names) for row in rows]).reshape(-1, len(names))
    values[np.isinf(values)] = np.nan
    return values, names, np.array([row is None for row in rows], dtype=bool)


def compute_reference_values(
    names: list[str], reference_smiles: Iterable[str] = _REFERENCE_SMILES
) -> dict[str, dict[str, float]]:
    """Return the values of the descriptors `names` for each of `reference_smiles`."""
    reference_smiles = list(reference_smiles)
    rows = compute_descriptors(reference_smiles, names, 1, NULL_PROGRESS)[0].tolist()
    return {
        smiles: dict(zip(names, row, strict=True))
        for smiles, row in zip(reference_smiles, rows, strict=True)
    }


def validate_reference_values(
    training_values: dict[str, dict[str, float]], names: list[str]
) -> None:
    """Raise `InputError` if the installed RDKit does not reproduce `training_values`.

    RDKit sometimes redefines a descriptor without renaming it.
    """
    expected, actual = (
        np.array([[values[name] for name in names] for values in reference_values.values()])
        for reference_values in (training_values, compute_reference_values(names, training_values))
    )
    is_unchanged = np.isclose(expected, actual, rtol=1e-6, atol=1e-9, equal_nan=True).all(axis=0)
    if changed_names := [
        name for name, is_equal in zip(names, is_unchanged, strict=True) if not is_equal
    ]:
        raise InputError(
            f"This RDKit computes {format_names(changed_names, 20)} differently from the version "
            "that trained the model. Install that version of RDKit, or train the model again."
        )


def _load_descriptor_functions() -> dict[str, Callable[[Any], float]]:
    with import_rdkit_without_logs():
        from rdkit.Chem import Descriptors

        return dict(Descriptors.descList)


def _compute_batch_descriptors(
    smiles_strings: list[str], names: list[str]
) -> list[list[float] | None]:
    functions = _load_descriptor_functions()
    with import_rdkit_without_logs() as chem:
        molecules = (_parse_smiles(chem, smiles) for smiles in smiles_strings)
        return [
            molecule and [_compute_descriptor(functions[name], molecule) for name in names]
            for molecule in molecules
        ]


def _parse_smiles(chem: Any, smiles: str) -> Any:
    molecule = chem.MolFromSmiles(smiles.strip()) if smiles.isascii() else None
    if molecule is None or not molecule.GetNumAtoms():
        return None
    # Floating-point sums depend on the atom order, so the molecule is canonicalized.
    return chem.MolFromSmiles(chem.MolToSmiles(molecule)) or molecule


def _compute_descriptor(descriptor: Callable[[Any], float], molecule: Any) -> float:
    try:
        return float(descriptor(molecule))
    except ArithmeticError, LookupError, RuntimeError, ValueError:  # undefined for these atoms
        return np.nan
