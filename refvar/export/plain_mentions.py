"""The steps that make a user's plain table of mentions stand in for refvar's tables, as a load would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from refvar.columns import DERIVED, FEATURES, HISTORIES, MENTION_COLUMNS, NUMBER_TYPES
from refvar.db import table_rules as rules
from refvar.db.connection import Store, identifier, literal, with_values
from refvar.db.forms import CLOSED_FEATURES, UNKNOWN_LABEL, Labels, declared_labels
from refvar.errors import RefvarError, check_choice
from refvar.export.portable import ASCII_ONLY, plain_name
from refvar.export.tables import laid_out_like
from refvar.features.definition import FeatureSet
from refvar.resources import sql_text

# The name by which the steps read the user's table.
USERS_TABLE = "users_mentions"
# Only the engine sees the table. Its error about a missing column quotes this alias.
NEEDS_COLUMNS = identifier("refvar: a table without this column needs --columns")
COLUMNS = (*MENTION_COLUMNS, "source", "ordinal")


@dataclass(frozen=True)
class PlainMentions:
    """`columns` maps our names to the table's. None means a form and the five features."""

    table: str
    columns: Mapping[str, str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None
    forms: str | None = None
    history: str = "all"
    # False where the counts are by fine form, so that `forms` need be no inventory.
    counts_its_forms: bool = True


def column_mapping(columns: str | Sequence[str] | Mapping[str, str] | None) -> dict[str, str] | None:
    if columns is None:
        return None
    if isinstance(columns, Mapping):
        pairs = list(columns.items())
    else:
        entries = columns.split(",") if isinstance(columns, str) else columns
        pairs = [(entry.partition("=")[0], entry.split("=", 1)[-1].strip()) for entry in entries]
    mapping = {ours.strip().lower(): theirs for ours, theirs in pairs}
    if len(mapping) < len(pairs) or not all(mapping) or not all(mapping.values()):
        raise RefvarError("--columns takes NAME or OURS=YOURS, once for each name, separated by commas.")
    return mapping


def stop_if(problem: str) -> str:
    """A condition that holds where `problem` is NULL, and otherwise ends the query with its text."""
    return f"CASE WHEN {problem} IS NULL THEN TRUE ELSE error(concat('refvar: ', {problem})) END"


def _listed(values: Mapping[str, str]) -> str:
    return ", ".join(f"{sql} AS {name}" for name, sql in values.items())


class _Steps:
    def __init__(self, store: Store, mentions: PlainMentions, features: FeatureSet) -> None:
        self.store, self.mentions = store, mentions
        check_choice("history", mentions.history, HISTORIES)
        # An inventory lists the forms that it counts, and those of a user's own with them.
        counted = declared_labels(store, features.inventory)
        self.labels = Labels(store, mentions.labels, [*declared_labels(store, mentions.forms), *counted])
        self.source = literal(mentions.source or plain_name(mentions.table))
        usual = ("form", *FEATURES, "n", "excluded", *([] if mentions.source else ["source"]))
        self.columns = dict(zip(usual, usual, strict=True) if mentions.columns is None else mentions.columns)
        self.derives = rules.derives_chains(mentions.table, self.columns)
        self._check_columns()
        for name in self._columns_of(features):
            self.columns.setdefault(name, name)

    def _check_columns(self) -> None:
        if "form" not in self.columns:
            raise RefvarError("The columns must include form. Name yours with form=NAME.")
        if "slot" in self.columns:
            raise RefvarError("A table with slots holds an experiment's answers, not mentions. Load it.")
        if "source" in self.columns and self.mentions.source:
            raise RefvarError("Give either a column source or a name for the source, not both.")
        if self.derives and not self.columns.keys() & {"start_word", "first_word", "ordinal"}:
            raise RefvarError(
                "The rows of a table have no order, so the mentions of a sentence need one. Add a column "
                "start_word, first_word or ordinal (the row number)."
            )

    def _columns_of(self, features: FeatureSet) -> list[str]:
        """What the feature set reads beyond the five features. The engine objects if the table lacks one."""
        named = []
        for value in (*features.features.values(), features.filter_reason()):
            named += [bracket.expressions[0].name for bracket in value.find_all(exp.Bracket)]
            for column in value.find_all(exp.Column):
                name = "text" if column.name == "original_text" else column.name
                if name in COLUMNS and name not in ("source", *FEATURES, *(DERIVED if self.derives else ())):
                    named.append(name)
        return named

    def _table(self) -> str:
        if self.mentions.columns is not None:
            return USERS_TABLE
        # A natural join adds a column only if the table lacks it, and keeps every row either way.
        defaults = {"n": "1", "excluded": "NULL", "source": self.source}
        return f"(SELECT *, 1 AS refvar_row FROM {USERS_TABLE}) AS {NEEDS_COLUMNS}" + "".join(
            f" NATURAL LEFT JOIN (SELECT 1 AS refvar_row, {value} AS {name}) AS default_{name}"
            for name, value in defaults.items()
            if name in self.columns
        )

    def as_text(self) -> str:
        texts = {ours: f"cast({identifier(theirs)} AS TEXT)" for ours, theirs in self.columns.items()}
        if self.mentions.columns is None:
            texts |= {name: f"cast({NEEDS_COLUMNS}.{name} AS TEXT)" for name in ("form", *FEATURES)}
        values = {"source": self.source} | {
            name: rules.tidied(name, text) for name, text in texts.items() if name in COLUMNS
        }
        values["label"] = values.pop("form")
        further = {name: text for name, text in texts.items() if name not in COLUMNS}
        values["extra"] = rules.further_values(further) if further else "cast(NULL AS MAP(TEXT, TEXT))"
        if self.derives:
            values["signature"] = "concat(" + ", '|', ".join(texts.values()) + ")"
        return f"SELECT {_listed(values)} FROM {self._table()}"

    def _problem(self) -> str:
        """What is wrong with a row, or NULL."""
        problems = []
        for name in ("label", *(name for name in CLOSED_FEATURES if name in self.columns)):
            accepted = self.labels.accepted(name)
            if name == "label":
                unknown = f"{self.labels.exclusion()} = '{UNKNOWN_LABEL}'"
            else:
                unknown = f"{self.labels.feature(name)} NOT IN ({', '.join(map(literal, accepted))})"
            fix = literal(f". Map it with --label to one of: {', '.join(accepted)}")
            what = "form" if name == "label" else name
            problems.append(f"CASE WHEN {unknown} THEN concat('unknown {what} ', {name}, {fix}) END")
        problems += [rules.number_problem(name, name, name) for name in self.columns if name in NUMBER_TYPES]
        problems.append("CASE WHEN source IS NULL THEN 'source is empty' END")
        if self.derives and "ordinal" in self.columns:
            problems.append("CASE WHEN ordinal IS NULL THEN 'ordinal is empty' END")
        return f"coalesce({', '.join(problems)})"

    def typed(self) -> str:
        values = {name: f"cast(NULL AS {NUMBER_TYPES.get(name, 'TEXT')})" for name in COLUMNS}
        values |= {"n": "cast(1 AS BIGINT)", "source": "source", "label": "label", "extra": "extra"}
        values |= {name: rules.cell_value(name, name) for name in self.columns if name in COLUMNS}
        values |= {
            name: self.labels.feature(name) if name in self.columns else "'unknown'" for name in FEATURES
        }
        del values["form"]
        values["fine_form"] = self.labels.fine_form()
        # An unknown label is not excluded, or a filter could drop its row before the check sees it.
        values["excluded"] = (
            f"coalesce({values['excluded']}, nullif({self.labels.exclusion()}, '{UNKNOWN_LABEL}'))"
        )
        values |= {"row_order": values.pop("ordinal"), "document_id": values["document"]}
        if self.derives:
            values |= {
                name: values.get(given, given) for name, given in rules.word_span(self.columns).items()
            }
            # Two sources may use one document id.
            values["document"] = f"replace(source, '/', '//') || ' / ' || {values['document']}"
            values["signature"] = "signature"
        return (
            f"SELECT {_listed(values)} FROM (SELECT *, {self._problem()} AS problem FROM mention_texts) AS judged"
            f" WHERE {stop_if('problem')}"
        )

    def _derived(self) -> dict[str, str]:
        values = {name: f"derived.{name}" for name in DERIVED}
        values |= {name: f"coalesce({values[name]}, 'unknown')" for name in FEATURES if name in DERIVED}
        if not rules.gives_word_distance(self.columns):
            del values["word_distance"]
        if {"paragraph", "sentence"} <= self.columns.keys():
            for name in rules.SUBTRACTS_SENTENCES:
                values[name] = (
                    f"CASE WHEN NOT (SELECT restart FROM sentences_restart) THEN {values[name]} END"
                )
        values |= {name: f"cast({values[name]} AS INTEGER)" for name in NUMBER_TYPES if name in values}
        return {name: sql for name, sql in values.items() if name not in self.columns}

    def records(self) -> str:
        values = {name: f"staged.{name}" for name in (*COLUMNS, "label", "fine_form", "extra")}
        values |= {"document": "staged.document_id", "ordinal": "staged.row_order"}
        if not self.derives:
            return f"SELECT {laid_out_like(self.store, 'mention_records', values)} FROM table_rows AS staged"
        return (
            f"SELECT {laid_out_like(self.store, 'mention_records', values | self._derived())}"
            " FROM staged_mentions AS staged LEFT JOIN chain_features AS derived ON staged.ordinal = derived.ordinal"
            " CROSS JOIN (SELECT min(problem || ' (' || coalesce(document, '') || ')') AS problem"
            " FROM position_problems) AS worst"
            f" WHERE {stop_if('worst.problem')}"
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
        "placed_rows": "SELECT *, row_order AS ordinal FROM table_rows",
        "position_problems": rules.position_problems(steps.columns),
        "staged_mentions": sql_text("export/staged_mentions"),
        "flagged_mentions": with_values(sql_text("db/flagged_mentions"), {"history": mentions.history}),
        "chain_features": sql_text("db/chain_features"),
        "sentences_restart": sql_text("db/sentences_restart"),
        "mention_records": steps.records(),
        "source_records": steps.sources(),
    }
    queries = {name: sqlglot.parse_one(text, read="duckdb", into=exp.Select) for name, text in texts.items()}
    if all(label.isascii() for label in (*mentions.labels, *steps.labels.fine_forms)):
        for step in ("table_rows", "flagged_mentions"):
            for lower in queries[step].find_all(exp.Lower):
                lower.meta[ASCII_ONLY] = True
    return dict(queries)
