"""Minimal workbooks written as XML, for content that spreadsheet libraries do not produce."""

import io
import zipfile

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
ODS_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def build_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def build_xlsx(rows_xml, shared_strings):
    def format_relationship(kind, target):
        relationship = f'<Relationship Id="rId1" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        return f"<Relationships>{relationship}</Relationships>"

    sheets = '<sheets><sheet name="Items" sheetId="1" r:id="rId1"/></sheets>'
    return build_zip(
        {
            "_rels/.rels": format_relationship("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{RELATIONSHIPS}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": format_relationship("worksheet", "worksheets/sheet1.xml"),
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows_xml}</sheetData></worksheet>",
            "xl/sharedStrings.xml": f"<sst>{''.join(f'<si><t>{text}</t></si>' for text in shared_strings)}</sst>",
        }
    )


def build_shared_string_xlsx(text, row_count):
    """The columns are `decision` and `items`. Every `items` cell refers to one copy of `text`."""
    rows = (
        f'<row r="{row}"><c r="A{row}" t="s"><v>{first}</v></c><c r="B{row}" t="s"><v>{first + 1}</v></c></row>'
        for row, first in enumerate([0] + [2] * row_count, 1)
    )
    return build_xlsx("".join(rows), ["decision", "items", "ban", text])


def build_ods(rows_xml):
    table = f'<office:spreadsheet><table:table table:name="Items">{rows_xml}</table:table></office:spreadsheet>'
    content = f"<office:document-content {ODS_NAMESPACES}><office:body>{table}</office:body></office:document-content>"
    return build_zip({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def format_ods_row(*cells, repeat=1):
    return f'<table:table-row table:number-rows-repeated="{repeat}">{"".join(cells)}</table:table-row>'


def format_ods_cell(text="", attributes="", repeat=1):
    content = f"<text:p>{text}</text:p>" if text else ""
    return f'<table:table-cell table:number-columns-repeated="{repeat}" {attributes}>{content}</table:table-cell>'
