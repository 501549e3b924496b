"""Runs the analyses that `refvar report SOURCE...` shows."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from sqlglot import exp

from refvar.compare.common_ground import SharedFeatures
from refvar.compare.comparison import comparison_run
from refvar.compare.precision import size_curve
from refvar.db.connection import Store
from refvar.db.forms import declared_labels
from refvar.db.notices import left_out_notices
from refvar.db.results import Run, result_rows, run_name
from refvar.db.sources import corpus_of, form_names, kind_of
from refvar.errors import RefvarError
from refvar.features.definition import FeatureSet, stored_feature_set
from refvar.features.privacy import without_ids
from refvar.features.views import counted_live
from refvar.papers.hypotheses import reasons_left_out
from refvar.papers.runs import hypotheses_run, store_training
from refvar.papers.training import Settings
from refvar.resources import sql_text

log = logging.getLogger("refvar")

DEFAULT_SPLITS = 5
MAX_SOURCES = 12
FEATURES_2016 = """grammatical_role, text_givenness, paragraph_givenness, sentence_givenness,
    CASE WHEN chain_position = 1 THEN 'first_mention' WHEN word_distance <= 10 THEN '0-10'
    WHEN word_distance <= 20 THEN '11-20' WHEN word_distance <= 30 THEN '21-30'
    WHEN word_distance <= 40 THEN '31-40' WHEN word_distance > 40 THEN 'over 40' END AS words_back"""


def entropy_2016_query(store: Store, experiment: str) -> tuple[str, str]:
    """The 2016 VaREG analysis, and its forms: the set's if they are a user's, else five if the answers have them."""
    chosen = stored_feature_set(store, store.feature_set)
    inventory = chosen.inventory
    if not declared_labels(store, inventory):
        fine = "SELECT count(*) FROM response_records WHERE source = ? AND fine_form IN ('demonstrative', 'empty')"
        inventory = "five" if store.value(fine, [experiment]) else "three"
    features = replace(FeatureSet.parse(FEATURES_2016, inventory), where=chosen.where)
    own_answers = exp.column("source").eq(experiment)
    query = counted_live(sql_text("report/slot_entropy_by_feature"), features, own_answers)
    return query, f"the forms {inventory}" if declared_labels(store, inventory) else f"{inventory} forms"


def _curve_run(store: Store, source: str, seed: int) -> Run:
    rows = result_rows(size_curve(store, source, [], seed), "size unit jsd sd held_out_jsd is_lower_bound")
    return Run(run_name(store, "curve", source), [source], seed, {}, [{"run_size_curves": rows}])


class Overview:
    """Everything that the report's template shows.

    With `splits` None, a stored `refvar train` result is shown if there is one. 0 skips training.
    """

    def __init__(self, store: Store, sources: list[str], splits: int | None, seed: int) -> None:
        self.store, self.splits, self.seed = store, splits, seed
        self.kinds = {source: kind_of(store, source) for source in sources}
        if not 0 < len(self.kinds) <= MAX_SOURCES:
            raise RefvarError(
                f"A report takes 1 to {MAX_SOURCES} sources. Name them: refvar report SOURCE..."
            )
        for (source,) in store.rows("SELECT source FROM sources WHERE source IN ? AND kept = 0", [sources]):
            raise RefvarError(f"{source} has nothing kept to report on.")
        notices = left_out_notices(store, lambda sql: without_ids(store, sql))
        self.omitted = [notice for source, notice in notices.items() if source in self.kinds]
        self._runs: list[Run] = []
        self.sections = [self._section(source) for source in self.kinds]
        self.comparisons = [
            run.name
            for a, b in combinations(self.kinds, 2)
            if (run := self._computed(f"{a} against {b}", comparison_run, a, b))
        ]
        with store.transaction():
            for run in self._runs:
                if not run.is_stored(store):
                    run.save(store)

    def _leave_out(self, what: str, why: object) -> None:
        self.omitted.append(f"{what}: {why}")
        log.warning("Left out of the report. %s", self.omitted[-1])

    def _computed(self, what: str, analysis: Callable[..., Run], *sources: str | None) -> Run | None:
        try:
            self._runs.append(analysis(self.store, *sources, self.seed))
        except RefvarError as error:
            self._leave_out(what, error)
            return None
        self._say(self._runs[-1].settings)
        return self._runs[-1]

    def _say(self, settings: Mapping[str, Any]) -> None:
        """Put on the page what a run left out."""
        self.omitted += [notice for notice in settings.get("left_out", []) if notice not in self.omitted]

    def _llm_beside(self, source: str) -> str | None:
        if self.kinds[source] != "human" or (corpus := corpus_of(self.store, source)) is None:
            return None
        llms = (name for name, kind in self.kinds.items() if kind == "llm")
        return next((name for name in llms if corpus_of(self.store, name) == corpus), None)

    def _settings_of(self, run: str) -> dict[str, Any]:
        """Empty unless the run is stored and current."""
        query = (
            "SELECT settings FROM runs WHERE run = ? AND is_current AND feature_set IS NOT DISTINCT FROM ?"
        )
        return json.loads(self.store.value(query, [run, self.store.feature_set]) or "{}")

    def _training(self, source: str) -> str | None:
        """Only a corpus is trained on unasked."""
        run, is_corpus = run_name(self.store, "train", source), self.kinds[source] == "corpus"
        if self.splits == 0:
            return None
        if (self.splits is None or not is_corpus) and (stored := self._settings_of(run)):
            # A stored run may have kept a feature that the source or its experiment lacks.
            needed = SharedFeatures(self.store, source, stored.get("against") or source).notices
            if set(needed) <= set(stored.get("left_out", ())):
                return run
        if not is_corpus:
            return None
        try:
            return store_training(
                self.store, source, None, Settings(self.splits or DEFAULT_SPLITS, self.seed)
            )
        except RefvarError as error:
            self._leave_out(f"Training on {source}", error)
            return None

    def _section(self, source: str) -> dict[str, Any]:
        store, kind = self.store, self.kinds[source]
        curve = self._computed(f"How much data is enough for {source}", _curve_run, source)
        section: dict[str, Any] = {
            "source": source,
            "kind": kind,
            "corpus": corpus_of(store, source),
            "regressions": store.column(
                sql_text("explain/current_runs"),
                {"source": source, "feature_set": store.feature_set},
            ),
            "training": self._training(source),
            "curve": curve and curve.name,
            "llm": self._llm_beside(source),
            "tested_with": next((name for name in self.kinds if self._llm_beside(name) == source), None),
            "entropy_query": None,
            "hypotheses": None,
        }
        if section["training"]:
            self._say(self._settings_of(section["training"]))
        if kind != "corpus":
            section["entropy_query"], section["inventory"] = entropy_2016_query(store, source)
            if not section["tested_with"] and (
                run := self._computed(f"H1 to H7 on {source}", hypotheses_run, source, section["llm"])
            ):
                section["hypotheses"] = run.name
                section["untested"] = reasons_left_out(run.parts[0], form_names(store))
        return section

    def variables(self) -> dict[str, Any]:
        condition = self.store.value(
            "SELECT condition FROM feature_set_records WHERE name = ?", [self.store.feature_set]
        )
        shown = without_ids(self.store, condition)
        return {
            "sources": list(self.kinds),
            "sections": self.sections,
            "comparisons": self.comparisons,
            "omitted": self.omitted,
            "seed": self.seed,
            "feature_set": self.store.feature_set,
            "condition": shown,
            "is_condition_private": shown != condition,
        }
