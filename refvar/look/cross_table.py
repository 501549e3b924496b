"""`refvar table`: forms by one or two columns, with counts, percentages and totals."""

import pandas as pd
from sqlglot import exp

from refvar.db.connection import Store
from refvar.db.sources import form_names
from refvar.errors import RefvarError
from refvar.features.source_columns import SourceColumns
from refvar.resources import sql_text


def cross_table(store: Store, sources: list[str], by: str, where: str | None) -> pd.DataFrame:
    """Each row's percentages sum to 100."""
    if not sources:
        raise RefvarError("Name at least one source.")
    tallies = []
    for source in dict.fromkeys(sources):
        columns = SourceColumns(store, source, where)
        written = columns.written(by, limit=2)
        tally = columns.tally(dict(zip("ab", [*written.values(), exp.null()], strict=False)))
        tallies.append(
            tally.astype(dict.fromkeys(("a", "b", "form"), "string")).fillna("unknown").assign(source=source)
        )
    names, forms = list(written), form_names(store)
    with store.registered("tally", pd.concat(tallies)):
        found = store.rows(sql_text("look/cross_table"), {"sources": sources, "has_second": len(names) > 1})
    rows = []
    for source, *values, counts in found:
        total = sum(counts.values())
        cells = [cell for form in forms for cell in (counts.get(form, 0), 100 * counts.get(form, 0) / total)]
        rows.append([source, *values[: len(names)], *cells, total])
    headings = [heading for form in forms for heading in (form, f"{form}_percent")]
    names = [f"{name}_" if name in (*headings, "source", "total") else name for name in names]
    return pd.DataFrame(rows, columns=["source", *names, *headings, "total"])
