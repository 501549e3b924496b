"""A table with zeros or forms of its own gets a feature set that counts them, which analyses then use unasked."""

from collections.abc import Sequence

from refvar.columns import FEATURES
from refvar.db.amending import update_settings
from refvar.db.connection import Store
from refvar.db.forms import MAX_FORMS, own_labels, read_inventory
from refvar.db.notices import left_out_notices
from refvar.db.sources import usual_feature_set
from refvar.features.installing import add_feature_set

STANDARD_FORMS = ("pronoun", "name", "description")
FORMS_OF_SOURCE = """SELECT DISTINCT CASE WHEN is_zero THEN 'zero' ELSE coalesce(broader_form, fine_form) END
    FROM (SELECT unnest([fine_form, original_fine_form]) AS fine_form FROM stored_tallies
        WHERE source = ? AND excluded IS NULL AND n > 0)
    LEFT JOIN fine_forms USING (fine_form) WHERE fine_form IS NOT NULL"""


def _inventory(found: set[str], declared: Sequence[str]) -> str | None:
    if not (further := found.difference(STANDARD_FORMS)):
        return None
    if found <= {"pronoun", "non_pronoun"}:
        return "two"
    # With all three, the source can be set beside one that has only those.
    standard = [form for form in STANDARD_FORMS if form in found or len(found - further) > 1]
    usual = sorted(further, key=lambda form: (form != "zero", form)) + standard
    forms = list(dict.fromkeys([*(form for form in declared if form in usual), *usual]))
    return ", ".join(forms) if 2 <= len(forms) <= MAX_FORMS else None


def count_own_forms(store: Store, source: str, declared: Sequence[str]) -> str | None:
    """The name of the source's feature set, unless the standard forms are all that it has."""
    if not (forms := _inventory(set(store.column(FORMS_OF_SOURCE, [source])), declared)):
        return None
    definition, inventory = ", ".join(FEATURES), read_inventory(store, forms, own_labels(store)).name
    fitting = "SELECT min(name) FROM feature_set_records WHERE definition = ? AND inventory = ? AND condition IS NULL"
    if not (name := store.value(fitting, [definition, inventory])):
        add_feature_set(
            store, name := store.free_feature_set_name("own_forms"), definition, forms, None, False
        )
    update_settings(store, source, features=[name, inventory])
    return name


def feature_set_for(store: Store, sources: Sequence[str]) -> str | None:
    """One of these sources' own sets, if it counts all that each of them has."""
    for name in dict.fromkeys(filter(None, (usual_feature_set(store, source) for source in sources))):
        with store.using(name):
            if not left_out_notices(store).keys() & set(sources):
                return name
    return None
