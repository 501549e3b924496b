"""The five built-in sources, from the bundled tallies or from the full WSJ and VaREG data."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from refvar import resources
from refvar.columns import GAP
from refvar.db.connection import Store, literal
from refvar.db.loading import Source, SourceLoad, loading
from refvar.errors import InputError, RefvarError
from refvar.features.installing import changing_sources
from refvar.files.delimited import records
from refvar.files.text import Places, lines_of
from refvar.readers import vareg

log = logging.getLogger("refvar")

FEATURE_COLUMNS = {
    "grammatical_role": "gm",
    "previous_form": "prev_ref",
    "animacy": "animacy",
    "sentence_recency": "sentence_distance",
    "paragraph_recency": "paragraph_distance",
}
REFERENT_TYPES = {"human": "human", "org": "organisation", "citycountry": "place", "other": "other"}
GAPPED_TEXT = re.compile(
    r"\s*subject:(?P<subject>.*?)helper sentence:(?P<helper>.*?)\btext:(?P<text>.*)", re.S
)
GAP_MARK = re.compile(r"REF[ _]\d+_(\d+)")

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


def _features(record: dict[str, str]) -> dict[str, str]:
    return {feature: record[column] for feature, column in FEATURE_COLUMNS.items()}


def _wording(cell: str) -> str:
    return cell.replace('""', '"')


def read_corpus(folder: Path, load: SourceLoad) -> None:
    path, load.locate = folder / "wsj_features.tsv", (places := Places())
    required = ["uniqueid", "chain_id", "content", "three_ref_form", *FEATURE_COLUMNS.values()]
    mentions = [
        {
            "ordinal": places.add(path, line),
            "mention": record["uniqueid"],
            "document": "_".join(record["uniqueid"].split("_")[:2]),
            "genre": "news",
            "entity": record["chain_id"],
            "text": _wording(record["content"]),
            "label": record["three_ref_form"],
            "extra": {name: value for name, value in record.items() if name not in required and value},
            **_features(record),
        }
        for line, record in records(path, required)
    ]
    load.add("mention_records", mentions)


def read_gapped_texts(folder: Path) -> tuple[list[dict[str, Any]], dict[str, dict[str, Any]]]:
    """The texts, and each gap's place by its name (the tables' `unique_connecting_code`)."""
    texts, gaps = [], {}
    for path in sorted(folder.glob("lists/*/*.txt")):
        parts = GAPPED_TEXT.fullmatch("".join(lines_of(path)))
        if not parts:
            raise InputError(f"{path}: expected the lines 'subject:', 'helper sentence:' and 'text:'.")
        subject, helper, body = (" ".join(part.split()) for part in parts.groups())
        document = path.name.partition(".")[0]
        pieces = GAP_MARK.split(body)
        text = pieces[0]
        for number, following in zip(pieces[1::2], pieces[2::2], strict=True):
            gaps[f"{document}_{number}"] = {
                "referent": re.sub(r"\s*\(\w+(/\w+)+\)$", "", subject),
                "start_char": len(text),
                "end_char": len(text) + len(GAP),
            }
            text += GAP + following
        texts.append(
            {
                "document": document,
                "list": path.parent.name,
                "subject": subject,
                "helper": helper,
                "text": text,
            }
        )
    if not texts:
        raise InputError(f"{folder / 'lists'}: no gapped texts (list*/*.txt). `refvar fetch wsj` gets them.")
    return texts, gaps


def _read_slots(folder: Path, load: SourceLoad, places: Places) -> None:
    texts, gaps = read_gapped_texts(folder)
    path = folder / "stimuli.tsv"
    required = [
        "uniqueid",
        "unique_connecting_code",
        "original_ref",
        "orig_ref_form",
        *FEATURE_COLUMNS.values(),
    ]
    slots = []
    for line, record in records(path, required):
        code = record["unique_connecting_code"]
        document, _, number = code.rpartition("_")
        if not number.isdecimal():
            raise InputError(
                f"{path}:{line}: {code!r} should end in the gap's number, as in org_1_wsj0001_2."
            )
        slots.append(
            {
                "ordinal": places.add(path, line),
                "slot": record["uniqueid"],
                "mention": record["uniqueid"],
                "gap_name": code,
                "gap_number": int(number),
                "document": document,
                "genre": "news",
                "referent_type": REFERENT_TYPES.get(code.partition("_")[0]),
                "text": record["original_ref"],
                "label": record["orig_ref_form"],
                **_features(record),
                **gaps.get(code, {}),
            }
        )
    load.add("gapped_text_records", texts)
    load.add("slot_records", slots)
    load.store.execute(resources.sql_text("db/gap_distances"), {"source": load.source.name})


def read_human_experiment(folder: Path, load: SourceLoad) -> None:
    path, load.locate = folder / "human_ref_feat.tsv", (places := Places())
    _read_slots(folder, load, places)
    # The published file holds MTurk worker ids, which must not reach the database.
    pseudonyms: dict[str, str] = {}
    answers = [
        {
            "ordinal": places.add(path, line),
            "slot": record["uniqueid"],
            "participant": pseudonyms.setdefault(record["ptcp_name"], f"person_{len(pseudonyms) + 1:03}"),
            "text": _wording(record["ptcp_refex"]),
            "label": record["anno_coarse_ref"],
        }
        for line, record in records(path, ["uniqueid", "ptcp_name", "ptcp_refex", "anno_coarse_ref"])
    ]
    load.add("response_records", answers)


def read_gpt_experiment(folder: Path, load: SourceLoad) -> None:
    path, load.locate = folder / "gpt_ref_feat.tsv", (places := Places())
    _read_slots(folder, load, places)
    answers = []
    for line, record in records(path, ["uniqueid", "file_name", "gen_refex", "form", "correct_ref"], "title"):
        correct = record["correct_ref"].lower()
        if correct not in ("yes", "no"):
            raise InputError(f"{path}:{line}: unknown correct_ref {correct!r}. Accepted: yes, no.")
        slot = None if record["uniqueid"] in ("NA", "") else record["uniqueid"]
        answers.append(
            {
                "ordinal": places.add(path, line),
                "slot": slot,
                "participant": record["file_name"].removesuffix(".txt"),
                "text": _wording(record["gen_refex"]),
                "label": record["form"],
                "excluded": "no_slot" if slot is None else None if correct == "yes" else "unacceptable",
            }
        )
    load.add("response_records", answers)


def read_prompt(folder: Path) -> str | None:
    path = folder / "prompt.txt"
    return "".join(lines_of(path)).strip() if path.exists() else None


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
        read_corpus(wsj_folder, load)
    for name, read in (("wsj_human", read_human_experiment), ("wsj_gpt4", read_gpt_experiment)):
        with loading(store, replace(full[name], instructions=read_prompt(wsj_folder)), replace=True) as load:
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
    with changing_sources(store):
        if folder is not None:
            _load_full(store, folder)
        elif not equals_bundled_tallies(store):
            if "full" in origins.values():
                log.warning("The built-in sources differed from the bundled tallies, which now replace them.")
            _load_tallies(store)
