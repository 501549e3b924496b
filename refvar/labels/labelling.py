"""Gives each distinct answer of a study or source a form, by rules or by an LLM."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.labels.answers import AnswerSet, Label, distinct_answers, save_labels
from refvar.labels.rules import RULES
from refvar.labels.texts import Topic, judged_as_experiment, judged_in_gap
from refvar.llm import Endpoint, Failure, send_all, without_thinking
from refvar.progress import tracked
from refvar.resources import sql_text

log = logging.getLogger("refvar")

PROMPT = """\
Each ___ in the text below hides a mention of its subject. Someone filled one gap with the answer shown.

Subject: {subject}
About the subject: {helper}
Text: {text}

Answer: {answer}

Decide two things about the answer. Overlook spelling, capitals and a possessive ending.
form: "pronoun", "name" (a proper name or part of one, with or without a title), "description" (a phrase \
headed by a common noun) or "none" (no referring expression).
refers: "yes" if it refers to the subject itself, "no" if it refers to something else or to nothing.

Reply with one JSON object and nothing else: {{"form": "...", "refers": "..."}}"""

FORMS = {
    "pronoun": "pronoun",
    "name": "name",
    "proper name": "name",
    "description": "description",
    "none": None,
}
TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
FLAT_OBJECT = re.compile(r"\{[^{}]*\}")

# Where an LLM and the rules differ, a person should look first.
DISPUTED_CONFIDENCE = 0.1


def prompt_for(text: Topic, answer: str) -> str:
    quoted = json.dumps(answer, ensure_ascii=False)
    return PROMPT.format(subject=text.subject_line, helper=text.helper, text=text.text, answer=quoted)


def _label_of(candidate: str) -> str | None:
    try:
        fields = {name.lower(): str(value).strip().lower() for name, value in json.loads(candidate).items()}
        form, refers = FORMS[fields["form"]], TRUTHS[fields["refers"]]
    except (ValueError, KeyError):
        return None
    # Something that refers and has no form is a contradiction.
    return form if refers else "unacceptable"


def label_in(reply: str) -> str | None:
    """None unless the reply gives exactly one verdict."""
    labels = set(map(_label_of, FLAT_OBJECT.findall(without_thinking(reply)))) - {None}
    return labels.pop() if len(labels) == 1 else None


def _gap_labels(store: Store, written: AnswerSet, wordings: set[tuple[str, str]]) -> dict[str, list[Label]]:
    """By who gave them, the labels of these wordings in single gaps: the experiment's, and where the rules' differ."""
    texts = written.texts
    used = store.frame(f"WITH written AS ({written.query}) FROM ({sql_text('labels/used_wordings')})")
    used = used[[pair in wordings for pair in zip(used["document"], used["text"], strict=True)]]
    if written.follows_experiment:
        judged = judged_as_experiment(store, texts, used)
    else:
        judged = [judged_in_gap(texts, slot, text, people) for _, slot, text, people in used.to_numpy()]
    labels = defaultdict(list)
    for (document, slot, text, _), one in zip(used.to_numpy(), judged, strict=True):
        if one.labelled_by != texts.rules or one.label != texts.in_any_gap(document, text).label:
            labels[one.labelled_by].append(Label(document, text, one.label, one.confidence, slot))
    return labels


def label_with_rules(store: Store, written: AnswerSet, *, only_new: bool = False) -> None:
    """`only_new` leaves the labels that there are; otherwise only corrections stay."""
    rules, are_english = written.texts.rules, written.texts.are_english
    # A wording that these rules have labelled may since have been written in another gap.
    renewed = [rules]
    if not are_english:
        # The English rules' labels go, and an LLM's stay, since these rules know too few wordings to replace them.
        renewed += ["rules:english-1", RULES]
        only_new = True
    answers = [
        one for one in distinct_answers(store, written) if not only_new or one.model in (None, *renewed)
    ]
    if not answers:
        return
    wordings = {(one.document, one.text) for one in answers}
    verdicts = {
        (one.document, one.text): written.texts.in_any_gap(one.document, one.text)
        for one in answers
        if not (only_new and one.slot and are_english)
    }
    with store.transaction():
        # More answers can change what passes in a gap, so the rules' labels for single gaps never stay.
        store.execute(
            "DELETE FROM study_labels WHERE study = ? AND NOT is_correction"
            " AND (NOT ? OR (slot IS NOT NULL AND labelled_by IN ?))",
            [written.key, only_new, renewed],
        )
        save_labels(
            store, written, [Label(*key, one.label, one.confidence) for key, one in verdicts.items()], rules
        )
        for labelled_by, labels in _gap_labels(store, written, wordings).items():
            save_labels(store, written, labels, labelled_by)
    if left := sum(not verdict.label for verdict in verdicts.values()):
        log.warning(
            "The texts of %s are not English, so the rules know only the corpus's own wordings, and leave %d distinct "
            "answers unlabelled. Label with --model, or in a review, before you count.",
            *(written.name, left),
        )
    if replaced := sum((answer.model or "").startswith("llm:") for answer in answers):
        log.warning("The rules replaced an LLM's labels for %d distinct answers.", replaced)


def label_with_llm(store: Store, written: AnswerSet, endpoint: Endpoint) -> None:
    """One request for each distinct answer that has neither a correction nor this model's label.

    The model is not told the gap, so a label that holds in one gap only stays.
    """
    labelled_by = f"llm:{endpoint.model}"
    prompts = {
        answer: prompt_for(written.texts.topics[answer.document], answer.text)
        for answer in distinct_answers(store, written)
        if answer.model != labelled_by and not answer.correction and not answer.slot
    }
    problems = []
    try:
        for answer, outcome in tracked(send_all(endpoint, prompts), "Labelling", len(prompts)):
            if isinstance(outcome, Failure):
                problems.append(outcome.reason)
            elif not outcome.has_ended_normally:
                problems.append("the reply was cut off")
            elif label := label_in(outcome.text):
                verdict = written.texts.in_any_gap(answer.document, answer.text)
                confidence = verdict.confidence if verdict.label == label else DISPUTED_CONFIDENCE
                save_labels(
                    store, written, [Label(answer.document, answer.text, label, confidence)], labelled_by
                )
            else:
                problems.append(f"the reply was {outcome.text[:80]!r}")
    finally:
        if problems:
            log.warning(
                "%s gave no usable label for %d of %d distinct answers (the first: %s). "
                "They keep any earlier label, and the next run asks for them again.",
                endpoint.model,
                len(problems),
                len(prompts),
                problems[0],
            )


def label(store: Store, written: AnswerSet, model: str | None, endpoint: Mapping[str, Any]) -> pd.DataFrame:
    """Label every answer again, by rules or by an LLM, and count the labels."""
    written.check_is_not_empty(store)
    if model is not None:
        label_with_llm(store, written, Endpoint(model, **endpoint))
    elif endpoint:
        raise RefvarError("Options for an LLM need --model.")
    else:
        label_with_rules(store, written)
    written.reload()
    return store.frame(written.summary)
