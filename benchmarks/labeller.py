"""How often the labelling rules agree with published labels, and how much of a spoilt system's output is flagged.

Give the folder of the public data sets. Of the WSJ's documents in the order of their names, the first, third, ... are
the half that the rules were tuned on. They were not tuned on VaREG's labels.
"""

import argparse
import logging

import pyarrow as pa

import refvar
from refvar.db.connection import Store
from refvar.files.formats import Table
from refvar.labels.texts import Texts, judged_in_gap, labels_in_gaps

WORDINGS = """
    SELECT DISTINCT slot, text, (
        SELECT count(*) FROM responses AS people
        WHERE people.source LIKE '%_human' AND people.slot = own.slot
            AND lower(trim(people.text)) = lower(trim(own.text))
    ) FROM responses AS own WHERE source = $source"""
AGREEMENT = """
    WITH answers AS (
        SELECT source, half, n, excluded IS NULL AS acceptable, refers, responses.form = verdicts.form AS same_form
        FROM responses JOIN verdicts USING (source, slot, text)
        WHERE coalesce(excluded, 'unacceptable') = 'unacceptable'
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
REPLACEMENTS = {
    "pronoun": "I me my we us our you your he him his she her it its they them their and".split(),  # noqa: SIM905
    "name": [
        "Elvis Presley",
        "elvis presley",
        "Smith",
        "Mr. Smith",
        "Stephen King",
        "Microsoft",
        "the Beatles",
        "and",
    ],
}


def verdicts(store: Store, tuning_only: bool) -> pa.Table:
    rows = []
    for source in ("wsj_human", "wsj_gpt4", *([] if tuning_only else ["vareg_human"])):
        texts = Texts.of_experiment(store, source)
        tuning = [] if source == "vareg_human" else sorted(texts.topics)[::2]
        for slot, answer, people in store.rows(WORDINGS, {"source": source}):
            if slot in texts.gaps and answer and (texts.document_of[slot] in tuning or not tuning_only):
                half = "tuning" if texts.document_of[slot] in tuning else "held out"
                # As in a study: no published label is looked up.
                refers = judged_in_gap(texts, slot, answer, people).label != "unacceptable"
                form = texts.in_gap(slot, answer).form
                rows.append(
                    {
                        "source": source,
                        "slot": slot,
                        "text": answer,
                        "half": half,
                        "form": form,
                        "refers": refers,
                    }
                )
    return pa.Table.from_pylist(rows)


def spoilt(store: Store) -> Table:
    """People's acceptable answers of one form, each replaced. One that people wrote in that gap may pass."""
    texts, rows = Texts.of_experiment(store, "wsj_human"), []
    answers = store.frame(
        "SELECT slot, text, form FROM responses WHERE source = 'wsj_human' AND excluded IS NULL"
    )
    for form, wordings in REPLACEMENTS.items():
        for wording in wordings:
            changed = answers[
                (answers["form"] == form) & (answers["text"].str.strip().str.lower() != wording.lower())
            ]
            flagged = [
                label == "unacceptable"
                for label in labels_in_gaps(store, texts, changed.assign(text=wording))
            ]
            by_rules = [not texts.in_gap(slot, wording).refers for slot in changed["slot"]]
            rows.append(
                (form, wording, len(changed), sum(flagged) / len(changed), sum(by_rules) / len(changed))
            )
    return Table(["every", "becomes", "changed", "flagged", "by_rules_alone"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--tuning-only", action="store_true", help="use this while changing the rules")
    arguments = parser.parse_args()
    logging.getLogger("refvar").setLevel(logging.ERROR)
    with refvar.connect(":memory:") as database:
        database.init(arguments.data)
        store = database._session.keep_open()
        with store.registered("verdicts", verdicts(store, arguments.tuning_only)):
            print(Table(*store.columns_and_rows(AGREEMENT)).text(), end="")
        print("Target: agreement of at least 0.96. An acceptable answer that is flagged counts against it.\n")
        print(spoilt(store).text(), end="")
        print("Target: at least 0.90 flagged.")
