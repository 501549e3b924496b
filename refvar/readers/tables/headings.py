"""What the columns of a user's table mean, and the SQL that tidies and checks them."""

import logging
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from refvar.errors import InputError, check_choice
from refvar.store.connection import identifier, literal
from refvar.store.labels import FINE_FORMS, own_exclusion
from refvar.tabular.delimited import column_name
from refvar.tabular.files import TableFile
from refvar.vocabulary import CHAIN_ATTRIBUTES, FEATURES, FORMS

log = logging.getLogger("refvar")

POSITIONS = ("paragraph", "sentence", "first_word", "last_word", "start_word", "end_word")
NUMBERS = ("n", *POSITIONS, *(name for name in CHAIN_ATTRIBUTES if name != "antecedent_role"))
IDS = ("mention", "document", "entity", "slot", "participant", "genre", "referent", "referent_type")
COLUMNS = ("form", *FEATURES, *IDS, "text", "original_form", "excluded", "antecedent_role", *NUMBERS)
EXPERIMENT_ONLY = ("participant", "referent", "original_form")
SYNONYMS = {"position": "first_word", "start": "first_word", "end": "last_word"}
COUNT_LIKE = (
    "count",
    "counts",
    "freq",
    "frequency",
    "total",
    "weight",
    "size",
    "tokens",
    "mentions",
    "sum",
    "0",
)
TOTALS = ("total", "totals", "grand total", "subtotal", "sum", "all")
# 1.000 may be one or a thousand, so it is no whole number here. 1e+05 is how R writes 100000.
WHOLE_NUMBER = r"\d{1,15}([.,]0{1,2})?|\d(\.\d+)?[eE]\+?(0?[5-9]|1[0-4])"


def trimmed(column: str) -> str:
    return f"nullif(trim({identifier(column)}, ' \t\u00a0'), '')"


def known_headings(renames: Mapping[str, str]) -> list[str]:
    return [*COLUMNS, *FINE_FORMS, *map(column_name, renames.values())]


class Columns:
    """`meaning` maps our names to the table's. Counts in a column a form (`wide`) become `form` and `n`."""

    def __init__(self, table: TableFile, renames: Mapping[str, str], labels: Mapping[str, str]) -> None:
        self.table = table
        chosen = {}
        for ours, theirs in renames.items():
            check_choice("column to map", ours, COLUMNS)
            if theirs and column_name(theirs) not in table.columns:
                raise InputError(f"{table.name}: no column {theirs}. It has {', '.join(table.columns)}.")
            chosen[ours] = column_name(theirs)
        free = [name for name in table.columns if name not in chosen.values()]
        meaning = {SYNONYMS[name]: name for name in free if name in SYNONYMS}
        meaning |= {name: name for name in free if name in COLUMNS} | chosen
        unused = (*POSITIONS, "entity") if meaning.get("slot") else EXPERIMENT_ONLY
        self.meaning = {ours: meaning[ours] for ours in COLUMNS if meaning.get(ours) and ours not in unused}
        self.wide = [] if "form" in chosen else self._count_columns(free, labels)
        if self.wide:
            self.meaning.pop("n", None)
        self.extra = [name for name in table.columns if name not in (*self.meaning.values(), *self.wide)]
        if "n" not in self.meaning and "n" not in renames and not self.wide:
            self._question_counts()

    def _count_columns(self, free: list[str], labels: Mapping[str, str]) -> list[str]:
        name = self.table.name
        form_of = {form: form for form in FINE_FORMS} | {"proper_name": "name"}
        form_of |= {column_name(theirs): column_name(ours) for theirs, ours in labels.items()}
        found = [column for column in free if form_of.get(column) in FINE_FORMS]
        if "form" in self and len(found) > 1:
            raise InputError(
                f"{name}: it has a column form, and also {', '.join(found)}. If those are counts, rename form; "
                "if not, add --column form=form."
            )
        if "form" in self:
            return []
        if len(found) < 2:
            raise InputError(
                f"{name}: no column form. It has {', '.join(free)}. Name yours with --column form=NAME."
            )
        others = [column for column in free if column not in (*found, *self.meaning.values())]
        for form in FORMS:
            if others and form not in map(form_of.get, found):
                raise InputError(
                    f"{name}: no column of counts for {form}. If it is one of {', '.join(others)}, "
                    f"add --label NAME={form}; if not, add a column of zeros."
                )
        return found

    def _question_counts(self) -> None:
        for name in (name for name in self.extra if name in COUNT_LIKE):
            question = (
                f"{self.table.name}: is {name} the number of mentions in each row? "
                f"Say so with --column n={name}, or count each row once with --column n=."
            )
            if not self.meaning.keys() & {"mention", "entity", "participant", "text"}:
                raise InputError(question)
            log.warning("%s Each row counts once for now.", question)

    def __contains__(self, name: str) -> bool:
        return name in self.meaning

    def with_plain_numbers(self, batch: pa.Table) -> tuple[pa.Table, set[str]]:
        """Convert the numeric columns that hold short runs of digits alone, and so need no closer look."""
        shared = {theirs for ours, theirs in self.meaning.items() if ours not in NUMBERS}
        numeric = set()
        for name in {self.meaning[ours] for ours in NUMBERS if ours in self} - shared:
            text = batch[name].cast(pa.string())
            if (
                pc.all(pc.ascii_is_decimal(text), skip_nulls=False).as_py()
                and pc.max(pc.binary_length(text)).as_py() < 10
            ):
                batch = batch.set_column(batch.column_names.index(name), name, text.cast(pa.int64()))
                numeric.add(name)
        return batch, numeric

    def _value(self, ours: str, numeric: set[str]) -> str:
        theirs = self.meaning[ours]
        if theirs in numeric:
            return identifier(theirs)
        if ours in NUMBERS:
            return _number(theirs, "BIGINT" if ours == "n" else "INTEGER")
        if ours == "excluded":
            return own_exclusion(trimmed(theirs))
        return trimmed(theirs) if ours in IDS else identifier(theirs)

    def _filled(self) -> str:
        # The form is nearly always there, which saves looking at the other columns.
        first = self.wide[0] if self.wide else self.meaning["form"]
        rest = ", ".join(map(identifier, self.table.columns))
        return f"CASE WHEN {identifier(first)} >= '!' THEN TRUE ELSE trim(concat({rest})) <> '' END"

    def select(self, batch: str, numeric: set[str]) -> str:
        """The batch's rows under our names, with `label` for the form and the other columns in `extra`."""
        values = {"label" if ours == "form" else ours: self._value(ours, numeric) for ours in self.meaning}
        if self.wide:
            values["label"] = f"unnest([{', '.join(map(literal, self.wide))}])"
            values["n"] = f"unnest([{', '.join(f'coalesce({_number(name)}, 0)' for name in self.wide)}])"
        if self.extra:
            values["extra"] = (
                f"MAP {{{', '.join(f'{literal(name)}: {_further(name)}' for name in self.extra)}}}"
            )
        listed = ", ".join(f"{sql} AS {name}" for name, sql in values.items())
        return f'(SELECT "#" AS ordinal, {listed} FROM {batch} WHERE {self._filled()})'

    def _total_rows(self, batch: str) -> str:
        counts = self.wide or [self.meaning["n"]]
        words = [
            self.meaning[ours] for ours in ("document", "genre", "referent_type", "slot") if ours in self
        ]
        words += self.extra
        named = " OR ".join(f"lower({trimmed(column)}) IN {TOTALS}" for column in words) or "FALSE"
        described = [
            column
            for column in (*words, *(self.meaning[f] for f in FEATURES if f in self))
            if column not in COUNT_LIKE
        ]
        blank = " AND ".join(f"{trimmed(column)} IS NULL" for column in described) or "FALSE"
        size = " + ".join(f"coalesce(try_cast({identifier(column)} AS BIGINT), 0)" for column in counts)
        same_form = f"PARTITION BY lower({trimmed(self.meaning['form'])})" if "form" in self else ""
        sums_the_rest = f"{size} > 1 AND 2 * ({size}) = sum({size}) OVER ({same_form})"
        return (
            f"""SELECT "#", 'the row looks like a total, which would count everything twice. Remove it'"""
            f" FROM {batch} QUALIFY {named} OR ({blank} AND {sums_the_rest})"
        )

    def problems(self, batch: str, numeric: set[str]) -> str | None:
        """A query for (row, cause)."""
        is_count_table = (self.wide or "n" in self) and not self.meaning.keys() & {
            "mention",
            "entity",
            "text",
        }
        checks = [self._total_rows(batch)] if is_count_table else []
        for ours, theirs in ({name: name for name in self.wide} | self.meaning).items():
            if (ours in NUMBERS or ours in self.wide) and theirs not in numeric:
                missing = "FALSE" if ours == "n" else f"coalesce({trimmed(theirs)}, 'NA') = 'NA'"
                number = _number(theirs, "INTEGER" if ours in NUMBERS[1:] else "BIGINT")
                cause = literal(
                    f"{theirs} is '%.40s'; it must be a whole number, 0 or more, with no thousands separator"
                )
                checks.append(
                    f"""SELECT "#", printf({cause}, coalesce({identifier(theirs)}, '')) FROM {batch}"""
                    f" WHERE {number} IS NULL AND NOT {missing} AND {self._filled()}"
                )
        return f"{' UNION ALL '.join(checks)} ORDER BY 1 LIMIT 20" if checks else None


def _further(column: str) -> str:
    """R, pandas and Arrow each spell a boolean their own way."""
    text = trimmed(column)
    return f"CASE WHEN {text} IN ('TRUE', 'True', 'FALSE', 'False') THEN lower({text}) ELSE {text} END"


def _number(column: str, type: str = "BIGINT") -> str:
    text = identifier(column)
    return (
        f"CASE WHEN regexp_full_match({text}, '\\d+') THEN try_cast({text} AS {type})"
        f" WHEN regexp_full_match({trimmed(column)}, {literal(WHOLE_NUMBER)})"
        f" THEN try_cast(try_cast(replace({trimmed(column)}, ',', '.') AS DOUBLE) AS {type}) END"
    )
