"""Detection of SMILES columns, and access to the optional RDKit dependency."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from featsift.errors import InputError

SMILES_COLUMN_PATTERN = re.compile(r"(?i:(^|[\W_])smiles$)|[a-z]SMILES$")
_SMILES = re.compile(r"(?=.*[Cc])(Cl|Br|[BCNOPSFIbcnops]|\[[^\[\]]+\]|[\d=#$()+\-\\/.%*:])+")


def is_mostly_smiles(cells: list[str]) -> bool:
    """Return whether most nonempty values among the first 1,000 `cells` have SMILES syntax."""
    nonempty_cells = [cell.strip() for cell in cells[:1000] if cell]
    return 2 * sum(bool(_SMILES.fullmatch(cell)) for cell in nonempty_cells) > len(nonempty_cells)


def compute_scaffolds(cells: list[str]) -> list[str | None]:
    """Return each molecule's Bemis-Murcko scaffold, or None if it is acyclic or invalid."""
    with import_rdkit_without_logs() as chem:
        from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

        molecules = (chem.MolFromSmiles(cell.strip()) for cell in cells)
        return [(molecule and MurckoScaffoldSmiles(mol=molecule)) or None for molecule in molecules]


@contextmanager
def import_rdkit_without_logs() -> Iterator[Any]:
    """Yield `rdkit.Chem` with logging disabled. Callers report invalid molecules by row."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise InputError(
            "Molecules need RDKit, which is not installed. Run `pip install rdkit`."
        ) from None
    with rdBase.BlockLogs():
        yield Chem
