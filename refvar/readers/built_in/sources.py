"""The five built-in sources, from the bundled tallies or from the full data."""

import logging
from dataclasses import replace
from pathlib import Path

from refvar import resources
from refvar.errors import InputError, RefvarError
from refvar.readers.built_in import wsj
from refvar.readers.coreference import vareg
from refvar.store.connection import Store, literal
from refvar.store.loading import Source, loading

log = logging.getLogger("refvar")

WSJ_CREDIT = "T. Mark Ellison and Fahime Same (2022, 2024), github.com/fsame/WSJ-VariationCorpus"
VAREG_CREDIT = (
    "Thiago Castro Ferreira, Emiel Krahmer and Sander Wubben (2016), github.com/ThiagoCF05/ReferentialForm"
)
SOURCES = {
    source.name: source
    for source in (
        Source("wsj", "corpus", None, f"{WSJ_CREDIT}; from OntoNotes 5.0 (LDC)"),
        Source("wsj_human", "human", "wsj", WSJ_CREDIT),
        Source("wsj_gpt4", "llm", "wsj", WSJ_CREDIT),
        Source("vareg", "corpus", None, VAREG_CREDIT),
        Source("vareg_human", "human", "vareg", VAREG_CREDIT),
    )
}
TALLIES = {"mentions": "mention_records", "slots": "slot_records", "responses": "response_records"}


def _bundled(name: str) -> str:
    return f"read_csv({literal(str(resources.DATA / 'tallies' / f'{name}.csv'))}, all_varchar = true)"


def write_tallies(store: Store, folder: Path) -> None:
    for name in TALLIES:
        path = literal(str(folder / f"{name}.csv"))
        store.execute(f"COPY ({resources.sql_text(f'readers/tallies/{name}')}) TO {path}")


def equals_bundled_tallies(store: Store) -> bool:
    for name in TALLIES:
        loaded = f"(SELECT cast(COLUMNS(*) AS TEXT) FROM ({resources.sql_text(f'readers/tallies/{name}')}))"
        bundled = f"(FROM {_bundled(name)})"
        if store.rows(f"({loaded} EXCEPT ALL {bundled}) UNION ALL ({bundled} EXCEPT ALL {loaded}) LIMIT 1"):
            return False
    return True


def _load_tallies(store: Store) -> None:
    for source in SOURCES.values():
        with loading(store, replace(source, origin="tallies"), replace=True) as load:
            for name, table in TALLIES.items():
                load.add(table, f"(SELECT * FROM {_bundled(name)} WHERE source = {literal(source.name)})")


def _load_full(store: Store, folder: Path) -> None:
    wsj_folder, xml_files = folder / "wsj-variation", sorted((folder / "vareg").rglob("*.xml"))
    for name, present in (("wsj-variation", wsj_folder.is_dir()), ("vareg", xml_files)):
        if not present:
            raise InputError(f"{folder}: no data in {name}/. `refvar fetch papers` downloads both data sets.")
    full = {name: replace(source, origin="full") for name, source in SOURCES.items()}
    with loading(store, full["wsj"], replace=True) as load:
        wsj.read_corpus(wsj_folder, load)
    for name, read in (("wsj_human", wsj.read_human_experiment), ("wsj_gpt4", wsj.read_gpt_experiment)):
        with loading(
            store, replace(full[name], instructions=wsj.read_prompt(wsj_folder)), replace=True
        ) as load:
            read(wsj_folder, load)
    texts = vareg.parse_files(xml_files)
    with loading(store, full["vareg"], replace=True) as load:
        texts.add_corpus(load)
    with loading(store, full["vareg_human"], replace=True) as load:
        texts.add_experiment(load, "vareg")


def load_built_in(store: Store, folder: Path | None) -> None:
    """Load all five in one transaction. Without `folder`, full data that the tallies match is left in place."""
    origins = dict(store.rows("SELECT source, origin FROM source_records WHERE source IN ?", [list(SOURCES)]))
    for name, origin in origins.items():
        if origin not in ("tallies", "full"):
            raise RefvarError(
                f"Your own source is named {name}, like a built-in one. Use another --db, or drop it and "
                "load it under another name."
            )
    with store.transaction():
        if folder is not None:
            _load_full(store, folder)
        elif not equals_bundled_tallies(store):
            if "full" in origins.values():
                log.warning("The built-in sources differed from the bundled tallies, which now replace them.")
            _load_tallies(store)
