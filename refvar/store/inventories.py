"""Inventories of forms, as users write them: `zero, pronoun, lexical = name + description`."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from refvar.errors import RefvarError, check_choice
from refvar.store.connection import Store
from refvar.store.labels import Labels, folded

MAX_FORMS = 10
# Tables with a column per form have these beside them.
RESERVED_NAMES = ("n", "p", "form", "source", "slot", "mention", "category")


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
