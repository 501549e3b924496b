"""Names that the whole package shares."""

BUILT_IN_SOURCES = ("wsj", "wsj_human", "wsj_gpt4", "vareg", "vareg_human")
KINDS = ("corpus", "human", "llm")
STANDARD_INVENTORY = "three"
HISTORIES = ("all", "kept")
GAP = "___"
