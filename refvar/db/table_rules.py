"""What the columns of a user's table mean and may hold, as portable SQL. Loads, exports and Spark share it."""

import logging
from collections.abc import Collection, Mapping

from refvar.columns import CHAIN_COLUMNS, FEATURES, MISSING, NUMBER_TYPES, POSITIONS
from refvar.db.connection import literal, with_values
from refvar.errors import InputError, check_choice
from refvar.files.delimited import column_name
from refvar.resources import sql_text

log = logging.getLogger("refvar")

SYNONYMS = {"position": "first_word", "start": "first_word", "end": "last_word"}
PROBABILITY_COLUMNS = ("p", "probability", "prob")
PREDICTOR_COLUMNS = ("model", "predictor", "system", "source", "run_name")
COUNT_LIKE = {
    *("count", "counts", "freq", "frequency", "total", "weight"),
    *("size", "tokens", "mentions", "sum", "0"),
}
# 1.000 may be one or a thousand, so it is no whole number here. R writes 1e+05, Spark 1.0E7 and Excel 1E+00.
WHOLE_NUMBER = "'^([0-9]{1,15}([.,]0{1,2})?|[0-9]([.,][0-9]+)?[eE][+]?(0?[0-9]|1[0-4]))$'"
LARGEST_POSITION = 2**31 - 1
SUBTRACTS_SENTENCES = tuple(column.name for column in CHAIN_COLUMNS if column.subtracts_sentences)


def column_meanings(
    origin: str, headings: Collection[str], renames: Mapping[str, str], ours: Collection[str]
) -> dict[str, str]:
    """The heading for each of our columns that the table has. An empty rename leaves a column out."""
    for name, theirs in renames.items():
        check_choice("column to map", name, ours)
        if theirs and column_name(theirs) not in headings:
            raise InputError(f"{origin}: no column {theirs}. It has {', '.join(headings)}.")
    chosen = {name: column_name(theirs) for name, theirs in renames.items()}
    free = [heading for heading in headings if heading not in chosen.values()]
    meanings = {SYNONYMS[heading]: heading for heading in free if heading in SYNONYMS}
    meanings |= {heading: heading for heading in free} | chosen
    return {name: meanings[name] for name in ours if meanings.get(name)}


def refuse_weighted_strings(origin: str, names: Collection[str]) -> None:
    for name in (name for name in names if name in PROBABILITY_COLUMNS):
        raise InputError(
            f"{origin}: strings are samples, so they take a count n and no {name}. Sample, or remove it."
        )


def question_counts(origin: str, names: Collection[str], further: Collection[str]) -> None:
    """For a table with no column n: one of its `further` columns may be the count."""
    for heading in (heading for heading in further if heading in COUNT_LIKE):
        question = (
            f"{origin}: Is {heading} the number of mentions in each row? Say so with --column n={heading} "
            f"(Python: columns={{'n': '{heading}'}}), or count each row once with --column n=."
        )
        if not {"mention", "entity", "participant", "text"}.intersection(names):
            raise InputError(question)
        log.warning("%s Each row counts once for now.", question)


def trimmed(text: str) -> str:
    return f"nullif(trim({text}, ' \t\u00a0'), '')"


def known(text: str) -> str:
    """Trimmed text, or NULL if it stands for a missing value."""
    return f"CASE WHEN {trimmed(text)} NOT IN ({', '.join(map(literal, MISSING))}) THEN {trimmed(text)} END"


def whole_number(text: str, type: str = "BIGINT") -> str:
    """The value of trimmed text, or NULL where it is no whole number."""
    number = f"cast(replace({text}, ',', '.') AS DOUBLE)"
    return f"CASE WHEN regexp_matches({text}, {WHOLE_NUMBER}) THEN cast({number} AS {type}) END"


def number_problem(name: str, heading: str, text: str) -> str:
    """What is wrong with known text in the numeric column `name`, or NULL. Only a count cannot be missing."""
    number = f"cast(replace({text}, ',', '.') AS DOUBLE)"
    causes = dict.fromkeys(
        (f"NOT regexp_matches({text}, {WHOLE_NUMBER})", f"{number} <> floor({number})"),
        "no whole number, 0 or more, without a thousands separator",
    )
    if NUMBER_TYPES.get(name) == "INTEGER":
        causes[f"{number} > {LARGEST_POSITION}"] = "too large. Count within the document"
    start, middle = literal(f"{heading} is '"), literal("', which is ")
    branches = (
        f"WHEN {wrong} THEN concat({start}, left({text}, 40), {middle}, '{cause}')"
        for wrong, cause in causes.items()
    )
    empty = literal(f"{heading} is empty") if name == "n" else "NULL"
    return f"CASE WHEN {text} IS NULL THEN {empty} {' '.join(branches)} END"


def tidied(name: str, text: str) -> str:
    """A cell of our column `name`, trimmed, or NULL if it is missing. Wordings and labels stay as they were written."""
    return text if name in ("form", "original_form", "text", *FEATURES) else known(text)


def cell_value(name: str, text: str) -> str:
    """The value of our column `name`, from its tidied text."""
    if name in NUMBER_TYPES:
        return whole_number(text, NUMBER_TYPES[name])
    if name == "excluded":
        # It holds a reason, or just says yes or no.
        return (
            f"CASE WHEN lower({text}) IN ('yes', 'y', 'true', 't', '1', '1.0') THEN 'excluded'"
            f" WHEN lower({text}) NOT IN ('na', 'no', 'n', 'false', 'f', '0', '0.0') THEN {text} END"
        )
    return text


def further_values(texts: Mapping[str, str]) -> str:
    """The map `extra`. R, pandas and Arrow each spell a boolean their own way."""
    cells = (
        f"CASE WHEN {cell} IN ('TRUE', 'True', 'FALSE', 'False') THEN lower({cell}) ELSE {cell} END"
        for cell in map(known, texts.values())
    )
    return f"map([{', '.join(map(literal, texts))}], [{', '.join(cells)}])"


def derives_chains(origin: str, names: Collection[str]) -> bool:
    """Whether a table of mentions with these columns has its chain features derived from positions."""
    has_positions, has_chains = any(name in names for name in POSITIONS), {"document", "entity"} <= set(names)
    if has_positions and not has_chains and "previous_form" not in names:
        raise InputError(f"{origin}: to derive features from positions, it needs document and entity.")
    return has_positions and has_chains


def word_span(names: Collection[str]) -> dict[str, str]:
    """The columns that serve as start_word and end_word."""
    for start, end in (("start_word", "end_word"), ("first_word", "last_word")):
        if start in names:
            return {"start_word": start, "end_word": end if end in names else start}
    return dict.fromkeys(("start_word", "end_word"), "cast(NULL AS BIGINT)")


def gives_word_distance(names: Collection[str]) -> bool:
    """Counted within the sentence, words give an order but no distance."""
    return "start_word" in names or not {"sentence", "paragraph"}.intersection(names)


def position_problems(names: Collection[str]) -> str:
    """A query for (ordinal, document, problem) on `placed_rows`, which has every column that it names."""
    switches = {f"has_{name}": name in names for name in POSITIONS}
    return with_values(sql_text("db/position_problems"), switches)
