"""A source that was loaded as strings: its labels are refvar's, so they can be given again and corrected."""

import json
from functools import partial

from refvar.answers.stored import AnswerSet
from refvar.answers.texts import Texts
from refvar.errors import RefvarError
from refvar.resources import sql_text
from refvar.store.connection import Store, with_values
from refvar.store.inventories import own_labels
from refvar.store.loading import Source, loading
from refvar.store.sources import experiments_on, is_strings, kind_of, label_key


def answers_in_source(store: Store, name: str) -> AnswerSet:
    kind_of(store, name)
    if not is_strings(store, name):
        raise RefvarError(
            f"{name} was not loaded as slot and text alone, so it keeps its own labels. A study has `refvar study "
            "label` and `refvar study review`."
        )
    [(corpus,)] = store.rows("SELECT corpus FROM source_records WHERE source = ?", [name])
    slots = set(store.column("SELECT slot FROM slot_records WHERE source = ?", [name]))
    others = [other for other in experiments_on(store, corpus) if not is_strings(store, other)]
    for experiment in sorted(others, key=lambda other: kind_of(store, other) != "human") or [name]:
        texts = Texts.of_experiment(store, experiment)
        if slots <= texts.gaps.keys():
            query = with_values(sql_text("answers/of_source"), {"source": name, "experiment": experiment})
            reload = partial(_load_with_labels, store, name, query)
            summary = with_values(sql_text("answers/label_summary"), {"source": name})
            return AnswerSet(
                name, label_key(name), texts, query, reload, summary, follows_experiment=experiment != name
            )
    raise RefvarError(
        f"To label the strings of {name}, refvar must know what their slots are about. Name, with --corpus, the "
        "corpus of an experiment that has all of them. A built-in one needs its full data (`refvar init --data`)."
    )


def _load_with_labels(store: Store, name: str, answers: str) -> None:
    [(kind, corpus, credit, origin, settings)] = store.rows(
        "SELECT kind, corpus, credit, origin, settings FROM source_records WHERE source = ?", [name]
    )
    source = Source(
        name,
        kind,
        corpus,
        credit,
        origin,
        json.loads(settings),
        forms=own_labels(store, name),
    )
    labelled = f"WITH written AS ({answers}) FROM ({sql_text('answers/labelled')})"
    with store.transaction():
        store.execute(f"CREATE OR REPLACE TEMPORARY TABLE relabelled AS {labelled}", {"key": label_key(name)})
        store.execute(
            "CREATE OR REPLACE TEMPORARY TABLE its_slots AS FROM slot_records WHERE source = ?",
            [name],
        )
        with loading(store, source, replace=True) as load:
            load.add("slot_records", "its_slots")
            load.add(
                "response_records",
                "(SELECT * EXCLUDE (document, is_a_persons) FROM relabelled ORDER BY ordinal)",
            )
        store.execute("DROP TABLE temp.relabelled; DROP TABLE temp.its_slots")
