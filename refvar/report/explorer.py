"""The data behind the category explorer."""

import re
from typing import Any

import numpy as np

from refvar.db.connection import Store
from refvar.db.sources import form_names, kind_of
from refvar.features.definition import stored_feature_set
from refvar.features.units import counts_by_each_unit
from refvar.maths.clusters import PRIOR_UNITS, Clustering
from refvar.report.pseudonyms import Pseudonyms
from refvar.resources import sql_text

MAX_CATEGORIES = 20_000
MAX_EXAMPLES = 3_000
# Units are joined so that the page has counts for about this many pairs of a unit and a category at most.
MAX_CELLS = 400_000
LEAST_UNITS = 20
# Characters of a mention, and of its sentence on each side.
MAX_LENGTH = 200
# A longer run without a space is cut where it stands: Chinese has none between its words.
LONGEST_WORD = 40


def _opening(text: str) -> str:
    if len(text) <= MAX_LENGTH:
        return text
    return re.sub(rf"(\s+\S{{0,{LONGEST_WORD}}}|\S)\Z", "", text[: MAX_LENGTH + 1]) + " …"


def _ending(text: str) -> str:
    return _opening(text[::-1])[::-1]


def _with_units(store: Store, source: str, categories: list[dict[str, Any]], on_page: int) -> dict[str, Any]:
    """Each category gets its counts by unit, which is numbered and not named. The page pools them as it is asked."""
    each = counts_by_each_unit(store, source, at_most=max(LEAST_UNITS, MAX_CELLS // max(on_page, 1)))
    if not (found := next((one for one in each if len(one.ids) > 1), None)):
        return {"name": source, "categories": categories}
    unit, cells, _ = found
    for category, row in zip(cells.category, np.column_stack([cells.unit, cells.n]).tolist(), strict=True):
        categories[category].setdefault("units", []).append(row)
    return {
        "name": source,
        "categories": categories,
        "unit": unit.name,
        "correlation": Clustering(cells).correlation,
    }


def explorer_data(store: Store, sources: list[str], pseudonyms: Pseudonyms) -> dict[str, Any] | None:
    """None if there are more categories than a page should hold."""
    for source in sources:
        kind_of(store, source)
    features = list(stored_feature_set(store, store.feature_set).features)
    found = store.rows(sql_text("report/explorer_categories"), {"sources": sources, "features": features})
    if len(found) > MAX_CATEGORIES:
        return None
    categories: dict[str, dict[str, Any]] = {source: {} for source in sources}
    for source, category, values, counts in found:
        categories[source][category] = {
            "values": list(map(pseudonyms.value, features, values)),
            "counts": counts,
            "examples": [],
            "capped": [],
        }
    examples = store.rows(
        sql_text("report/explorer_examples"), {"sources": sources, "characters": MAX_LENGTH + 1}
    )
    for source, category, form, left, text, right, document in examples[:MAX_EXAMPLES]:
        example = [form, _ending(left), _opening(text), _opening(right), document]
        categories[source][category]["examples"].append(example)
    for source, category, form in dict.fromkeys(example[:3] for example in examples[MAX_EXAMPLES:]):
        categories[source][category]["capped"].append(form)
    credits = dict(store.rows("SELECT source, credit FROM source_records"))
    return {
        "features": features,
        "most_examples": MAX_EXAMPLES,
        "forms": form_names(store),
        "prior_units": PRIOR_UNITS,
        "sources": [
            _with_units(store, name, list(own.values()), len(found)) | {"credit": credits[name]}
            for name, own in categories.items()
        ],
    }
