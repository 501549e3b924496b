"""The WSJ variation data of Ellison and Same: three tables, the stimuli and the gapped texts."""

import re
from pathlib import Path
from typing import Any

from refvar.errors import InputError
from refvar.store.loading import SourceLoad
from refvar.tabular.delimited import records
from refvar.tabular.text import Places, lines_of
from refvar.vocabulary import GAP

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
