"""Queries and loads at 10 million simulated mentions, and growth to 100 million.

python benchmarks/scale.py queries | loads | growth [MILLIONS...].
"""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
from measuring import best_seconds, report, run_measured

import refvar
from refvar.columns import FEATURES

MENTIONS = 10_000_000
NEW_FEATURES = ["grammatical_role", "genre", "previous_form"]


def pick(salt: int, *values: str) -> str:
    return f"{list(values)}[1 + cast(hash(i, {salt}) % {len(values)} AS INTEGER)]"


def simulated(mentions: int, *, ready: bool) -> str:
    """Documents of 200 mentions of 25 entities, with ready features or with positions."""
    columns = {
        "document": "'d' || (i // 200)",
        "entity": "'e' || (hash(i) % 25)",
        "genre": "['news', 'fiction', 'speech', 'web'][1 + i // 200 % 4]",
        "form": pick(1, "description", "name", "pronoun"),
        "grammatical_role": pick(2, "subject", "object", "possessive"),
        "animacy": pick(3, "human", "other"),
    }
    if ready:
        columns["previous_form"] = pick(4, "description", "name", "pronoun")
        columns |= {
            "sentence_recency": pick(5, "same", "different"),
            "paragraph_recency": pick(6, "same", "different"),
        }
    else:
        columns |= {"paragraph": "i % 200 // 16", "sentence": "i % 200 // 4", "start_word": "i % 200 * 5"}
    return f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in columns.items())} FROM range({mentions}) AS t(i)"


def written(path: Path, mentions: int, *, ready: bool) -> Path:
    duckdb.execute(f"COPY ({simulated(mentions, ready=ready)}) TO '{path}'")
    return path


def queries(folder: Path) -> None:
    import polars

    path = written(folder / "ready.parquet", MENTIONS, ready=True)
    strings, arrow = pd.read_parquet(path), polars.read_parquet(path)
    categoricals = strings.astype("category")

    def with_pandas(frame: pd.DataFrame, features: list[str]) -> object:
        counts = frame.groupby([*features, "form"], observed=True).size()
        return counts / counts.groupby(features, observed=True).transform("sum")

    def with_polars(features: list[str]) -> object:
        counts = arrow.group_by([*features, "form"]).len()
        return counts.with_columns(p=polars.col("len") / polars.col("len").sum().over(features))

    with refvar.connect(folder / "queries.duckdb") as database:
        database.load(path, "big")

        def new_feature_set() -> object:
            database.add_features("new", NEW_FEATURES, replace=True)
            return database.sql("FROM features_new.longitudinal_distribution")

        for what, work, features, target in (
            (
                "longitudinal_distribution",
                lambda: database.sql("FROM longitudinal_distribution"),
                list(FEATURES),
                ">= 50",
            ),
            ("a new feature set, created and queried", new_feature_set, NEW_FEATURES, ">= 5"),
            ("  its scan alone", lambda: database.sql("FROM features_new.fresh_tallies"), NEW_FEATURES, ""),
        ):
            ours = best_seconds(work, 5)
            report(what, ours, "s")
            report(
                "    pandas on strings, relative",
                best_seconds(lambda f=features: with_pandas(strings, f)) / ours,
                "x",
                target,
            )
            report(
                "    pandas on categoricals",
                best_seconds(lambda f=features: with_pandas(categoricals, f)) / ours,
                "x",
            )
            report("    Polars", best_seconds(lambda f=features: with_polars(f)) / ours, "x")


def loads(folder: Path) -> None:
    fresh_files = (folder / f"{number}.duckdb" for number in itertools.count())

    def ours(path: Path) -> None:
        with refvar.connect(next(fresh_files)) as database:
            database.load(path, "big")

    def bare(path: Path) -> None:
        with duckdb.connect(
            next(fresh_files), config={"storage_compatibility_version": "v1.0.0"}
        ) as connection:
            connection.execute(f"CREATE TABLE mentions AS FROM '{path}'")

    for name, target in (("ready.csv", "<= 1.5"), ("ready.parquet", "<= 1.5"), ("positions.parquet", "")):
        path = written(folder / name, MENTIONS, ready=name.startswith("ready"))
        seconds = best_seconds(lambda path=path: ours(path), 2)
        report(
            f"loading {name} ({seconds:.1f} s), over CREATE TABLE AS",
            seconds / best_seconds(lambda path=path: bare(path), 2),
            "x",
            target,
        )


def growth(folder: Path, millions: list[int]) -> None:
    os.environ["REFVAR_MEMORY_LIMIT"] = "3GB"
    command, first = [sys.executable, "-m", "refvar"], None
    for size in millions:
        path = written(folder / "positions.parquet", size * 1_000_000, ready=False)
        steps = [["load", path, "--name", "big"], ["report", "big"]]
        measured = [run_measured([*command, *step], folder) for step in steps]
        (folder / "refvar.duckdb").unlink()
        seconds = measured[0][0]
        first = first or seconds / size
        report(
            f"{size} million: load and derive ({seconds:.0f} s), per mention, relative",
            seconds / size / first,
            "x",
            "about 1",
        )
        report(
            f"  report ({measured[1][0]:.0f} s); peak memory of either",
            max(m for _, m in measured),
            "MB",
            "< 4000",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:2] == ["growth"]:
            growth(Path(scratch), [int(size) for size in sys.argv[2:]] or [1, 10, 100])
        elif sys.argv[1:] in (["queries"], ["loads"]):
            {"queries": queries, "loads": loads}[sys.argv[1]](Path(scratch))
        else:
            sys.exit(__doc__)
