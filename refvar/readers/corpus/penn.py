"""The Penn Treebank's conventions for English: its tags, and how it splits and escapes words."""

import re
from collections.abc import Sequence

_TAG = re.compile(
    r"CC|CD|DT|EX|FW|IN|JJ[RS]?|LS|MD|NNP?S?|PDT|POS|PRP\$?|RB[RS]?|RP|SYM|TO|UH|VB[DGNPZ]?|WDT|WP\$?|WRB"
    r"|ADD|AFX|GW|HYPH|NFP|XX|-[LR]RB-|[.,:$#()]|``|''"
)
# Other treebanks share some tags (Chinese has NN, CD and DT), but far fewer than this.
MIN_PENN_SHARE = 0.9
_ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"-LAB-": "<", "-RAB-": ">", "``": '"', "''": '"', "/.": ".", "/?": "?", "/-": "-"},
}
_JOINS_BEFORE = re.compile(r"[.,;:!?%)\]}\u201d]+|n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll)", re.IGNORECASE)


def is_penn_tagged(tags: list[str]) -> bool:
    known = {tag for tag in set(tags) if _TAG.fullmatch(tag)}
    return sum(tag in known for tag in tags) >= MIN_PENN_SHARE * len(tags)


def unescaped(form: str) -> str:
    return _ESCAPES.get(form, form)


def restored_spaces(forms: Sequence[str], tags: Sequence[str]) -> list[bool]:
    """Whether each word has a space before it, for a format that keeps no spacing."""
    spaces, joins_next = [], True
    for form, tag in zip(forms, tags, strict=True):
        word = unescaped(form)
        spaces.append(not (joins_next or tag in ("POS", "HYPH", "''") or _JOINS_BEFORE.fullmatch(word)))
        joins_next = tag in ("HYPH", "``", "$") or word in ("(", "[", "{", "\u201c")
    return spaces


def ontonotes_genre(document: str) -> str | None:
    genre, slash, _ = document.partition("/")
    return genre if slash and genre in ("bc", "bn", "mz", "nw", "pt", "tc", "wb") else None
