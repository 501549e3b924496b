"""Runs both papers' analyses on the built-in sources, and stores them as the run `papers`, with a leaderboard."""

import csv
from dataclasses import asdict

import numpy as np

from refvar import resources
from refvar.columns import BUILT_IN_SOURCES
from refvar.db.connection import Store
from refvar.db.results import Results, Run, result_rows
from refvar.evaluate.leaderboard import RESAMPLES, Scoring
from refvar.maths.divergence import jsd, smoothed
from refvar.papers.aligned import Aligned, read_aligned
from refvar.papers.description_length import lengths_as_printed
from refvar.papers.hypotheses import Findings, run_hypotheses
from refvar.papers.training import Evaluation, Settings, evaluate_learners

RUN = "papers"
LEADERBOARD_RUN = "evaluate:wsj_human"
# The categories that the papers work through: Table 3 in 2022, and H2 in 2024.
EXAMPLE_2022 = "role=object | previous=description | animacy=other | sentence=same | paragraph=same"
EXAMPLE_2024 = "role=subject | previous=pronoun | animacy=human | sentence=different | paragraph=same"


def printed_figures() -> Results:
    with open(resources.DATA / "printed_figures.csv", encoding="utf-8", newline="") as file:
        rows = [
            row
            | {
                "position": position,
                "decimals": len(row["printed"].partition(".")[2]),
                "cause": row["cause"] or None,
            }
            for position, row in enumerate(csv.DictReader(file), 1)
        ]
    return {"printed_figures": rows}


def _descriptive(store: Store, wsj: Aligned, vareg: Aligned) -> Results:
    found = Findings()
    for analysis, item, measure, value in store.rows(
        resources.sql_text("papers/paper_counts"), {"example": EXAMPLE_2024}
    ):
        found.statistics(analysis, item, {measure: value})

    answers = wsj.people.by_category(wsj.once)[0]
    for row in np.flatnonzero((wsj.corpus.keys["category"] == EXAMPLE_2024) & answers.any(axis=1)):
        found.statistics("worked", "wsj-wsj_human", {"jsd": jsd(wsj.corpus.p[row], smoothed(answers[row]))})

    for model, values in lengths_as_printed(wsj).items():
        found.statistics("printed_length", model, values)

    category = vareg.matched.category
    corpus, by_category = vareg.corpus.p[category], vareg.people.by_category(vareg.once)[0, category]
    found.statistics(
        "parallel_against_longitudinal",
        "vareg",
        {
            "slots": jsd(corpus, vareg.matched.slots.p).mean(),
            "pooled": jsd(corpus, smoothed(by_category)).mean(),
        },
    )
    return found.results


def _leaderboard(store: Store, seed: int) -> Run:
    # In edited data GPT-4 may lack some slots, and then every row goes without them.
    scoring = Scoring(
        store,
        [("wsj_gpt4", "wsj_gpt4")],
        "wsj_human",
        by_mention=False,
        partial=True,
        resamples=RESAMPLES,
        seed=seed,
    )
    board, tests = scoring.leaderboard(), scoring.tests(every_pair=True)
    results = {
        "run_leaderboards": result_rows(board, "position predictor kind jsd low high n saw jsd_against_half"),
        "run_paired_tests": result_rows(tests, "position a b difference low high n p_value p_holm"),
    }
    return Run(LEADERBOARD_RUN, ["wsj", "wsj_human", "wsj_gpt4"], seed, {"resamples": RESAMPLES}, [results])


def run_papers(store: Store, settings: Settings) -> None:
    wsj = read_aligned(store, "wsj_human", "wsj_gpt4")
    evaluations = {
        corpus: Evaluation(store, corpus, f"{corpus}_human", settings) for corpus in ("wsj", "vareg")
    }
    recorded = asdict(settings) | {"catboost": {name: e.mode("catboost") for name, e in evaluations.items()}}
    parts = [
        evaluate_learners(evaluations["wsj"], EXAMPLE_2022),
        evaluate_learners(evaluations["vareg"]),
        run_hypotheses(store, wsj, settings.seed),
        _descriptive(store, wsj, read_aligned(store, "vareg_human")),
        printed_figures(),
    ]
    leaderboard = _leaderboard(store, settings.seed)
    with store.transaction():
        Run(RUN, list(BUILT_IN_SOURCES), settings.seed, recorded, parts).save(store)
        leaderboard.save(store)
