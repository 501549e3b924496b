"""Stores results with the data, settings, seed and library versions that they came from."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any, cast

from refvar.db.connection import Store
from refvar.errors import check_choice
from refvar.resources import sql_text

if TYPE_CHECKING:
    import pandas as pd

RESULT_TABLES = (
    "split_results",
    "statistic_results",
    "divergence_results",
    "hypothesis_results",
    "printed_figures",
    "explain_fits",
    "explain_coefficients",
    "explain_groups",
    "explain_terms",
    "explain_effects",
    "explain_notices",
    "explain_correlations",
    "explain_members",
    "explain_pairs",
    "explain_comparisons",
    "explain_side_by_side",
    "run_comparisons",
    "run_compared_categories",
    "run_size_curves",
    "run_leaderboards",
    "run_paired_tests",
    "run_evaluations",
    "run_predictions",
)
LIBRARIES = (
    "refvar-analytics",
    "duckdb",
    "numpy",
    "scipy",
    "scikit-learn",
    "xgboost",
    "xgboost-cpu",
    "catboost",
)

Results = dict[str, list[dict[str, Any]]]


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for library in LIBRARIES:
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            continue
    return versions


def result_rows(frame: "pd.DataFrame", columns: str) -> list[dict[str, Any]]:
    """These columns of each row. `position` is its place in the frame."""
    numbered = frame.assign(position=range(1, len(frame) + 1))
    return cast(list[dict[str, Any]], numbered[columns.split()].to_dict("records"))


def run_name(store: Store, analysis: str, source: str) -> str:
    is_named = store.feature_set and not store.is_feature_set_unasked
    return f"{analysis}{f'/{store.feature_set}' if is_named else ''}:{source}"


def delete_runs(store: Store, runs: list[str]) -> None:
    for table in ("run_records", "run_sources", *RESULT_TABLES) if runs else ():
        store.execute(f"DELETE FROM {table} WHERE run IN ?", [runs])


def drop_runs(store: Store, runs: list[str]) -> None:
    for run in runs:
        check_choice("run", run, store.column("SELECT run FROM run_records ORDER BY run"))
    delete_runs(store, runs)


def delete_runs_on(store: Store, source: str) -> None:
    delete_runs(store, store.column(sql_text("db/runs_on_source"), {"source": source}))


@dataclass(frozen=True)
class Run:
    """Results, and what they came from. Each of `parts` maps a result table to rows."""

    name: str
    sources: Sequence[str]
    seed: int | None
    settings: Mapping[str, Any]
    parts: Sequence[Results]

    @cached_property
    def digest(self) -> str:
        content = [sorted(self.sources), self.seed, self.settings, library_versions(), self.parts]
        return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()

    def is_stored(self, store: Store) -> bool:
        """Whether the database has these very results, from the data that it holds now."""
        query = "SELECT digest FROM run_records JOIN runs USING (run) WHERE run = ? AND is_current"
        return store.value(query, [self.name]) == self.digest

    def save(self, store: Store) -> None:
        """Replace the rows of an earlier run with this name."""
        import pandas as pd

        settings, versions = json.dumps(self.settings, sort_keys=True), json.dumps(library_versions())
        with store.transaction():
            delete_runs(store, [self.name])
            store.execute(
                "INSERT INTO run_records VALUES (?, ?, ?, ?, ?, ?)",
                [self.name, self.seed, settings, versions, store.feature_set, self.digest],
            )
            store.execute(
                "INSERT INTO run_sources SELECT ?, source, fingerprint FROM source_records WHERE source IN ?",
                [self.name, list(self.sources)],
            )
            for table, rows in (pair for part in self.parts for pair in part.items() if pair[1]):
                with store.registered("new_results", pd.DataFrame(rows)):
                    store.execute(
                        f"INSERT INTO {table} BY NAME SELECT ? AS run, * FROM new_results", [self.name]
                    )


def save_run(
    store: Store,
    run: str,
    sources: Iterable[str],
    seed: int | None,
    settings: Mapping[str, Any],
    *parts: Results,
) -> None:
    Run(run, list(sources), seed, settings, parts).save(store)
