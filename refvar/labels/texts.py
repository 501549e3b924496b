"""The texts and gaps that answers were written for, and how a wording is judged in its gap."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import pandas as pd

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.labels.other_languages import CORPUS_RULES, are_english, judge_by, known_wordings
from refvar.labels.referent import Original, Referent
from refvar.labels.rules import CERTAIN, RULES, Gap, Verdict, judge
from refvar.labels.words import words_of
from refvar.resources import sql_text

SUBJECT_LINE = re.compile(r"(.*?)\s*(?:\((\w+(?:/\w+)+)\))?", re.DOTALL)
CONTEXT_CHARACTERS = 60

# The published labels accept any pronoun. A wrong one passes only in a gap that misled this many people.
PEOPLE_TO_OVERRULE = 2
# The rules give this confidence or more to a name or pronoun with no word that is not the referent's.
EXACT_WORDS = 0.9


def split_subject_line(line: str) -> tuple[str, str]:
    """`Ann Lee (she/her)` as its subject and its pronouns."""
    parts = SUBJECT_LINE.fullmatch(line)
    assert parts is not None
    return parts[1], parts[2] or ""


@dataclass(frozen=True)
class Topic:
    subject: str
    pronouns: str
    helper: str
    # With ___ for each gap.
    text: str

    @property
    def subject_line(self) -> str:
        return f"{self.subject} ({self.pronouns})" if self.pronouns else self.subject


class Texts:
    """The gaps of the study or experiment `owner`. `topics` are by document."""

    def __init__(self, store: Store, owner: str, topics: Mapping[str, Topic], *, is_study: bool) -> None:
        self.owner, self.topics = owner, topics
        self.gaps: dict[str, Gap] = {}
        self.document_of: dict[str, str] = {}
        originals: dict[str, list[Original]] = {document: [] for document in topics}
        for slot, document, role, wording, form, referent_type, start, end in store.rows(
            sql_text("labels/gaps"), {"owner": owner, "is_study": is_study}
        ):
            if document in topics:
                text = topics[document].text if start is not None else ""
                before, after = text[:start][-CONTEXT_CHARACTERS:], text[end:][:CONTEXT_CHARACTERS]
                self.gaps[slot], self.document_of[slot] = Gap(role, wording, before, after, form), document
                originals[document].append(Original(wording, form, referent_type))

        @cache
        def referent(document: str) -> Referent:
            topic = topics[document]
            return Referent(topic.subject, topic.pronouns, topic.helper, topic.text, originals[document])

        self._referent = referent
        self._known = cache(
            lambda name: known_wordings(topics[name].subject, topics[name].pronouns, originals[name])
        )
        self.are_english = are_english(
            (one.text for one in topics.values()),
            (one.pronouns for one in topics.values()),
            is_translated=store.value(
                sql_text("labels/is_translated"), {"owner": owner, "is_study": is_study}
            ),
        )
        self.rules = RULES if self.are_english else CORPUS_RULES

    @classmethod
    def of_experiment(cls, store: Store, source: str) -> "Texts":
        topics = {
            document: Topic(*split_subject_line(line), helper, text)
            for document, line, helper, text in store.rows(sql_text("labels/topics"), {"source": source})
        }
        return cls(store, source, topics, is_study=False)

    def in_any_gap(self, document: str, answer: str) -> Verdict:
        return (
            judge(answer, self._referent(document))
            if self.are_english
            else judge_by(self._known(document), answer)
        )

    def in_gap(self, slot: str, answer: str) -> Verdict:
        if not self.are_english:
            return self.in_any_gap(self.document_of[slot], answer)
        return judge(answer, self._referent(self.document_of[slot]), self.gaps[slot])


class Judged(NamedTuple):
    label: str
    labelled_by: str
    confidence: float


def beside_experiment(store: Store, experiment: str, answers: pd.DataFrame) -> pd.DataFrame:
    """For each row's `slot` and `text`: the experiment's `label` of that wording, and how often it was kept there."""
    given = pd.DataFrame(
        {"place": range(len(answers)), **{name: answers[name].to_numpy(object) for name in ("slot", "text")}}
    )
    with store.registered("given_answers", given):
        return store.frame(sql_text("labels/same_wordings"), {"source": experiment}).set_axis(answers.index)


def _check_has_texts(texts: Texts, slots: pd.Series) -> None:
    if lacking := sorted(set(slots) - texts.gaps.keys()):
        raise RefvarError(
            f"{texts.owner} does not say what slot {lacking[0]} is about, so strings cannot be labelled. A built-in "
            "experiment needs its full data (`refvar init --data`), and your own a column referent."
        )


def judged_in_gap(
    texts: Texts, slot: str, text: str, people: float, their_label: str | None = None
) -> Judged:
    """`people` is how many wrote this in the gap. `their_label` is its label there in the texts' own experiment.

    That label is followed, so that systems and people are judged alike.
    """
    verdict = texts.in_gap(slot, text)
    is_slip = verdict.form == "pronoun" and not verdict.refers
    if is_slip and people < PEOPLE_TO_OVERRULE:
        return Judged(verdict.label, texts.rules, verdict.confidence)
    is_surely_right = verdict.refers and verdict.confidence >= CERTAIN
    if pd.notna(their_label) and not (is_surely_right and their_label == "unacceptable"):
        return Judged(str(their_label), f"as:{texts.owner}", 1)
    return Judged("pronoun" if is_slip else verdict.label, texts.rules, verdict.confidence)


def is_vouched_for(texts: Texts, slot: str, text: str) -> bool:
    """Whether it is the referent's name, a pronoun that fits, or what the author wrote there."""
    if slot not in texts.gaps:
        return False
    verdict, original = texts.in_gap(slot, text), words_of(texts.gaps[slot].original)
    is_name_or_pronoun = verdict.form in ("name", "pronoun") and verdict.confidence >= EXACT_WORDS
    return verdict.refers and (is_name_or_pronoun or words_of(text) == original)


def judged_as_experiment(store: Store, texts: Texts, distinct: pd.DataFrame) -> list[Judged]:
    theirs = beside_experiment(store, texts.owner, distinct)
    columns = distinct["slot"], distinct["text"], theirs["same"], theirs["label"]
    return [judged_in_gap(texts, *row) for row in zip(*columns, strict=True)]


def labels_in_gaps(store: Store, texts: Texts, answers: pd.DataFrame) -> list[str]:
    _check_has_texts(texts, answers["slot"])
    distinct = answers[["slot", "text"]].drop_duplicates()
    judged = judged_as_experiment(store, texts, distinct)
    if unlabelled := sum(not one.label for one in judged):
        raise RefvarError(
            f"The texts of {texts.owner} are not English, so the rules cannot label {unlabelled} of the strings. "
            "Load them as a source, label it with an LLM or a review, and score that source."
        )
    labels = {(slot, text): one.label for (slot, text), one in zip(distinct.to_numpy(), judged, strict=True)}
    return [labels[slot, text] for slot, text in zip(answers["slot"], answers["text"], strict=True)]
