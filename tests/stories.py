"""An invented table of mentions, small enough to work every measure out by hand."""

import pandas as pd

COLUMNS = [
    "document",
    "sentence",
    "clause",
    "speaker",
    "entity",
    "text",
    "form",
    "grammatical_role",
    "animacy",
]
STORY = [
    ("a", 1, 1, "kim", "anna", "Anna", "name", "subject", "human"),
    ("a", 1, 1, "kim", "tom", "Tom", "name", "object", "human"),
    ("a", 2, 2, "kim", "anna", "She", "pronoun", "subject", "human"),
    ("a", 2, 2, "kim", "eva", "Eva", "name", "object", "human"),
    ("a", 2, 3, "lee", "eva", "she", "pronoun", "subject", "human"),
    ("a", 2, 3, "lee", "tom", "him", "pronoun", "object", "human"),
    ("a", 3, 13, "kim", "anna", "Anna", "name", "subject", "human"),
    ("a", 3, 13, "kim", "boat", "the boat", "description", "object", "other"),
    ("a", 4, 14, "kim", "anna", "the captain", "description", "subject", "human"),
    ("b", 1, 1, "kim", "anna", "Anna", "name", "subject", "human"),
    ("b", 2, 2, "kim", "anna", "He", "pronoun", "subject", "human"),
]


def story():
    frame = pd.DataFrame(STORY, columns=COLUMNS)
    return frame.assign(mention=[f"m{number:02}" for number in range(1, len(frame) + 1)])
