"""Names that the whole package shares."""

FORMS = ("description", "name", "pronoun")
FEATURES = ("grammatical_role", "previous_form", "animacy", "sentence_recency", "paragraph_recency")
BUILT_IN_SOURCES = ("wsj", "wsj_human", "wsj_gpt4", "vareg", "vareg_human")
KINDS = ("corpus", "human", "llm")
CHAIN_ATTRIBUTES = (
    "word_distance",
    "sentence_distance",
    "paragraph_distance",
    "chain_position",
    "antecedent_role",
    "competing_referents",
)
GAP = "___"
