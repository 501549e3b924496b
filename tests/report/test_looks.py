"""One crowded page, as a phone, a desktop and a printer show it."""

import base64
import re
import shutil
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import refvar
from helpers import add_corpus, simulated_mentions
from refvar.report.figure_style import COLOURS, NARROW, WIDE
from refvar.report.figures import category_frequency, drawn, effects, forest, form_shares

PHONE, DESKTOP = 390, 1200
# An A4 page within margins of 2 cm.
PAPER = 640
SOURCES = [f"corpus_{number}" for number in range(12)]
TEMPLATE = """{% extends "refvar/base.html" %}
{% macro columns(count) %}SELECT {% for n in range(count) %}12345.678 AS column_{{ n }}, {% endfor %}{% endmacro %}
{% block content %}
<p>{% for n in range(30) %}{{ "i" * n }} {{ 0.00001 | number }} {% endfor %}</p>
{{ table("SELECT 'Table 5: forest' AS figure, 0.00001 AS printed, 0.1 AS computed, 0.1 AS low, 0.1 AS high,
  'within the spread' AS verdict, repeat('Why it differs. ', 9) AS note", name="verdicts") }}
<p id="values">{{ value("SELECT 1.23456") | number(2) }} ({{ value("SELECT NULL") }})</p>
{{ table("SELECT 1.23456 AS decimal, NULL AS missing", digits=2, name="rounded") }}
{{ table("SELECT $a AS role, $b AS form, * FROM (" ~ columns(8) ~ ")", a="subject", b="name", name="labelled") }}
{{ table("SELECT repeat('a', 30) AS role, repeat('b', 30) AS form, 1.5 AS share", name="cramped") }}
{{ table(columns(2), name="two") }}
{{ table(columns(8), name="eight") }}
{{ table(columns(30), name="thirty") }}
<table id="own"><tr>{% for n in range(8) %}<td>12345.6789</td>{% endfor %}</tr></table>
{{ explain_table("explain:mine") }}
{{ figure("form_shares", sources=sources, name="shares") }}
{{ figure("category_frequency", sources=sources, name="lines") }}
{{ figure("diffusion_matrix", source="wsj_human") }}
{{ figure("forest", run="explain:mine") }}
{{ figure("effects", run="explain:mine", feature="grammatical_role") }}
{{ explorer("wsj") }}
{% endblock %}
"""
BROKEN_NUMBERS = r"""() => {
  const [walker, broken] = [document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) {
    for (const found of walker.currentNode.data.matchAll(/\d[\d.,]*(e-\d+)?%?/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, found.index);
      range.setEnd(walker.currentNode, found.index + found[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(found[0]);
    }
  }
  return broken;
}"""
CELLS_BEYOND = (
    """(cells, edge) => cells.filter((cell) => cell.getBoundingClientRect().right > edge + 1).length"""
)


@pytest.fixture(scope="module")
def report(tallies_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("looks")
    (folder / "page.html").write_text(TEMPLATE)
    with refvar.connect(shutil.copy(tallies_file, folder / "a.duckdb")) as database:
        for number, source in enumerate(SOURCES):
            add_corpus(database, source, [{"label": "name", "n": number + 1}, {"label": "pronoun", "n": 5}])
        database.load(simulated_mentions(200), "mine")
        database.explain("mine", formula="pronoun ~ grammatical_role")
        return database.report(*SOURCES, template=folder / "page.html", out=folder / "out")


@pytest.fixture(scope="module")
def shown(browser, report):
    page = browser.new_page()

    def at(width, media="screen"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="screen")
        page.goto(report.as_uri())
        page.emulate_media(media=media)
        return page

    return at


@pytest.mark.parametrize("width", [320, PHONE, DESKTOP])
def test_no_number_is_broken_and_the_page_fits(shown, width):
    page = shown(width)
    assert page.evaluate(BROKEN_NUMBERS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("width", [PHONE, 620, DESKTOP])
def test_the_text_of_figures_can_be_read(shown, width):
    images = shown(width).eval_on_selector_all("img", "all => all.map((i) => [i.currentSrc, i.width])")
    assert len(images) == 5
    for address, pixels in images:
        svg = base64.b64decode(address.partition(",")[2]).decode()
        # matplotlib scales letters that are 100 points high.
        smallest = 100 * min(map(float, re.findall(r"scale\(([\d.]+) -\1\)", svg)))
        assert smallest * pixels / float(re.search(r'width="([\d.]+)pt"', svg)[1]) >= 11
        assert pixels < width


def test_a_phone_shows_verdicts_and_names_the_columns_that_it_hides(shown):
    page = shown(PHONE)
    assert page.eval_on_selector_all("#verdicts td", CELLS_BEYOND, PHONE) == 0
    label = page.eval_on_selector("#verdicts .verdict", "cell => getComputedStyle(cell, '::before').content")
    assert "verdict" in label
    assert re.fullmatch(r"Scroll sideways for column \d, .*column 7 →", page.inner_text("#eight .cue"))
    assert page.is_visible(".cue:has(+ .scroll #own)")
    assert not page.is_visible("#two .cue") and not page.is_visible("#verdicts .cue")
    page.set_viewport_size({"width": DESKTOP, "height": 800})
    page.wait_for_selector("#eight .cue", state="hidden")
    assert page.is_visible("#verdicts th") and page.is_visible("#thirty .cue")


def test_a_table_that_scrolls_keeps_its_row_labels(shown):
    page = shown(PHONE)
    edges = "cells => cells.map((cell) => cell.getBoundingClientRect().left)"
    before = page.eval_on_selector_all("#labelled td", edges)
    page.eval_on_selector("#labelled .scroll", "box => box.scrollLeft = 9999")
    after = page.eval_on_selector_all("#labelled td", edges)
    assert after[:2] == pytest.approx(before[:2], abs=1) and after[1] < after[-1] < PHONE < before[-1]
    assert page.eval_on_selector_all("#cramped td", CELLS_BEYOND, PHONE) == 0


def test_a_decimal_is_rounded_and_null_is_blank(shown):
    page = shown(DESKTOP)
    assert page.inner_text("#values") == "1.23 ()"
    assert page.locator("#rounded td").all_inner_texts() == ["1.23", ""]


def test_print_keeps_every_column_and_the_bars(shown):
    page = shown(PAPER, "print")
    assert page.eval_on_selector_all("td, th, img", CELLS_BEYOND, PAPER) == 0
    assert page.is_visible("#eight th") and page.locator("#thirty td:visible").count() == 30
    # A printer leaves backgrounds out.
    page.add_style_tag(content="* { background: none !important } .bar i { display: none }")
    bar = page.locator(".bar").first
    drawn_bar = bar.screenshot()
    page.add_style_tag(content=".bar span { visibility: hidden }")
    assert bar.screenshot() != drawn_bar


def cielab(colour):
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    xyz = to_xyz @ linear / to_xyz.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize(("name", "paint"), [("shares", "fill"), ("lines", "stroke")])
def test_twelve_sources_have_twelve_colours_far_apart(report, name, paint):
    legend = (report.parent / "figures" / f"{name}.svg").read_text().partition('id="legend_1"')[2]
    # SVG's default fill is black, so matplotlib does not name it.
    colours = {*re.findall(rf"{paint}: (#\w{{6}})", legend), "#000000"}
    assert len(colours) == len(SOURCES)
    assert min(np.linalg.norm(cielab(a) - cielab(b)) for a, b in combinations([*colours, "white"], 2)) > 17


def test_further_sources_differ_by_marker_or_hatching(caplog):
    def keys(draw, count):
        rows = pd.DataFrame({"series": [f"s{n}" for n in range(count)], "form": "name", "p": 1.0})
        found = []

        def recorded(axes, rows):
            draw(axes, rows)
            found.extend(axes.figure.legends[0].legend_handles)

        drawn(recorded, rows.assign(log2_rank=0, log2_n=1), endings=[])
        return found

    count = len(COLOURS) + 3
    assert len({(key.get_color(), key.get_marker()) for key in keys(category_frequency, count)}) == count
    assert len({(key.get_facecolor(), key.get_hatch()) for key in keys(form_shares, count)}) == count
    assert not caplog.messages
    keys(form_shares, 49)
    assert caplog.messages == ["A figure has 49 series, and only 48 can look different. Split it."]


def figure_from(draw, rows, inches=NARROW):
    figures = []
    drawn(lambda axes, rows: figures.append(axes.figure) or draw(axes, rows), rows, inches, endings=[])
    figures[0].draw_without_rendering()
    return figures[0]


def odds(forms, low=0.5, high=2, note=None):
    return pd.DataFrame(
        {"choice": f"{form} vs. others", "form": form, "term": term, "note": note if term != "b" else None}
        | ({} if note and term != "b" else {"odds_ratio": 1.0, "odds_low": low, "odds_high": high})
        for form in forms
        for term in ("grammatical role: subject by previous form: description", "b", "c")
    )


def assert_apart(texts):
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in combinations(texts, 2))


@pytest.mark.parametrize("inches", [NARROW, WIDE])
@pytest.mark.parametrize(
    ("low", "high"), [(0.95, 1.1), (0.5, 1), (0.3, 9), (0.2, 70), (0.002, 900), (1e-9, 1e12)]
)
def test_a_forest_plot_has_three_labelled_ticks(low, high, inches):
    [axes] = figure_from(forest, odds(["name"], low, high), inches).axes
    labels = axes.get_xticklabels()
    assert len(labels) >= 3 and "1" in [label.get_text() for label in labels]
    assert_apart(labels)


def test_notes_on_terms_do_not_overlap():
    rows = pd.concat([odds(["name", "zero"], note="separated"), odds(["pronoun"], note="aliased")])
    [axes] = figure_from(forest, rows).axes
    assert (
        " ".join(axes.get_yticklabels()[2].get_text().split())
        == "c (separated for name, zero; aliased for pronoun)"
    )
    assert_apart([*axes.get_yticklabels(), *axes.texts])


def test_a_form_looks_the_same_in_every_figure():
    def looks(draw, forms):
        shares = {
            "feature": "f",
            "value": "v",
            "predicted": 0.5,
            "low": 0,
            "high": 1,
            "observed": 0.5,
            "n": 1,
        }
        rows = odds(forms).assign(**shares, number=np.nan, by_feature=None)
        keys = figure_from(draw, rows).legends[0].legend_handles
        return {form: (key.get_color(), key.get_marker()) for form, key in zip(forms, keys, strict=False)}

    every = looks(effects, ["description", "lexical", "name", "pronoun", "zero"])
    assert len(set(every.values())) == 5
    for draw, forms in product(
        [effects, forest], [["pronoun"], ["zero", "lexical"], ["name", "description"]]
    ):
        assert looks(draw, forms).items() <= every.items()
