"""Runs the SQL under every table and figure of a page, and compares its result with what the page shows."""

import base64
import html
import re

from refvar.db.connection import Store
from refvar.report import figures
from refvar.resources import sql_text

KINDS_BY_NAME = {
    "size_curve": "size_curve",
    "figure_9": "source_divergences",
    "figure_10": "description_shares",
    **{f"figure_{n}": "divergence_spread" for n in (3, 5, 8)},
}
NUMBER = re.compile(r"-?\d*\.?\d+(?:e[+-]?\d+)?")


def _is_rounding_of(text, value):
    if value is None or isinstance(value, str | bool):
        return False
    digits, _, exponent = text.partition("e")
    unit = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    return abs(float(text) - float(value)) <= 0.5001 * unit


def _cells(body):
    return [
        [html.unescape(cell) for cell in re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.S)]
        for row in re.findall(r"<tr>(.*?)</tr>", body, re.S)
    ]


def _check_table(name, cells, columns, rows):
    head, *body = cells
    assert head == [column.replace("_", " ") for column in columns], name
    for shown, row in zip(body, rows, strict=True):
        for text, value in zip(shown, row, strict=True):
            if isinstance(value, str | None):
                assert text == (value or ""), name
            else:
                assert _is_rounding_of(text, value), (name, text, value)


def _check_regression(name, cells, columns, rows):
    """A journal's cell may hold two numbers, a percentage or a bound."""
    for (label, *shown), row in zip(cells[1:], rows, strict=True):
        found = dict(zip(columns, row, strict=True))
        named = (found["value"] or found["feature"]).replace(":", " \u00d7 ")
        assert set(re.findall(r"\w+", named)) <= set(re.findall(r"\w+", label)), (name, label, found)
        values = row
        for cell in shown:
            if cell == "<.001":
                assert any(found[p] is not None and found[p] < 0.001 for p in ("p", "term_p")), (name, label)
                continue
            for text in NUMBER.findall(re.sub(r"(?<=\d),(?=\d)", "", cell).replace("\u2212", "-")):
                assert any(_is_rounding_of(text, value) for value in values), (name, label, text)


def _check_estimates(name, cells, columns, rows):
    """The other journal tables add headings and tests to their query's rows."""
    shown = [line[1].replace("\u2212", "-") for line in cells[1:] if NUMBER.search(line[1])]
    estimates = [row[columns.index("log_odds" if "log_odds" in columns else "estimate")] for row in rows]
    assert all(
        _is_rounding_of(text, value) for text, value in zip(shown[: len(estimates)], estimates, strict=True)
    ), name


def _kind_of_figure(name, sql):
    """Rows that are spelled out say nothing of their figure, but its name does."""
    for kind in figures.FIGURES:
        parts = re.split(r"\$\w+", sql_text(f"report/figures/{kind}"))
        if re.search(".*".join(map(re.escape, parts)), sql, re.S):
            return kind
    return next(kind for ending, kind in KINDS_BY_NAME.items() if name.endswith(ending))


def check_exhibits(database, page):
    """The names of the exhibits that were checked, and of those that show no SQL."""
    checked, without_sql = [], []
    for name, body in re.findall(r'<figure id="([^"]+)">(.*?)</figure>', page.read_text("utf-8"), re.S):
        if not (code := re.search(r"<pre><code>(.*)</code></pre>", body, re.S)):
            without_sql.append(name)
            continue
        sql = html.unescape(code[1])
        # A new session, as a reader would have: no temporary table, and no search path but the SQL's own.
        with database._session.keep_open().connection.cursor() as session:
            reader = Store(session)
            reader.execute(f'USE "{database._session.keep_open().value("SELECT current_database()")}"')
            if image := re.search(r'<img [^>]*src="data:image/svg\+xml;base64,([^"]+)"', body):
                rows, shown = reader.frame(sql), base64.b64decode(image[1])
                kind = _kind_of_figure(name, sql)
                assert figures.drawn(figures.FIGURES[kind], rows, endings=["svg"])["svg"] == shown, name
            elif not (cells := _cells(body)):
                assert not reader.rows(sql) and re.search(r"<p>\w.*\.</p>", body), name
            else:
                check = _check_regression if cells[0][0] == "Term" else _check_table
                check = _check_estimates if cells[0][1] == "Log-odds" or cells[0][0] == "Contrast" else check
                check(name, cells, *reader.columns_and_rows(sql))
        checked.append(name)
    return checked, without_sql
