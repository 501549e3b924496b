"""What a reader of a source's figures must be told: that a program annotated it, or that forms are left out."""

import logging
import re
from collections.abc import Callable, Iterable

from refvar.arguments import shell_command
from refvar.columns import BUILT_IN_SOURCES, FEATURES, STANDARD_INVENTORY
from refvar.db.connection import Store, literal
from refvar.db.forms import forms_in_use
from refvar.db.query_help import feature_set_named_in
from refvar.db.sources import form_names, source_names, usual_feature_set
from refvar.errors import RefvarError
from refvar.resources import sql_text

log = logging.getLogger("refvar")

# The key in a document's metadata.
AUTOMATIC_ANNOTATION = "automatic_annotation"

VIEWS_OF_SHARES = re.compile(
    r"choices|form_totals|category_counts|\w_distribution|\w_entropy|diffusion_matrix", re.IGNORECASE
)


def automatic_annotation(store: Store, sources: Iterable[str]) -> list[str]:
    """A sentence for each of these sources that needs one."""
    return store.column(
        sql_text("db/automatic_annotation"), {"sources": list(sources), "key": AUTOMATIC_ANNOTATION}
    )


def warn_of_automatic_annotation(store: Store, sources: Iterable[str]) -> None:
    for notice in automatic_annotation(store, sources):
        log.warning("%s", notice)


def _how_to_count(store: Store, source: str, forms: list[str], shown: Callable[[str], str | None]) -> str:
    """With the features, the condition and the joined forms of the set in use."""
    standard = ", ".join(FEATURES)
    in_use = "SELECT definition, condition, inventory FROM feature_set_records WHERE name = ?"
    [(by, where, inventory)] = store.rows(in_use, [store.feature_set]) or [
        (standard, None, STANDARD_INVENTORY)
    ]
    if inventory != STANDARD_INVENTORY:
        counted = store.column("SELECT replace(fine_form, 'empty', 'zero') FROM form_mapping")
        forms = [*(form for form in forms if form not in counted), *forms_in_use(store)]
    elif (by, where) == (standard, None) and (name := usual_feature_set(store, source)):
        return f"The feature set {name} counts them: use --features {name}."
    fitting = "SELECT min(name) FROM feature_set_records WHERE (definition, inventory) = (?, ?)"
    if name := store.value(f"{fitting} AND condition IS NOT DISTINCT FROM ?", [by, ", ".join(forms), where]):
        return f"The feature set {name} counts them: use --features {name}."
    name = store.free_feature_set_name("all_forms")
    options = {
        "--forms": ", ".join(forms),
        "--by": by != standard and shown(by),
        "--where": where and shown(where),
    }
    command = shell_command(word for option, value in options.items() if value for word in (option, value))
    return f"To count them, run `refvar features add {name} {command}` and use --features {name}."


def _unlabelled_notices(store: Store) -> dict[str, str]:
    notices = {}
    for source, study, answers in store.rows(sql_text("db/unlabelled_answers")):
        command = "refvar study" if study else "refvar"
        notices[source] = (
            f"{source}: {answers} answers are unlabelled, and shares without them would lack most descriptions. "
            f"Run `{command} label {study or source} --model MODEL` or `{command} review {study or source}`."
        )
    return notices


def check_is_labelled(store: Store, *sources: str) -> None:
    """The answers that the rules leave open in another language are no random part, so the rest may not be analysed."""
    for source, notice in _unlabelled_notices(store).items():
        if source in sources:
            raise RefvarError(notice)


def left_out_notices(store: Store, shown: Callable[[str], str | None] = str) -> dict[str, str]:
    """A notice for each source that needs one, under the feature set in use. `shown` rewrites the user's SQL."""
    notices, counted = {}, ", ".join(form_names(store))
    for source, listed, only_zeros, all_forms in store.rows(sql_text("db/uncounted_forms")):
        # VaREG's few zeros are left out as in the papers, which the manual and the reports say.
        if source in BUILT_IN_SOURCES and only_zeros:
            continue
        notices[source] = (
            f"{source}: the counts and shares are of {counted} alone, and leave out {listed}. "
            + _how_to_count(
                store, source, all_forms if len(all_forms) > 1 else [*all_forms, *form_names(store)], shown
            )
        )
    for source in store.column(sql_text("db/uncountable_zeros")):
        notices[source] = (
            f"{source} was stored by an earlier release, so its zeros cannot count as zeros. Load it again."
        )
    return notices | _unlabelled_notices(store)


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
            features = features or feature_set_named_in(store, query)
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
