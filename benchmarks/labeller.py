"""How often the labelling rules agree with Ellison and Same's labels. Give the folder of the public data sets.

In the order of their names, the first, third, ... documents are the half that the rules were tuned on.
"""

import argparse
import re

import pyarrow as pa

import refvar
from refvar.labelling.referent import Referent
from refvar.labelling.rules import judge
from refvar.store.connection import Store
from refvar.tabular.formats import Table

SUBJECT_LINE = re.compile(r"(.*?)\s*(?:\((\w+(?:/\w+)+)\))?")
AGREEMENT = """
    WITH answers AS (
        SELECT source, half, n, excluded IS NULL AS acceptable, refers, responses.form = verdicts.form AS same_form
        FROM responses JOIN verdicts USING (document, text)
        WHERE source IN ('wsj_human', 'wsj_gpt4') AND coalesce(excluded, 'unacceptable') = 'unacceptable'
    )
    SELECT
        source,
        half,
        sum(n) FILTER (acceptable) AS acceptable_answers,
        sum(n) FILTER (acceptable AND refers AND same_form) / acceptable_answers AS agreement,
        sum(n) FILTER (acceptable AND same_form) / acceptable_answers AS form_only,
        sum(n) FILTER (NOT acceptable) AS unacceptable_answers,
        sum(n) FILTER (NOT acceptable AND NOT refers) / sum(n) FILTER (NOT refers) AS flag_precision,
        sum(n) FILTER (NOT acceptable AND NOT refers) / unacceptable_answers AS flag_recall
    FROM answers GROUP BY ALL ORDER BY half DESC, source DESC"""


def verdicts(store: Store, tuning_only: bool) -> pa.Table:
    texts = store.rows(
        "SELECT document, subject, helper, text FROM gapped_text_records WHERE source = 'wsj_human' ORDER BY 1"
    )
    rows = []
    for place, (document, subject_line, helper, text) in enumerate(texts):
        if place % 2 and tuning_only:
            continue
        subject, pronouns = SUBJECT_LINE.fullmatch(subject_line).groups("")
        referent = Referent(subject, pronouns, helper, text)
        half = "held out" if place % 2 else "tuning"
        for answer in store.column("SELECT DISTINCT text FROM responses WHERE document = ?", [document]):
            rows.append(
                {"document": document, "text": answer, "half": half, **judge(answer, referent)._asdict()}
            )
    return pa.Table.from_pylist(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--tuning-only", action="store_true", help="use this while changing the rules")
    arguments = parser.parse_args()
    with refvar.connect(":memory:") as database:
        database.init(arguments.data)
        store = database._store()
        with store.registered("verdicts", verdicts(store, arguments.tuning_only)):
            print(Table(*store.columns_and_rows(AGREEMENT)).text(), end="")
    print("Target: agreement of at least 0.96. An acceptable answer that is flagged counts against it.")
