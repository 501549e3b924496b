"""Puts stored results into plain sentences. None of them is fixed: each follows from a verdict or a count."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from refvar.store.connection import Store
from refvar.tabular.formats import Table

Row = dict[str, Any]

# What was found if a hypothesis is supported, and if it is contradicted.
OUTCOMES = {
    "H1": (
        "people choose more alike in gaps that share a category of context",
        "people choose less alike in gaps that share a category of context",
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
CORPORA = {"vareg": "the VaREG corpus", "wsj": "the Wall Street Journal corpus"}
NUMBERS = ("none", "one", "two", "three", "four", "five", "six", "all")


def _rows(store: Store, sql: str, run: str) -> list[Row]:
    return Table(*store.columns_and_rows(sql, [run])).records()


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
        return "at no time"
    if verdicts == {"holds"}:
        return "nearly every time"
    return "a third of the time at most" if verdicts == {"does not hold"} else "only some of the time"


def _on_rankings(store: Store, run: str) -> str:
    query = "SELECT * FROM ranking_agreement WHERE run = ? AND mean_over <> 'slots' ORDER BY trained_on"
    claim = "The 2022 paper's claim, that a corpus ranks prediction models in the same order as people's answers do,"
    if not (rows := _rows(store, query, run)):
        return f"{claim} could not be tested, because no test half had people's answers."
    by_size = [
        f"{row['same_ranking']} of {row['splits']} random splits of {CORPORA[row['trained_on']]}"
        for row in rows
        if row["mean_over"] == "mentions"
    ]
    equally = [
        f"{row['same_ranking']} of {row['splits']}" for row in rows if row["mean_over"] == "categories"
    ]
    return (
        f"{claim} is true {how_often(rows)}: in {_listed(by_size)} when common contexts weigh more, "
        f"and in {_listed(equally)} when all contexts weigh the same."
    )


def _on_hypotheses(verdicts: dict[str, str]) -> str:
    supported = [name for name in OUTCOMES if verdicts.get(name) == "supported"]
    clauses = ["the context predicts which forms people choose"] * ({"H1", "H2"} <= set(supported))
    if {"H3", "H4"} <= set(supported):
        clauses.append("participants use more pronouns and fewer descriptions than the authors did")
    if "H7" in supported:
        clauses.append(OUTCOMES["H7"][0].format(llm="GPT-4"))
    unlike_paper = [
        f"{name} is {verdicts.get(name, 'untested')}" for name in OUTCOMES if name not in (*supported, "H6")
    ]
    return (
        f"Of the 2024 paper's seven hypotheses, {NUMBERS[len(supported)]} "
        f"{'is' if len(supported) < 2 else 'are'} supported"
        + (f", among them that {_listed(clauses)}" if clauses else "")
        + (f"; unlike in the paper, {_listed(unlike_paper)}." if unlike_paper else ".")
    )


def _on_gpt4(verdicts: dict[str, str]) -> str:
    verdict = verdicts.get("H6", "inconclusive")
    ending = {
        "contradicted": ", which is the opposite of what hypothesis H6 expected; the paper rejects H6 too.",
        "supported": ", as hypothesis H6 expected, although the paper rejects H6.",
    }.get(verdict, ", as hypothesis H6 expected; the paper rejects H6.")
    return finding({"hypothesis": "H6", "verdict": verdict}, "GPT-4") + ending


def _on_printed_numbers(store: Store, published: bool) -> str:
    counts = Counter(store.column("SELECT verdict FROM reproduction"))
    outcomes = {
        "reproduced": ("is reproduced", "are reproduced"),
        "within the spread over splits": tuple(
            f"{verb} within the variation from one random split to the next" for verb in ("lies", "lie")
        ),
        "differs": ("differs", "differ"),
        "not computed": ("could not be computed",) * 2,
    }
    parts = [f"{counts[name]} {words[counts[name] > 1]}" for name, words in outcomes.items() if counts[name]]
    caution = "" if published else ", but all of this rests on data that differ from the published data"
    if not parts:
        return f"No number of the papers could be compared{caution}."
    return f"Of {counts.total()} numbers that the two papers print, {_listed(parts)}{caution}."


def opening_sentences(store: Store, run: str, published: bool) -> list[str]:
    """What the reproduction found. `published` is whether it ran on the papers' own data."""
    verdicts = dict(store.rows("SELECT hypothesis, verdict FROM hypothesis_results WHERE run = ?", [run]))
    return [
        _on_rankings(store, run),
        _on_hypotheses(verdicts),
        _on_gpt4(verdicts),
        _on_printed_numbers(store, published),
    ]
