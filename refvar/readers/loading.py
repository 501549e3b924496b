"""`refvar load` and `refvar drop`: a user's files become a source, and stop being one."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from refvar.columns import FEATURES
from refvar.db.amending import count_again, derive_again, settings_of
from refvar.db.borrowing import Borrowing
from refvar.db.column_types import record_column_types
from refvar.db.connection import Store
from refvar.db.corrections import apply_corrections, has_corrections
from refvar.db.loading import delete_source
from refvar.db.notices import warn_of_automatic_annotation, warn_of_left_out
from refvar.db.sources import experiments_on, form_names, is_strings, kind_of, label_key
from refvar.errors import InputError, RefvarError
from refvar.features.installing import changing_sources
from refvar.features.own_forms import count_own_forms
from refvar.files.tables import InMemory
from refvar.files.text import codec_of
from refvar.labels.answers import answers_in_source
from refvar.labels.labelling import label_with_rules
from refvar.readers.joining import join_table
from refvar.readers.recognition import all_readers, find_files
from refvar.readers.request import Request
from refvar.resources import sql_text

log = logging.getLogger("refvar")

CURRENT_RUNS = "SELECT run FROM runs WHERE is_current"


def _refuse_ignored_options(request: Request, chosen: str) -> None:
    readers = all_readers()
    for option in (option for reader in readers.values() for option in reader.options):
        if getattr(request, option) and option not in readers[chosen].options:
            flag = {"columns": "column", "labels": "label"}.get(option, option).replace("_", "-")
            heeding = ", ".join(name for name, reader in readers.items() if option in reader.options)
            raise RefvarError(f"--{flag} is for {heeding} files, and these are {chosen}.")


def _amend(store: Store, request: Request, files: list[Path]) -> None:
    """Adds the joined columns, and then the corrections that an earlier load of this name had."""
    source = request.name
    if not store.rows("FROM source_records WHERE source = ?", [source]):
        return
    for written in request.join:
        join_table(store, source, written, files, request)
        record_column_types(store, source)
    if is_corrected := has_corrections(store, source):
        apply_corrections(store, source)
    if request.join or is_corrected:
        derive_again(store, source)
        count_again(store, source)


def load_source(store: Store, inputs: list[Path] | InMemory, request: Request) -> pd.DataFrame:
    """Load in one transaction, and return the summary."""
    # An unknown encoding is refused even if no file is text.
    codec_of(request.encoding)
    reader, files = find_files(inputs, request) if isinstance(inputs, list) else ("table", [])
    request = replace(request, reader=reader, file_count=len(files))
    _refuse_ignored_options(request, reader)
    if store.rows(
        "FROM (FROM study_sources UNION ALL FROM dropped_study_sources) WHERE source = ?", [request.name]
    ):
        raise RefvarError(
            f"A study has answers in the source {request.name}. Choose another name, or first drop it with --erase."
        )

    with changing_sources(store):
        borrowing, results = Borrowing(store, request.name), store.column(CURRENT_RUNS)
        names = all_readers()[reader].load(store, files or [inputs], request)
        _amend(store, request, files)
        notices = borrowing.follow(names)
        if is_strings(store, request.name):
            written = answers_in_source(store, request.name)
            label_with_rules(store, written, only_new=True)
            written.reload()
        features = count_own_forms(store, request.name, request.forms) if reader == "table" else None
        with store.using(features):
            summary = store.frame(
                sql_text("readers/load_summary"),
                {
                    "sources": names,
                    "features": list(FEATURES),
                    "with_types": reader == "table",
                    "derived": settings_of(store, request.name).get("derived", []),
                },
            )
        if summary.empty:
            raise InputError(
                [f"There is nothing to load in {files[0] if files else 'the table'}.", *request.skipped]
            )

    if gone := sorted(set(results) - set(store.column(CURRENT_RUNS))):
        notices.append(
            f"These stored results rested on what was replaced, and must be computed again: {', '.join(gone)}."
        )
    for notice in notices:
        log.warning("%s", notice)
    for problem in request.skipped:
        log.warning("Skipped: %s", problem)
    if request.skipped:
        summary.loc[len(summary)] = [request.name, "skipped", "broken documents", len(request.skipped)]
    with store.using(features):
        for warning in store.column(sql_text("readers/load_warnings"), {"sources": names}):
            log.warning("%s", warning)
        warn_of_left_out(store, names)
        if features:
            log.warning(
                "%s has the forms %s, and analyses of it count those. In SQL, query %s.category_counts and the other "
                "views of that schema, or add --features %s.",
                *(request.name, ", ".join(form_names(store)), store.schema_of(features), features),
            )
    warn_of_automatic_annotation(store, names)
    if not (summary["outcome"] == "kept").any():
        log.warning(
            "Everything in %s is excluded, so the default views have nothing to analyse.", request.name
        )
    return summary


def _erase_answers(store: Store, study: str, source: str) -> None:
    for table in ("dropped_study_sources", "study_submissions", "study_answers", "study_replies"):
        store.execute(f"DELETE FROM {table} WHERE source = ?", [source])
    store.execute(sql_text("study/erase_unused_labels"), {"study": study})


def drop_sources(store: Store, names: Sequence[str], erase: bool) -> None:
    if not names:
        raise RefvarError("Name the sources to drop.")
    of_studies = "FROM study_sources" + " UNION ALL FROM dropped_study_sources" * erase
    study_of = dict(store.rows(f"SELECT source, study FROM ({of_studies})"))
    for name in names:
        if name not in study_of:
            kind_of(store, name)
        if left := [experiment for experiment in experiments_on(store, name) if experiment not in names]:
            raise RefvarError(
                f"{name} is the corpus of {', '.join(left)}. Name those too, to drop them together."
            )
    with changing_sources(store):
        for name in names:
            delete_source(store, name)
            store.execute("UPDATE correction_records SET ordinal = NULL WHERE source = ?", [name])
            store.execute("DELETE FROM correction_records WHERE source = ? AND ?", [name, erase])
            store.execute("DELETE FROM study_labels WHERE study = ?", [label_key(name)])
            store.execute("INSERT INTO dropped_study_sources FROM study_sources WHERE source = ?", [name])
            store.execute("DELETE FROM study_sources WHERE source = ?", [name])
            if erase and name in study_of:
                _erase_answers(store, study_of[name], name)
    log.info("Dropped %s.", ", ".join(names))
    for name in (name for name in names if name in study_of and not erase):
        log.warning(
            "The raw answers of %s stay in the database. `refvar study import %s --source %s` brings them back, and "
            "`refvar drop %s --erase` deletes them.",
            *(name, study_of[name], name, name),
        )
    for study, corpus in store.rows(
        "SELECT study, corpus FROM study_records WHERE list_contains(?::TEXT[], corpus) ORDER BY 1",
        [list(names)],
    ):
        log.warning(
            "The study %s was designed on %s. It keeps its texts and can still collect answers, but to draw other "
            "texts, or to compare answers with the corpus, load that again under the same name.",
            *(study, corpus),
        )
