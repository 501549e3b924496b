"""The look that all figures share."""

import logging
import re
import textwrap
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

log = logging.getLogger("refvar")

# Six of Okabe and Ito's colours, and six more chosen to lie as far as possible from each other and from those,
# also for readers with red-green colour blindness.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#000000", "#770044", "#551199", "#77EE77", "#444400", "#CCCCCC"),
)
# There is one fewer of these than of the colours, so a colour that comes round again has another marker.
MARKERS = "osD^vP<X>p*"
# Each form's place among the colours and the markers, in every figure.
FORMS = ("pronoun", "name", "description", "zero", "demonstrative", "non_pronoun")
# Bars are hatched once the colours are used up.
HATCHES = ("", "////", "....", "xxxx")
# A figure's width in inches, on paper or a large screen and on a phone.
WIDE, NARROW = 6.4, 3.5
SMALL_TEXT = 9
INK = "#222222"
STYLE = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.hashsalt": "refvar",
    "pdf.fonttype": 42,
}
CHARACTERS_AN_INCH = 10.2
INCHES_A_LINE = 0.21
FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Nirmala UI",
)


def series_of(rows: pd.DataFrame, column: str) -> list[tuple[str, pd.DataFrame]]:
    return [(name, rows[rows[column] == name]) for name in rows[column].unique()]


def form_numbers(forms: Sequence[str]) -> list[int]:
    """Each form's colour and marker. Another form gets its own by its name, unless a form beside it has those."""
    numbers = {form: FORMS.index(form) for form in forms if form in FORMS}
    for form in sorted(set(forms) - set(FORMS)):
        first = len(FORMS) + zlib.crc32(form.encode()) % (len(COLOURS) - len(FORMS))
        numbers[form] = next(number for number in count(first) if number not in numbers.values())
    return [numbers[form] for form in forms]


def marker(series: int) -> str:
    return MARKERS[series % len(MARKERS)]


def hatch(series: int) -> str:
    return HATCHES[series // len(COLOURS) % len(HATCHES)]


def warn_if_alike(series: int, distinct: int) -> None:
    if series > distinct:
        log.warning("A figure has %d series, and only %d can look different. Split it.", series, distinct)


def is_narrow(axes: Axes) -> bool:
    return figure_of(axes).get_figwidth() < WIDE


def wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, int(inches * CHARACTERS_AN_INCH), break_on_hyphens=False)


def name_ticks(axes: Axes, places: np.ndarray, names: Sequence[str], inches: float | None = None) -> None:
    """Slants the names if they would not fit side by side in `inches`, by default the figure's width."""
    room = (inches or figure_of(axes).get_figwidth()) * CHARACTERS_AN_INCH
    if len(names) * max(map(len, names)) <= room:
        axes.set_xticks(places, names)
    else:
        slant = 35 if room / len(names) > 4 else 90
        axes.set_xticks(
            places,
            [wrapped(name, 2) for name in names],
            rotation=slant,
            ha="right",
            va="center" if slant == 90 else "top",
            rotation_mode="anchor",
        )


def legend_above(figure: Figure, keys: Sequence[Artist], names: Sequence[str], **options: float) -> None:
    """In as many columns as fit. The figure grows, so that a long legend does not squeeze the plot."""
    labels = [wrapped(name, figure.get_figwidth() - 0.5) for name in names]
    for columns in range(min(len(labels), 4), 0, -1):
        legend = figure.legend(
            keys, labels, loc="outside upper center", ncols=columns, columnspacing=1.2, **options
        )
        size = legend.get_window_extent()
        if columns == 1 or size.width < 0.97 * figure.bbox.width:
            break
        legend.remove()
    figure.set_figheight(figure.get_figheight() + max(0, size.height / figure.dpi - INCHES_A_LINE))


def fonts() -> dict[str, list[str]]:
    """matplotlib's own font, and then whichever of the others this machine has."""
    return {"font.family": ["DejaVu Sans", *(name for name in FALLBACK_FONTS if name in get_font_names())]}


@contextmanager
def plain_font_warning() -> Iterator[None]:
    """One message in place of matplotlib's warning for each missing letter."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    for warning in caught:
        if not re.search("missing from font|does not support", str(warning.message)):
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    if any("missing from font" in str(warning.message) for warning in caught):
        log.warning(
            "A figure shows some letters as boxes. Install a font that has them: %s.",
            ", ".join(FALLBACK_FONTS),
        )


@contextmanager
def without_messages() -> Iterator[None]:
    def refuse(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(refuse)
    try:
        yield
    finally:
        log.removeFilter(refuse)


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure
