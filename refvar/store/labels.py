"""Turns the labels in a file into forms and feature values, by the mapping tables."""

import re
import unicodedata
from collections.abc import Collection, Mapping

from refvar.columns import FEATURES, MISSING
from refvar.errors import RefvarError
from refvar.store.connection import Store, identifier, literal
from refvar.vocabulary import STANDARD_INVENTORY

UNKNOWN_LABEL = "unknown_label"
# A source may bring its own values of this feature. The others refuse a label that they do not know.
OPEN_FEATURE = "grammatical_role"
CLOSED_FEATURES = tuple(name for name in FEATURES if name != OPEN_FEATURE)
_SEPARATORS = "[ \t\u00a0_-]+"


def folded(label: str) -> str:
    """`First mention` and `first-mention ` both become `first_mention`."""
    return re.sub(_SEPARATORS, "_", unicodedata.normalize("NFC", label).lower()).strip("_")


def _folded_sql(column: str) -> str:
    return f"trim(regexp_replace(lower(coalesce({column}, '')), '{_SEPARATORS}', '_', 'g'), '_')"


def _case(subject: str, mapping: Mapping[str, str | None], otherwise: str) -> str:
    branches = (f"WHEN {literal(k)} THEN {'NULL' if v is None else literal(v)}" for k, v in mapping.items())
    return f"CASE {subject} {' '.join(branches)} ELSE {otherwise} END"


def _listed(values: list[str]) -> str:
    return ", ".join(map(literal, values))


class Labels:
    """SQL expressions that map labels. A label that is already clean skips the string functions.

    `synonyms` maps a user's labels to ours. Each of `own_forms` that is no form yet becomes one.
    """

    def __init__(
        self, store: Store, synonyms: Mapping[str, str] | None = None, own_forms: Collection[str] = ()
    ) -> None:
        self.synonyms = synonyms or {}
        forms = store.rows("SELECT label, fine_form, excluded FROM form_labels ORDER BY label")
        forms += [(label, None, "unlabelled") for label in map(folded, MISSING)]
        self._forms = {label: form for label, form, _ in forms}
        new = {label: label for label in own_forms if not self._forms.get(label)}
        self._forms |= new
        self._reasons = {label: reason for label, _, reason in forms} | dict.fromkeys(new)
        self.fine_forms = list(dict.fromkeys(filter(None, self._forms.values())))
        # What a table of counts must have a column for.
        self.expected_forms = [self._forms[label] for label in own_forms] or store.column(
            "SELECT DISTINCT form FROM form_inventories WHERE inventory = ? ORDER BY 1", [STANDARD_INVENTORY]
        )
        missing = dict.fromkeys(map(folded, MISSING), "unknown")
        self._features = {feature: dict(missing) for feature in FEATURES}
        for feature, label, value in store.rows("SELECT * FROM feature_labels ORDER BY ALL"):
            self._features[feature][label] = value
        self._features["previous_form"] |= new
        mappings: list[dict] = [self._forms, self._reasons, *self._features.values()]
        originals = [dict(mapping) for mapping in mappings]
        # A label that is mapped to itself is only vouched for.
        for theirs, ours in (
            (theirs, ours) for theirs, ours in self.synonyms.items() if folded(theirs) != folded(ours)
        ):
            if not any(folded(ours) in original for original in originals):
                raise RefvarError(
                    f"Cannot map {theirs!r} to {ours!r}, which is no form or feature value. Name a form "
                    "of your own in --forms too. Roles of your own load as they are."
                )
            for mapping, original in zip(mappings, originals, strict=True):
                if folded(ours) in original:
                    mapping[folded(theirs)] = original[folded(ours)]
        self._remapped = set(map(folded, self.synonyms))

    def knows_form(self, label: str) -> bool:
        return folded(label) in self._forms

    def knows_role(self, label: str) -> bool:
        return folded(label) in self._features[OPEN_FEATURE]

    def fine_form_of(self, label: str) -> str | None:
        return self._forms.get(folded(label))

    def accepted(self, column: str) -> list[str]:
        if column == "label":
            return [*self.fine_forms, "zero", "unacceptable"]
        return sorted(set(self._features[column].values()))

    def _unless_clean(self, column: str, clean: list[str], then: str, otherwise: str) -> str:
        untouched = _listed([value for value in clean if value not in self._remapped]) or "NULL"
        return f"CASE WHEN {column} IN ({untouched}) THEN {then} ELSE {otherwise} END"

    def fine_form(self) -> str:
        return self._unless_clean(
            "label", self.fine_forms, "label", _case(_folded_sql("label"), self._forms, "NULL")
        )

    def exclusion(self) -> str:
        mapped = _case(_folded_sql("label"), self._reasons, literal(UNKNOWN_LABEL))
        return self._unless_clean("label", self.fine_forms, "NULL", mapped)

    def feature(self, name: str) -> str:
        """An unknown label stays as it is, for `is_unknown` to find."""
        column = identifier(name)
        mapped = _case(
            _folded_sql(column), self._features[name], _folded_sql(column) if name == OPEN_FEATURE else column
        )
        return self._unless_clean(column, self.accepted(name), column, mapped)

    def is_unknown(self, column: str) -> str:
        """A condition on a row whose labels have been mapped."""
        if column == "label":
            return f"(fine_form IS NULL AND {_folded_sql('label')} NOT IN ({_listed(list(self._forms))}))"
        return f"{column} NOT IN ({_listed(self.accepted(column))})"
