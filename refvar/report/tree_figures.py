"""The figures of `refvar tree`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from refvar.errors import RefvarError
from refvar.files.folders import write_set
from refvar.files.formats import Table
from refvar.report.figure_style import INK, SMALL_TEXT, WIDE, figure_of, form_numbers, legend_above, wrapped
from refvar.report.figures import drawn
from refvar.report.journal import p_value

MAX_LEAVES = 100
INCHES_A_LEVEL, INCHES_A_LINE = 1.45, 0.16


def tree(axes: Axes, nodes: pd.DataFrame) -> None:
    """From left to right, so that the rules can be read level, with a bar of the outcomes for each leaf."""
    leaves, bar_at = nodes[nodes["split_by"].isna()], nodes["depth"].max() + 0.05
    if len(leaves) > MAX_LEAVES:
        raise RefvarError(
            f"The tree has {len(leaves)} leaves, and a figure holds {MAX_LEAVES}. Limit it with --depth."
        )
    labels = {row["node"]: wrapped(row["rule"], 1.55 * INCHES_A_LEVEL) for _, row in nodes.iterrows()}
    heights = dict(zip(leaves["node"], np.arange(len(leaves), dtype=float), strict=True))
    for _, node in nodes[nodes["split_by"].notna()][::-1].iterrows():
        children, x = nodes[nodes["parent"] == node["node"]], node["depth"]
        own = [heights[child] for child in children["node"]]
        heights[node["node"]] = middle = float(np.mean(own))
        axes.vlines(x, *own, color=INK, linewidth=0.8)
        axes.hlines(own, x, np.where(children["split_by"].isna(), bar_at, x + 1), color=INK, linewidth=0.8)
        for child, height in zip(children["node"], own, strict=True):
            axes.text(x + 0.03, height - 0.03, labels[child], fontsize=7, va="bottom")
        p = p_value(node["p"]).replace("<", "< ")
        axes.text(
            x - 0.03, middle + 0.05, f"p {p}" if "<" in p else f"p = {p}", fontsize=7, ha="right", va="top"
        )
    outcomes = [name.removeprefix("p_") for name in nodes if name.startswith("p_")]
    start, bars, places = np.full(len(leaves), bar_at), [], np.arange(len(leaves))
    looks = form_numbers(outcomes)
    for outcome, number in zip(outcomes, looks, strict=True):
        colour = "#CCCCCC" if len(outcomes) == 2 and outcome == outcomes[1] else f"C{number}"
        bars.append(axes.barh(places, leaves[f"p_{outcome}"], 0.6, start, color=colour))
        start = start + leaves[f"p_{outcome}"].to_numpy()
    for place, (_, leaf) in enumerate(leaves.iterrows()):
        axes.text(
            bar_at + 1.03,
            place,
            f"{leaf[f'p_{outcomes[0]}']:.0%} of {leaf['n']:,}",
            fontsize=SMALL_TEXT,
            va="center",
        )
    lines = max(label.count("\n") for label in labels.values()) + 1
    axes.set(xlim=(-0.4, bar_at + 1.75), ylim=(len(leaves) - 0.5, -1), frame_on=False, xticks=[], yticks=[])
    figure_of(axes).set_size_inches(
        max(WIDE, INCHES_A_LEVEL * (bar_at + 2.15)), 0.8 + len(leaves) * INCHES_A_LINE * (lines + 1)
    )
    legend_above(figure_of(axes), [own[0] for own in bars], outcomes)


def importance(axes: Axes, rows: pd.DataFrame) -> None:
    axes.hlines(rows.index, rows["low"], rows["high"])
    axes.plot(rows["importance"], rows.index, "o")
    axes.axvline(0, color=INK, linewidth=0.8, linestyle=":")
    axes.set_yticks(rows.index, [wrapped(name, 2.5) for name in rows["feature"]])
    axes.set(xlabel="Bits lost by shuffling, with a 95% interval", ylim=(len(rows) - 0.5, -0.5))
    figure_of(axes).set_figheight(1 + 0.35 * len(rows))


def write_figure(folder: Path, name: str, table: pd.DataFrame) -> None:
    """`name` is tree or importance."""
    figures = drawn(tree if name == "tree" else importance, table)
    files = {f"figures/{name}.{ending}": content for ending, content in figures.items()}
    write_set(folder, name, files | {f"tables/{name}.csv": Table.of(table).csv().encode()})
