"""What a reader of a source's figures must be told: that a program annotated it, or that forms are left out."""

import logging
import re
import shlex
from collections.abc import Iterable

from refvar.columns import BUILT_IN_SOURCES
from refvar.db.connection import Store, literal
from refvar.db.sources import form_names, source_names, usual_feature_set
from refvar.resources import sql_text

log = logging.getLogger("refvar")

# The key in a document's metadata.
AUTOMATIC_ANNOTATION = "automatic_annotation"

VIEWS_OF_SHARES = re.compile(
    r"form_totals|category_counts|\w_distribution|\w_entropy|diffusion_matrix", re.IGNORECASE
)


def automatic_annotation(store: Store, sources: Iterable[str]) -> list[str]:
    """A sentence for each of these sources that needs one."""
    return store.column(
        sql_text("db/automatic_annotation"), {"sources": list(sources), "key": AUTOMATIC_ANNOTATION}
    )


def warn_of_automatic_annotation(store: Store, sources: Iterable[str]) -> None:
    for notice in automatic_annotation(store, sources):
        log.warning("%s", notice)


def _how_to_count(store: Store, source: str, forms: list[str]) -> str:
    inventory = ", ".join(forms)
    fitting = store.value("SELECT min(name) FROM feature_set_records WHERE inventory = ?", [inventory])
    if name := usual_feature_set(store, source) or fitting:
        return f"The feature set {name} counts them: use --features {name}."
    name = store.free_feature_set_name("all_forms")
    command = f"refvar features add {name} --forms {shlex.quote(inventory)}"
    return f"To count them, run `{command}` and use --features {name}."


def left_out_notices(store: Store) -> dict[str, str]:
    """A notice for each source that needs one, under the feature set in use."""
    notices, counted = {}, ", ".join(form_names(store))
    for source, listed, only_zeros, all_forms in store.rows(sql_text("db/uncounted_forms")):
        # VaREG's few zeros are left out as in the papers, which the manual and the reports say.
        if source in BUILT_IN_SOURCES and only_zeros:
            continue
        notices[source] = (
            f"{source}: the counts and shares are of {counted} alone, and leave out {listed}. "
            + _how_to_count(
                store, source, all_forms if len(all_forms) > 1 else [*all_forms, *form_names(store)]
            )
        )
    for source in store.column(sql_text("db/uncountable_zeros")):
        notices[source] = (
            f"{source} was stored by an earlier release, so its zeros cannot count as zeros. Load it again."
        )
    return notices


def warn_of_left_out(store: Store, sources: Iterable[str]) -> None:
    notices = left_out_notices(store)
    for source in dict.fromkeys(sources):
        if source in notices:
            log.warning("%s", notices[source])


class QueryNotices:
    """Gives each notice once, at the first query that it bears on."""

    def __init__(self) -> None:
        # By feature set and source.
        self._unsaid: dict[str | None, dict[str, str]] = {}
        self._contents: list[tuple] = []

    def warn(self, store: Store, query: str, features: str | None) -> None:
        """Of the sources that the query names, or of all if it names none."""
        if not VIEWS_OF_SHARES.search(query):
            return
        with store.cursor() as store:
            if features is None and (written := re.search(r"features_(\w+)\"?\.", query)):
                features = written[1] if written[1] in store.feature_sets() else None
            # Another program may have loaded or replaced a source since the last query.
            contents = store.rows("SELECT source, fingerprint FROM source_records ORDER BY ALL")
            contents += store.rows("FROM feature_set_records ORDER BY name")
            if contents != self._contents:
                self._unsaid, self._contents = {}, contents
            if features not in self._unsaid:
                with store.using(features):
                    self._unsaid[features] = left_out_notices(store)
            if unsaid := self._unsaid[features]:
                named = [source for source in source_names(store) if literal(source) in query]
                for source in sorted(unsaid.keys() & (named or unsaid)):
                    log.warning("%s", unsaid.pop(source))
