"""The data behind the category explorer."""

from typing import Any

from refvar.analysis.counts import category_counts, form_names
from refvar.resources import sql_text
from refvar.store.connection import Store

MAX_CATEGORIES = 20_000
MAX_EXAMPLES = 3_000


def explorer_data(store: Store, sources: list[str]) -> dict[str, Any] | None:
    """None if there are more categories than a page should hold."""
    counts = {source: category_counts(store, source) for source in sources}
    if sum(len(found.n) for found in counts.values()) > MAX_CATEGORIES:
        return None
    examples: dict[tuple[str, str], list[list[str]]] = {}
    for source, category, *example in store.rows(
        sql_text("report/tables/examples"), {"sources": sources, "most": MAX_EXAMPLES}
    ):
        examples.setdefault((source, category), []).append(example)
    return {
        "features": list(counts[sources[0]].keys.columns[1:]),
        "forms": form_names(store),
        "sources": [
            {
                "name": source,
                "categories": [
                    {"values": values, "counts": n, "examples": examples.get((source, category), [])}
                    for (category, *values), n in zip(
                        found.keys.to_numpy().tolist(), found.n.tolist(), strict=True
                    )
                ],
            }
            for source, found in counts.items()
        ],
    }
