"""What a model is fitted to: loaded sources, or files that are read as R reads them. Several of either are pooled."""

import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd
from sqlglot import exp

from refvar.arguments import listed
from refvar.columns import MEASURE_NAMES, MISSING
from refvar.db.connection import Store
from refvar.db.forms import forms_as_written
from refvar.db.sources import corpus_of, form_names
from refvar.errors import InputError, RefvarError
from refvar.explain.models.formula import EXAMPLE, read_formula
from refvar.explain.notices import Notices
from refvar.features.definition import parse_condition
from refvar.features.privacy import PEOPLE
from refvar.features.source_columns import MAX_LEVELS_OF_A_SCALE, SourceColumns
from refvar.files.delimited import column_name
from refvar.files.tables import InMemory, in_memory, open_table, paths_of
from refvar.files.text import plain_stem

# It has a space, which no user's column can.
COUNT = "row count"
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
LEAST_EXPLICIT_FIRST = ("zero", "empty", "pronoun", "name", "demonstrative", "description", "non_pronoun")
WITHIN_A_CORPUS = ("document", "entity", "referent", "slot")
# In the order of the Unicode collation that R uses. Other symbols follow, then digits, then letters.
PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
UNDECOMPOSED = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d"})
# A double holds this many digits. A longer number is an id.
MAX_DIGITS = 15


def in_r_order(values: Iterable[str]) -> list[str]:
    """Numbers by size, and words as R sorts them in English: by letter, whatever the case and accents."""
    values = list(values)
    if all(map(NUMBER.fullmatch, values)):
        return sorted(values, key=lambda value: (float(value), value))

    def letters(value: str) -> list[tuple[int, str]]:
        decomposed = unicodedata.normalize("NFKD", value.casefold()).translate(UNDECOMPOSED)
        return [
            (len(PUNCTUATION) + 1 if one.isalnum() else PUNCTUATION.find(one) % (len(PUNCTUATION) + 1), one)
            for one in decomposed
            if not unicodedata.combining(one)
        ]

    return sorted(values, key=lambda value: (letters(value), value.swapcase()))


class Data(ABC):
    store: Store
    # The names of its sources or files, which are the values of the factor `source`.
    parts: list[str]
    unit: str
    condition: str | None
    is_file: bool

    @property
    def name(self) -> str:
        return ", ".join(self.parts)

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def forms(self) -> list[str]:
        """Those that the left side may name, in the order in which they are chosen."""

    @abstractmethod
    def holds_numbers(self, name: str, values: list[str]) -> bool: ...

    @abstractmethod
    def may_be_categories(self, name: str, values: list[str]) -> bool:
        """Whether the user may not expect this column to be read as a number."""

    @abstractmethod
    def natural_groups(self) -> list[str]:
        """The columns that probably name people or texts."""

    @abstractmethod
    def _tally_of(self, part: str, names: list[str]) -> pd.DataFrame: ...

    def _owner(self, part: str, name: str) -> str:
        """Within what a value of this column is an id. Empty if it means the same in every part."""
        return part if PEOPLE.fullmatch(name) else ""

    def tally(
        self, names: list[str], groups: Sequence[str], notices: Notices, *, are_needed: bool = True
    ) -> pd.DataFrame:
        """A categorical column of text for each name, missing where it is unknown, and COUNT.

        If the columns are needed, no part may lack one altogether.
        """
        tallies = {part: self._tally_of(part, names) for part in self.parts}
        for name in groups if self.parts[1:] else ():
            owned = [
                (self._owner(part, name), value)
                for part, own in tallies.items()
                for value in own[name].dropna().unique()
            ]
            values = {value for _, value in owned}
            if len(set(owned)) > len(values):
                for part, own in tallies.items():
                    own[name] = f"{self._owner(part, name)}/" + own[name].astype("string")
                notices.add("pooled", f"The same {name} in two sources is taken to be two different ones.")
            elif len(owned) > len(values):
                advice = f"If it is not, write source:{name}."
                notices.add("pooled", f"The same {name} in two sources is taken to be one. {advice}")
        for part, own in tallies.items() if self.parts[1:] and are_needed else ():
            if unknown := [name for name in names if own[name].isna().all()]:
                raise RefvarError(f"{part} has no value of {unknown[0]}, so none of its rows could be used.")
        pooled = pd.concat(tallies.values(), ignore_index=True)
        return pooled.astype(dict.fromkeys(names, "category"))[[*names, COUNT]]


class Sources(Data):
    is_file = False

    def __init__(self, store: Store, sources: list[str], where: str | None) -> None:
        self.store, self.parts = store, sources
        self._columns = {source: SourceColumns(store, source, where) for source in sources}
        first, *others = self._columns.values()
        self.unit = first.unit if all(other.unit == first.unit for other in others) else "rows"
        self.condition, self.feature_set = first.whole_condition, first.feature_set

    def has(self, name: str) -> bool:
        return name == "source" or all(columns.has(name) for columns in self._columns.values())

    def forms(self) -> list[str]:
        """refvar cannot rank a user's own forms, so an inventory that has any keeps its written order."""
        forms = form_names(self.store)
        if set(forms) <= set(LEAST_EXPLICIT_FIRST):
            return sorted(forms, key=LEAST_EXPLICIT_FIRST.index)
        return forms_as_written(self.feature_set.inventory)

    def holds_numbers(self, name: str, values: list[str]) -> bool:
        return any(columns.holds_numbers(name, values) for columns in self._columns.values())

    def may_be_categories(self, name: str, values: list[str]) -> bool:
        return name not in MEASURE_NAMES and any(
            columns.is_users_column(name) for columns in self._columns.values()
        )

    def natural_groups(self) -> list[str]:
        if all(columns.is_experiment for columns in self._columns.values()):
            return ["participant", "slot"]
        return ["participant", "speaker", "document", "entity"]

    def _owner(self, part: str, name: str) -> str:
        if name not in WITHIN_A_CORPUS:
            return super()._owner(part, name)
        return corpus_of(self.store, part) or "" if self._columns[part].is_experiment else part

    def _tally_of(self, part: str, names: list[str]) -> pd.DataFrame:
        columns = self._columns[part]
        tally = columns.known_tally(
            columns.expressions([name for name in names if name not in ("form", "source")])
        )
        return tally.rename(columns={"n": COUNT}).assign(source=part)


def _as_r_reads_it(texts: pd.Series, has_decimal_commas: bool) -> pd.Series:
    """One spelling for each number and truth value. Unlike in refvar's own tables, `unknown` is a value."""
    values = [value for value in texts.unique() if value not in MISSING or value.lower() == "unknown"]
    numbers = [value.replace(",", ".") if has_decimal_commas else value for value in values]
    spellings = values
    if all(map(NUMBER.fullmatch, numbers)):
        spellings = [
            one if one.isdigit() and one[MAX_DIGITS:] else f"{float(one):.{MAX_DIGITS}g}" for one in numbers
        ]
    elif {value.upper() for value in values} <= {"TRUE", "FALSE"} or set(values) == {"T", "F"}:
        spellings = ["TRUE" if value[0] in "Tt" else "FALSE" for value in values]
    return texts.map(dict(zip(values, spellings, strict=True))).astype("string")


class Files(Data):
    """Their columns are taken as they stand: no heading or value is mapped to refvar's."""

    is_file, unit = True, "rows"

    def __init__(
        self,
        store: Store,
        tables: Mapping[str, Path | InMemory],
        formula: str | None,
        where: str | None,
        sheet: str | None,
        encoding: str | None,
    ) -> None:
        self.store, self.parts, self.condition = store, list(tables), where
        if formula is None:
            raise RefvarError(f"A file needs a --formula, such as: {EXAMPLE}.")
        named, self._frames = list(read_formula(formula).spellings), {}
        for part, given in tables.items():
            table = open_table(given, [*named, "form"], sheet, encoding=encoding)
            frame = table.frame()
            if frame.empty:
                raise InputError(f"{table.name}: there are no rows below the header.")
            frame = frame.apply(_as_r_reads_it, args=(table.has_decimal_commas,))
            # R puts an X before a heading that starts with a digit or a sign.
            for name in (name for name in named if name not in frame):
                if name.startswith("x") and (heading := name[1:].lstrip("_")) in frame:
                    frame[name] = frame[heading]
            if "source" not in frame:
                frame["source"] = plain_stem(given) if isinstance(given, Path) else part
            self._frames[part] = self._meeting(frame, where, part) if where else frame

    def _meeting(self, frame: pd.DataFrame, where: str, part: str) -> pd.DataFrame:
        condition = exp.paren(parse_condition(where))
        for column in list(condition.find_all(exp.Column)):
            name = column_name(".".join(piece.name for piece in column.parts))
            self._check_has(frame, name, part)
            own = exp.column(name, quoted=True)
            column.replace(
                exp.cast(own, "DOUBLE") if self.holds_numbers(name, frame[name].dropna().unique()) else own
            )
        with self.store.registered("file_rows", frame):
            meets = self.store.column(
                f"SELECT coalesce({condition.sql('duckdb')}::BOOLEAN, FALSE) FROM file_rows"
            )
        if not any(meets):
            raise RefvarError(f"No row of {part} meets {where}, so there is nothing to explain.")
        return frame[meets]

    @staticmethod
    def _check_has(frame: pd.DataFrame, name: str, part: str) -> None:
        if name not in frame:
            close = get_close_matches(name, list(frame), n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Its columns: {', '.join(frame)}."
            raise RefvarError(f"{part} has no column {name!r}. {hint}")

    def has(self, name: str) -> bool:
        return all(name in frame for frame in self._frames.values())

    def forms(self) -> list[str]:
        found = {
            value for frame in self._frames.values() for value in frame.get("form", pd.Series()).dropna()
        }
        return sorted(found, key=LEAST_EXPLICIT_FIRST.index) if found <= set(LEAST_EXPLICIT_FIRST) else []

    def holds_numbers(self, name: str, values: list[str]) -> bool:
        """A column of numbers with a slip in it counts too, so that the slip is reported."""
        numbers = sum(bool(NUMBER.fullmatch(value.replace(",", "."))) for value in values)
        return numbers == len(values) or numbers > max(MAX_LEVELS_OF_A_SCALE, 0.9 * len(values))

    def may_be_categories(self, name: str, values: list[str]) -> bool:
        return 2 < len(values) <= MAX_LEVELS_OF_A_SCALE and all(map(str.isdigit, values))

    def natural_groups(self) -> list[str]:
        names = [*filter(PEOPLE.fullmatch, self._frames[self.parts[0]]), "document"]
        return list(filter(self.has, names))

    def _tally_of(self, part: str, names: list[str]) -> pd.DataFrame:
        for name in names:
            self._check_has(self._frames[part], name, part)
        return self._frames[part][names].assign(**{COUNT: 1})


def sources_or_files(given: Any, stored: Collection[str]) -> tuple[list[str], dict[str, Path | InMemory]]:
    """One of the two is empty. A file goes by its name alone, since the results are for publication."""
    if (table := in_memory(given)) is not None:
        return [], {"table": table}
    paths, names = paths_of(given), list(map(str, listed(given)))
    files = [path for name, path in zip(names, paths, strict=True) if name not in stored and path.is_file()]
    if missing := [
        name
        for name in names
        if name not in stored and Path(name).suffix and not os.path.isfile(os.path.expanduser(name))
    ]:
        raise InputError(f"{missing[0]}: no such file or source.")
    if not names or 0 < len(files) < len(names):
        raise RefvarError("Name either sources or files. To pool a file with a source, load it.")
    if len(set(map(plain_stem, files) if files else names)) < len(names):
        raise RefvarError(f"Two of {', '.join(names)} have one name, so source cannot tell them apart.")
    return [] if files else names, {path.name: path for path in files}
