"""Stores what people or an LLM answered, and rebuilds the study's sources from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from refvar.db.connection import Store, with_values
from refvar.db.loading import Source, check_source_name, loading
from refvar.errors import RefvarError
from refvar.features.installing import changing_sources
from refvar.labels.answers import AnswerSet
from refvar.labels.labelling import label_with_rules
from refvar.labels.texts import Texts
from refvar.resources import sql_text
from refvar.study.model import Study


@dataclass(frozen=True)
class Submission:
    """One list done once. `answers` maps a slot to its wording, and leaves out the gaps that stayed empty."""

    id: str
    participant: str
    list: str | None
    answers: Mapping[str, str]
    excluded: str | None = None
    details: Mapping[str, str] = field(default_factory=dict)
    # These tell a first submission from a repeat. Two copies of one submission need not agree in them.
    masked_time: int | None = field(default=None, compare=False)
    is_only_list: bool | None = field(default=None, compare=False)


def check_source_is_free(store: Store, study: Study, source: str, kind: str) -> None:
    check_source_name(source)
    if of_study := store.value("SELECT study FROM dropped_study_sources WHERE source = ?", [source]):
        raise RefvarError(
            f"{source} was dropped, but its answers are kept. Bring them back with `refvar study import {of_study} "
            f"--source {source}`, delete them with `refvar drop {source} --erase`, or choose another --source."
        )
    owner = store.rows("SELECT study, kind FROM study_sources WHERE source = ?", [source])
    is_loaded = store.rows("SELECT 1 FROM source_records WHERE source = ?", [source])
    if (owner or is_loaded) and owner != [(study.name, kind)]:
        raise RefvarError(f"There is already another source named {source}. Choose a name with --source.")


def claim_source(store: Store, study: Study, source: str, kind: str, credit: str | None = None) -> None:
    """Make `source` one of the study's, unless the name is taken by something else."""
    check_source_is_free(store, study, source, kind)
    store.execute(
        "INSERT OR IGNORE INTO study_sources VALUES (?, ?, ?, ?)", [source, study.name, kind, credit]
    )


def save_submissions(store: Store, source: str, submissions: Sequence[Submission]) -> None:
    """A submission replaces an earlier one with its id."""
    if not submissions:
        return
    answers = [(one.id, slot, text) for one in submissions for slot, text in one.answers.items()]
    columns = {
        name: pa.array([row[i] for row in answers], pa.string())
        for i, name in enumerate(("id", "slot", "text"))
    }
    with store.transaction():
        for table in ("study_submissions", "study_answers"):
            store.execute(
                f"DELETE FROM {table} WHERE source = ? AND submission IN ?",
                [source, [s.id for s in submissions]],
            )
        for one in submissions:
            store.execute(
                "INSERT INTO study_submissions VALUES (?, ?, ?, ?, ?, MAP(?::TEXT[], ?::TEXT[]), NULL, NULL)",
                [
                    source,
                    one.id,
                    one.participant,
                    one.list,
                    one.excluded,
                    list(one.details),
                    list(one.details.values()),
                ],
            )
        with store.registered("new_answers", pa.table(columns)):
            store.execute("INSERT INTO study_answers SELECT ?, * FROM new_answers", [source])


def stored_submissions(store: Store, study: Study, source: str) -> dict[str, Submission]:
    rows = store.rows(
        sql_text("study/stored_submissions"), {"source": source, "slots": list(study.list_by_slot)}
    )
    return {
        id: Submission(
            id,
            participant,
            list_name,
            dict(zip(slots or (), texts or (), strict=True)),
            excluded,
            details or {},
        )
        for id, participant, list_name, excluded, details, slots, texts in rows
    }


def answers_in_study(store: Store, study: Study) -> AnswerSet:
    texts = Texts(store, study.name, {text.document: text.topic for text in study.texts}, is_study=True)
    written, summary = (
        with_values(sql_text(f"study/{name}"), {"study": study.name}) for name in ("written", "form_summary")
    )
    reload = partial(publish, store, study)
    return AnswerSet(
        study.name, study.name, texts, written, reload, summary, Path(study.folder, "review.xlsx")
    )


def label_new_and_publish(store: Store, study: Study) -> None:
    with store.transaction():
        label_with_rules(store, answers_in_study(store, study), only_new=True)
        publish(store, study)


def publish(store: Store, study: Study) -> None:
    """Rebuild the study's sources with the labels as they now stand."""
    sources = store.rows(
        "SELECT source, kind, credit FROM study_sources WHERE study = ? ORDER BY 1", [study.name]
    )
    with changing_sources(store):
        for name, kind, credit in sources:
            if store.rows("SELECT 1 FROM source_records WHERE source = ? AND origin <> 'study'", [name]):
                raise RefvarError(
                    f"The study writes the source {name}, but another source now has that name."
                )
            own_prompt = store.value(
                "SELECT any_value(settings::JSON ->> 'instructions') FROM study_replies WHERE source = ?",
                [name],
            )
            source = Source(
                name,
                kind,
                study.corpus,
                credit,
                "study",
                {"study": study.name},
                own_prompt or study.llm_instructions,
            )
            with loading(store, source, replace=True) as load:
                for table in ("gapped_text_records", "slot_records", "response_records"):
                    query = sql_text(f"study/{table}")
                    if table == "response_records":
                        written, labelled = sql_text("study/written"), sql_text("labels/labelled")
                        query = f"WITH written AS ({written}), labelled AS ({labelled}) FROM ({query})"
                    query = with_values(query, {"study": study.name, "key": study.name, "source": name})
                    load.add(table, f"({query})")
