"""`refvar predict`: reads a source's cues, applies a model, and gives the table."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from refvar.analysis.prediction.applying import FromSavedModel
from refvar.analysis.prediction.cues import Items
from refvar.analysis.prediction.learning import HeldOutModels
from refvar.errors import RefvarError
from refvar.maths.clusters import pooled
from refvar.maths.divergence import SMOOTHING, Floats, normalised
from refvar.store.sources import form_mapping

log = logging.getLogger("refvar")


def name_form(mapping: Mapping[str, str]) -> str | None:
    """The form that is names and nothing else, whatever a feature set calls it."""
    form = mapping.get("name")
    return form if list(mapping.values()).count(form or "") == 1 else None


def without_name(shares: Floats, forms: list[str], mapping: Mapping[str, str]) -> Floats:
    """Where others would get their name, a referent that has none is described."""
    shares = shares.copy()
    if name := name_form(mapping):
        if "description" in mapping:
            shares[:, forms.index(mapping["description"])] += shares[:, forms.index(name)]
        shares[:, forms.index(name)] = 0
    return normalised(shares)


def _describe_the_unnamed(
    items: Items, shares: Floats, forms: list[str], mapping: Mapping[str, str]
) -> list[str]:
    """Changes the `shares` of referents that a corpus never names. Returns what that adds to `saw`."""
    is_nameless = items.keys["is_nameless"].to_numpy(bool)
    if not (name_form(mapping) and is_nameless.any()):
        return []
    # As everywhere in refvar, a form that cannot occur keeps a trace, so that KL stays finite.
    shares[is_nameless] = normalised(np.maximum(without_name(shares[is_nameless], forms, mapping), SMOOTHING))
    log.warning(
        "%d rows are about a referent that %s never names, so they do not get name. If readers would know a name "
        "for them, add --name-any.",
        *(is_nameless.sum(), items.source),
    )
    return ["which referents have a name"]


def _by_category(items: Items, shares: Floats) -> tuple[pd.DataFrame, Floats]:
    """A category's tallies differ in their original form, so it gets their mean by mention."""
    categories = items.categories.astype("str")
    keys = categories.drop_duplicates().sort_values("category", ignore_index=True)
    rows = pd.Index(keys["category"]).get_indexer(pd.Index(categories["category"]))
    mentions = items.keys["mention_count"].to_numpy(float)
    return keys, normalised(pooled(shares * mentions[:, None], rows, len(keys)))


# The matrices are small, so more threads only get in each other's way.
@threadpool_limits.wrap(limits=1, user_api="blas")
def predict(source: str, model: HeldOutModels | FromSavedModel, name_any: bool) -> pd.DataFrame:
    """One row a slot, kept mention or tallied category of `source`, then a column a form."""
    reader, forms = model.reader, model.forms
    items = reader.items(source)
    shares, learnt_from = model.shares(items)
    saw = ["what a participant saw" if reader.blind else "the text with the author's own wording"]
    if not (name_any or model.keeps_names):
        saw += _describe_the_unnamed(items, shares, forms, form_mapping(reader.store))
    saw += [f"{reader.using}'s answers"] if reader.using else []
    saw += [f"{reader.language_model.files.name}'s probabilities"] if reader.language_model else []
    if items.unit == "category":
        keys, shares = _by_category(items, shares)
    else:
        keys = items.keys[["id"]].rename(columns={"id": items.unit})
    if clashes := set(keys.columns) & set(forms):
        raise RefvarError(f"The feature {min(clashes)} is named like a form. Give it another name.")
    table = pd.concat([keys, pd.DataFrame(shares, columns=forms)], axis=1)
    table.attrs["saw"] = "; ".join([*saw, learnt_from])
    return table
