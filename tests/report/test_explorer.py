"""The explorer in a browser, on a page that has none of the built-in style."""

import re

import pandas as pd
import pytest

import refvar
from refvar.report import explorer

BANDS = ["-10", "-2", "0.25", "0.5", "2", "10", "11-20", "100", "band 2", "band 10", "unknown"]
LONG_WORD = "unmistakable"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    words = [*[LONG_WORD] * 30, "Ines", *[LONG_WORD] * 30]
    sentence = "".join(
        f"{place}\t{word}\t_\tPROPN\t_\t_\t{int(place > 1)}\tdep\t_\t"
        f"{'Entity=(e1-person-1)' if word == 'Ines' else '_'}\n"
        for place, word in enumerate(words, 1)
    )
    header = "# newdoc id = {}\n# global.Entity = eid-etype-head-other\n# newpar\n"
    (folder / "a.conllu").write_text("".join(header.format(name) + f"{sentence}\n" * 2 for name in "ab"))
    (folder / "page.html").write_text('<a href="#end">End</a>{{ explorer("bands") }}{{ explorer("texts") }}')
    with refvar.connect(":memory:") as database, pytest.MonkeyPatch.context() as patch:
        patch.setattr(explorer, "MAX_EXAMPLES", 1)
        database.load(pd.DataFrame({"form": "name", "band": sorted(BANDS), "document": "a"}), "bands")
        database.load(folder / "a.conllu", "texts")
        database.add_features("own", "band, document")
        return database.report(template=folder / "page.html", out=folder / "out", features="own")


@pytest.fixture
def page(browser, report):
    with browser.new_page() as opened:
        opened.goto(report.as_uri())
        yield opened


def test_the_menus_and_the_numbers_agree_after_back_and_reload(page, tmp_path):
    def state():
        menus = page.eval_on_selector_all("[name=band]", "menus => menus.map((menu) => menu.value)")
        return (
            menus,
            page.locator("tr:has(td:text-is('name')) .number").first.inner_text(),
            page.inner_text(".chosen"),
        )

    assert state() == (["", ""], "11", "Counted over all categories.")
    page.select_option("[name=band]", "10")
    chosen = (["10", ""], "1", "Counted where band is 10.")
    assert state() == chosen
    (tmp_path / "other.html").write_text("Elsewhere")
    for _ in ("at the top", "after a link within the page"):
        page.goto((tmp_path / "other.html").as_uri())
        page.go_back()
        assert state() == chosen
        page.reload()
        assert state() == chosen
        page.click("a")
        page.wait_for_function("history.state")


def test_columns_have_headings_and_values_are_in_numeric_order(page):
    first = page.locator(".explorer").first
    assert first.locator("th").all_inner_texts() == ["form", "distribution", "count", "share", "95% interval"]
    assert first.locator("[name=band] option").all_inner_texts() == ["(any)", *BANDS]
    assert first.locator(".bar span").nth(1).bounding_box()["height"] > 10


def test_examples_are_cut_at_words(page):
    words = page.inner_text("li").split()
    assert words[0] == words[-3] == "…"
    assert set(words[1:-3]) == {LONG_WORD, "Ines"}


def test_text_without_spaces_is_cut_where_it_stands():
    assert explorer._opening("a " + "字" * 300) == "a " + "字" * 198 + " …"


def test_examples_beyond_the_cap_are_accounted_for(page):
    without_text, with_text = page.locator(".explorer").all()
    assert without_text.locator(".note").count() == 0
    shown = []
    for document in "ab":
        with_text.locator("[name=document]").select_option(document)
        shown.append(with_text.locator("li").count())
        assert "of name are left out here, because the page holds at most 1 " in with_text.inner_text()
    assert sorted(shown) == [0, 1]


def test_its_intervals_are_those_of_the_command(browser, db, tmp_path):
    (tmp_path / "page.html").write_text('{{ explorer(["wsj_human", "wsj"]) }}')
    db.add_features("roles", "grammatical_role")
    with browser.new_page() as page:
        page.goto(db.report(template=tmp_path / "page.html", out=tmp_path / "out", features="roles").as_uri())
        page.select_option("[name=grammatical_role]", "possessive")
        shown = [
            float(end)
            for end in re.findall(r"[\d.]+", " ".join(page.locator("td:last-child").all_inner_texts()))
        ]
        assert "take documents as the unit" in page.inner_text("body") and "lower bound" in page.inner_text(
            "body"
        )
    tables = [
        db.intervals(source, features="roles").query("grammatical_role == 'possessive'")
        for source in ("wsj_human", "wsj")
    ]
    assert shown == pytest.approx(100 * pd.concat(tables)[["low", "high"]].to_numpy().ravel(), abs=0.1)


def test_gum_is_credited_under_its_sentences(browser, empty_db, shared_data, tmp_path):
    empty_db.load(shared_data / "gum" / "GUM_academic_art.conllu", "mine")
    (tmp_path / "page.html").write_text('{{ explorer("mine") }}')
    with browser.new_page() as page:
        page.goto(empty_db.report(template=tmp_path / "page.html", out=tmp_path / "out").as_uri())
        assert "Quoted from GUM, by Amir Zeldes and the GUM annotators" in page.inner_text("ul + .credit")
