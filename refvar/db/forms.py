"""Turns a file's labels into forms and feature values, and reads inventories such as `zero, pronoun, name`."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from refvar.columns import FEATURES, MISSING, STANDARD_INVENTORY
from refvar.db.connection import Store, identifier, literal
from refvar.db.sources import form_names
from refvar.errors import RefvarError, check_choice

UNKNOWN_LABEL = "unknown_label"
# A source may bring its own values of this feature. The others refuse a label that they do not know.
OPEN_FEATURE = "grammatical_role"
CLOSED_FEATURES = tuple(name for name in FEATURES if name != OPEN_FEATURE)
_SEPARATORS = "[ \t\u00a0_-]+"

MAX_FORMS = 10
# Tables with a column per form have these beside them.
RESERVED_NAMES = ("n", "p", "form", "source", "slot", "mention", "category")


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

    def feature_value(self, feature: str, label: str) -> str | None:
        return self._features[feature].get(folded(label))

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


@dataclass(frozen=True)
class Inventory:
    name: str
    # The form that each fine form counts as.
    form_of: dict[str, str]

    @property
    def forms(self) -> list[str]:
        return sorted(set(self.form_of.values()))

    def rows(self) -> list[tuple[str, str, str]]:
        """As the form_inventories table holds them."""
        return [(self.name, fine_form, form) for fine_form, form in self.form_of.items()]


def _named_inventories(store: Store) -> list[str]:
    return store.column(
        "SELECT DISTINCT inventory FROM form_inventories WHERE inventory NOT LIKE '%,%' ORDER BY 1"
    )


def _members(text: str) -> dict[str, list[str]]:
    """Each form's name, and the labels that it stands for."""
    members: dict[str, list[str]] = {}
    for entry in text.strip().removesuffix(",").split(","):
        name, equals, labels = entry.partition("=")
        words = [folded(word.strip()) for word in (name, *(labels.split("+") if equals else [name]))]
        if not all(re.fullmatch(r"\w{1,40}", word) for word in words):
            raise RefvarError(
                f"Cannot read the form {entry.strip()!r}. Write names in letters, digits and _, separated by commas, "
                "as in 'zero, pronoun, lexical = name + description'. --label maps any other label to one of them."
            )
        if taken := {"first_mention", "unknown"}.intersection(words):
            raise RefvarError(
                f"{min(taken)} is a value of previous_form, so it cannot be a form. Map it with --label."
            )
        if words[0] in members:
            raise RefvarError(f"Two forms are named {words[0]}.")
        members[words[0]] = words[1:]
    return members


def forms_as_written(inventory: str) -> list[str]:
    """The forms of a user's own inventory, in the user's order."""
    return list(_members(inventory))


def declared_labels(store: Store, text: str | None) -> list[str]:
    """The labels that --forms tells a load to accept."""
    if text is None or text in _named_inventories(store):
        return []
    return list(dict.fromkeys(label for labels in _members(text).values() for label in labels))


def own_labels(store: Store, source: str | None = None) -> list[str]:
    """The labels that the source was loaded with; by default, those of every source."""
    return store.column(
        "SELECT DISTINCT label FROM source_forms WHERE source = coalesce(?, source) ORDER BY 1", [source]
    )


def read_inventory(store: Store, text: str, own: Collection[str]) -> Inventory:
    """A built-in inventory by its name, or a list of forms made of the built-in labels and the `own` ones."""
    if re.fullmatch(r"\w*", text):
        check_choice("form inventory", text, [*_named_inventories(store), "or two to ten forms with commas"])
        return Inventory(
            text, dict(store.rows("SELECT fine_form, form FROM form_inventories WHERE inventory = ?", [text]))
        )
    members, labels = _members(text), Labels(store, own_forms=own)
    if not 2 <= len(members) <= MAX_FORMS:
        raise RefvarError(
            f"An inventory has 2 to {MAX_FORMS} forms, not {len(members)}. Join some, as in a = b + c."
        )
    form_of: dict[str, str] = {}
    for form, label in ((form, label) for form, listed in members.items() for label in listed):
        if form in RESERVED_NAMES:
            raise RefvarError(f"Results already have a column {form}. Write: my_{form} = {label}.")
        if (fine_form := labels.fine_form_of(label)) is None:
            raise RefvarError(
                f"Unknown form {label!r}. Known: zero, {', '.join(labels.fine_forms)}. "
                "A form of your own is known once a source has been loaded with it in --forms."
            )
        if form_of.setdefault(fine_form, form) != form:
            raise RefvarError(f"{label} cannot count as both {form_of[fine_form]} and {form}.")
    if "non_pronoun" in members:
        form_of.setdefault("non_pronoun", "non_pronoun")
    if form_of.get("demonstrative") not in (None, form_of.get("description")):
        form_of.setdefault("demonstrative_pronoun", form_of["demonstrative"])
    for fine_form, is_zero, broader in store.rows("SELECT * FROM fine_forms ORDER BY 1"):
        if inherited := (is_zero and form_of.get("empty")) or form_of.get(broader):
            form_of.setdefault(fine_form, inherited)
    entries = (
        form if listed == [form] else f"{form} = {' + '.join(listed)}" for form, listed in members.items()
    )
    return Inventory(", ".join(entries), form_of)


def forms_in_use(store: Store) -> list[str]:
    """The forms of the feature set in use, as --forms would list them: `pronoun`, `lexical = name + description`."""
    inventory = store.value("SELECT inventory FROM feature_set_records WHERE name = ?", [store.feature_set])
    if inventory == "two":
        return ["pronoun", "non_pronoun = name + description"]
    return inventory.split(", ") if "," in (inventory or "") else form_names(store)
