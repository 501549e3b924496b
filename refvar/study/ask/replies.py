"""Finds the answers in an LLM's reply. What is in doubt is reported and never guessed."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from refvar.llm import Reply, without_thinking

# Words, numbers and punctuation before a space: what a tokenizer gives at least one token.
TOKEN_AT_LEAST = re.compile(r"[^\W\d_]+|\d+|(?:[^\w\s]|_)+(?!\w)")
MARGIN = 0.9
# Ollama, by version, keeps a full context, one token less, or half and two more. Contexts are powers of two.
COUNTS_AFTER_A_CUT = {2**power + offset for power in range(11, 19) for offset in (-1, 0, 2)}

MARK = r"REF(?:[_ ]|(?=\d))(?P<text>[a-z\d]+)[_ ](?P<gap>\d+)"
# Without a separator, a mark is part of a text that the model copies out.
LABEL = re.compile(
    rf"""(?P<opening>[*`\["']*){MARK}(?P<closing>[*`\]"']*)\s*(?::|=>?|->|→|\||[-\u2013\u2014](?=\s))""",
    re.IGNORECASE,
)
ANY_MARK = re.compile(r"\bREF[_ ]?\d", re.IGNORECASE)
# Bullets, numbering, headings and the edges of tables and JSON objects.
LINE_OPENING = re.compile(r"[\s\-*+•>#|{]*(?:\d+[.)]\s*)?")
# Markdown, but not an asterisk within a name.
EMPHASIS = re.compile(r"(?<!\w)[*`]+|[*`]+(?!\w)")
JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")[\s,}]*')


def was_prompt_cut(prompt: str, system: str | None, reply: Reply) -> bool:
    if reply.prompt_tokens is None:
        return False
    at_least = len(TOKEN_AT_LEAST.findall(f"{system or ''} {prompt}"))
    return reply.prompt_tokens < MARGIN * at_least or reply.prompt_tokens in COUNTS_AFTER_A_CUT


def advice_on_context(per_text: bool) -> str:
    return (
        f"raise the server's context length (OLLAMA_CONTEXT_LENGTH){'' if per_text else ' or add --per-text'}"
    )


@dataclass(frozen=True)
class ParsedReply:
    """Each gap's code is in exactly one of `answers`, `missing` and `conflicting`."""

    answers: dict[str, str]
    missing: list[str]
    # Answered more than once, in different words.
    conflicting: list[str]
    # Answered, but no gap of the list.
    extra: list[str]


def _wording(label: re.Match[str], rest: str) -> str:
    """The answer after a label, without layout. Quotation marks stay, since a title may own them."""
    if label["opening"] == label["closing"] == '"':
        if quoted := JSON_STRING.fullmatch(rest.strip()):
            try:
                return json.loads(quoted[1]).encode().decode()
            except ValueError:
                return ""
        return ""
    if label[0].endswith("|"):
        cells = rest.strip().removesuffix("|").split("|")
        # With more columns, there is no telling which holds the answer.
        rest = cells[0] if len(cells) == 1 else ""
    rest = EMPHASIS.sub("", rest).strip().rstrip(",;")
    # A bracket or quotation mark that opened before the label may close after the answer.
    unclosed = "" if label["closing"] else label["opening"][-1:].replace("[", "]")
    return rest.removesuffix(unclosed)


def _answers_in(line: str) -> Iterator[tuple[str, str]]:
    labels = list(LABEL.finditer(line))
    if not labels or not LINE_OPENING.fullmatch(line[: labels[0].start()]):
        return
    ends = [label.start() for label in labels[1:]] + [len(line)]
    for label, end in zip(labels, ends, strict=True):
        wording = " ".join(_wording(label, line[label.end() : end]).split())
        if any(map(str.isalnum, wording)) and not ANY_MARK.search(wording):
            yield f"{label['text']}_{label['gap']}", wording


def parse_reply(reply: str, codes: Collection[str]) -> ParsedReply:
    """Match lines such as `REF_3_1: she` to `codes`."""
    given: dict[str, list[str]] = {}
    for line in re.split(r"\r\n?|\n", without_thinking(reply).replace("\\_", "_")):
        for code, wording in _answers_in(line):
            given.setdefault(code, []).append(wording)
    conflicting = [code for code in codes if len({one.casefold() for one in given.get(code, ())}) > 1]
    return ParsedReply(
        answers={code: given[code][0] for code in codes if code in given and code not in conflicting},
        missing=[code for code in codes if code not in given],
        conflicting=conflicting,
        extra=[code for code in given if code not in codes],
    )
