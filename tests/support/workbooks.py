"""Single-sheet workbook writers. A sheet maps (row, column) to a cell value."""

import struct
import zipfile
from datetime import date
from itertools import groupby
from xml.sax.saxutils import escape

import openpyxl
import xlwt

RELATIONSHIPS_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def index_cells(rows):
    indexed_cells = (
        (row_index, column_index, cell)
        for row_index, row in enumerate(rows)
        for column_index, cell in enumerate(row)
    )
    return {
        (row_index, column_index): cell
        for row_index, column_index, cell in indexed_cells
        if cell is not None
    }


def write_xlsx(file, cells):
    workbook = openpyxl.Workbook()
    for (row, column), cell in cells.items():
        workbook.active.cell(row + 1, column + 1, cell)
    workbook.save(file)


def write_xls(file, cells):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("data")
    date_style = xlwt.easyxf(num_format_str="D-MMM-YY")
    for (row, column), cell in cells.items():
        sheet.write(row, column, cell, *[date_style] * isinstance(cell, date))
    workbook.save(str(file))


def _write_zip(file, members):
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def _group_by_row(cells):
    return groupby(sorted(cells.items()), lambda item: item[0][0])


def write_ods(file, cells):
    """Write ODS as LibreOffice does, run-length encoding empty cells up to the sheet's end."""

    def format_cell(cell):
        if isinstance(cell, str):
            lines = (escape(line).replace(" ", "<text:s/>") for line in cell.split("\n"))
            text = "".join(f"<text:p>{line}</text:p>" for line in lines)
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        kind, value = ("date", "date-value") if isinstance(cell, date) else ("float", "value")
        return f'<table:table-cell office:value-type="{kind}" office:{value}="{cell}"/>'

    def format_empty_cells(count):
        return f'<table:table-cell table:number-columns-repeated="{count}"/>' * (count > 0)

    def format_empty_rows(count):
        opening = f'<table:table-row table:number-rows-repeated="{count}">'
        return f"{opening}{format_empty_cells(1024)}</table:table-row>" * (count > 0)

    body = ""
    next_row = 0
    for row, items in _group_by_row(cells):
        body = body + format_empty_rows(row - next_row) + "<table:table-row>"
        next_column = 0
        for (_, column), cell in items:
            body = body + format_empty_cells(column - next_column) + format_cell(cell)
            next_column = column + 1
        body = body + format_empty_cells(1024 - next_column) + "</table:table-row>"
        next_row = row + 1
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="data">{body}{format_empty_rows(2**20 - next_row)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    mime = "application/vnd.oasis.opendocument.spreadsheet"
    _write_zip(file, {"mimetype": mime, "content.xml": content, "META-INF/manifest.xml": "<m/>"})


def write_xlsb(file, cells):
    """Write the minimal set of [MS-XLSB] records that forms a workbook."""

    def encode_varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + encode_varint(n >> 7)

    def encode_record(kind, body=b""):
        return encode_varint(kind) + encode_varint(len(body)) + body

    def encode_string(string):
        data = string.encode("utf-16-le")
        return struct.pack("<I", len(data) // 2) + data

    last_indices = [max(position[axis] for position in cells) for axis in (0, 1)]
    sheet = (
        encode_record(129)
        + encode_record(148, struct.pack("<4I", 0, last_indices[0], 0, last_indices[1]))
        + encode_record(145)
    )
    for row, items in _group_by_row(cells):
        sheet += encode_record(0, struct.pack("<I", row) + bytes(13))
        for (_, column), cell in items:
            position = struct.pack("<II", column, isinstance(cell, date))
            if isinstance(cell, date):
                cell = (cell - date(1899, 12, 30)).days
            value = encode_string(cell) if isinstance(cell, str) else struct.pack("<d", cell)
            sheet += encode_record(6 if isinstance(cell, str) else 5, position + value)
    formats = b"".join(
        encode_record(47, struct.pack("<HH", 0, code) + bytes(12)) for code in (0, 14)
    )
    entry = encode_record(
        156, struct.pack("<II", 0, 1) + encode_string("rId1") + encode_string("data")
    )
    relations = (
        '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'.format
    )
    members = {
        "_rels/.rels": relations(RELATIONSHIPS_NAMESPACE, "officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": relations(
            RELATIONSHIPS_NAMESPACE, "worksheet", "worksheets/sheet1.bin"
        ),
        "xl/workbook.bin": encode_record(131)
        + encode_record(143)
        + entry
        + encode_record(144)
        + encode_record(132),
        "xl/styles.bin": encode_record(617, struct.pack("<I", 2)) + formats + encode_record(618),
        "xl/worksheets/sheet1.bin": sheet + encode_record(146) + encode_record(130),
    }
    _write_zip(file, members)


WRITERS = {"xlsx": write_xlsx, "xls": write_xls, "xlsb": write_xlsb, "ods": write_ods}
