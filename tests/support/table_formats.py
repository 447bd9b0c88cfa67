"""Writers for every supported table format, independent of featsift's own."""

import csv
import gzip
import io
import json
import lzma
import zipfile
from dataclasses import dataclass
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

import featsift
from support.workbooks import WRITERS, index_cells


@dataclass
class ReferenceTable:
    """Columns of floats, strings or dates, with None for a missing value."""

    columns: dict[str, list]
    labels: list[str]

    @property
    def header(self):
        return [*self.columns, "class"]

    @property
    def rows(self):
        return list(zip(*self.columns.values(), self.labels, strict=True))


def extract_contents(data):
    """Return the columns and labels of `data` as lists, with dates in epoch days."""
    frame = pd.DataFrame(data.X)
    return {
        name: [None if pd.isna(cell) or cell == "" else cell for cell in cells.tolist()]
        for name, cells in frame.items()
    }, data.y.tolist()


def get_expected_contents(table):
    def convert_cell(cell):
        return (cell - date(1970, 1, 1)).days if isinstance(cell, date) else cell

    return {
        name: list(map(convert_cell, cells)) for name, cells in table.columns.items()
    }, table.labels


def format_delimited(
    rows, separator=",", decimal=".", missing_value="", dates="%Y-%m-%d", **dialect
):
    def format_cell(cell):
        if isinstance(cell, float):
            return repr(cell).replace(".", decimal)
        return (
            missing_value
            if cell is None
            else cell.strftime(dates)
            if isinstance(cell, date)
            else cell
        )

    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(map(format_cell, r) for r in rows)
    return text.getvalue()


def write_workbook(file, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    workbook.save(file)
    return file


def format_table_as_arff(table, is_sparse):
    return format_arff(table.columns | {"class": table.labels}, is_sparse)


def format_arff(columns, is_sparse, relation="r", outputs=()):
    """Return `columns` as ARFF text, in KEEL's dialect if `outputs` is not empty."""

    def quote(text):
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    def format_token(cell):
        if cell is None:
            return "<null>" if outputs else "?"
        return repr(cell) if isinstance(cell, float) else quote(str(cell))

    lines = ["% made for a test", f"@RELATION {quote(relation)}"]
    for name, cells in columns.items():
        observed_cells = [cell for cell in cells if cell is not None]
        kind = "REAL" if isinstance(observed_cells[0], float) else 'date "yyyy-MM-dd"'
        if isinstance(observed_cells[0], str):
            kind = "{" + ", ".join(map(quote, sorted(set(observed_cells)))) + "}"
        lines.append(f"@attribute {quote(name)} {kind}")
    if outputs:
        lines.append("@inputs " + ", ".join(quote(name) for name in columns if name not in outputs))
        lines.append("@outputs " + ", ".join(map(quote, outputs)))
    lines.append("@data")
    for row in zip(*columns.values(), strict=True):
        pairs = [f"{index} {format_token(cell)}" for index, cell in enumerate(row) if cell != 0.0]
        lines.append("{" + ",".join(pairs) + "}" if is_sparse else ",".join(map(format_token, row)))
    return "\r\n".join(lines)


def format_orange(table):
    kinds = {float: "c", date: "time", str: "discrete"}
    types = [
        kinds[type(next(c for c in cells if c is not None))] for cells in table.columns.values()
    ]
    flags = [""] * len(types)
    rows = [table.header, [*types, "d"], [*flags, "class"], *table.rows]
    return format_delimited([[row[-1], *row[:-1]] for row in rows], "\t", missing_value="?")


def build_omics_files(X, y):
    """Return the text of a GEO, GCT, CLS and BIOM file, keyed by file name."""
    samples = [f"GSM{row}" for row in range(len(X))]
    genes = list(enumerate(X.T.tolist()))

    def format_tsv(*rows):
        return format_delimited(rows, "\t", lineterminator="\n")

    geo = format_tsv(
        ["!Series_title", "A study"],
        ["!Sample_title", *samples],
        ["!Sample_characteristics_ch1", *(f"grade: {label}" for label in y)],
        ["!series_matrix_table_begin"],
        ["ID_REF", *samples],
        *([f"g{index}", *values] for index, values in genes),
        ["!series_matrix_table_end"],
    )
    annotated_rows = [[f"g{index}", f"gene {index}", *values] for index, values in genes]
    otus = [[f"g{index}", *values, "k__Bacteria; p__X"] for index, values in genes]
    return {
        "series_matrix.txt": geo,
        "a.gct": format_tsv(
            ["#1.2"], X.T.shape, ["Name", "Description", *samples], *annotated_rows
        ),
        "a.cls": f"{len(y)} 3 1\n# 0 1 2\n{' '.join(map(str, y))}\n",
        "biom.tsv": format_tsv(
            ["# Constructed from biom file"], ["#OTU ID", *samples, "taxonomy"], *otus
        ),
    }


STATISTICAL_WRITERS = {
    "a.dta": pyreadstat.write_dta,
    "a.sav": pyreadstat.write_sav,
    "a.sas7bdat": pyreadstat.write_sas7bdat,
    "a.xpt": pyreadstat.write_xport,
}


def round_trip_all_formats(table, directory):
    """Write `table` in each format, and yield the file name and the loaded dataset."""

    def load(name, content=None, encoding="utf-8", **options):
        if content is not None:
            data = content.encode(encoding) if isinstance(content, str) else content
            (directory / name).write_bytes(data)
        return name, featsift.load(directory / name, **options)

    rows = [table.header, *table.rows]
    plain = format_delimited(rows)
    yield load("plain.csv", plain)
    yield load("no-extension", plain)
    yield load(
        "quoted.csv", format_delimited(rows, quoting=csv.QUOTE_ALL, missing_value="NA"), "utf-8-sig"
    )
    yield load(
        "tabs.txt", format_delimited(rows, "\t", missing_value="?", dates="%d %b %Y"), "utf-16"
    )
    german = format_delimited([["Export"], [], *rows], ";", ",", "n/a", "%d.%m.%Y")
    yield load("german.csv", german, decimal=",")
    yield load("us.csv", format_delimited(rows, "|", dates="%m/%d/%Y"), dates="month-first")
    yield load("packed.csv.gz", gzip.compress(plain.encode()))
    yield load("packed.csv.xz", lzma.compress(plain.encode(), preset=0))
    with zipfile.ZipFile(directory / "packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/table.csv", plain)
    yield load("packed.zip")
    for extension, write in WRITERS.items():
        write(directory / f"book.{extension}", index_cells(rows))
        yield load(f"book.{extension}")
    yield load("orange.tab", format_orange(table))

    records = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    yield load("rows.jsonl", "".join(json.dumps(row, default=str) + "\n" for row in records))
    yield load("rows.json", json.dumps(records, default=str, ensure_ascii=False, indent=2))
    frame = pd.DataFrame(records)
    frame.to_parquet(directory / "pandas.parquet")
    yield load("pandas.parquet")
    frame.to_feather(directory / "pandas.feather")
    yield load("pandas.feather")
    (directory / "parts").mkdir(exist_ok=True)
    frame[:2].to_parquet(directory / "parts/part-0.parquet", index=False)
    frame[2:].to_parquet(directory / "parts/part-1.parquet", index=False)
    yield load("parts")
    yield load("pandas.csv", frame.to_csv())
    pl.DataFrame(records, infer_schema_length=None).write_parquet(directory / "polars.parquet")
    yield load("polars.parquet")
    yield load("dense.arff", format_table_as_arff(table, False))
    yield load("sparse.arff", format_table_as_arff(table, True))

    ids = [f"s{row}" for row in range(len(table.labels))]
    transposed_rows = [
        ["feature", *ids],
        *([name, *cells] for name, cells in table.columns.items()),
    ]
    yield load(
        "turned.csv", format_delimited([*transposed_rows, ["class", *table.labels]]), transpose=True
    )
    pairs = list(zip(ids, table.labels, strict=True))
    (directory / "labels.csv").write_text(
        format_delimited([("sample", "class"), *pairs[::-1]]), "utf-8"
    )
    yield load(
        "genes.tsv",
        format_delimited(transposed_rows, "\t"),
        transpose=True,
        labels=directory / "labels.csv",
    )


def round_trip_numeric_formats(X, y, directory):
    """Write `X` and `y` in each numeric format, and yield the name and the loaded dataset."""
    dump_svmlight_file(X, y, str(directory / "a.svm"), zero_based=False)
    savemat(directory / "a.mat", {"X": X, "Y": y[:, None]})
    savemat(directory / "turned.mat", {"X": X.T, "Y": y[:, None]})
    np.savetxt(directory / "a.txt", np.column_stack([X, y]))
    np.savetxt(directory / "a.csv", np.column_stack([X, y]), delimiter=",", fmt="%s")
    for name in ("a.svm", "a.mat", "turned.mat", "a.txt", "a.csv"):
        yield name, featsift.load(directory / name, transpose=name.startswith("turned"))
    for name, write in STATISTICAL_WRITERS.items():
        write(pd.DataFrame(X).add_prefix("v").assign(label=y), directory / name)
        yield name, featsift.load(directory / name)
    for name, text in build_omics_files(X, y).items():
        (directory / name).write_text(text)
    yield "geo", featsift.load(directory / "series_matrix.txt")
    for name in ("a.gct", "biom.tsv"):
        yield name, featsift.load(directory / name, labels=directory / "a.cls")
