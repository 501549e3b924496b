"""A stored regression as the tables of a paper, one for each two-way choice."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.features.privacy import without_ids
from refvar.files.formats import Table
from refvar.report.journal import DASH, INDENT, TIMES, JournalTable, number, p_value

Row = dict[str, Any]
MARKS = {"aliased": "(a)", "includes aliased terms": "(b)", "separation": "(s)"}
MARK_MEANINGS = {
    "aliased": "Aliased with other terms, or without rows.",
    "includes aliased terms": "Includes the effect of the terms that are aliased with it.",
    "separation": "No finite estimate, because of separation.",
}
# The notices that bear on every number of a table, by their kind.
CAUTIONS = {
    "singular": "The fit is singular.",
    "not_converged": "A fit did not converge.",
    "large_variance": "A variance is so large that the estimates are unreliable.",
    "few_groups": "A variance rests on very few groups.",
    "few_cases": "The rarer outcome has few cases for this many coefficients.",
}
INTERCEPT = "(Intercept)"


def _stored(store: Store, table: str, run: str) -> list[Row]:
    return Table(
        *store.columns_and_rows(f"SELECT * FROM {table} WHERE run = ? ORDER BY position", [run])
    ).records()


def _words(name: str) -> str:
    return name.replace("_", " ")


def _label(name: str, *, is_interaction: bool) -> str:
    return _words(name.replace(":", f" {TIMES} ") if is_interaction else name)


def _estimates(row: Row, is_sum: bool) -> list[str]:
    estimate = DASH if row["estimate"] is None else number(row["estimate"])
    wald = [estimate, number(row["se"]), p_value(row["p"])]
    if not is_sum:
        interval = (
            "" if row["odds_low"] is None else f"[{number(row['odds_low'])}, {number(row['odds_high'])}]"
        )
        return [*wald, number(row["odds_ratio"]), interval]
    share = f"{row['chosen'] / row['n']:.0%}" if row["n"] else DASH
    return [*wald, f"{row['n']:,} ({share})", number(row["factor_weight"])]


def _fixed_rows(coefficients: list[Row], terms: list[Row], is_sum: bool) -> Iterator[list[str]]:
    tests = {
        row["feature"]: [f"{number(row['chi_squared'], 1)} ({row['df']})", p_value(row["p"])]
        if row["df"]
        else [DASH]
        for row in terms
    }
    for feature, grouped in groupby(coefficients, key=lambda row: row["feature"]):
        rows, is_interaction = list(grouped), ":" in feature
        heading = "Intercept" if feature == INTERCEPT else _label(feature, is_interaction=is_interaction)
        if rows[0]["value"] is not None:
            reference = (
                f" (vs. {_words(rows[0]['reference'])})"
                if rows[0]["reference"] and not is_interaction
                else ""
            )
            yield [heading + reference, *[""] * 5, *tests[feature]]
        for row in rows:
            label = (
                heading
                if row["value"] is None
                else INDENT + _label(row["value"], is_interaction=is_interaction)
            )
            test = tests.get(feature, []) if row["value"] is None else []
            yield [f"{label} {MARKS.get(row['note'], '')}".rstrip(" "), *_estimates(row, is_sum), *test]


def _random_rows(groups: list[Row]) -> Iterator[list[str]]:
    for grouped_by, grouped in groupby(groups, key=lambda row: row["grouped_by"]):
        rows = list(grouped)
        yield [f"SD by {_words(grouped_by)} ({rows[0]['group_count']:,} groups)"]
        for row in rows:
            name = (
                "intercept"
                if row["feature"] == INTERCEPT
                else f"{row['feature']} {row['value'] or ''}".strip()
            )
            yield [INDENT + _words(name), number(row["sd"]) or DASH]


def _notes(fit: Row, coefficients: list[Row], notices: list[Row], has_groups: bool) -> str:
    notes = [f"N = {fit['n']:,}, of which {fit['chosen']:,} are {_words(fit['outcome'])}."]
    if fit["condition"]:
        notes.append(f"Only rows where {fit['condition']}.")
    if fit["dropped"]:
        notes.append(f"{fit['dropped']:,} rows with unknown values were dropped.")
    notes.append(f"Log-likelihood {number(fit['log_likelihood'], 1)}; AIC {number(fit['aic'], 1)}.")
    if fit["marginal_r2"] is not None:
        conditional = f"; conditional R² {number(fit['conditional_r2'])}" if has_groups else ""
        notes.append(f"Marginal R² {number(fit['marginal_r2'])}{conditional}.")
    notes.append(
        f"Estimates are log-odds under {fit['contrasts']} contrasts, with Wald tests"
        + ("; weights are centred factor weights." if fit["contrasts"] == "sum" else " and intervals.")
        + " The last two columns give each term's type II likelihood-ratio test."
    )
    used = {row["note"] for row in coefficients}
    notes += [f"{mark} {MARK_MEANINGS[note]}" for note, mark in MARKS.items() if note in used]
    notes += [text for kind, text in CAUTIONS.items() if kind in (notice["kind"] for notice in notices)]
    notes += [notice["message"] for notice in notices if notice["kind"] == "object"]
    return " ".join(notes)


def journal_tables(store: Store, run: str) -> dict[str, JournalTable]:
    """By the form that each choice is about."""
    fits = _stored(store, "explain_fits", run)
    if not fits:
        known = ", ".join(store.column("SELECT DISTINCT run FROM explain_fits ORDER BY 1")) or "none yet"
        raise RefvarError(f"No regression is stored as {run!r}. Those from `refvar explain`: {known}.")
    fits = [fit | {"condition": without_ids(store, fit["condition"])} for fit in fits]
    stored = [
        _stored(store, f"explain_{name}", run) for name in ("coefficients", "terms", "groups", "notices")
    ]
    tables = {}
    for fit in fits:
        coefficients, terms, groups, notices = (
            [row for row in rows if row["outcome"] in (fit["outcome"], None)] for rows in stored
        )
        is_sum = fit["contrasts"] == "sum"
        tables[fit["outcome"]] = JournalTable(
            f"{'Mixed-effects logistic' if groups else 'Logistic'} regression of {_words(fit['outcome'])} against "
            f"{' or '.join(_words(fit['against']).rsplit(', ', 1))} in {fit['source']}.",
            [
                "Term",
                "Estimate",
                "SE",
                "p",
                *(["N (%)", "Weight"] if is_sum else ["OR", "95% CI"]),
                "χ² (df)",
                "p",
            ],
            [list(_fixed_rows(coefficients, terms, is_sum)), list(_random_rows(groups))],
            _notes(fit, coefficients, notices, bool(groups)),
        )
    return tables


def latex_tables(tables: dict[str, JournalTable], name: str) -> str:
    return "\n".join(table.latex(f"tab:{name}-{outcome}") for outcome, table in tables.items())
