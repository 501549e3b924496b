"""The Penn Treebank's conventions for English: its tags, and how it splits and escapes words."""

import re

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
_JOINS_BEFORE = re.compile(r"[.,;:!?%)\]}]+|n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll)", re.IGNORECASE)


def is_penn_tagged(tags: list[str]) -> bool:
    known = {tag for tag in set(tags) if _TAG.fullmatch(tag)}
    return sum(tag in known for tag in tags) >= MIN_PENN_SHARE * len(tags)


def spaced(forms: list[str], tags: list[str]) -> tuple[str, list[int], list[int]]:
    """A sentence's text, with each word's start and end. The format keeps no spacing, so it is restored."""
    pieces, starts, ends = [], [], []
    length, joins_next = 0, True
    for form, tag in zip(forms, tags, strict=True):
        word = _ESCAPES.get(form, form)
        if not (joins_next or tag in ("POS", "HYPH", "''") or _JOINS_BEFORE.fullmatch(word)):
            pieces.append(" ")
            length += 1
        pieces.append(word)
        starts.append(length)
        length += len(word)
        ends.append(length)
        joins_next = tag in ("HYPH", "``", "$") or word in ("(", "[", "{")
    return "".join(pieces), starts, ends
