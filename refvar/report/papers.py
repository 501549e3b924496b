"""Gathers what the reproduction report shows."""

from pathlib import Path

from refvar.analysis.scoring.leaderboard import RESAMPLES, Scoring
from refvar.readers.built_in.sources import equals_bundled_tallies
from refvar.report.page import Page
from refvar.store.connection import Store


def write_papers_report(store: Store, path: Path, seed: int) -> Path:
    scoring = Scoring(
        store, ["wsj_gpt4"], "wsj_human", by_mention=False, partial=False, resamples=RESAMPLES, seed=seed
    )
    return Page(store, seed).write(
        "papers.html",
        path,
        published=equals_bundled_tallies(store),
        leaderboard=scoring.leaderboard(),
        paired_tests=scoring.tests(every_pair=True),
    )
