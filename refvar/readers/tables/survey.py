"""A first look at a table: which forms it has, whether a label is misspelt, and whether its counts are counts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from refvar.db.forms import MAX_FORMS, OPEN_FEATURE, Labels, folded
from refvar.errors import InputError
from refvar.readers.tables.headings import Columns

# Shorter labels are codes, which are often one letter apart.
SHORTEST_WORD = 4
# A label is rare beside one that is this many times as frequent, or if it occurs just once or twice.
RARE_RATIO, RARE_COUNT = 10, 2
ROWS_TO_TELL_NUMBERING = 5


def is_one_edit_apart(a: str, b: str) -> bool:
    """One letter added, dropped or changed, or two neighbours swapped."""
    start = next(
        (place for place, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]),
        min(len(a), len(b)),
    )
    a, b = a[start:], b[start:]
    return a != b and (a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:]))


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    # Where each label first occurs: its table, its row there, and its spelling.
    first: dict[str, tuple[Columns, int, str]] = field(default_factory=dict)

    def add(self, columns: Columns, cells: pa.ChunkedArray, rows_before: int) -> None:
        cells = cells.cast(pa.string()).fill_null("")
        for found in pc.value_counts(cells).to_pylist():
            label = folded(found["values"])
            self.counts[label] += found["counts"]
            # A column with more labels holds something else, which the load will say.
            if label not in self.first and len(self.first) < 20 * MAX_FORMS:
                self.first[label] = (
                    columns,
                    rows_before + pc.index(cells, found["values"]).as_py() + 1,
                    found["values"],
                )

    def refuse_misspelt(self, what: str, own: list[str], built_in: Sequence[str]) -> None:
        for label in (label for label in own if label in self.first and len(label) >= SHORTEST_WORD - 1):
            count = self.counts[label]
            least = count + 1 if count <= RARE_COUNT else RARE_RATIO * count
            for other in [*built_in, *(other for other in self.first if self.counts[other] >= least)]:
                is_numbered = re.sub("[0-9]", "", label) == re.sub("[0-9]", "", other)
                if len(other) >= SHORTEST_WORD and not is_numbered and is_one_edit_apart(label, other):
                    columns, row, written = self.first[label]
                    raise InputError(
                        f"{columns.table.locate(row)}: the {what} {written.strip()!r} looks like a misspelling of "
                        f"{other!r}. Correct it, or add --label {label}={other}. "
                        f"To keep it, add --label {label}={label}."
                    )


def _refuse_row_numbers(columns: Columns, cells: pa.ChunkedArray) -> None:
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    numbers = texts.filter(pc.match_substring_regex(texts, "^[0-9]{1,15}$")).cast(pa.int64()).to_numpy()
    if len(numbers) < ROWS_TO_TELL_NUMBERING or numbers.min() < 1:
        return
    # Some rows may have been deleted, or the sheet sorted by another column.
    if max(np.mean(np.diff(order) == 1) for order in (numbers, np.sort(numbers))) >= 0.8:
        heading = columns.meaning["n"]
        raise InputError(
            f"{columns.table.name}: its column {heading} counts up like row numbers. If it numbers the rows, add "
            f"--column n=. If it is the number of mentions in each row, add --column n={heading}."
        )


def own_forms(tables: Sequence[Columns], labels: Labels, *, is_n_named: bool) -> list[str]:
    """The labels in the column of forms that refvar does not know, if they can be forms of the user's own."""
    forms, roles = _Tally(), _Tally()
    for columns in tables:
        rows = 0
        for batch in columns.table.batches() if columns.names & {"form", "n", OPEN_FEATURE} else ():
            for tally, name in ((forms, "form"), (forms, "original_form"), (roles, OPEN_FEATURE)):
                if name in columns:
                    tally.add(columns, batch[columns.meaning[name]], rows)
            if "n" in columns and not is_n_named and not rows:
                _refuse_row_numbers(columns, batch[columns.meaning["n"]])
            rows += len(batch)
    vouched_for = set(map(folded, labels.synonyms))
    new_roles = [label for label in roles.counts if not labels.knows_role(label) and label not in vouched_for]
    roles.refuse_misspelt("role", new_roles, labels.accepted(OPEN_FEATURE))
    new = sorted(label for label in forms.counts if not labels.knows_form(label))
    if not new or len(forms.counts) > 2 * MAX_FORMS:
        return []
    forms.refuse_misspelt(
        "form", [label for label in new if label not in vouched_for], [*labels.fine_forms, "zero"]
    )
    known = {labels.fine_form_of(label) for label in forms.counts} - {None}
    # Beside codes of the user's own, N may well be null and no name.
    letters = [
        label
        for label in forms.counts
        if len(label) == 1 and labels.knows_form(label) and label not in vouched_for
    ]
    are_names = all(re.fullmatch(r"\w{1,40}", label) for label in new)
    return new if are_names and not letters and 2 <= len(new) + len(known) <= MAX_FORMS else []
