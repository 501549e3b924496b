import pytest
from stories import story

import refvar
from conllu_text import INES, SHE, document, sentence

RAIN = sentence("1 <b>Rain</b> NOUN _ 2 nsubj _", "2 fell VERB _ 0 root _")


@pytest.fixture
def parsed(empty_db, tmp_path):
    (tmp_path / "a.conllu").write_text(document("d", INES + RAIN + RAIN + SHE))
    empty_db.load(tmp_path / "a.conllu", name="parsed")
    return empty_db


def test_a_table_has_counts_percentages_and_totals(empty_db):
    empty_db.load(story(), name="story")
    found = empty_db.table("story", by="grammatical_role")
    assert found["pronoun"].tolist() == [1, 3, 4] and found["total"].tolist() == [4, 7, 11]
    assert found["pronoun_percent"].tolist() == pytest.approx([25, 300 / 7, 400 / 11])
    by_two = empty_db.table("story", by="document, least(clause, 2) AS early")
    assert by_two["total"].tolist() == [2, 7, 9, 1, 1, 2, 11]
    assert by_two["early"].tolist()[:2] == ["1", "2"]


@pytest.mark.parametrize(
    ("context", "passage"),
    [
        (0, "{Ines} left … [[She]] sang"),
        (1, "{Ines} left … <b>Rain</b> fell [[She]] sang"),
        (2, "{Ines} left <b>Rain</b> fell <b>Rain</b> fell [[She]] sang"),
    ],
)
def test_a_mention_is_shown_with_its_antecedent(parsed, context, passage):
    found = parsed.show("parsed", where="form = 'pronoun'", context=context)
    assert found[["antecedent", "passage"]].to_numpy().tolist() == [["Ines", passage]]


def test_a_chain_is_shown_in_its_text(parsed):
    assert "[[Ines]] left … [[She]] sang" in parsed.show("parsed", entity="ines", context=0).attrs["text"]
    with pytest.raises(refvar.RefvarError, match="Nearest: Ines"):
        parsed.show("parsed", entity="Inez")


def test_a_zero_has_a_mark_and_its_gloss(empty_db, shared_data):
    empty_db.load(shared_data / "multicast" / "mandarin", name="tales")
    empty_db.add_features("z", forms="zero, pronoun, lexical = name + description")
    passages = empty_db.show("tales", where="form = 'zero'", features="z")["passage"]
    assert passages.str.contains(r"\[\[∅ \(.+\)\]\]").all()


def test_an_answer_is_shown_in_its_gap(full_db):
    found = full_db.show("wsj_human", where="form = 'pronoun'", limit=3)
    assert found.attrs["found"] == 3484
    assert all(f"[[{row.text}]]" in row.passage and len(row.passage) > 100 for row in found.itertuples())


def test_the_commands_print(cli):
    story().to_csv("story.csv", index=False)
    cli("load", "story.csv", "--name", "story")
    assert "42.9" in cli("table", "story", "--by", "grammatical_role")[1]
    code, shown, said = cli("show", "story", "--where", "form = 'pronoun'", "--limit", "1")
    assert code == 0 and "{Anna} … [[She]]" in shown and "1 of 4" in said


def test_the_page_highlights_and_keeps_text_as_text(parsed, browser, tmp_path):
    parsed.show("parsed", where="form = 'pronoun'", out=tmp_path / "show.html")
    page = browser.new_page(viewport={"width": 360, "height": 600})
    page.goto((tmp_path / "show.html").as_uri())
    assert page.locator(".passage mark").all_inner_texts() == ["She"]
    assert page.locator(".passage u").all_inner_texts() == ["Ines"]
    assert "<b>Rain</b> fell" in page.inner_text(".passage") and not page.locator(".passage b").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
