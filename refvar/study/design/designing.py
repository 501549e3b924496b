"""Designs a study on a corpus, or takes over the design of an earlier experiment."""

import json
import logging
import re
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sqlglot

from refvar.db.connection import Store
from refvar.db.sources import corpus_of, kind_of
from refvar.db.study_folders import PREVIEW, marked_owner, project_folder, save_key, stored_key
from refvar.errors import RefvarError, check_at_least, check_choice
from refvar.features.definition import FeatureSet
from refvar.features.views import instantiated
from refvar.labels.texts import split_subject_line
from refvar.resources import sql_text
from refvar.study.design import material, selection
from refvar.study.design.files import (
    check_is_own_folder,
    delete_pages,
    is_own_folder,
    write_preview,
)
from refvar.study.design.selection import Draw, check_has_no_answers, save_draw
from refvar.study.folder import WORDING, stock_wording, write_folder
from refvar.study.model import Study, stored_path, stored_study, unused_number

log = logging.getLogger("refvar")


@dataclass(frozen=True)
class Plan:
    referents: Mapping[str, int]
    lists: int = 5
    min_gaps: int = 7
    max_gaps: int = 10
    seed: int = 0
    allow_warnings: bool = False

    def __post_init__(self) -> None:
        for kind, texts in self.referents.items():
            check_choice("referent type", kind, selection.PAPER_REFERENTS)
            check_at_least(f"The number of {kind} texts", texts, 0)
        check_at_least("The seed", self.seed, 0)
        check_at_least("The number of lists", self.lists, 1)
        check_at_least("With these lists, the number of texts", sum(self.referents.values()), self.lists)
        check_at_least("--min-gaps", self.min_gaps, 1)
        if self.max_gaps:
            check_at_least("--max-gaps (or 0 for no cap)", self.max_gaps, self.min_gaps)


def _keep_labels_of_unchanged_texts(store: Store, old: Study | None, study: Study) -> None:
    before = {text.document: text.identity for text in old.texts} if old else {}
    unchanged = [text.document for text in study.texts if before.get(text.document) == text.identity]
    store.execute(
        "DELETE FROM study_labels WHERE study = ? AND NOT list_contains(?::TEXT[], document)",
        [study.name, unchanged],
    )


def _check_no_tag_is_reused(study: Study) -> None:
    """A design on a corpus takes new tags. One with --from has those of its experiment."""
    for gap in (gap for text in study.texts for gap in text.gaps):
        if study.earlier_gaps.get(gap.name, gap.slot) != gap.slot:
            raise RefvarError(
                f"{gap.name} was another gap of {study.name}, so old answers could land in the wrong one. "
                "Use another name."
            )


@contextmanager
def _new_study(
    store: Store, name: str, corpus: str | None, folder: Path, settings: dict[str, Any], replace: bool
) -> Iterator[Study | None]:
    """Gives the design that this one replaces."""
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise RefvarError("A study's name may have up to 100 letters, digits, _ and -.")
    exists = store.rows("SELECT 1 FROM study_records WHERE study = ?", [name])
    check_is_own_folder(store, name, folder)
    if exists and not replace:
        raise RefvarError(f"The study {name} already exists. Add --replace to start again.")
    check_has_no_answers(store, name, "Use another name.")
    if kept := store.column("SELECT source FROM dropped_study_sources WHERE study = ?", [name]):
        raise RefvarError(
            f"{name} keeps the answers of {', '.join(kept)}, which mean nothing without its texts. Use another name, "
            f"or delete them: refvar drop {' '.join(kept)} --erase."
        )
    old = stored_study(store, name) if exists else None
    # A folder that the study leaves may be that of the project that this one was copied from.
    is_old_folder_ours = old is not None and is_own_folder(store, name, Path(old.folder))
    if old and is_old_folder_ours and Path(old.folder) != folder.resolve():
        is_old_folder_ours = Path(old.folder).is_relative_to(project_folder(store) or old.folder)
    wording = list(map(stock_wording, WORDING.values()))
    # With a new key, one person would have two pseudonyms.
    key, mark = stored_key(store, name), old.folder_mark if old else secrets.token_hex(8)
    if old:
        gaps = {gap.name: gap.slot for text in old.texts for gap in text.gaps}
        settings = settings | {
            "earlier_gaps": {**dict.fromkeys(old.dropped_tags, ""), **old.earlier_gaps, **gaps}
        }
    with store.transaction():
        for table in ("study_records", "study_texts"):
            store.execute(f"DELETE FROM {table} WHERE study = ?", [name])
        store.execute("DELETE FROM study_slots WHERE source = ?", [name])
        store.execute(
            f"INSERT INTO study_records (study, corpus, folder, settings, folder_mark, {', '.join(WORDING)})"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [name, corpus, stored_path(store, folder), json.dumps(settings), mark, *wording],
        )
        yield old
        study = stored_study(store, name)
        _keep_labels_of_unchanged_texts(store, old, study)
        _check_no_tag_is_reused(study)
        save_key(store, name, key)
        write_folder(study)
        if old and is_old_folder_ours:
            delete_pages(old)
            if marked_owner(Path(old.folder)):
                (Path(old.folder) / PREVIEW).unlink()
        write_preview(store, study)
    if old and old.design_id != study.design_id:
        log.warning(
            "%s has other texts now, so answers to its earlier pages or surveys no longer import.", name
        )


def _chosen_topics(store: Store, plan: Plan, random: np.random.Generator) -> list[selection.Topic]:
    offered = material.topics(store)
    allowed = [topic for topic in offered if plan.allow_warnings or not topic.flaws]
    chosen = selection.choose(allowed, plan.referents, plan.lists, random)
    if len(chosen) == sum(plan.referents.values()):
        return chosen
    offered += material.last_resorts(store, offered, plan.min_gaps, plan.max_gaps)
    every = selection.choose(offered, plan.referents, plan.lists, random)
    if len(every) < sum(plan.referents.values()):
        raise RefvarError(
            f"The corpus gives only {_by_type(every, plan)}, even with texts that have warnings. "
            "Ask for fewer with --referents, or lower --min-gaps."
        )
    if plan.allow_warnings:
        return every
    advice = "To fill up with texts that have warnings, add --allow-warnings. A lower --min-gaps may find more without."
    if len(chosen) < plan.lists:
        raise RefvarError(
            f"The corpus has only {len(chosen)} texts without warnings, for {plan.lists} lists. {advice}"
        )
    log.warning(
        "The study has %d texts, and not %d: %s. %s", len(chosen), len(every), _by_type(chosen, plan), advice
    )
    return chosen


def _by_type(topics: list[selection.Topic], plan: Plan) -> str:
    found = Counter(topic.referent_type for topic in topics)
    return ", ".join(f"{kind}={found[kind]} of {wanted}" for kind, wanted in plan.referents.items())


def design_on_corpus(store: Store, name: str, corpus: str, plan: Plan, folder: Path, replace: bool) -> None:
    random = np.random.default_rng(plan.seed)
    with (
        material.surveyed(store, corpus, plan.min_gaps, plan.max_gaps),
        _new_study(store, name, corpus, folder, asdict(plan), replace) as old,
    ):
        chosen = _chosen_topics(store, plan, random)
        uses, draw = Counter(topic.document for topic in chosen), Draw()
        hands = selection.deal(chosen, plan.lists, random)
        dealt = [(f"list{number}", topic) for number, hand in enumerate(hands, 1) for topic in hand]
        # A text that the old design had keeps its tags. Any other gets a number that the study has never used.
        names = {
            text.identity: [gap.name for gap in text.gaps]
            for text in (old.texts if old and old.corpus == corpus else ())
        }
        numbers = count(unused_number(old.used_tags if old else (), "t"))
        for position, (list_name, topic) in enumerate(dealt, 1):
            document = topic.document if uses[topic.document] == 1 else f"{topic.document}#{topic.entity}"
            kept = names.get((material.blanked(store, topic).text, *topic.gaps))
            tags = kept or material.gap_names(next(numbers), topic)
            material.add_topic(store, name, corpus, topic, document, (list_name, position), tags)
            draw.topics[document] = topic
        save_draw(store, name, draw)


def design_from_experiment(store: Store, name: str, experiment: str, folder: Path, replace: bool) -> None:
    kind_of(store, experiment)
    texts = store.rows(
        "SELECT document, list, subject, helper, text FROM gapped_text_records WHERE source = $source"
        " AND document IN (SELECT document FROM slot_records WHERE source = $source) ORDER BY list, document",
        {"source": experiment},
    )
    if not texts:
        raise RefvarError(
            f"{experiment} has no texts. For a built-in one, run `refvar fetch papers` and "
            "`refvar init --data refvar-data`."
        )
    # The published WSJ prompts number a text by its article.
    articles = [re.search(r"_wsj(\d+)$", document) for document, *_ in texts]
    with _new_study(store, name, corpus_of(store, experiment), folder, {"from": experiment}, replace):
        for position, ((document, list_name, line, helper, text), article) in enumerate(
            zip(texts, articles, strict=True), 1
        ):
            subject, pronouns = split_subject_line(line or document)
            number = article[1] if article and all(articles) else str(position)
            material.add_text(
                store,
                name,
                document,
                list_name or "list1",
                position,
                number,
                subject,
                pronouns,
                helper or "",
                text,
            )
        store.execute(
            """INSERT INTO study_slots SELECT * REPLACE (? AS source) FROM slot_records
                WHERE source = ? AND start_char IS NOT NULL""",
            [name, experiment],
        )
        if prompt := store.value("SELECT instructions FROM source_records WHERE source = ?", [experiment]):
            store.execute("UPDATE study_records SET llm_instructions = ? WHERE study = ?", [prompt, name])


def coverage(store: Store, name: str) -> pd.DataFrame:
    study = stored_study(store, name)
    query = sqlglot.parse_one(sql_text("study/coverage"), read="duckdb", into=sqlglot.exp.Select)
    table = store.frame(
        instantiated(query, FeatureSet.standard()).sql("duckdb"), {"study": name, "corpus": study.corpus}
    )
    log.info("%s has %d texts in %d lists.", name, len(study.texts), len(study.lists))
    log.info(
        "Its %d slots cover %d of %d categories.",
        table["slots"].sum(),
        (table["slots"] > 0).sum(),
        len(table),
    )
    log.info("Check the files in %s before you run it.", study.folder)
    return table
