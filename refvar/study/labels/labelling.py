"""Gives each distinct answer of a study a form, by rules or by an LLM."""

import logging

from refvar.labelling.referent import Referent
from refvar.labelling.rules import RULES, judge
from refvar.labelling.words import looks_english
from refvar.progress import tracked
from refvar.store.connection import Store
from refvar.study.labels.prompt import label_in, prompt_for
from refvar.study.labels.stored import Label, distinct_answers, save_labels
from refvar.study.llm.endpoint import Endpoint, Failure, send_all
from refvar.study.model import Study

log = logging.getLogger("refvar")

# Where an LLM and the rules differ, a person should look first.
DISPUTED_CONFIDENCE = 0.1


def _referents(study: Study) -> dict[str, Referent]:
    return {
        text.document: Referent(text.subject, text.pronouns, text.helper, text.text) for text in study.texts
    }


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
    referents = _referents(study)
    labels = []
    for answer in answers:
        verdict = judge(answer.text, referents[answer.document])
        labels.append(Label(answer.document, answer.text, verdict.label, verdict.confidence))
    save_labels(store, study, labels, RULES)
    if replaced := sum(not (answer.model or RULES).startswith("rules:") for answer in answers):
        log.warning("The rules replaced an LLM's labels for %d distinct answers.", replaced)


def label_with_llm(store: Store, study: Study, endpoint: Endpoint) -> None:
    """One request for each distinct answer that has neither a correction nor this model's label."""
    labelled_by = f"llm:{endpoint.model}"
    texts, referents = {text.document: text for text in study.texts}, _referents(study)
    prompts = {
        answer: prompt_for(texts[answer.document], answer.text)
        for answer in distinct_answers(store, study)
        if answer.model != labelled_by and not answer.correction
    }
    problems = []
    try:
        for answer, outcome in tracked(send_all(endpoint, prompts), "Labelling", len(prompts)):
            if isinstance(outcome, Failure):
                problems.append(outcome.reason)
            elif outcome.is_cut_off:
                problems.append("the reply was cut off")
            elif label := label_in(outcome.text):
                verdict = judge(answer.text, referents[answer.document])
                confidence = verdict.confidence if verdict.label == label else DISPUTED_CONFIDENCE
                save_labels(
                    store, study, [Label(answer.document, answer.text, label, confidence)], labelled_by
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
