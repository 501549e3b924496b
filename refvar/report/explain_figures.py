"""The figures of a regression: a forest plot of its odds ratios, and a plot of each feature's effect."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from refvar.report.figure_style import (
    INK,
    SMALL_TEXT,
    figure_of,
    is_narrow,
    legend_above,
    marker,
    name_ticks,
    series_of,
    wrapped,
)

INCHES_A_ROW = 0.24
# A number's axis is stretched at the low end if its top is this many times its middle.
SKEWED_FROM = 6


def _offsets(count: int) -> np.ndarray:
    """Sets the series apart, around their place on the axis."""
    return (np.arange(count) - (count - 1) / 2) * min(0.25, 0.7 / count)


def forest(axes: Axes, rows: pd.DataFrame) -> None:
    places = {term: place for place, term in enumerate(rows["term"].unique())}
    series, marks = series_of(rows, "choice"), []
    for number, ((_, own), offset) in enumerate(zip(series, _offsets(len(series)), strict=True)):
        y, colour = own["term"].map(places) + offset, f"C{number}"
        axes.hlines(y, own["odds_low"], own["odds_high"], color=colour)
        marks += axes.plot(own["odds_ratio"], y, marker(number), color=colour, markersize=4.5)
        for height, note in zip(
            y[own["odds_ratio"].isna()], own["note"][own["odds_ratio"].isna()], strict=True
        ):
            place = axes.get_yaxis_transform()
            axes.text(
                0.01,
                height,
                note,
                transform=place,
                color=colour,
                fontsize=SMALL_TEXT,
                va="center",
                style="italic",
            )
    axes.axvline(1, color=INK, linewidth=0.8, linestyle=":")
    gap = "\n" if is_narrow(axes) else " "
    axes.set(xscale="log", xlabel=f"Odds ratio,{gap}with its 95% interval", ylim=(len(places) - 0.4, -0.6))
    low, high = axes.get_xlim()
    if high / low < (30 if is_narrow(axes) else 300):
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure = figure_of(axes)
    terms = [wrapped(term, figure.get_figwidth() / 2) for term in places]
    axes.set_yticks(list(places.values()), terms, fontsize=SMALL_TEXT)
    lines = max(term.count("\n") for term in terms) + 1
    figure.set_figheight(1.4 + INCHES_A_ROW * len(places) * max(1, 0.7 * len(series), 0.7 * lines))
    legend_above(figure, marks, [name for name, _ in series])


def _effect_panel(axes: Axes, rows: pd.DataFrame, series_by: str, names: list[str], inches: float) -> None:
    places = {value: place for place, value in enumerate(rows["value"].unique())}
    is_number = rows["number"].notna().all()
    for number, (name, offset) in enumerate(zip(names, _offsets(len(names)), strict=True)):
        own, colour, shape = rows[rows[series_by] == name], f"C{number}", marker(number)
        x = own["number"] if is_number else own["value"].map(places) + offset
        sizes = 25 + 150 * own["n"] / rows["n"].max()
        axes.scatter(
            x, own["observed"], sizes, "none", marker=shape, edgecolors=colour, alpha=0.7, clip_on=False
        )
        if is_number:
            axes.fill_between(x, own["low"], own["high"], color=colour, alpha=0.2, linewidth=0)
        else:
            axes.vlines(x, own["low"], own["high"], color=colour)
        line = "-" if is_number else "none"
        axes.plot(
            x, own["predicted"], marker=shape, linestyle=line, color=colour, markersize=4, clip_on=False
        )
    if not is_number:
        name_ticks(axes, np.arange(len(places)), list(places), inches)
        axes.set_xlim(-0.5, len(places) - 0.5)
    elif rows["number"].min() >= 0 and rows["number"].max() > SKEWED_FROM * rows["number"].median() > 0:
        axes.set_xscale("symlog", linthresh=rows["number"][rows["number"] > 0].min(), linscale=0.3)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=rows["feature"].iloc[0], ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def effects(axes: Axes, rows: pd.DataFrame) -> None:
    """A series for each form; or, for an interaction, a panel for each form and a series for each second value."""
    figure, forms, by = figure_of(axes), list(rows["form"].unique()), rows["by_feature"].dropna()
    series_by = "by_value" if len(by) else "form"
    names, panels = list(rows[series_by].unique()), series_of(rows, "form") if len(by) else [("", rows)]
    across = 1 if is_narrow(axes) else min(len(panels), 3)
    axes.remove()
    # Each value's name needs a line's height, even when it stands upright.
    if rows["number"].isna().any():
        figure.set_figwidth(max(figure.get_figwidth(), across * (0.6 + 0.16 * rows["value"].nunique())))
    down = -(-len(panels) // across)
    for place, (form, own) in enumerate(panels):
        panel = figure.add_subplot(down, across, place + 1)
        _effect_panel(panel, own, series_by, names, figure.get_figwidth() / across)
        panel.set_title(form if len(panels) > 1 else "", fontsize=10)
        if place % across == 0:
            panel.set_ylabel(f"Probability of {forms[0]}" if len(forms) == 1 else "Probability")
    keys = {
        name: Line2D([], [], marker=marker(number), color=f"C{number}", markersize=4)
        for number, name in enumerate(names)
    }
    observed = Line2D([], [], marker="o", linestyle="none", color=INK, markerfacecolor="none", markersize=8)
    labels = [f"{by.iloc[0]}: {name}" if len(by) else f"{name}, predicted" for name in names]
    figure.set_figheight(0.8 + 2.8 * down)
    legend_above(figure, [*keys.values(), observed], [*labels, "raw share"])
