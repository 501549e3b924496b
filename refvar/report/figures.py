"""The standard figures. Each draws the rows of the query with its name in sql/queries/report/figures/."""

import io
import math
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter
from scipy.ndimage import gaussian_filter1d

from refvar.maths.pairs import Spread
from refvar.report.figure_style import (
    COLOURS,
    HATCHES,
    INK,
    MARKERS,
    NARROW,
    SMALL_TEXT,
    STYLE,
    WIDE,
    figure_of,
    fonts,
    form_numbers,
    hatch,
    is_narrow,
    legend_above,
    marker,
    name_ticks,
    plain_font_warning,
    series_of,
    warn_if_alike,
    without_messages,
    wrapped,
)

INCHES_A_ROW = 0.24
MAX_NAMED_MEMBERS = 50
# A number's axis is stretched at the low end if its top is this many times its middle.
SKEWED_FROM = 6

JSD_LABEL = "Jensen-Shannon divergence (bits)"
# The room for a label such as 100% above a bar, and for one such as (1,234) in a cell.
INCHES_A_BAR, INCHES_A_CELL = 0.3, 0.48


def _offsets(count: int) -> np.ndarray:
    """Sets the series apart, around their place on the axis."""
    return (np.arange(count) - (count - 1) / 2) * min(0.25, 0.7 / count)


def _odds_ticks(low: float, high: float, room: int) -> list[float]:
    """Round ratios, 1 among them: as many as there is room for, and at least three."""
    powers = np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    candidates = [10.0 ** powers[powers % step == 0] for step in range(len(powers) // 2, 0, -1)]
    candidates += [np.outer(10.0**powers, multiples).ravel() for multiples in ((1, 3), (1, 2, 5))]
    candidates.append(MaxNLocator(room, steps=[1, 2, 5], min_n_ticks=3).tick_values(low, high))
    enough = [inside for ticks in candidates if len(inside := ticks[(low <= ticks) & (ticks <= high)]) >= 3]
    return list(max((ticks for ticks in enough[:-1] if len(ticks) <= room), key=len, default=enough[0]))


def _with_notes(term: str, rows: pd.DataFrame) -> str:
    """Says why a term has no mark. Inside the plot, such a note would lie on other marks and notes."""
    lacking = rows[(rows["term"] == term) & rows["odds_ratio"].isna() & rows["note"].notna()]
    notes = (
        note if len(own) == rows["choice"].nunique() else f"{note} for {', '.join(own['form'])}"
        for note, own in series_of(lacking, "note")
    )
    return f"{term} ({'; '.join(notes)})" if len(lacking) else term


def forest(axes: Axes, rows: pd.DataFrame) -> None:
    places = {term: place for place, term in enumerate(rows["term"].unique())}
    series, marks, looks = series_of(rows, "choice"), [], form_numbers(list(rows["form"].unique()))
    for (_, own), number, offset in zip(series, looks, _offsets(len(series)), strict=True):
        y, colour = own["term"].map(places) + offset, f"C{number}"
        axes.hlines(y, own["odds_low"], own["odds_high"], color=colour)
        marks += axes.plot(own["odds_ratio"], y, marker(number), color=colour, markersize=4.5)
    axes.axvline(1, color=INK, linewidth=0.8, linestyle=":")
    gap = "\n" if is_narrow(axes) else " "
    axes.set(xscale="log", xlabel=f"Odds ratio,{gap}with its 95% interval", ylim=(len(places) - 0.4, -0.6))
    low, high = axes.get_xlim()
    axes.set_xticks(_odds_ticks(low, high, 4 if is_narrow(axes) else 7))
    axes.tick_params("x", labelsize=SMALL_TEXT)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure = figure_of(axes)
    terms = [wrapped(_with_notes(term, rows), figure.get_figwidth() * 0.45) for term in places]
    axes.set_yticks(list(places.values()), terms, fontsize=SMALL_TEXT)
    lines = max(term.count("\n") for term in terms) + 1
    figure.set_figheight(1.4 + INCHES_A_ROW * len(places) * max(1, 0.7 * len(series), 0.7 * lines))
    legend_above(figure, marks, [name for name, _ in series])


def _effect_panel(
    axes: Axes, rows: pd.DataFrame, series_by: str, names: dict[str, int], inches: float
) -> None:
    places = {value: place for place, value in enumerate(rows["value"].unique())}
    is_number = rows["number"].notna().all()
    for (name, number), offset in zip(names.items(), _offsets(len(names)), strict=True):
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
    values, panels = list(rows[series_by].unique()), series_of(rows, "form") if len(by) else [("", rows)]
    names = dict(zip(values, range(len(values)) if len(by) else form_numbers(values), strict=True))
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
        for name, number in names.items()
    }
    observed = Line2D([], [], marker="o", linestyle="none", color=INK, markerfacecolor="none", markersize=8)
    labels = [f"{by.iloc[0]}: {name}" if len(by) else f"{name}, predicted" for name in names]
    figure.set_figheight(0.8 + 2.8 * down)
    legend_above(figure, [*keys.values(), observed], [*labels, "raw share"])


def members(axes: Axes, rows: pd.DataFrame) -> None:
    """A panel for each form and effect, with the members in the order of the first."""
    figure, places = figure_of(axes), {member: place for place, member in enumerate(rows["member"].unique())}
    forms = series_of(rows, "form")
    panels = [
        (f"{form}: {effect}" if forms[1:] else effect, own, number)
        for (form, of_form), number in zip(forms, form_numbers([form for form, _ in forms]), strict=True)
        for effect, own in series_of(of_form, "effect")
    ]
    across, is_named = min(len(panels), 1 if is_narrow(axes) else 4), len(places) <= MAX_NAMED_MEMBERS
    down = -(-len(panels) // across)
    axes.remove()
    for place, (title, own, number) in enumerate(panels):
        panel, y = figure.add_subplot(down, across, place + 1), own["member"].map(places)
        panel.hlines(y, own["low"], own["high"], color=f"C{number}", alpha=0.5, linewidth=1)
        panel.plot(own["estimate"], y, marker(number), color=f"C{number}", markersize=3)
        panel.axvline(0, color=INK, linewidth=0.8, linestyle=":")
        names = [name[-20:] for name in places] if is_named and place % across == 0 else []
        panel.set_yticks(range(len(names)), names, fontsize=SMALL_TEXT)
        panel.set_title(wrapped(title, (figure.get_figwidth() - 1) / across), fontsize=SMALL_TEXT)
        panel.set_ylim(-1, len(places))
    figure.supxlabel("Departure in log-odds, with its 95% interval", fontsize=10)
    figure.set_figheight(0.4 + down * (0.9 + (0.15 * len(places) if is_named else 3)))


def _rank_lines(axes: Axes, rows: pd.DataFrame, y: str, x_label: str, y_label: str) -> None:
    series = series_of(rows, "series")
    warn_if_alike(len(series), math.lcm(len(COLOURS), len(MARKERS)))
    lines = [
        axes.plot(points["log2_rank"], points[y], marker=marker(number), markersize=3)[0]
        for number, (_, points) in enumerate(series)
    ]
    axes.set(xlabel=wrapped(x_label, figure_of(axes).get_figwidth()), ylabel=y_label)
    legend_above(figure_of(axes), lines, [name for name, _ in series], markerscale=2)


def category_frequency(axes: Axes, rows: pd.DataFrame) -> None:
    _rank_lines(axes, rows, "log2_n", "log2 of the category's rank by frequency", "log2 of its count")


def entropy_by_rank(axes: Axes, rows: pd.DataFrame) -> None:
    _rank_lines(axes, rows, "entropy", "log2 of the category's rank by entropy", "Entropy (bits)")


def split_scores(axes: Axes, rows: pd.DataFrame) -> None:
    for _, split in series_of(rows, "split"):
        axes.plot(
            split["predictor"],
            split["jsd"],
            color=COLOURS[0],
            alpha=0.4,
            linewidth=1,
            marker="o",
            markersize=3,
        )
    predictors = rows["predictor"].unique()
    name_ticks(axes, np.arange(len(predictors)), predictors)
    axes.set(ylabel=JSD_LABEL, xmargin=0.1)


def divergence_spread(axes: Axes, rows: pd.DataFrame) -> None:
    """A split violin, with a box for each half."""
    edges = np.linspace(0, 1, 201)
    for side, colour, (name, points) in zip((-1, 1), COLOURS, series_of(rows, "item"), strict=False):
        spread = Spread(points["jsd"].to_numpy(), points["weight"].to_numpy())
        density = gaussian_filter1d(
            np.histogram(spread.values, edges, weights=spread.weights / spread.size)[0], 5
        )
        density *= 4 / density.max()
        inside = edges[:-1] <= spread.values.max()
        middles = (edges[:-1] + 0.0025)[inside]
        axes.fill_betweenx(
            middles, 0, side * density[inside], color=colour, alpha=0.6, linewidth=0, label=name
        )
        low, q1, median, q3, high = (spread.quantile(share) for share in (0.025, 0.25, 0.5, 0.75, 0.975))
        axes.bxp(
            [{"whislo": low, "q1": q1, "med": median, "q3": q3, "whishi": high, "mean": spread.mean}],
            positions=[side * 0.4],
            widths=0.45,
            showfliers=False,
            showmeans=True,
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": "white"},
            medianprops={"color": INK},
            meanprops={"marker": "o", "markerfacecolor": INK, "markeredgecolor": INK, "markersize": 4},
        )
    reach = max(map(abs, axes.get_xlim()))
    axes.set(
        xlim=(-reach, reach),
        xticks=[],
        xlabel="Density, scaled to equal width",
        ylabel=JSD_LABEL,
        ylim=(0, None),
    )
    axes.legend()


def form_shares(axes: Axes, rows: pd.DataFrame) -> None:
    """The bars lie on their sides if there are too many to label side by side."""
    figure, series, forms = figure_of(axes), series_of(rows, "series"), rows["form"].unique()
    warn_if_alike(len(series), len(COLOURS) * len(HATCHES))
    is_upright = len(rows) * INCHES_A_BAR <= 0.8 * (figure.get_figwidth() - 0.8)
    places, width, groups = np.arange(len(forms)), 0.8 / len(series), []
    for number, (_, shares) in enumerate(series):
        bars = (axes.bar if is_upright else axes.barh)(
            places + (number + 0.5) * width - 0.4,
            shares["p"],
            width,
            hatch=hatch(number),
            edgecolor="white",
            linewidth=0,
        )
        axes.bar_label(bars, fmt="{:.0%}", fontsize=SMALL_TEXT, padding=2)
        groups.append(bars)
    if is_upright:
        name_ticks(axes, places, forms)
    else:
        axes.set_yticks(places, [wrapped(form, 1.4) for form in forms])
        axes.set(ylim=(len(forms) - 0.5, -0.5), xmargin=0.15)
        figure.set_figheight(1 + 0.2 * len(rows))
    share_axis = axes.yaxis if is_upright else axes.xaxis
    share_axis.set_major_formatter(PercentFormatter(1, decimals=0))
    share_axis.set_label_text("Share of forms")
    legend_above(figure, [bars[0] for bars in groups], [name for name, _ in series])


def diffusion_matrix(axes: Axes, rows: pd.DataFrame) -> None:
    forms = rows["form"].unique()
    p, n = (rows[column].to_numpy().reshape(len(forms), -1).T for column in ("p", "n"))
    figure, text_size = figure_of(axes), SMALL_TEXT if len(forms) > 5 or is_narrow(axes) else 10
    figure.set_size_inches(
        max(figure.get_figwidth(), 1.5 + INCHES_A_CELL * len(forms)), max(3.6, 0.55 * len(forms))
    )
    axes.pcolormesh(p, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(p):
        label = f"{share:.0%}\n({n[row, column]:,})"
        axes.text(
            column + 0.5,
            row + 0.5,
            label,
            ha="center",
            va="center",
            color="white" if share > 0.55 else INK,
            fontsize=text_size,
        )
    name_ticks(axes, np.arange(len(forms)) + 0.5, forms, figure.get_figwidth() - 1)
    axes.set_yticks(np.arange(len(forms)) + 0.5, [wrapped(form, 1.4) for form in forms])
    axes.set(xlabel="Form in the corpus", ylabel="Form in the answer", frame_on=False)
    axes.invert_yaxis()


def _bars(axes: Axes, rows: pd.DataFrame, y_label: str) -> None:
    errors = [rows["value"] - rows["low"], rows["high"] - rows["value"]]
    bars = axes.bar(
        rows["item"], rows["value"], 0.55, yerr=np.abs(errors), capsize=5, color=COLOURS[: len(rows)]
    )
    axes.bar_label(bars, fmt="{:.3f}", padding=3)
    name_ticks(axes, np.arange(len(rows)), list(rows["item"]))
    axes.set(ylabel=y_label, ymargin=0.12)


def source_divergences(axes: Axes, rows: pd.DataFrame) -> None:
    _bars(axes, rows, "Mean JSD by category (bits)")


def description_shares(axes: Axes, rows: pd.DataFrame) -> None:
    _bars(axes, rows, "Share of descriptions")


def size_curve(axes: Axes, rows: pd.DataFrame) -> None:
    axes.plot(
        rows["size"], rows["jsd"], marker="o", markersize=3, label="against the distribution sampled from"
    )
    axes.plot(rows["size"], rows["held_out_jsd"], marker="o", markersize=3, label="against a held-out half")
    axes.set(xscale="log", xlabel=f"Number of {rows['unit'].iloc[0]}", ylabel=JSD_LABEL, ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    is_short = rows["size"].max() < 10 * rows["size"].min()
    axes.xaxis.set_minor_formatter("{x:,g}" if is_short else NullFormatter())
    legend_above(figure_of(axes), *axes.get_legend_handles_labels())


def scores(axes: Axes, rows: pd.DataFrame) -> None:
    figure, runs = figure_of(axes), {run: place for place, run in enumerate(rows["run"].unique())}
    systems, lines = series_of(rows[rows["kind"] == "system"], "series"), []
    for number, ((_, own), offset) in enumerate(zip(systems, _offsets(len(systems) or 1) / 2, strict=False)):
        x = own["run"].map(runs) + offset
        axes.vlines(x, own["low"], own["high"], color=f"C{number}", alpha=0.5)
        lines += axes.plot(x, own["jsd"], marker=marker(number), color=f"C{number}", markersize=4)
    best = rows[rows["kind"] != "system"]
    lines += axes.plot(best["run"].map(runs), best["jsd"], ":_", color=INK, markersize=12)
    # A year of weekly runs has too many names for the axis. The last run keeps its own.
    named = list(runs)[:: -math.ceil(len(runs) / (2 * figure.get_figwidth()))]
    name_ticks(axes, np.array([runs[run] for run in named]), named, figure.get_figwidth() - 1.5)
    axes.set(xlim=(-0.5, len(runs) - 0.5), ylim=(0, None), ylabel=JSD_LABEL)
    axes.set_xlabel("Run" if rows["is_comparable"].all() else "Run (*: on other or fewer data)")
    legend_above(figure, lines, [*(name for name, _ in systems), "best baseline"])


FIGURES: dict[str, Callable[[Axes, pd.DataFrame], None]] = {
    draw.__name__: draw
    for draw in (
        category_frequency,
        entropy_by_rank,
        split_scores,
        divergence_spread,
        form_shares,
        diffusion_matrix,
        source_divergences,
        description_shares,
        size_curve,
        forest,
        effects,
        members,
        scores,
    )
}


def drawn(
    draw: Callable[[Axes, pd.DataFrame], None],
    rows: pd.DataFrame,
    inches: float = WIDE,
    endings: Sequence[str] = ("svg", "pdf"),
) -> dict[str, bytes]:
    """The figure's files, with no date in them, so the same rows give the same bytes."""
    files = {}
    with matplotlib.rc_context(STYLE | fonts()), plain_font_warning():  # type: ignore[arg-type]
        figure = Figure(figsize=(inches, 3.6), layout="constrained")
        draw(figure.add_subplot(), rows)
        for ending in endings:
            buffer, date = io.BytesIO(), "Date" if ending == "svg" else "CreationDate"
            figure.savefig(buffer, format=ending, metadata={date: None, "Creator": "refvar"})
            files[ending] = buffer.getvalue()
            # Laying out takes longer than drawing, and the next file can use the same layout.
            figure.set_layout_engine("none")
    return files


@dataclass(frozen=True)
class Picture:
    """An SVG as a page embeds it, with its width in CSS pixels."""

    base64: str
    width: int

    @classmethod
    def of(cls, svg: bytes) -> "Picture":
        points = re.findall(rb'<svg [^>]*?width="([\d.]+)pt"', svg)[0]
        return cls(b64encode(svg).decode(), round(float(points) * 96 / 72))


def for_a_phone(draw: Callable[[Axes, pd.DataFrame], None], rows: pd.DataFrame) -> Picture:
    """The figure laid out anew, since shrinking it would shrink its text."""
    # Whatever there is to warn of was said of the wide figure.
    with without_messages():
        return Picture.of(drawn(draw, rows, NARROW, ["svg"])["svg"])
