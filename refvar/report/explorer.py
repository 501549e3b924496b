"""The data behind the category explorer."""

from typing import Any

from refvar.featuresets.definition import stored_feature_set
from refvar.resources import sql_text
from refvar.store.connection import Store
from refvar.store.sources import form_names, kind_of

MAX_CATEGORIES = 20_000
MAX_EXAMPLES = 3_000


def explorer_data(store: Store, sources: list[str]) -> dict[str, Any] | None:
    """None if there are more categories than a page should hold."""
    for source in sources:
        kind_of(store, source)
    features = list(stored_feature_set(store, store.feature_set).features)
    found = store.rows(sql_text("report/explorer_categories"), {"sources": sources, "features": features})
    if len(found) > MAX_CATEGORIES:
        return None
    categories: dict[str, dict[str, Any]] = {source: {} for source in sources}
    for source, category, values, counts in found:
        categories[source][category] = {"values": values, "counts": counts, "examples": []}
    for source, category, *example in store.rows(
        sql_text("report/explorer_examples"), {"sources": sources, "most": MAX_EXAMPLES}
    ):
        categories[source][category]["examples"].append(example)
    return {
        "features": features,
        "forms": form_names(store),
        "sources": [{"name": name, "categories": list(own.values())} for name, own in categories.items()],
    }
