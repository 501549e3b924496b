"""Writes a review as a workbook in which no answer turns into a number, a date or a formula."""

from collections.abc import Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from refvar.outputs import replacing
from refvar.tabular.formats import Table

WIDTHS = {"subject": 32, "answer": 40, "count": 8, "helper": 70}
USUAL_WIDTH = 16


def write_workbook(table: Table, path: Path, choice_column: str, choices: Sequence[str]) -> None:
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.title = "review"
    for number, row in enumerate((table.columns, *table.rows), 1):
        for place, value in enumerate(row, 1):
            cell = sheet.cell(number, place, value)
            if isinstance(value, str):
                cell.data_type, cell.number_format = "s", "@"
    for place, name in enumerate(table.columns, 1):
        sheet.cell(1, place).font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(place)].width = WIDTHS.get(name, USUAL_WIDTH)
    letter = get_column_letter(list(table.columns).index(choice_column) + 1)
    menu = DataValidation(type="list", formula1=f'"{",".join(choices)}"', allow_blank=True)
    menu.add(f"{letter}2:{letter}{len(table.rows) + 1}")
    sheet.add_data_validation(menu)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions
    with replacing(path) as temporary:
        workbook.save(temporary)
