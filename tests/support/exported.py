"""Runs exported models in independent engines: onnxruntime and the IronCalc spreadsheet."""

import re
from datetime import time

import ironcalc
import pandas as pd
import pytest

EXCEL_FORMULA_LIMIT = 8192
EXCEL_EPOCH = pd.Timestamp("1899-12-30")
ONE_DAY = pd.Timedelta(days=1)
STRING_OR_REFERENCE = re.compile(
    r'"(?:[^"]|"")*"|\[@\[(?P<escaped>(?:\'.|[^]])*)\]\]|\[@(?P<plain>\w+)\]'
)


def run_onnx(model, frame, path):
    """Return the ONNX outputs by name. Skip the test if onnxruntime is not installed."""
    onnxruntime = pytest.importorskip("onnxruntime")
    onnx = pytest.importorskip("onnx")
    model.export(path)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feed = {}
    for tensor in session.get_inputs():
        values = frame[tensor.name]
        if values.dtype.kind == "M":
            values = (values - pd.Timestamp(0)) / ONE_DAY
        if tensor.type == "tensor(string)":
            values = values.astype(object).fillna("").map(str).to_numpy(object)
        else:
            values = values.to_numpy(float)
        feed[tensor.name] = values[:, None]
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def parse_formulas(output):
    """Return the formulas in the `output` of `show`, by column name."""
    definitions = output.partition("The whole model")[2].strip().split("\n\n")[1:]
    return dict(lines.replace("\n    ", " ").split(" = ", 1) for lines in definitions)


def enter_cell(workbook, row, column, value):
    """Set a cell to `value` as typed input, so that the string 02134 becomes a number."""
    if isinstance(value, pd.Timestamp):
        value = (value - EXCEL_EPOCH) / ONE_DAY
    elif isinstance(value, time):
        value = pd.Timedelta(value.isoformat()) / ONE_DAY
    if not pd.isna(value):
        workbook.set_user_input(0, row, column, str(value))


def run_spreadsheet(output, frame):
    """Return the columns that the formulas in `output` compute on `frame`.

    IronCalc's API creates no tables, so [@x] is converted to an A1 reference.
    """
    formulas = parse_formulas(output)
    headers = [name.casefold() for name in (*frame.columns, *formulas)]
    assert len(set(headers)) == len(headers)
    assert max(map(len, formulas.values())) < EXCEL_FORMULA_LIMIT

    def convert_reference(match):
        if (name := match["escaped"] or match["plain"]) is None:
            return match[0]
        index = headers.index(re.sub("'(.)", r"\1", name).casefold())
        return ironcalc.column_name_from_number(index + 1) + "\0"

    templates = [STRING_OR_REFERENCE.sub(convert_reference, text) for text in formulas.values()]
    workbook = ironcalc.create("model", "en", "UTC")
    first_column = frame.shape[1] + 1
    for row, values in enumerate(frame.itertuples(index=False), start=1):
        for column, value in enumerate(values, start=1):
            enter_cell(workbook, row, column, value)
        for column, template in enumerate(templates, start=first_column):
            workbook.set_user_input(0, row, column, "=" + template.replace("\0", str(row)))
    workbook.evaluate()
    return pd.DataFrame(
        {
            name: [workbook.get_cell_value(0, row + 1, column) for row in range(len(frame))]
            for column, name in enumerate(formulas, start=first_column)
        }
    )
