"""The features that a search for categories may try: the source's columns, less those that give the form away."""

import logging
import re
from collections import defaultdict

import numpy as np
import pandas as pd
from sqlglot import exp

from refvar.analysis.explain.model_rows import binomial_counts
from refvar.analysis.explain.tally import NUMBER, SourceColumns
from refvar.columns import CHAIN_ATTRIBUTES, FEATURES, GIVENNESS
from refvar.featuresets.definition import FeatureSet, check_new_definition, parse_expressions, reserved_names
from refvar.featuresets.units import Unit
from refvar.store.sources import form_names

log = logging.getLogger("refvar")

# What refvar takes from the context, and not from the mention's own words.
FROM_CONTEXT = (*FEATURES, *GIVENNESS, *CHAIN_ATTRIBUTES, "genre", "referent_type")
# The mention's own words, tags and extent. GUM's link and centering are defined partly by whether it is a pronoun.
ABOUT_THE_WORDING = re.compile(
    r"((original|fine|mention|head|np|re|ref|n|num|word)_?)*"
    r"(text|label|lemma|gloss|wording|form|[ux]?pos|length|words?|tokens|syllables|characters)"
    r"|\w*ref_?form|gform|head|extra|first_word|last_word|minspan|link|centering"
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
    coded, forms = (
        tally[["form", "n"]].assign(value=tally[name].cat.codes),
        list(tally["form"].cat.categories),
    )
    for form in forms:
        cells = binomial_counts(columns.store, coded, form, forms)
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
