"""Puts stored results into plain sentences. None of them is fixed: each follows from a verdict or a count."""

from collections.abc import Sequence
from typing import Any

from refvar.db.connection import Store
from refvar.files.formats import Table

Row = dict[str, Any]

# What was found if a hypothesis is supported, and if it is contradicted.
OUTCOMES = {
    "H1": (
        "people's choices are more alike in slots of the same category",
        "people's choices are less alike in slots of the same category",
    ),
    "H2": (
        "the corpus is closer to people's answers in the same category than in others",
        "the corpus is further from people's answers in the same category than in others",
    ),
    "H3": (
        "participants use more pronouns than the authors did",
        "participants use fewer pronouns than the authors did",
    ),
    "H4": (
        "participants use fewer descriptions than the authors did",
        "participants use more descriptions than the authors did",
    ),
    "H5": (
        "allowing for how participants stray from the authors' forms brings the corpus closer to their answers",
        "allowing for how participants stray from the authors' forms takes the corpus further from their answers",
    ),
    "H6": ("{llm} is closer to the corpus than to people", "{llm} is closer to people than to the corpus"),
    "H7": ("{llm} uses more descriptions than people do", "{llm} uses fewer descriptions than people do"),
}
CORPORA = {"wsj": "the Wall Street Journal corpus", "vareg": "the VaREG corpus"}
NUMBERS = ("none", "one", "two", "three", "four", "five", "six", "all")


def _listed(parts: Sequence[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)}{',' * (len(first) > 1)} and {last}" if first else last


def finding(hypothesis: Row, llm: str = "the LLM") -> str:
    """What a row of hypothesis_results shows, which may be the opposite of its claim."""
    expected, opposite = (text.format(llm=llm) for text in OUTCOMES[hypothesis["hypothesis"][:2]])
    found = {"supported": expected, "contradicted": opposite}.get(
        hypothesis["verdict"], f"the data do not show whether {expected}"
    )
    return found[0].upper() + found[1:]


def how_often(agreements: Sequence[Row]) -> str:
    """For rows of ranking_agreement, in words that fit the verdict of every one."""
    verdicts = {row["verdict"] for row in agreements}
    if all(row["same_ranking"] == row["splits"] for row in agreements):
        return "every time"
    if not any(row["same_ranking"] for row in agreements):
        return "in no trial"
    if verdicts == {"holds"}:
        return "nearly every time"
    return "a third of the time at most" if verdicts == {"does not hold"} else "only some of the time"


def _on_claim(agreements: Sequence[Row], published: bool) -> str:
    data = "here" if published else "on these data, which differ from the published data,"
    return (
        "The 2022 paper claims that a corpus can stand in for an experiment, because both rank prediction models "
        f"in the same order; {data} "
        + (f"they do so {how_often(agreements)}." if agreements else "that could not be tested.")
    )


def _on_weightings(agreements: Sequence[Row]) -> str:
    rows = {(row["trained_on"], row["mean_over"]): row for row in agreements}
    clauses: list[str] = []
    for source, name in CORPORA.items():
        if (source, "mentions") in rows:
            by_size, equally = (rows[source, over]["same_ranking"] for over in ("mentions", "categories"))
            trials = rows[source, "mentions"]["splits"]
            clauses.append(
                f"on {name}, the two counts are {by_size} and {equally}"
                if clauses
                else f"On {name}, the rankings agree in {by_size} of {trials} random trials if common contexts "
                f"count for more, and in {equally} if all contexts count the same"
            )
    return "; ".join(clauses) + "."


def _on_hypotheses(verdicts: dict[str, str]) -> str:
    supported = [name for name in OUTCOMES if verdicts.get(name) == "supported"]
    clauses = []
    if {"H1", "H2"} <= set(supported):
        clauses.append("the context predicts whether people write a name, a description or a pronoun")
    if {"H3", "H4"} <= set(supported):
        clauses.append("participants use more pronouns and fewer descriptions than the authors did")
    unlike_paper = [
        f"{name} is {verdicts.get(name, 'untested')}" for name in OUTCOMES if name not in (*supported, "H6")
    ]
    return (
        f"Of the 2024 paper's seven hypotheses, {NUMBERS[len(supported)]} "
        f"{'is' if len(supported) < 2 else 'are'} supported"
        + (f", among them that {', and that '.join(clauses)}" if clauses else "")
        + (f"; unlike in the paper, {_listed(unlike_paper)}." if unlike_paper else ".")
    )


def _on_gpt4(verdicts: dict[str, str]) -> str:
    verdict = verdicts.get("H6", "inconclusive")
    ending = {
        "contradicted": ", which is the opposite of what hypothesis H6 expected; the paper rejects H6 too.",
        "supported": ", as hypothesis H6 expected, although the paper rejects H6.",
    }.get(verdict, ", as hypothesis H6 expected; the paper rejects H6.")
    return finding({"hypothesis": "H6", "verdict": verdict}, "GPT-4") + ending


def opening_sentences(store: Store, run: str, published: bool) -> list[str]:
    """What the reproduction found. `published` is whether it ran on the papers' own data."""
    query = "SELECT * FROM ranking_agreement WHERE run = ? AND mean_over <> 'slots'"
    agreements = Table(*store.columns_and_rows(query, [run])).records()
    verdicts = dict(store.rows("SELECT hypothesis, verdict FROM hypothesis_results WHERE run = ?", [run]))
    return [
        _on_claim(agreements, published),
        *([_on_weightings(agreements)] if agreements else []),
        _on_hypotheses(verdicts),
        _on_gpt4(verdicts),
    ]
