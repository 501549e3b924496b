"""The columns of one table file, and the SQL that tidies and checks a batch of its rows."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from refvar.columns import ANNOTATIONS, EXPERIMENT_COLUMNS, FEATURES, MENTION_COLUMNS, NUMBER_TYPES, POSITIONS
from refvar.db import table_rules as rules
from refvar.db.connection import identifier, literal
from refvar.db.forms import Labels
from refvar.errors import InputError
from refvar.files.delimited import column_name, require_columns
from refvar.files.tables import TableFile

COLUMNS = (*MENTION_COLUMNS, *EXPERIMENT_COLUMNS)
TOTALS = ("total", "totals", "grand total", "subtotal", "sum", "all")
TOTAL_ROW = "'the row looks like a total, which would count everything twice. Remove it'"
DOCUMENT_LIKE = re.compile(
    r"(doc|document|file|story|article|transcript)_?(id|name|key|no|number)?|text_?(id|name|no)"
)


def _known(heading: str) -> str:
    return rules.known(identifier(heading))


def no_document_column(place: str, heading: str, evidence: str = "") -> InputError:
    return InputError(
        f"{place}: no column document{evidence}. If {heading} names it, add --column document={heading}; "
        "if the file is one document, add --column document=."
    )


def known_headings(renames: Mapping[str, str], labels: Labels) -> list[str]:
    return [
        *COLUMNS,
        *labels.fine_forms,
        "zero",
        *(column.name for column in ANNOTATIONS),
        *map(column_name, renames.values()),
    ]


class Columns:
    """`meaning` maps our names to the table's. Counts in a column per form (`wide`) become `form` and `n`."""

    def __init__(
        self, table: TableFile, renames: Mapping[str, str], labels: Labels, stem: str | None
    ) -> None:
        self.table = table
        ours = {name: theirs for name, theirs in renames.items() if name != "clause"}
        meaning = rules.column_meanings(table.name, table.columns, ours, COLUMNS)
        unused = (*POSITIONS, "entity") if "slot" in meaning else EXPERIMENT_COLUMNS
        self.meaning = {ours: theirs for ours, theirs in meaning.items() if ours not in unused}
        free = [name for name in table.columns if name not in map(column_name, renames.values())]
        self.wide = [] if "form" in renames else self._count_columns(free, labels)
        if self.wide:
            self.meaning.pop("n", None)
        self.extra = [name for name in table.columns if name not in (*self.meaning.values(), *self.wide)]
        # A column of clause numbers may serve as the sentence too.
        self.clause = column_name(renames.get("clause", "clause" * ("clause" in table.columns)))
        require_columns(table.name, table.columns, filter(None, [self.clause]))
        self.extra = [name for name in self.extra if name not in (self.clause, "clause")] + ["clause"] * bool(
            self.clause
        )
        if "n" not in self.meaning and "n" not in renames and not self.wide:
            rules.question_counts(table.name, self.meaning, self.extra)
        # The one document that the file is, where positions need a document and no column gives it.
        self.document = stem if stem and self._lacks_document(renames) else None
        self.is_document_assumed = bool(self.document) and "document" not in renames

    def _lacks_document(self, renames: Mapping[str, str]) -> bool:
        has_chains = "entity" in self and any(name in self for name in POSITIONS)
        if not has_chains or "document" in self or "previous_form" in self:
            return False
        for heading in filter(DOCUMENT_LIKE.fullmatch, [] if "document" in renames else self.extra):
            raise no_document_column(self.table.name, heading)
        return True

    def _heading(self, further_column: str) -> str:
        return self.clause if further_column == "clause" else further_column

    def goes_by_clauses(self) -> bool:
        """Whether numbered clauses are all that places its mentions in their chains."""
        if not (self.clause and {"document", "entity"} <= self.names) or self.names & {
            *POSITIONS,
            "previous_form",
            "n",
        }:
            return False
        first = next(self.table.batches(), None)
        return first is not None and bool(
            pc.any(pc.ascii_is_decimal(first[self.clause].cast(pa.string()))).as_py()
        )

    @property
    def names(self) -> set[str]:
        """Our columns that its rows will have."""
        return {*self.meaning, *(["document"] if self.document else [])}

    def _count_columns(self, free: list[str], labels: Labels) -> list[str]:
        name = self.table.name
        # Not every label: n and p head other things, and beside a column form, zero may be a flag.
        spellings = [
            *labels.fine_forms,
            "proper_name",
            *([] if "form" in self else ["zero"]),
            *labels.synonyms,
        ]
        form_of = {column_name(spelling): labels.fine_form_of(spelling) for spelling in spellings}
        found = [column for column in free if form_of.get(column)]
        if "form" in self and len(found) > 1:
            raise InputError(
                f"{name}: it has a column form, and also {', '.join(found)}. If those are counts, rename form; "
                "if not, add --column form=form."
            )
        if "form" in self or (len(found) < 2 and "slot" in self and "text" in self):
            return []
        if len(found) < 2:
            raise InputError(
                f"{name}: no column form. It has {', '.join(free)}. Name yours with --column form=NAME."
            )
        others = [column for column in free if column not in (*found, *self.meaning.values())]
        for form in labels.expected_forms:
            if others and form not in map(form_of.get, found):
                raise InputError(
                    f"{name}: no column of counts for {form}. If it is one of {', '.join(others)}, "
                    f"add --label NAME={form}; if not, add a column of zeros, or list your forms with --forms."
                )
        return found

    def __contains__(self, name: str) -> bool:
        return name in self.meaning

    @property
    def are_strings(self) -> bool:
        """Whether the answers have no form, and are still to be labelled."""
        return "form" not in self and not self.wide

    def with_plain_numbers(self, batch: pa.Table) -> tuple[pa.Table, set[str]]:
        """Convert the numeric columns that hold short runs of digits alone, and so need no closer look."""
        shared = {theirs for ours, theirs in self.meaning.items() if ours not in NUMBER_TYPES} | {self.clause}
        numeric = set()
        for name in {self.meaning[ours] for ours in NUMBER_TYPES if ours in self} - shared:
            text = batch[name].cast(pa.string())
            if (
                pc.all(pc.ascii_is_decimal(text), skip_nulls=False).as_py()
                and pc.max(pc.binary_length(text)).as_py() < 10
            ):
                batch = batch.set_column(batch.column_names.index(name), name, text.cast(pa.int64()))
                numeric.add(name)
        return batch, numeric

    def _filled(self) -> str:
        # The form is nearly always there, which saves looking at the other columns.
        first = self.wide[0] if self.wide else self.meaning.get("form") or self.meaning["slot"]
        rest = ", ".join(map(identifier, self.table.columns))
        return f"CASE WHEN {identifier(first)} >= '!' THEN TRUE ELSE trim(concat({rest})) <> '' END"

    def select(self, batch: str, numeric: set[str]) -> str:
        """The batch's rows under our names, with `label` for the form and the other columns in `extra`."""
        values = {
            "label" if ours == "form" else ours: (
                identifier(theirs)
                if theirs in numeric
                else rules.cell_value(ours, rules.tidied(ours, identifier(theirs)))
            )
            for ours, theirs in self.meaning.items()
        }
        if self.wide:
            counts = (f"coalesce({rules.whole_number(_known(name))}, 0)" for name in self.wide)
            values["label"] = f"unnest([{', '.join(map(literal, self.wide))}])"
            values["n"] = f"unnest([{', '.join(counts)}])"
        if self.document:
            values["document"] = literal(self.document)
        values.setdefault("label", "cast(NULL AS TEXT)")
        if self.extra:
            values["extra"] = rules.further_values(
                {name: identifier(self._heading(name)) for name in self.extra}
            )
        listed = ", ".join(f"{sql} AS {name}" for name, sql in values.items())
        return f'(SELECT "#" AS ordinal, {listed} FROM {batch} WHERE {self._filled()})'

    def _total_rows(self, batch: str) -> str:
        counts = self.wide or [self.meaning["n"]]
        describing = ("document", "genre", "referent_type", "slot", *FEATURES)
        words = [
            *(self.meaning[ours] for ours in describing if ours in self),
            *map(self._heading, self.extra),
        ]
        labelled = [*words, *filter(None, [self.meaning.get("form")])]
        named = " OR ".join(f"lower({_known(column)}) IN {TOTALS}" for column in labelled) or "FALSE"
        described = [column for column in words if column not in rules.COUNT_LIKE]
        blank = " AND ".join(f"{_known(column)} IS NULL" for column in described) or "FALSE"
        size = " + ".join(f"coalesce(try_cast({identifier(column)} AS BIGINT), 0)" for column in counts)
        same_form = f"PARTITION BY lower({_known(self.meaning['form'])})" if "form" in self else ""
        sums_the_rest = f"{size} > 1 AND 2 * ({size}) = sum({size}) OVER ({same_form})"
        return (
            f"""SELECT "#", {TOTAL_ROW}"""
            f" FROM {batch} QUALIFY {named} OR ({blank} AND {sums_the_rest})"
        )

    def _labelled_totals(self, batch: str) -> str:
        """Under single mentions or answers, a total has the word in its first cell or as its slot, and no form."""
        cells = [
            self.table.columns[0],
            *(self.meaning[ours] for ours in ("slot", "participant") if ours in self),
        ]
        named = " OR ".join(
            f"lower(trim(cast({identifier(cell)} AS TEXT), ' :')) IN {TOTALS[:-1]}" for cell in cells
        )
        form = identifier(self.meaning["form"]) if "form" in self else "NULL"
        return (
            f"""SELECT "#", {TOTAL_ROW} FROM {batch}"""
            f" WHERE CASE WHEN coalesce(trim(cast({form} AS TEXT)), '') < 'A' THEN {named} END"
            f" OR lower(trim(cast({form} AS TEXT), ' :')) IN {TOTALS[:-1]}"
        )

    def problems(self, batch: str, numeric: set[str]) -> str:
        """A query for (row, cause)."""
        has_counts = self.wide or "n" in self
        is_count_table = has_counts and not self.meaning.keys() & {"mention", "entity", "text"}
        checks = [self._total_rows(batch) if is_count_table else self._labelled_totals(batch)]
        for ours, theirs in ({name: name for name in self.wide} | self.meaning).items():
            if (ours in NUMBER_TYPES or ours in self.wide) and theirs not in numeric:
                cause = rules.number_problem(ours, theirs, _known(theirs))
                checks.append(
                    f'SELECT "#", {cause} FROM {batch} WHERE {cause} IS NOT NULL AND {self._filled()}'
                )
        return f"{' UNION ALL '.join(checks)} ORDER BY 1 LIMIT 20"
