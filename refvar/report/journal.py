"""A table laid out for a journal: a caption, ruled sections of ready text, and notes beneath."""

from dataclasses import dataclass
from itertools import takewhile

from refvar.files.formats import Table, latex_text

INDENT = "\u2003"
MINUS, TIMES, DASH, DAGGER = "\u2212", "\u00d7", "\u2014", "\u2020"
LATEX_SYMBOLS = {
    INDENT: r"\quad{}",
    MINUS: "$-$",
    TIMES: r"$\times$",
    DASH: "---",
    DAGGER: r"$^\dagger$",
    "χ²": r"$\chi^2$",
    "R²": "$R^2$",
    "±": r"$\pm$",
    r"\textless{}": "$<$",
}


class Bold(str):
    """A cell that is set in bold."""


def number(value: float | None, digits: int = 2) -> str:
    if value is None:
        return ""
    text = f"{value:,.{digits}f}" if abs(value) < 1e7 else f"{value:.1e}"
    # A number is never shown as zero unless it is.
    return (f"{value:.1g}" if value and not text.strip("-0.") else text).replace("-", MINUS)


def p_value(p: float | None) -> str:
    return "" if p is None else "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def _latex(cell: str) -> str:
    text = latex_text(cell)
    for symbol, command in LATEX_SYMBOLS.items():
        text = text.replace(symbol, command)
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def _latex_row(cells: list[str]) -> str:
    label, *rest = map(_latex, cells)
    # A label may run on into the empty cells beside it.
    if spare := len(list(takewhile(lambda cell: not cell, rest))):
        label = rf"\multicolumn{{{spare + 1}}}{{@{{}}l}}{{{label}}}"
    return " & ".join([label, *rest[spare:]]) + r" \\"


@dataclass(frozen=True)
class JournalTable:
    """The first column has labels, and the others numbers. Short rows are filled with empty cells."""

    caption: str
    columns: list[str]
    sections: list[list[list[str]]]
    notes: str

    def filled(self, row: list[str]) -> list[str]:
        return row + [""] * (len(self.columns) - len(row))

    def plain(self) -> Table:
        rows = [self.filled(row) for section in self.sections for row in section]
        return Table(self.columns, rows, numeric=[place > 0 for place in range(len(self.columns))])

    def latex(self, label: str) -> str:
        body = [
            line
            for section in self.sections
            if section
            for line in (r"\midrule", *(_latex_row(self.filled(row)) for row in section))
        ]
        alignment = r"@{}>{\raggedright\arraybackslash}X" + "r" * (len(self.columns) - 1) + "@{}"
        lines = [
            r"% Needs \usepackage{booktabs,tabularx}",
            r"\begin{table}[htbp]",
            rf"\caption{{{_latex(self.caption)}}}",
            rf"\label{{{label}}}",
            rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{4 if len(self.columns) < 9 else 2}pt}}",
            rf"\begin{{tabularx}}{{\linewidth}}{{{alignment}}}",
            r"\toprule",
            _latex_row(self.columns),
            *body,
            r"\bottomrule",
            r"\end{tabularx}",
            rf"\par\smallskip\raggedright {_latex(self.notes)}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"
