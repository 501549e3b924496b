"""A forward search for the features that make good categories, by log-loss held out by document.

A mention is predicted from its category's counts in the other documents. As in the shrunk_distribution view, these
are shrunk toward a coarser category, here the one without the newest feature:
p = (same form + strength * coarser p) / (any form + strength).
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sqlglot import exp

from refvar.arguments import shell_command
from refvar.columns import CHAIN_ATTRIBUTES, FEATURES, GIVENNESS, STANDARD_INVENTORY
from refvar.db.connection import Store
from refvar.db.sources import form_names
from refvar.errors import RefvarError
from refvar.explain.data import NUMBER
from refvar.explain.rows import binomial_counts
from refvar.features.definition import FeatureSet, check_new_definition, parse_expressions, reserved_names
from refvar.features.source_columns import SourceColumns
from refvar.features.units import Unit, unit_of
from refvar.maths.divergence import Floats, Integers
from refvar.progress import tracked
from refvar.resources import sql_text

log = logging.getLogger("refvar")

# What refvar takes from the context, and not from the mention's own words.
FROM_CONTEXT = (*FEATURES, *GIVENNESS, *CHAIN_ATTRIBUTES, "genre", "referent_type")
# The mention's own words, tags and extent. GUM's link and centering are defined partly by whether it is a pronoun.
ABOUT_THE_WORDING = re.compile(
    r"((original|fine|mention|head|np|re|ref|n|num|word)_?)*"
    r"(text|label|lemma|gloss|wording|form|[ux]?pos|length|words?|tokens|syllables|characters)"
    r"|\w*ref_?form|gform|head|extra|first_word|last_word|minspan|link|centering"
    # These follow from the form itself, or from the pronouns of its chain, or only number the rows.
    r"|repeats_wording|entity_gender|matching_competitors|(antecedent_)?position|clause"
)
HELD_OUT = "held out"
MAX_VALUES = 50
MAX_UNBANDED_NUMBERS = 6
BANDS = 5
# A column gives a form away if, for half of that form's rows, its value makes the form all but certain.
MIN_ROWS_OF_A_VALUE = 5
MAX_DOUBT_LEFT = 0.1
# A user who names a column has judged it, so it is refused only if it leaves next to no doubt.
MAX_DOUBT_LEFT_IF_NAMED = 0.03

STRENGTHS = (1, 2, 4, 8, 16, 32, 64)
# The coarser category gets only these, in the overall shares. So a search does not go on into ever sparser categories.
PSEUDO_MENTIONS = 2
FEW_DOCUMENTS = 10
SUGGESTED_NAME = "suggested"


def _named_columns(definition: exp.Expr) -> set[str]:
    return {column.name.lower() for column in definition.find_all(exp.Column)}


def _own_definitions(columns: SourceColumns) -> dict[str, exp.Expr]:
    """The features of the set in use, as its maker wrote them."""
    store = columns.store
    written = store.column("SELECT definition FROM feature_set_records WHERE name = ?", [store.feature_set])
    return {one.alias_or_name.lower(): one for text in written for one in parse_expressions(text)}


def _offered(columns: SourceColumns, listed: str | None) -> list[exp.Expr]:
    own = _own_definitions(columns)
    if listed is not None:
        given = parse_expressions(listed)
        return [own.get(one.name.lower(), one) if isinstance(one, exp.Column) else one for one in given]
    further = list(columns.further_columns)
    taken = reserved_names(form_names(columns.store))
    plain = [name for name in dict.fromkeys([*FROM_CONTEXT, *further]) if name not in own]
    return [
        *own.values(),
        *(exp.column(name).as_(f"my_{name}") if name in taken else exp.column(name) for name in plain),
    ]


def _banded(definition: exp.Expr, values: pd.Series, counts: pd.Series) -> exp.Expr:
    """A column of many numbers in about five bands of equal size. Anything else stays as it is."""
    column, texts = definition.unalias(), list(values.cat.categories)
    is_plain = isinstance(column, exp.Column)
    if not is_plain or len(texts) <= MAX_UNBANDED_NUMBERS or not all(map(NUMBER.fullmatch, texts)):
        return definition
    known = values.notna()
    numbers, shares = values[known].astype(float), np.arange(1, BANDS) / BANDS
    quantiles = np.quantile(numbers, shares, weights=counts[known], method="inverted_cdf")
    tops = [f"{top:.15g}" for top in np.unique(quantiles[quantiles < numbers.max()])] or [
        f"{numbers.min():.15g}"
    ]
    name = column.sql("duckdb")
    bands = " ".join(f"WHEN {name} <= {top} THEN 'up to {top}'" for top in tops)
    [case] = parse_expressions(f"CASE {bands} WHEN {name} > {tops[-1]} THEN 'over {tops[-1]}' END")
    return exp.alias_(case, f"{column.name.lower()}_band")


def _gives_a_form_away(columns: SourceColumns, tally: pd.DataFrame, name: str, doubt_left: float) -> bool:
    values, forms = tally[name].cat.codes.to_frame(), list(tally["form"].cat.categories)
    for form in forms:
        cells = binomial_counts(columns.store, values, tally["form"], tally["n"], form, forms)
        doubt, doubt_before = 1 - cells.chosen / cells.total, 1 - cells.chosen.sum() / cells.total.sum()
        certain = (cells.total >= MIN_ROWS_OF_A_VALUE) & (doubt <= doubt_left * doubt_before)
        if cells.chosen[certain].sum() >= cells.chosen.sum() / 2:
            return True
    return False


def _written(definitions: list[exp.Expr]) -> str:
    return ", ".join(definition.sql("duckdb") for definition in definitions)


def _features(columns: SourceColumns, definitions: list[exp.Expr]) -> dict[str, exp.Expr]:
    return FeatureSet.parse(_written(definitions), types=columns.types).features if definitions else {}


def candidates(
    columns: SourceColumns, listed: str | None, unit: Unit | None
) -> tuple[dict[str, str], pd.DataFrame]:
    """Each candidate's name and definition, and a tally by all of them and, as HELD_OUT, by the unit."""
    varying = {name for name, varies in columns.further_columns.items() if varies}
    not_tried: dict[str, list[str]] = defaultdict(list)
    definitions = []
    for one in _offered(columns, listed):
        if any(map(ABOUT_THE_WORDING.fullmatch, _named_columns(one))):
            not_tried["by their names, they give the form away"].append(one.alias_or_name)
        elif _named_columns(one) & varying:
            not_tried["they vary within a slot, which a category cannot; explain takes them"].append(
                one.alias_or_name
            )
        else:
            definitions.append(one)
    if listed is not None and definitions:
        check_new_definition(columns.store, _written(definitions), form_names(columns.store), None)
    known = columns.known_tally(_features(columns, definitions))
    definitions = [_banded(one, known[one.alias_or_name.lower()], known["n"]) for one in definitions]
    definitions = list({one.alias_or_name.lower(): one for one in definitions}.values())
    tally = columns.tally(_features(columns, definitions) | ({HELD_OUT: unit.id()} if unit else {}))
    kept, doubt_left = {}, MAX_DOUBT_LEFT if listed is None else MAX_DOUBT_LEFT_IF_NAMED
    for definition in definitions:
        name, is_ours = definition.alias_or_name.lower(), _named_columns(definition) <= set(FROM_CONTEXT)
        if tally[name].nunique() < 2:
            continue
        if not is_ours and _gives_a_form_away(columns, tally, name, doubt_left):
            hint = "; --from is more lenient" * (listed is None)
            not_tried[f"their values all but give the form away{hint}"].append(name)
        elif listed is None and tally[name].nunique() > MAX_VALUES:
            not_tried[f"they have over {MAX_VALUES} values; --from takes them"].append(name)
        else:
            kept[name] = definition.sql("duckdb")
    for reason, names in not_tried.items():
        log.warning("Not tried: %s (%s).", ", ".join(names), reason)
    return kept, tally


@dataclass(frozen=True)
class Scored:
    """For each row of the tally: its category, its form's probability, and the held-out counts behind that."""

    categories: Integers
    p: Floats
    same_form: Floats
    any_form: Floats
    log_loss: float


class HoldingOut:
    def __init__(self, columns: SourceColumns, tally: pd.DataFrame, unit: Unit | None) -> None:
        self.store, self.n = columns.store, tally["n"].to_numpy()
        self.forms = tally["form"].cat.codes.to_numpy()
        count = tally[HELD_OUT].nunique() if unit else 0
        self.documents = pd.factorize(tally[HELD_OUT])[0] if count > 1 else None
        if not unit or count < 2:
            log.warning(
                "%s has under two documents, so single %s are held out. That overrates what varies by text.",
                columns.source,
                columns.unit,
            )
        elif count < FEW_DOCUMENTS:
            log.warning(
                "With only %d %s the errors are wide, so the search may stop early.", count, unit.name
            )

    def scored(self, categories: Integers, coarser_p: Floats) -> Scored:
        rows = pd.DataFrame(
            {"category": categories, "form": self.forms, "n": self.n, "place": range(len(self.n))}
        )
        with self.store.registered(
            "coded_rows", rows.assign(document=0 if self.documents is None else self.documents)
        ):
            held_out = self.store.frame(
                sql_text("explain/held_out_counts"), {"by_document": self.documents is not None}
            )
        same_form, any_form = held_out.to_numpy().T
        tried = ((same_form + strength * coarser_p) / (any_form + strength) for strength in STRENGTHS)
        scores = (
            Scored(categories, p, same_form, any_form, float(np.average(-np.log2(p), weights=self.n)))
            for p in tried
        )
        return min(scores, key=lambda scored: round(scored.log_loss, 10))

    def error_of_gain(self, before: Scored, after: Scored) -> float:
        """Half the width of a 95% interval, with what is held out together as the independent unit."""
        deviations = np.log2(after.p / before.p) - (before.log_loss - after.log_loss)
        if self.documents is None:
            units, squares = self.n.sum(), self.n @ deviations**2
        else:
            sums = np.bincount(self.documents, self.n * deviations)
            units, squares = len(sums), sums @ sums
        return float(stdtrit(units - 1, 0.975) * np.sqrt(squares * units / (units - 1)) / self.n.sum())


class Tried(NamedTuple):
    feature: str
    categories: int
    log_loss: float
    gain: float = np.nan
    error: float = np.nan
    added: bool = False


def _next_steps(
    holding_out: HoldingOut, features: pd.DataFrame, current: Scored, overall: Scored
) -> Iterator[tuple[Tried, Scored]]:
    coarser_p = (current.same_form + PSEUDO_MENTIONS * overall.p) / (current.any_form + PSEUDO_MENTIONS)
    for name in tracked(list(features), "Trying features"):
        codes = features[name].cat.codes.to_numpy()
        categories, distinct = pd.factorize(current.categories * (int(codes.max()) + 1) + codes)
        # A feature that divides no category is no new feature.
        if len(distinct) > current.categories.max() + 1:
            scored = holding_out.scored(categories, coarser_p)
            gain, error = current.log_loss - scored.log_loss, holding_out.error_of_gain(current, scored)
            yield Tried(name, len(distinct), scored.log_loss, gain, error, gain > error), scored


def _command(columns: SourceColumns, definitions: list[str]) -> str:
    name = columns.store.free_feature_set_name(SUGGESTED_NAME)
    words = ["refvar", "features", "add", name, "--by", ", ".join(definitions)]
    if columns.feature_set.inventory != STANDARD_INVENTORY:
        words += ["--forms", columns.feature_set.inventory]
    if columns.features_condition:
        words += ["--where", columns.features_condition]
    return shell_command(words)


def suggest_features(store: Store, source: str, listed: str | None) -> pd.DataFrame:
    columns, unit = SourceColumns(store, source, None), unit_of(store, source)
    definitions, tally = candidates(columns, listed, unit)
    if tally["form"].nunique() < 2:
        raise RefvarError(f"{source} has one form only, so no feature can predict it.")
    if not definitions:
        raise RefvarError(
            f"No feature is left to try on {source}: each has one value, varies within a slot or gives the form away."
        )
    holding_out, size = HoldingOut(columns, tally, unit), len(tally)
    overall = holding_out.scored(np.zeros(size, dtype=np.int64), np.full(size, 1 / tally["form"].nunique()))
    current, rows = overall, [Tried("(none)", 1, overall.log_loss)]
    while True:
        untried = [name for name in definitions if name not in (row.feature for row in rows)]
        steps = _next_steps(holding_out, tally[untried], current, overall)
        if not (best := max(steps, key=lambda step: (step[0].added, round(step[0].gain, 10)), default=None)):
            break
        rows.append(best[0])
        if not best[0].added:
            break
        current = best[1]
    table = pd.DataFrame(rows).assign(definition=[definitions.get(row.feature) for row in rows])
    by = [definitions[row.feature] for row in rows if row.added]
    table.attrs = {"by": by, "command": _command(columns, by) if by else None}
    return table
