"""A stored regression as the tables of a paper, one for each two-way choice."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, groupby
from typing import Any

from refvar.db.connection import Store
from refvar.errors import RefvarError, check_choice
from refvar.features.privacy import without_ids
from refvar.files.formats import Table
from refvar.report.journal import DASH, INDENT, MINUS, TIMES, JournalTable, number, p_value

Row = dict[str, Any]
# The rows of one choice in a stored table, by the end of that table's name.
Stored = Callable[[str], list[Row]]
CONTRAST_NAMES = {"deviation": "deviation (±0.5)", "helmert": "Helmert"}
FIT_LINES = (
    ("Parameters", "parameters", 0),
    ("Log-likelihood", "log_likelihood", 1),
    ("AIC", "aic", 1),
    ("BIC", "bic", 1),
)
MARKS = {"aliased": "(a)", "includes aliased terms": "(b)", "separation": "(s)"}
MARK_MEANINGS = {
    "aliased": "Aliased with other terms, or without rows.",
    "includes aliased terms": "Includes the effect of the terms that are aliased with it.",
    "separation": "No finite estimate, because of separation.",
}
# The notices that bear on every number of a table, by their kind.
CAUTIONS = {
    "singular": "The fit is singular.",
    "not_converged": "A term has no test, because a smaller model did not converge.",
    "large_variance": "A variance is so large that the estimates are unreliable.",
    "few_groups": "A variance rests on very few groups.",
    "few_cases": "The rarer outcome has few cases for this many coefficients.",
}
INTERCEPT = "(Intercept)"


def _stored(store: Store, run: str, table: str) -> list[Row]:
    return Table(
        *store.columns_and_rows(f"SELECT * FROM explain_{table} WHERE run = ? ORDER BY position", [run])
    ).records()


def _label(row: Row, prefix: str = "") -> str:
    """An effect, on a line of its own."""
    feature, value = row[f"{prefix}feature"], row[f"{prefix}value"]
    return _crossed(feature, row, prefix) + (f": {_crossed(value, row, prefix)}" if value else "")


def _crossed(name: str, row: Row, prefix: str = "") -> str:
    if name == INTERCEPT:
        return "Intercept"
    return name.replace(":", f" {TIMES} ") if ":" in row[f"{prefix}feature"] else name


def _interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"[{number(low)}, {number(high)}]"


def _wald(row: Row) -> list[str]:
    return [number(row["estimate"]) or DASH, number(row["se"]), number(row["z"]), p_value(row["p"])]


def _weight(row: Row) -> list[str]:
    share = f"{row['chosen'] / row['n']:.0%}" if row["n"] else DASH
    return [number(row["estimate"]) or DASH, f"{row['n']:,}", share, number(row["factor_weight"])]


def _fixed_rows(coefficients: list[Row], terms: list[Row], as_weights: bool) -> Iterator[list[str]]:
    tests = {
        row["feature"]: [f"{number(row['chi_squared'], 1)} ({row['df']})", p_value(row["p"])]
        if row["p"] is not None
        else [DASH]
        for row in terms
    }

    def cells(row: Row) -> list[str]:
        if as_weights:
            return _weight(row)
        return [*_wald(row), number(row["odds_ratio"]), _interval(row["odds_low"], row["odds_high"])]

    for feature, grouped in groupby(coefficients, key=lambda row: row["feature"]):
        rows, test = list(grouped), tests.get(feature, [])
        heading, weights = _crossed(feature, rows[0]), [row["factor_weight"] for row in rows]
        has_values, has_range = rows[0]["value"] is not None, as_weights and None not in weights
        if has_values:
            reference = (
                f" (vs. {rows[0]['reference']})" if rows[0]["reference"] and ":" not in feature else ""
            )
            yield [heading + reference, *[""] * len(cells(rows[0])), *test]
        for row in sorted(rows, key=lambda row: -row["factor_weight"]) if has_range else rows:
            label = INDENT + _crossed(row["value"], row) if has_values else heading
            yield [
                f"{label} {MARKS.get(row['note'], '')}".rstrip(" "),
                *cells(row),
                *([] if has_values else test),
            ]
        if has_values and has_range:
            yield [f"{INDENT}Range", "", "", "", number(max(weights) - min(weights))]


def _random_rows(groups: list[Row], correlations: list[Row]) -> Iterator[list[str]]:
    for grouped_by in dict.fromkeys(row["grouped_by"] for row in groups):
        rows = [row for row in groups if row["grouped_by"] == grouped_by]
        yield [f"SD by {grouped_by} ({rows[0]['group_count']:,} groups)"]
        yield from ([INDENT + _label(row), number(row["sd"]) or DASH] for row in rows)
    for grouped_by, own in groupby(correlations, key=lambda row: row["grouped_by"]):
        yield [f"Correlations by {grouped_by}"]
        for row in own:
            yield [f"{INDENT}{_label(row)} with {_label(row, 'with_')}", number(row["correlation"]) or DASH]


def _about_rows(fit: Row) -> str:
    notes = [f"N = {fit['n']:,}, of which {fit['chosen']:,} are {fit['outcome']}."]
    if fit["condition"]:
        notes.append(f"Only rows where {fit['condition']}.")
    if fit["dropped"]:
        notes.append(f"{fit['dropped']:,} rows with unknown values were dropped.")
    return " ".join(notes)


def _cautions(estimates: list[Row], notices: list[Row]) -> list[str]:
    used = {row.get("note") for row in estimates}
    notes = [f"{mark} {MARK_MEANINGS[note]}" for note, mark in MARKS.items() if note in used]
    notes += [text for kind, text in CAUTIONS.items() if kind in (notice["kind"] for notice in notices)]
    return notes + [notice["message"] for notice in notices if notice["kind"] == "object"]


def _choice(fit: Row) -> str:
    return f"{fit['outcome']} against {' or '.join(fit['against'].rsplit(', ', 1))} in {fit['source']}"


def _coefficients(fit: Row, stored: Stored, as_weights: bool = False) -> JournalTable:
    if as_weights and fit["contrasts"] != "sum":
        raise RefvarError("Factor weights need a model with sum contrasts.")
    notes = [
        _about_rows(fit),
        f"Log-likelihood {number(fit['log_likelihood'], 1)}; AIC {number(fit['aic'], 1)}.",
    ]
    if fit["marginal_r2"] is not None:
        conditional = f"; conditional R² {number(fit['conditional_r2'])}" if stored("groups") else ""
        notes.append(f"Marginal R² {number(fit['marginal_r2'])}{conditional}.")
    notes.append(
        f"Estimates are log-odds under {CONTRAST_NAMES.get(fit['contrasts'], fit['contrasts'])} contrasts"
        + (
            "; weights are centred factor weights."
            if as_weights
            else ", with Wald tests and intervals. OR: odds ratio."
        )
        + " The last two columns give each term's type II likelihood-ratio test."
    )
    numbers = (
        ["Log-odds", "N", "%", "Weight"] if as_weights else ["Estimate", "SE", "z", "p", "OR", "95% CI of OR"]
    )
    return JournalTable(
        f"{'Mixed-effects logistic' if stored('groups') else 'Logistic'} regression of {_choice(fit)}.",
        ["Term", *numbers, "χ² (df)", "p"],
        [
            list(_fixed_rows(stored("coefficients"), stored("terms"), as_weights)),
            list(_random_rows(stored("groups"), stored("correlations"))),
        ],
        " ".join(notes + _cautions(stored("coefficients"), stored("notices"))),
    )


def _pairs(fit: Row, stored: Stored) -> JournalTable:
    def line(row: Row) -> list[str]:
        within = f" ({row['within']})" if row["within"] else ""
        label = f"{row['feature']}: {row['a']} {MINUS} {row['b']}{within} {MARKS.get(row['note'], '')}"
        return [label.rstrip(), *_wald(row), _interval(row["low"], row["high"])]

    is_adjusted = any(row["adjustment"] != "none" for row in stored("pairs"))
    notes = [
        _about_rows(fit),
        "Differences in log-odds, averaged over the other factors with equal weights.",
        "p and the interval have Tukey's correction within each family of over two means."
        if is_adjusted
        else "Each family has one pair, so p is not corrected.",
    ]
    return JournalTable(
        f"Contrasts in the regression of {_choice(fit)}.",
        ["Contrast", "Estimate", "SE", "z", "p", "95% CI"],
        [list(map(line, stored("pairs")))],
        " ".join(notes + _cautions(stored("pairs"), stored("notices"))),
    )


def _side_by_side(fit: Row, stored: Stored) -> JournalTable:
    def line(row: Row) -> list[str]:
        label = _label(row) + (f" with {_label(row, 'with_')}" if row["with_feature"] else "")
        if row["grouped_by"]:
            label = f"{'Correlation' if row['with_feature'] else 'SD'} by {row['grouped_by']}: {label}"
        cells = (
            [number(row[f"estimate_{n}"]), number(row[f"se_{n}"]), p_value(row[f"p_{n}"])] for n in (1, 2)
        )
        return [label, *chain(*cells)]

    first, second = models = stored("comparisons")
    [test] = (model for model in models if model["df"])
    p, kinds = p_value(test["p"]), {notice["kind"] for notice in stored("notices")}
    about_second = [f"Model 2: {text}" for kind, text in CAUTIONS.items() if f"other_{kind}" in kinds]
    notes = [
        _about_rows(fit),
        *(f"Model {model['model']}: {model['formula']}." for model in models),
        f"Likelihood-ratio test: χ²({test['df']}) = {number(test['chi_squared'])}, p {p if '<' in p else f'= {p}'}.",
    ]
    return JournalTable(
        f"Two nested regressions of {_choice(fit)}, in log-odds.",
        ["Term", "Model 1", "SE", "p", "Model 2", "SE", "p"],
        [
            *(
                [line(row) for row in stored("side_by_side") if bool(row["grouped_by"]) == own]
                for own in (False, True)
            ),
            [
                [label, number(first[name], digits), "", "", number(second[name], digits)]
                for label, name, digits in FIT_LINES
            ],
        ],
        " ".join(notes + _cautions([], stored("notices")) + about_second),
    )


# By the name that --show has for it.
LAYOUTS: dict[str, Callable[[Row, Stored], JournalTable]] = {
    "coefficients": _coefficients,
    "weights": partial(_coefficients, as_weights=True),
    "pairs": _pairs,
    "side_by_side": _side_by_side,
}


def layout_for(show: str) -> str:
    return show if show in LAYOUTS else "side_by_side" if show == "comparison" else "coefficients"


def journal_tables(store: Store, run: str, layout: str = "coefficients") -> dict[str, JournalTable]:
    """By the outcome that each choice is about."""
    check_choice("table of a regression", layout, LAYOUTS)
    stored = cache(partial(_stored, store, run))
    if not stored("fits"):
        known = ", ".join(store.column("SELECT DISTINCT run FROM explain_fits ORDER BY 1")) or "none yet"
        raise RefvarError(f"No regression is stored as {run!r}. Those from `refvar explain`: {known}.")
    if layout in ("pairs", "side_by_side") and not stored(layout):
        raise RefvarError(f"{run} was not fitted with {'--pairs' if layout == 'pairs' else '--against'}.")

    def of_choice(outcome: str, name: str) -> list[Row]:
        return [row for row in stored(name) if row["outcome"] in (outcome, None)]

    return {
        fit["outcome"]: LAYOUTS[layout](
            fit | {"condition": without_ids(store, fit["condition"])}, partial(of_choice, fit["outcome"])
        )
        for fit in stored("fits")
    }


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text)


def latex_tables(tables: dict[str, JournalTable], name: str) -> str:
    return "\n".join(table.latex(f"tab:{name}-{file_name(outcome)}") for outcome, table in tables.items())
