"""Journal tables as a Word document, ruled as the APA asks."""

import io
import re
import zipfile
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from refvar.report.journal import INDENT, Bold, JournalTable

TEXT_WIDTH, LEAST_LABEL_WIDTH, CHARACTER_WIDTH, PADDING = 6.5, 1.4, 0.06, 0.25
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def _write(paragraph: Any, text: str, size: int = 9) -> None:
    run = paragraph.add_run(NOT_IN_XML.sub(" ", text.removeprefix(INDENT)))
    run.bold, run.font.size, run.font.name = isinstance(text, Bold), Pt(size), "Times New Roman"
    paragraph.paragraph_format.left_indent = Pt(9 * text.startswith(INDENT))
    paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(1)


def _add_table(document: Any, table: JournalTable) -> None:
    _write(caption := document.add_paragraph(), table.caption, 10)
    caption.paragraph_format.keep_with_next = True
    sections = [[table.columns], *(list(map(table.filled, rows)) for rows in table.sections if rows)]
    lines = [line for section in sections for line in section]
    widths = [PADDING + CHARACTER_WIDTH * max(map(len, column)) for column in zip(*lines, strict=True)]
    widths[0] = max(LEAST_LABEL_WIDTH, TEXT_WIDTH - sum(widths[1:]))
    drawn = document.add_table(0, len(widths))
    drawn.autofit = False
    for column, width in zip(drawn.columns, widths, strict=True):
        column.width = Inches(width)
    for section in sections:
        for line in section:
            for place, (cell, text) in enumerate(zip(drawn.add_row().cells, line, strict=True)):
                _write(cell.paragraphs[0], text)
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT if place else None
    firsts = {0, *accumulate(map(len, sections))}
    # python-docx has no API for borders, so they are set in the document's XML.
    for place, row in enumerate(document.element.xpath("(//w:tbl)[last()]/w:tr")):
        for properties in row.xpath("w:tc/w:tcPr"):
            properties.append(borders := OxmlElement("w:tcBorders"))
            for side in ["top"] * (place in firsts) + ["bottom"] * (place == len(lines) - 1):
                borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
    _write(notes := document.add_paragraph(), f"Note. {table.notes}")
    notes.paragraph_format.space_after = Pt(18)


def word_document(tables: Iterable[JournalTable]) -> bytes:
    """It holds no date, so the same tables give the same bytes."""
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    for table in tables:
        _add_table(document, table)
    document.save(dated := io.BytesIO())
    with zipfile.ZipFile(dated) as parts, zipfile.ZipFile(undated := io.BytesIO(), "w") as copy:
        for name in parts.namelist():
            copy.writestr(zipfile.ZipInfo(name), parts.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()
