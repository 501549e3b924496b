"""The steps that make a user's plain table of mentions stand in for refvar's tables, as a load would."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from refvar.errors import RefvarError
from refvar.export.portable import ASCII_ONLY, name_parts
from refvar.export.tables import laid_out_like
from refvar.featuresets.definition import FeatureSet
from refvar.resources import sql_text
from refvar.store.connection import Store, identifier, literal
from refvar.store.labels import UNKNOWN_LABEL, Labels, own_exclusion
from refvar.vocabulary import CHAIN_ATTRIBUTES, FEATURES

# The name by which the steps read the user's table.
USERS_TABLE = "users_mentions"
POSITIONS = ("paragraph", "sentence", "first_word", "last_word", "start_word", "end_word")
DERIVED = ("previous_form", "sentence_recency", "paragraph_recency", *CHAIN_ATTRIBUTES)
NUMBERS = ("n", "ordinal", *POSITIONS, *(name for name in CHAIN_ATTRIBUTES if name != "antecedent_role"))
LARGE_NUMBERS = ("n", "ordinal", "start_word", "end_word")
TEXTS = ("mention", "document", "entity", "genre", "referent_type", "text", "antecedent_role")
COLUMNS = ("form", "source", "excluded", *FEATURES, *TEXTS, *NUMBERS)
# 1.000 may be one or a thousand. 1.0E7 is how Spark prints a double.
WHOLE_NUMBER = r"^([0-9]{1,15}([.]0{1,2})?|[0-9]([.][0-9]+)?[eE][+]?(0?[5-9]|1[0-4]))$"


@dataclass(frozen=True)
class PlainMentions:
    """`columns` maps our names to the table's. None means a form and the five features."""

    table: str
    columns: Mapping[str, str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None


def stop_if(problem: str) -> str:
    """A condition that holds where `problem` is NULL, and otherwise ends the query with its text."""
    return f"CASE WHEN {problem} IS NULL THEN TRUE ELSE error(concat('refvar: ', {problem})) END"


class _Steps:
    def __init__(self, store: Store, mentions: PlainMentions, features: FeatureSet) -> None:
        self.store, self.mentions = store, mentions
        self.labels = Labels(store, mentions.labels)
        self.source = literal(mentions.source or name_parts(mentions.table, 3)[-1].name)
        usual = ("form", *FEATURES, "n", "excluded", *([] if mentions.source else ["source"]))
        self.columns = dict(zip(usual, usual, strict=True) if mentions.columns is None else mentions.columns)
        has = self.columns.__contains__
        self.derives = any(map(has, POSITIONS)) and has("document") and has("entity")
        self._check_columns()
        for name in self._columns_of(features):
            self.columns.setdefault(name, name)

    def _check_columns(self) -> None:
        has = self.columns.__contains__
        if not has("form"):
            raise RefvarError("The columns must include form. Name yours with form=NAME.")
        if has("slot"):
            raise RefvarError("A table with slots holds an experiment's answers, not mentions. Load it.")
        if has("source") and self.mentions.source:
            raise RefvarError("Give either a column source or a name for the source, not both.")
        if any(map(has, POSITIONS)) and not self.derives and not has("previous_form"):
            raise RefvarError(
                "To derive features from positions, the columns must include document and entity."
            )
        if self.derives and not any(map(has, ("start_word", "first_word", "ordinal"))):
            raise RefvarError(
                "The rows of a table have no order, so the mentions of a sentence need one. Add a column "
                "start_word, first_word or ordinal (the row number)."
            )

    def _columns_of(self, features: FeatureSet) -> list[str]:
        """What the feature set reads beyond the five features. The engine objects if the table lacks one."""
        named = []
        for value in features.features.values():
            named += [bracket.expressions[0].name for bracket in value.find_all(exp.Bracket)]
            for column in value.find_all(exp.Column):
                name = "text" if column.name == "original_text" else column.name
                if name in (*TEXTS, *NUMBERS) and not (self.derives and name in DERIVED):
                    named.append(name)
        return named

    def _table(self) -> str:
        if self.mentions.columns is not None:
            return USERS_TABLE
        # A natural join adds a column only if the table lacks it, and keeps every row either way.
        defaults = {"n": "1", "excluded": "NULL", "source": self.source}
        return f"(SELECT *, 1 AS refvar_row FROM {USERS_TABLE}) AS given" + "".join(
            f" NATURAL LEFT JOIN (SELECT 1 AS refvar_row, {value} AS {name}) AS default_{name}"
            for name, value in defaults.items()
            if name in self.columns
        )

    def as_text(self) -> str:
        texts = {ours: f"cast({identifier(theirs)} AS TEXT)" for ours, theirs in self.columns.items()}
        trimmed = {name: f"nullif(trim({text}, ' \t\u00a0'), '')" for name, text in texts.items()}
        values = {name: trimmed.get(name, "cast(NULL AS TEXT)") for name in COLUMNS if name != "form"}
        values |= {name: f"nullif({trimmed[name]}, 'NA')" for name in NUMBERS if name in texts}
        values |= {"label": texts["form"], "text": texts.get("text", values["text"])}
        values["source"] = trimmed.get("source", self.source)
        if others := [name for name in texts if name not in COLUMNS]:
            keys, cells = ", ".join(map(literal, others)), ", ".join(trimmed[name] for name in others)
            values["extra"] = f"map([{keys}], [{cells}])"
        else:
            values["extra"] = "cast(NULL AS MAP(TEXT, TEXT))"
        if self.derives:
            values["signature"] = "concat(" + ", '|', ".join(texts.values()) + ")"
        return f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in values.items())} FROM {self._table()}"

    def _number(self, name: str) -> str:
        type = "BIGINT" if name in LARGE_NUMBERS else "INTEGER"
        if name not in self.columns:
            return f"cast({1 if name == 'n' else 'NULL'} AS {type})"
        whole = f"regexp_matches({name}, '{WHOLE_NUMBER}')"
        return f"CASE WHEN {whole} THEN cast(cast({name} AS DOUBLE) AS {type}) END"

    def _problem(self) -> str:
        """What is wrong with a row, or NULL."""
        has, causes = self.columns.__contains__, {}
        for name in ("label", *filter(has, FEATURES)):
            if name == "label":
                unknown = f"{self.labels.exclusion()} = '{UNKNOWN_LABEL}'"
            else:
                accepted = ", ".join(map(literal, self.labels.accepted(name)))
                unknown = f"{self.labels.feature(name)} NOT IN ({accepted})"
            fix = f". Map it with --label to one of: {', '.join(self.labels.accepted(name))}"
            causes[unknown] = (
                f"concat('unknown {'form' if name == 'label' else name} ', {name}, {literal(fix)})"
            )
        for name in filter(has, NUMBERS):
            wrong = f"NOT regexp_matches({name}, '{WHOLE_NUMBER}')"
            causes[wrong] = f"concat('{name} is ', {name}, ', but must be a whole number, 0 or more')"
            if name not in LARGE_NUMBERS:
                too_large = f"cast({name} AS DOUBLE) > {2**31 - 1}"
                causes[too_large] = (
                    f"concat('{name} is ', {name}, ', which is too large. Count within the document')"
                )
        places = ("document", "entity", "sentence", "first_word", "start_word", "ordinal")
        for name in filter(has, ("source", "n", *(places if self.derives else ()))):
            causes[f"{name} IS NULL"] = f"'{name} is empty in some row'"
        if self.derives and has("n"):
            causes[f"{self._number('n')} <> 1"] = "'a row with a position is one mention, but its n is not 1'"
        return f"CASE {' '.join(f'WHEN {wrong} THEN {cause}' for wrong, cause in causes.items())} END"

    def typed(self) -> str:
        has = self.columns.__contains__
        values = {name: name for name in ("source", "label", "extra", *TEXTS)}
        values |= {name: self._number(name) for name in NUMBERS}
        values |= {name: self.labels.feature(name) if has(name) else "'unknown'" for name in FEATURES}
        values["fine_form"] = self.labels.fine_form()
        # An unknown label is not excluded, or a filter could drop its row before the check sees it.
        values["excluded"] = f"nullif({self.labels.exclusion()}, '{UNKNOWN_LABEL}')"
        if has("excluded"):
            values["excluded"] = f"coalesce({own_exclusion('excluded')}, {values['excluded']})"
        values |= {"row_order": values.pop("ordinal"), "document_id": "document"}
        if self.derives:
            start = "start_word" if has("start_word") else "first_word"
            end = "end_word" if has("start_word") else "last_word"
            values |= {"start_word": values[start], "end_word": values[end if has(end) else start]}
            # Two sources may use one document id.
            values |= {"document": "concat(length(source), ':', source, document)", "signature": "signature"}
        listed = ", ".join(f"{sql} AS {name}" for name, sql in values.items())
        return (
            f"SELECT {listed} FROM (SELECT *, {self._problem()} AS problem FROM mention_texts) AS judged"
            f" WHERE {stop_if('problem')}"
        )

    def _derived(self) -> dict[str, str]:
        has = self.columns.__contains__
        values = {name: f"derived.{name}" for name in DERIVED}
        values |= {name: f"coalesce({values[name]}, 'unknown')" for name in FEATURES if name in DERIVED}
        if not has("start_word") and (has("sentence") or has("paragraph")):
            # Counted within the sentence, words give an order but no distance.
            del values["word_distance"]
        if has("paragraph") and has("sentence"):
            for name in ("sentence_distance", "competing_referents"):
                values[name] = (
                    f"CASE WHEN NOT (SELECT restart FROM sentences_restart) THEN {values[name]} END"
                )
        values |= {name: f"cast({values[name]} AS INTEGER)" for name in NUMBERS if name in values}
        return {name: sql for name, sql in values.items() if not has(name)}

    def records(self) -> str:
        kept = ("source", "label", "fine_form", "excluded", "extra", *FEATURES, *TEXTS, *NUMBERS)
        values = {name: f"staged.{name}" for name in kept if name != "ordinal"}
        values |= {"document": "staged.document_id", "ordinal": "staged.row_order"}
        if not self.derives:
            return f"SELECT {laid_out_like(self.store, 'mention_records', values)} FROM table_rows AS staged"
        problem = (
            "CASE WHEN staged.paragraph IS NULL AND staged.rows_with_paragraph > 0"
            " THEN concat('paragraph is empty in only some rows of ', staged.document_id) END"
        )
        return (
            f"SELECT {laid_out_like(self.store, 'mention_records', values | self._derived())}"
            " FROM staged_mentions AS staged"
            f" LEFT JOIN chain_features AS derived ON staged.ordinal = derived.ordinal WHERE {stop_if(problem)}"
        )

    def sources(self) -> str:
        values = {"source": "source", "kind": "'corpus'", "origin": "'user'"}
        listed = laid_out_like(self.store, "source_records", values)
        return f"SELECT {listed} FROM (SELECT DISTINCT source FROM table_rows) AS named"


def mention_steps(store: Store, mentions: PlainMentions, features: FeatureSet) -> dict[str, exp.Query]:
    steps = _Steps(store, mentions, features)
    texts = {
        "mention_texts": steps.as_text(),
        "table_rows": steps.typed(),
        "staged_mentions": sql_text("export/staged_mentions"),
        "chain_features": sql_text("store/chain_features"),
        "sentences_restart": sql_text("readers/tables/sentences_restart"),
        "mention_records": steps.records(),
        "source_records": steps.sources(),
    }
    queries = {name: sqlglot.parse_one(text, read="duckdb", into=exp.Select) for name, text in texts.items()}
    if all(label.isascii() for label in mentions.labels):
        for lower in queries["table_rows"].find_all(exp.Lower):
            lower.meta[ASCII_ONLY] = True
    return dict(queries)
