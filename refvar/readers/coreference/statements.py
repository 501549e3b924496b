"""Checks what a file states about its mentions, and stages it to outrank what syntax would give."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from refvar.readers.coreference.annotated import Broken, Document, quoted
from refvar.store.labels import Labels

# A mention with a form is a nominal, whatever its syntax, and only a pronoun can be one of these kinds.
NOT_OF_A_FORM = ("no_syntax", "clausal", "non_nominal")
OF_PRONOUNS_ONLY = ("first_second_person", "relative_pronoun", "expletive")
NOT_OF_A_ROLE = ("modifier",)
OF_SYNTAX = (*NOT_OF_A_FORM, *OF_PRONOUNS_ONLY, *NOT_OF_A_ROLE, "appositive", "predicative")
STATEMENTS = pa.schema(
    {
        "ordinal": pa.int64(),
        **dict.fromkeys(("label", "fine_form", "grammatical_role", "ground"), pa.string()),
        "denied": pa.list_(pa.string()),
    }
)


def _tag_as_pronouns(document: Document, nodes: list[int]) -> None:
    """The rules then find their person, even with no tree."""
    tags = document.syntax["upos"].to_pylist()
    for node in nodes:
        tags[node] = "PRON" if tags[node] != "DET" else tags[node]
    document.syntax = document.syntax.set_column(
        document.syntax.column_names.index("upos"), "upos", pa.array(tags, pa.string())
    )


def settle_statements(document: Document, labels: Labels) -> None:
    """Refuse an unknown form, and add to each statement the exclusions that it rules out."""
    pronouns = []
    for span in document.spans:
        if (stated := span.statement) is None:
            continue
        denied, fine_form = [*stated.denied, *(NOT_OF_A_ROLE if stated.role else ())], None
        if stated.form:
            if not labels.knows_form(stated.form):
                raise Broken(
                    span.line,
                    f"unknown form {quoted(stated.form)}. Accepted: {', '.join(labels.accepted('label'))}. "
                    "Map it with --label, or name your own forms with --forms",
                )
            fine_form = labels.fine_form_of(stated.form)
            denied += NOT_OF_A_FORM + (OF_PRONOUNS_ONLY if fine_form in ("name", "description") else ())
        if fine_form == "pronoun" and span.size() == 1:
            pronouns.append(span.parts[0][0])
        span.statement = replace(stated, denied=tuple(denied), fine_form=fine_form)
    if pronouns:
        _tag_as_pronouns(document, pronouns)


def statement_table(documents: Sequence[Document], first_ordinal: int) -> pa.Table:
    statements = (span.statement for document in documents for span in document.spans)
    rows = [
        (ordinal, stated.form, stated.fine_form, stated.role, stated.ground, stated.denied)
        for ordinal, stated in enumerate(statements, first_ordinal)
        if stated
    ]
    return pa.table([[row[place] for row in rows] for place in range(len(STATEMENTS))], schema=STATEMENTS)
