"""What the user can choose when loading an annotated corpus."""

from dataclasses import dataclass, field

# In the order in which they are tried.
EXCLUSIONS = (
    "zero",
    "no_syntax",
    "clausal",
    "non_nominal",
    "appositive",
    "predicative",
    "first_second_person",
    "relative_pronoun",
    "expletive",
    "modifier",
    "singleton",
)


@dataclass(frozen=True)
class CorpusOptions:
    # Exclusions that are switched off.
    keep: frozenset[str] = frozenset()
    skip_broken: bool = False
    # With `skip_broken`, the reader adds one located message here for each document that it leaves out.
    skipped: list[str] = field(default_factory=list)
