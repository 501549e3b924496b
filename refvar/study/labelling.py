"""Gives each distinct answer of a study a form, by rules or by an LLM."""

import logging

from refvar.store.connection import Store
from refvar.study.label_referent import Referent
from refvar.study.label_rules import RULES, judge
from refvar.study.label_store import Label, distinct_answers, save_labels
from refvar.study.label_words import looks_english
from refvar.study.model import Study

log = logging.getLogger("refvar")


def label_with_rules(store: Store, study: Study, *, only_new: bool = False) -> None:
    """`only_new` leaves the labels that there are; otherwise only corrections stay."""
    answers = [answer for answer in distinct_answers(store, study) if not (only_new and answer.model)]
    if not answers:
        return
    if not looks_english(" ".join(text.text for text in study.texts)):
        log.warning(
            "The labelling rules are for English, and the texts of %s seem not to be. "
            "Label with --model, or check every answer with `refvar study review`.",
            study.name,
        )
    referents = {
        text.document: Referent(text.subject, text.pronouns, text.helper, text.text) for text in study.texts
    }
    labels = []
    for answer in answers:
        verdict = judge(answer.text, referents[answer.document])
        labels.append(Label(answer.document, answer.text, verdict.label, verdict.confidence))
    save_labels(store, study, labels, RULES)
    if replaced := sum(not (answer.model or RULES).startswith("rules:") for answer in answers):
        log.warning("The rules replaced an LLM's labels for %d distinct answers.", replaced)
