"""For a corpus too large for one machine: count it on Spark, and load the counts."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from uuid import uuid4

from sqlglot import exp

from refvar.arguments import comma_separated, listed
from refvar.columns import CHAIN_ATTRIBUTES, DERIVED, DESCRIPTORS, FEATURES
from refvar.db import table_rules as rules
from refvar.errors import InputError, RefvarError, check_choice
from refvar.export.plain_mentions import COLUMNS, PlainMentions
from refvar.export.query import standalone
from refvar.files.delimited import checked_names, column_name
from refvar.session import open_memory

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

__all__ = ["count_mentions"]

GROUPABLE = (*DESCRIPTORS, "text", *CHAIN_ATTRIBUTES)
ORIGIN = "The DataFrame"


def _counting(keys: Mapping[str, exp.Expr]) -> exp.Select:
    named = [exp.alias_(value, name, quoted=True) for name, value in keys.items()]
    query = exp.select(*named, "cast(sum(mention_count) AS BIGINT) AS n").from_("contexts")
    return query.group_by(*keys.values())


def count_mentions(
    mentions: "DataFrame",
    *,
    by: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    forms: str | Sequence[str] | None = None,
    history: str = "all",
) -> "pd.DataFrame":
    """Count a Spark DataFrame by form and the five features, giving a table for `db.load`.

    Args:
        mentions: A row for each mention. Features are derived from positions if need be.
        by: Further columns to keep apart, for feature sets.
        columns: As in `db.load`.
        labels: As in `db.load`.
        forms: As in `db.load`, which then needs the same.
        history: As in `db.load`.
    """
    if not hasattr(mentions, "sparkSession"):
        raise RefvarError("count_mentions takes a Spark DataFrame, such as spark.read.parquet(path).")
    headings = dict(zip(checked_names(ORIGIN, mentions.columns), mentions.columns, strict=True))
    meaning = rules.column_meanings(ORIGIN, headings, columns or {}, (*COLUMNS, "slot"))
    others = [name for name in headings if name not in (*meaning.values(), *COLUMNS)]
    if "n" not in meaning and "n" not in (columns or {}):
        rules.question_counts(ORIGIN, meaning, others)
    further = [column_name(name) for name in listed(by)]
    derived = DERIVED if rules.derives_chains(ORIGIN, meaning) else ()
    available = [name for name in GROUPABLE if name in (*meaning, *derived)]
    for name in further:
        check_choice("column to count by", name, [*FEATURES, *available, *others])

    keys: dict[str, exp.Expr] = {"source": exp.column("source")} if "source" in meaning else {}
    keys |= {name: exp.column(name) for name in FEATURES}
    for name in further:
        own = exp.column("original_text" if name == "text" else name)
        keys[name] = exp.column("extra")[exp.Literal.string(name)] if name in others else own
    # Fine forms, so that every form inventory works on the counts.
    keys |= {"form": exp.column("original_fine_form"), "excluded": exp.column("mention_excluded")}

    view = f"refvar_input_{uuid4().hex}"
    used = {ours: headings[name] for ours, name in meaning.items()}
    used |= {name: headings[name] for name in further if name in others}
    plain = PlainMentions(
        view, used, labels or {}, None, comma_separated(forms), history, counts_its_forms=False
    )
    store = open_memory()
    with store.connection:
        sql = standalone(store, _counting(keys), "spark", mentions=plain)
    return _collect(mentions, view, sql).sort_values(list(keys), ignore_index=True)


def _collect(mentions: "DataFrame", view: str, sql: str) -> "pd.DataFrame":
    import pandas as pd

    session = mentions.sparkSession
    mentions.createTempView(view)
    try:
        counts = session.sql(sql)
        rows = counts.collect()
    except Exception as error:
        # Spark wraps the query's own error in a class that depends on how the session is connected.
        if found := re.search(
            r"\[USER_RAISED_EXCEPTION\] refvar: (.*?)(?: SQLSTATE|$)", str(error), re.MULTILINE
        ):
            raise InputError(f"In the mentions, {found[1].replace('--label', 'labels=')}.") from error
        raise
    finally:
        # Dropping a view uncaches what it shows, so first point it away from the user's frame.
        session.sql(f"CREATE OR REPLACE TEMPORARY VIEW {view} AS SELECT 1")
        session.catalog.dropTempView(view)
    return pd.DataFrame(rows, columns=counts.columns, dtype=object).convert_dtypes()
