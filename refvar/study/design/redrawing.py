"""Drops texts or gaps from a study, and draws others in their place."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.resources import sql_text
from refvar.study.design import material, selection
from refvar.study.design.files import delete_pages, own_columns, tag_of
from refvar.study.design.selection import Draw, check_has_no_answers, read_draw, save_draw
from refvar.study.folder import encoding_of_topics, write_folder
from refvar.study.model import Gap, Study, Text, settings_of, stored_study, unused_number


def _redraw_text(
    store: Store, study: Study, corpus: str, draw: Draw, text: Text, seed: int, allow_warnings: bool
) -> tuple[str, str]:
    old = draw.topics.pop(text.document)
    draw.dropped_topics.append([old.document, old.entity])
    draw.dropped_tags.append(tag_of(text))
    key = [study.name, text.document]
    (place,) = store.rows("SELECT list, position FROM study_texts WHERE study = ? AND document = ?", key)
    in_use = list(draw.topics.values())
    in_list = [draw.topics[other.document] for other in study.lists[place[0]] if other != text]
    offered = material.topics(store, [*draw.dropped_topics, *([t.document, t.entity] for t in in_use)])
    sound = [topic for topic in offered if allow_warnings or not topic.flaws]
    random = np.random.default_rng([seed, len(draw.dropped_topics)])
    new = selection.replacement(sound, old.referent_type, in_use, in_list, random)
    if new is None and selection.replacement(offered, old.referent_type, in_use, in_list, random):
        raise RefvarError(
            f"The other topics of type {old.referent_type} all have warnings, so nothing was changed. "
            "To take one of those, add --allow-warnings."
        )
    if new is None:
        raise RefvarError(
            f"{corpus} has no other topic of type {old.referent_type} to replace {tag_of(text)}, so nothing "
            "was changed. Design again with fewer of that type in --referents, or a lower --min-gaps."
        )
    for table in ("study_texts", "study_labels"):
        store.execute(f"DELETE FROM {table} WHERE study = ? AND document = ?", key)
    store.execute("DELETE FROM study_slots WHERE source = ? AND document = ?", key)
    is_shared = any(topic.document == new.document for topic in (*in_use, old))
    document = f"{new.document}#{new.entity}" if is_shared else new.document
    number = unused_number([*study.used_tags, *draw.dropped_tags], "t")
    material.add_topic(store, study.name, corpus, new, document, place, material.gap_names(number, new))
    draw.topics[document] = new
    return f"t{number}", document


def _redraw_gap(store: Store, study: Study, corpus: str, draw: Draw, text: Text, gap: Gap) -> tuple[str, str]:
    old = draw.topics[text.document]
    if material.blanked(store, old).text != text.text:
        raise RefvarError(f"{corpus} has changed since {study.name} was designed. Design it again.")
    kept = [slot for slot in old.gaps if slot != gap.slot]
    longer = store.rows(
        sql_text("study/next_gap"),
        {
            "document": old.document,
            "entity": old.entity,
            "gaps": [*old.gaps, *draw.dropped_gaps],
            "last_sentence": old.last_sentence,
        },
    )
    new = replace(old, gaps=kept)
    if longer:
        slot, sentence = longer[0]
        new = replace(old, gaps=[*kept, slot], last_sentence=max(sentence, old.last_sentence))
    if not new.gaps:
        raise RefvarError(f"{gap.name} is the last gap of its text. Drop the text, {tag_of(text)}.")
    draw.dropped_gaps.append(gap.slot)
    draw.dropped_tags.append(gap.name)
    names, prefix = [other.name for other in text.gaps if other != gap], f"{tag_of(text)}_"
    if longer:
        names.append(f"{prefix}{unused_number([*study.used_tags, *draw.dropped_tags], prefix)}")
    blanked, key = material.blanked(store, new), [study.name, text.document]
    store.execute("UPDATE study_texts SET text = ? WHERE study = ? AND document = ?", [blanked.text, *key])
    store.execute("DELETE FROM study_slots WHERE source = ? AND document = ?", key)
    starts = dict(zip(names, blanked.starts, strict=True))
    material.add_gaps(store, study.name, corpus, text.document, new, starts)
    draw.topics[text.document] = new
    return names[-1] if longer else "", text.document


def redraw(
    store: Store, study: Study, tags: Sequence[str], encoding: str | None, allow_warnings: bool
) -> list[tuple[str, str, str]]:
    """Returns each dropped tag, the tag that replaces it, and the text."""
    name, corpus = study.name, study.corpus
    check_has_no_answers(store, name, "Its texts can no longer change.")
    draw, settings = read_draw(store, name), settings_of(store, name)
    if draw is None or corpus is None:
        raise RefvarError(
            f"{name} was made with --from, or by an earlier version. Design it with --corpus to redraw it."
        )
    known = {tag_of(text) for text in study.texts} | {gap.name for text in study.texts for gap in text.gaps}
    if unknown := [tag for tag in tags if tag not in known]:
        raise RefvarError(f"{name} has no text or gap {', '.join(unknown)}. Its preview shows their tags.")
    changes, may_have_warnings = [], allow_warnings or settings.get("allow_warnings", False)
    with material.surveyed(store, corpus, settings["min_gaps"], settings["max_gaps"]):
        for tag in dict.fromkeys(tags):
            text_tag = tag.partition("_")[0]
            # A gap goes with its text.
            if tag != text_tag and text_tag in tags:
                continue
            now = stored_study(store, name)
            text = next(text for text in now.texts if tag_of(text) == text_tag)
            if gap := next((gap for gap in text.gaps if gap.name == tag), None):
                changes.append((tag, *_redraw_gap(store, now, corpus, draw, text, gap)))
            else:
                changes.append(
                    (tag, *_redraw_text(store, now, corpus, draw, text, settings["seed"], may_have_warnings))
                )
        draw.earlier_designs.append(study.design_id)
        save_draw(store, name, draw)
        write_folder(
            stored_study(store, name),
            own_columns(Path(study.folder), encoding_of_topics(store, study, encoding)),
        )
    delete_pages(study)
    return changes
