"""The names that the whole package shares, and the columns of a mention.

Loads, views, features and exports all take the columns from here. A new feature derived from chains needs an entry in
CHAIN_COLUMNS, its SQL in chain_features.sql, and a migration.
"""

import tomllib
from functools import cache
from typing import NamedTuple

from refvar import resources

BUILT_IN_SOURCES = ("wsj", "wsj_human", "wsj_gpt4", "vareg", "vareg_human")
KINDS = ("corpus", "human", "llm")
STANDARD_INVENTORY = "three"
HISTORIES = ("all", "kept")
GAP = "___"


class Column(NamedTuple):
    name: str
    type: str = "TEXT"
    # The column's comment in the views.
    description: str = ""
    # Whether it can be derived only where sentences are numbered through the whole document.
    subtracts_sentences: bool = False


# The five standard features, each with its name within a category's text.
FEATURES = {
    "grammatical_role": "role",
    "previous_form": "previous",
    "animacy": "animacy",
    "sentence_recency": "sentence",
    "paragraph_recency": "paragraph",
}
CHAIN_COLUMNS = (
    Column(
        "word_distance",
        "INTEGER",
        "Words between the previous mention and this one; NULL for a first mention.",
    ),
    Column(
        "sentence_distance",
        "INTEGER",
        "Sentences back to the previous mention; NULL for a first mention.",
        subtracts_sentences=True,
    ),
    Column(
        "paragraph_distance", "INTEGER", "Paragraphs back to the previous mention; NULL for a first mention."
    ),
    Column(
        "chain_position",
        "INTEGER",
        "1 for an entity's first mention, and one more after each antecedent.",
    ),
    Column("antecedent_role", "TEXT", "Grammatical role of the previous mention, or first_mention."),
    Column(
        "competing_referents",
        "INTEGER",
        "Other entities mentioned in the previous sentence or earlier in this one.",
        subtracts_sentences=True,
    ),
)
CHAIN_ATTRIBUTES = tuple(column.name for column in CHAIN_COLUMNS)
# What chain_features.sql derives, unless the file gives it.
DERIVED = ("previous_form", "sentence_recency", "paragraph_recency", *CHAIN_ATTRIBUTES)
# Kept in `extra` under these names, so that a source without them pays nothing.
ANNOTATIONS = (
    Column("speaker", description="Who said it."),
    Column("relation", description="The head's own grammatical relation, such as obj or obl, as annotated."),
    Column("lemma", description="The head's lemma."),
    Column("number", description="The head's number, such as Sing or Plur."),
    Column("gender", description="The head's gender, such as Fem or Masc."),
    Column("person", description="The head's person: 1, 2 or 3."),
)
# What discourse_measures.sql derives, and the clause that it takes from a reader. They too are kept in `extra`, so a
# source's own column of such a name takes its place.
MEASURES = (
    Column("position", "BIGINT", "The mention's number in its document, excluded mentions included."),
    Column(
        "antecedent_position", "BIGINT", "The position of the previous mention; NULL for a first mention."
    ),
    Column("clause", "BIGINT", "The number of its clause in the document."),
    Column("clause_distance", "BIGINT", "Clauses back to the previous mention; NULL for a first mention."),
    Column("persistence", "BIGINT", "The referent's mentions in the next ten clauses."),
    Column("matching_competitors", "BIGINT", "The competing referents that the same pronoun could fit."),
    Column(
        "prime_form", description="The form of the speaker's last mention in the same role, of any referent."
    ),
    Column("repeats_wording", "BOOLEAN", "Whether a name or description repeats the referent's last one."),
    Column("entity_gender", description="The gender that most of the referent's gendered mentions have."),
)
MEASURE_NAMES = tuple(column.name for column in MEASURES if column.name != "clause")
GIVENNESS = ("text_givenness", "paragraph_givenness", "sentence_givenness")
DESCRIPTORS = ("document", "entity", "genre", "referent_type")
SENTENCE_POSITIONS = ("paragraph", "sentence", "first_word", "last_word")
# start_word and end_word count from the start of the document, and are not stored.
POSITIONS = (*SENTENCE_POSITIONS, "start_word", "end_word")
NUMBER_TYPES = {
    **dict.fromkeys(("n", "ordinal", "start_word", "end_word"), "BIGINT"),
    **dict.fromkeys((*SENTENCE_POSITIONS, "gap_number"), "INTEGER"),
    **{column.name: column.type for column in CHAIN_COLUMNS if column.type != "TEXT"},
}

# What stands for a missing value in any column of a table but the wording.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "unknown", "Unknown")

# What a user's table of mentions may have, and what an experiment's may have besides.
MENTION_COLUMNS = (
    "form",
    *FEATURES,
    "mention",
    *DESCRIPTORS,
    "text",
    "excluded",
    "n",
    *POSITIONS,
    *CHAIN_ATTRIBUTES,
)
EXPERIMENT_COLUMNS = ("slot", "participant", "referent", "original_form")
# What a slot takes from the corpus mention that it replaces.
INHERITED_BY_SLOTS = (
    "document",
    "genre",
    "referent_type",
    "text",
    "label",
    "fine_form",
    "extra",
    *FEATURES,
    *CHAIN_ATTRIBUTES,
)
# The columns of the contexts view that a feature may name. Any other name is looked up in `extra`.
ATTRIBUTES = (
    *(*FEATURES, *CHAIN_ATTRIBUTES, *GIVENNESS, *DESCRIPTORS, *SENTENCE_POSITIONS),
    *("gap_number", "original_text", "original_fine_form", "extra"),
)


@cache
def column_comments() -> dict[str, dict[str, str]]:
    """By view, then column. The view `any` holds the comments that all views share."""
    comments = tomllib.loads((resources.SQL / "views" / "columns.toml").read_text(encoding="utf-8"))
    comments["any"] |= {column.name: column.description for column in CHAIN_COLUMNS}
    annotations = {column.name: column.description for column in (*ANNOTATIONS, *MEASURES)}
    return comments | {"mentions": annotations, "choices": comments["choices"] | annotations}
