"""Training on counts against rows, start-up against bare DuckDB, and the whole of `refvar reproduce`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import best_seconds, report, run_measured

import refvar
from refvar.maths.divergence import Integers
from refvar.papers.learners import PAPER_LEARNERS, fit_predict
from refvar.papers.training import Evaluation, Settings

REFVAR = str(Path(sys.executable).with_name("refvar"))


def training(database: refvar.Database) -> None:
    wsj = Evaluation(database._session.keep_open(), "wsj", None, Settings())
    half = wsj.split(np.random.default_rng(0)).training

    def seconds(counts: Integers, mode: str) -> float:
        return best_seconds(
            lambda: [fit_predict(name, wsj.codes, counts, 0, mode) for name in PAPER_LEARNERS]
        )

    on_counts = seconds(half, "counts")
    report(
        "Three learners: row-level time over time on counts", seconds(half, "rows") / on_counts, "x", ">= 5"
    )
    report(
        "Time on counts 100 times larger, relative", seconds(100 * half, "counts") / on_counts, "x", "<= 1.5"
    )


def start_up(path: Path) -> None:
    def seconds(*command: str) -> float:
        return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 10)

    bare = seconds(sys.executable, "-c", "import duckdb; print(duckdb.sql('select 1').fetchall())")
    ours = seconds(REFVAR, "sql", "select 1", "--db", str(path))
    report("refvar sql 'select 1' over a bare DuckDB script", ours / bare, "x", "<= 3")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for options in ([], ["--training", "counts"]):
            seconds, megabytes = run_measured([REFVAR, "reproduce", *options], folder)
            report(f"refvar reproduce {' '.join(options)}", seconds, "s", "about 30")
            report("  peak memory, with workers", megabytes, "MB", "< 1000")
        with refvar.connect(Path(folder) / "refvar.duckdb") as database:
            training(database)
        start_up(Path(folder) / "refvar.duckdb")
