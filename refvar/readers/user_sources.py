"""`refvar load`: a user's files become a source."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

import pandas as pd

from refvar.errors import InputError, RefvarError, check_choice
from refvar.readers.coreference import vareg
from refvar.readers.coreference.options import EXCLUSIONS, CorpusOptions
from refvar.readers.formats import find_files
from refvar.readers.tables import reader as table_reader
from refvar.readers.tables.headings import Columns, known_headings
from refvar.resources import sql_text
from refvar.store.connection import Store
from refvar.store.loading import Source, delete_source, loading
from refvar.store.memory import without_text_compression
from refvar.store.sources import experiments_on, kind_of
from refvar.tabular.files import open_table

log = logging.getLogger("refvar")


@dataclass(frozen=True)
class Request:
    name: str
    replace: bool = False
    reader: str | None = None
    kind: str | None = None
    corpus: str | None = None
    credit: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    keep: Sequence[str] = ()
    skip_broken: bool = False

    def refuse_unless_in(self, reader: str, **readers_of: tuple[str, ...]) -> None:
        """An option that the reader would ignore is an error."""
        for option, readers in readers_of.items():
            if getattr(self, option) and reader not in readers:
                flag = option.removesuffix("s").replace("_", "-")
                raise RefvarError(f"--{flag} is for {' and '.join(readers)} files, and these are {reader}.")


def _load_tables(
    store: Store, inputs: Sequence[Path | pd.DataFrame], source: Source, request: Request
) -> None:
    known = known_headings(request.columns)
    opened = [
        Columns(open_table(table, known, request.sheet), request.columns, request.labels) for table in inputs
    ]
    if "slot" in opened[0]:
        check_choice("kind of experiment", request.kind or "human", ("human", "llm"))
        if request.corpus and (request.corpus == request.name or kind_of(store, request.corpus) != "corpus"):
            raise RefvarError(
                f"--corpus must name another source that is a corpus, which {request.corpus} is not."
            )
        source = replace(source, kind=request.kind or "human", corpus=request.corpus)
    elif request.corpus or request.kind not in (None, "corpus"):
        raise InputError(
            f"{opened[0].table.name}: an experiment needs a column slot. Use --column slot=NAME."
        )
    faster = nullcontext() if "text" in opened[0] else without_text_compression(store)
    with loading(store, source, replace=request.replace, synonyms=request.labels) as load, faster:
        table_reader.read(opened, load)


def _load_xml(
    store: Store, files: list[Path], source: Source, request: Request, skipped: list[str]
) -> list[str]:
    texts = vareg.parse_files(files, skipped if request.skip_broken else None)
    with loading(store, source, replace=request.replace, synonyms=request.labels) as load:
        texts.add_corpus(load)
    if not texts.answers:
        return [source.name]
    experiment = replace(source, name=f"{source.name}_human", kind="human", corpus=source.name)
    is_ours = experiment.name in experiments_on(store, source.name)
    with loading(store, experiment, replace=request.replace and is_ours, synonyms=request.labels) as load:
        texts.add_experiment(load, source.name)
    return [source.name, experiment.name]


def load_source(store: Store, inputs: Sequence[Path] | pd.DataFrame, request: Request) -> pd.DataFrame:
    """Load in one transaction, and return the summary."""
    reader, files = ("table", []) if isinstance(inputs, pd.DataFrame) else find_files(inputs, request.reader)
    for_tables = dict.fromkeys(("columns", "sheet", "corpus", "kind"), ("table",))
    request.refuse_unless_in(reader, **for_tables, keep=("conllu", "conll2012"), labels=("table", "xml"))
    request.refuse_unless_in(reader, skip_broken=("conllu", "conll2012", "xml"))
    for reason in request.keep:
        check_choice("exclusion", reason, EXCLUSIONS)
    if store.rows("SELECT 1 FROM study_sources WHERE source = ?", [request.name]):
        raise RefvarError(f"A study writes the source {request.name}. Choose another name, or drop it first.")
    options = CorpusOptions(frozenset(request.keep), request.skip_broken)
    settings = {"reader": reader, "files": len(files), "keep": sorted(request.keep)}
    settings |= {"columns": dict(request.columns), "labels": dict(request.labels)}
    source, names = Source(request.name, credit=request.credit, settings=settings), [request.name]

    with store.transaction():
        if reader == "table":
            _load_tables(store, [inputs] if isinstance(inputs, pd.DataFrame) else files, source, request)
        elif reader == "xml":
            names = _load_xml(store, files, source, request, options.skipped)
        else:
            with loading(store, source, replace=request.replace) as load:
                import_module(f"refvar.readers.coreference.{reader}").read(files, load, options)
        summary = store.frame(sql_text("readers/load_summary"), {"sources": names})
        if summary.empty:
            raise InputError(
                [f"There is nothing to load in {files[0] if files else 'the table'}.", *options.skipped]
            )

    for problem in options.skipped:
        log.warning("Skipped: %s", problem)
    if options.skipped:
        summary.loc[len(summary)] = [request.name, "skipped", "broken documents", len(options.skipped)]
    if not (summary["outcome"] == "kept").any():
        log.warning("Everything in %s is excluded, so there is nothing to analyse.", request.name)
    if stale := [name for name in experiments_on(store, request.name) if name not in names]:
        log.warning("The slots of %s still describe the earlier %s.", ", ".join(stale), request.name)
    return summary


def drop_sources(store: Store, names: Sequence[str]) -> None:
    for name in names:
        if not store.rows("SELECT 1 FROM study_sources WHERE source = ?", [name]):
            kind_of(store, name)
        if left := [experiment for experiment in experiments_on(store, name) if experiment not in names]:
            raise RefvarError(
                f"{name} is the corpus of {', '.join(left)}. Name those too, to drop them together."
            )
    with store.transaction():
        for name in names:
            delete_source(store, name)
            # Otherwise its study would write the source again.
            for table in ("study_sources", "study_submissions", "study_answers", "study_replies"):
                store.execute(f"DELETE FROM {table} WHERE source = ?", [name])
