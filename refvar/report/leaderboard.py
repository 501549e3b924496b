"""A leaderboard for a paper: a table with intervals and marks, and two figures."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from refvar.files.folders import write_set
from refvar.files.formats import Table
from refvar.report.figure_style import COLOURS, INK, figure_of, form_numbers, marker, series_of
from refvar.report.figures import JSD_LABEL, drawn
from refvar.report.journal import DAGGER, DASH, Bold, JournalTable, number

SECTIONS = ("system", "baseline", "reference")
HEADINGS = {"jsd": "JSD", "cross_entropy": "Cross-entropy"}
MAX_PANELS = 9


def _cell(row: pd.Series) -> str:
    if pd.isna(row["value"]):
        return DASH
    interval = "" if pd.isna(row["low"]) else f" [{number(row['low'], 3)}, {number(row['high'], 3)}]"
    text = f"{DAGGER * bool(row['differs'])}{number(row['value'], 3)}{interval}"
    return Bold(text) if row["is_best"] else text


def journal_table(board: pd.DataFrame, compared: pd.DataFrame, caption: str, resampled: str) -> JournalTable:
    """`compared` has a row for each predictor and measure."""
    measures = list(compared["measure"].unique())
    has_samples, has_flags = (
        board[name][board["kind"] == "system"].notna().any() for name in ("samples", "unacceptable")
    )

    def cells(row: pd.Series) -> list[str]:
        own = compared[compared["predictor"] == row["predictor"]]
        samples = "" if pd.isna(row["samples"]) else f"{row['samples']:,.1f}".removesuffix(".0")
        flagged = "" if pd.isna(row["unacceptable"]) else f"{row['unacceptable']:.1%}"
        scores = (_cell(score) for _, score in own.iterrows())
        return [row["predictor"], *[samples] * int(has_samples), *[flagged] * int(has_flags), *scores]

    shown = board[board["predictor"].isin(compared["predictor"])]
    return JournalTable(
        caption,
        [
            "Predictor",
            *["Samples"] * int(has_samples),
            *["Unacc."] * int(has_flags),
            *(HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in measures),
        ],
        [[cells(row) for _, row in shown[shown["kind"] == kind].iterrows()] for kind in SECTIONS],
        f"Means over {shown['n'].max():,} items, with 95% intervals from resampling {resampled}. "
        f"The best is in bold. {DAGGER} Differs from the best (paired sign-flip test with Holm's correction, p < .05)."
        + " Unacc. is the share of answers that were unacceptable; a slot with no other gets the worst score."
        * int(has_flags)
        + "".join(
            f" {row.unverified:.1%} of the strings of {row.predictor} are counted but unverified."
            for row in shown[shown["unverified"] > 0].itertuples()
        )
        + " JSD is higher with fewer samples." * int(has_samples and "jsd" in measures)
        + " The last section is computed from the target itself, and is not ranked."
        * ("reference" in set(shown["kind"])),
    )


def ranking(axes: Axes, board: pd.DataFrame) -> None:
    ranked = board[board["kind"] != "reference"].reset_index(drop=True)
    for colour, (kind, rows) in zip(
        COLOURS, series_of(ranked.sort_values("kind", ascending=False), "kind"), strict=False
    ):
        axes.hlines(rows.index, rows["low"], rows["high"], color=colour)
        axes.plot(rows["jsd"], rows.index, "o" if kind == "system" else "s", color=colour, label=kind)
    if len(sampled := ranked.dropna(subset="people_jsd")):
        axes.plot(sampled["people_jsd"], sampled.index, "x", color=INK, label="people, with as many answers")
    for row in board[(board["kind"] == "reference") & board["samples"].isna()].itertuples():
        axes.axvline(row.jsd, color=INK, linestyle=":", linewidth=1, label=row.predictor)
    axes.set_yticks(ranked.index, ranked["predictor"])
    axes.set(xlabel=f"{JSD_LABEL}, with its 95% interval", xlim=(0, None), ylim=(len(ranked) - 0.5, -0.5))
    figure_of(axes).legend(loc="outside upper center", ncols=4, fontsize=9, columnspacing=1)
    figure_of(axes).set_figheight(1.2 + 0.3 * len(ranked))


def predicted_and_observed(axes: Axes, shares: pd.DataFrame) -> None:
    """A panel for each predictor, and a point for each form of each slot."""
    figure, panels = figure_of(axes), series_of(shares, "predictor")[:MAX_PANELS]
    forms = [name.removeprefix("predicted_") for name in shares if name.startswith("predicted_")]
    looks = form_numbers(forms)
    axes.remove()
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    for place, (name, rows) in enumerate(panels):
        panel = figure.add_subplot(down, across, place + 1, aspect="equal")
        panel.axline((0, 0), slope=1, color=INK, linewidth=0.8, linestyle=":")
        # A corpus has many mentions with the same two shares.
        points = (np.unique(rows[[f"predicted_{form}", f"target_{form}"]].round(3), axis=0) for form in forms)
        marks = [
            panel.scatter(x, y, s=9, alpha=0.45, linewidths=0, color=f"C{number}", marker=marker(number))
            for (x, y), number in zip((pairs.T for pairs in points), looks, strict=True)
        ]
        panel.set(title=name, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Predicted share")
        panel.set_ylabel("Observed share" if place % across == 0 else "")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set(ticks=[0, 0.5, 1], major_formatter=PercentFormatter(1, decimals=0))
    figure.legend(marks, forms, loc="outside upper center", ncols=min(len(forms), 5), markerscale=2)
    figure.set_figheight(0.6 + down * min(3.4, 6.6 / across + 0.2))


def write_for_paper(folder: Path, table: JournalTable, board: pd.DataFrame, shares: pd.DataFrame) -> None:
    files = {
        "tables/leaderboard.tex": table.latex("tab:leaderboard").encode(),
        "tables/leaderboard.csv": Table.of(board).csv().encode(),
    }
    for name, draw, rows in (
        ("leaderboard", ranking, board),
        ("predicted_observed", predicted_and_observed, shares),
    ):
        files |= {f"figures/{name}.{ending}": content for ending, content in drawn(draw, rows).items()}
    write_set(folder, "leaderboard", files)
