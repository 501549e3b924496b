"""CoNLL-U as Stanza writes it, where each word of a mention has `coref_chains=start-repr-id0` or the like."""

import re
from functools import partial

from refvar.readers import conllu
from refvar.readers.corpus.conllu_tokens import Tokens
from refvar.readers.corpus.document import Broken, Document, Span, quoted
from refvar.readers.corpus.entity_brackets import Brackets
from refvar.readers.corpus.loading import OPTIONS, Format, load_corpus
from refvar.readers.request import Reader

_KEY = "coref_chains="
_MARK = re.compile(r"(unit|start|middle|end)-(repr-)?id([0-9]+)")


def _read_chains(document: Document, tokens: Tokens, _: list[conllu.Declaration]) -> None:
    brackets, represented = Brackets(), set()
    for misc, node, line in tokens.annotated(_KEY):
        marks = []
        for value in (item.removeprefix(_KEY) for item in misc.strip().split("|") if item.startswith(_KEY)):
            for text in value.split(","):
                if not (found := _MARK.fullmatch(text)):
                    raise Broken(
                        line, f"cannot read {quoted(text)} in {_KEY}. Stanza writes it like `start-id0`"
                    )
                marks.append(found.groups())
        # One mention of a chain may end on the word where another starts, so the ends come first.
        for place, is_representative, chain in sorted(marks, key=lambda mark: mark[0] != "end"):
            if place in ("unit", "start"):
                brackets.open(Span(chain, line, []), node)
                if is_representative and chain in represented:
                    raise Broken(
                        line,
                        f"chain {chain} has a second representative mention, so the file holds several texts "
                        "whose chains would merge. Write one file a text, or start each with `# newdoc id = ...`",
                    )
                represented |= {chain} if is_representative else set()
            if place in ("unit", "end"):
                brackets.close(chain, node, line)
    document.spans = brackets.spans()
    if not document.spans and any(tokens.annotated("Entity=")):
        document.why_no_spans = "its mentions are in Entity=, which --reader conllu reads"
    document.automatic.append("mentions and chains by Stanza")


FORMAT = Format(partial(conllu.documents, _read_chains), f"in the last column, as `{_KEY}unit-id0`")
_SIGNATURE = rf"\A(?![\s\S]*[\t|]Entity=)[\s\S]*[\t|]{_KEY}"
READER = Reader(partial(load_corpus, FORMAT), (), OPTIONS, _SIGNATURE, extends="conllu")
