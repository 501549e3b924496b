import pandas as pd
import pytest
from stories import story

import refvar
from conllu_text import document
from helpers import rows

BY_SPEAKER = "SELECT DISTINCT speaker, extra['age'], extra['speaker_gender'] FROM choices ORDER BY 1"


@pytest.mark.parametrize(
    "sheet",
    [
        "speaker,age,gender\nkim,30.5,f\nlee,60,m\n",
        "Speakers\n\nSpeaker;Age;Gender\nKIM;30,5;f\n Lee ;60;m\n;;\n",
    ],
)
def test_a_sheet_is_joined_by_its_key(empty_db, tmp_path, sheet):
    (tmp_path / "people.csv").write_text(sheet)
    empty_db.load(story(), name="story", join=[f"{tmp_path}/people.csv:speaker"])
    assert rows(empty_db, BY_SPEAKER) == [("kim", "30.5", "f"), ("lee", "60", "m")]
    assert empty_db.table("story", by="speaker", where="age > 40")["total"].tolist() == [2, 2]


def test_a_sheet_of_the_same_workbook(empty_db, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        story().to_excel(book, sheet_name="tokens", index=False)
        pd.DataFrame({"id": ["kim", "lee"], "age": [30, 60]}).to_excel(book, sheet_name="people", index=False)
    empty_db.load(tmp_path / "book.xlsx", name="story", sheet="tokens", join=["people:speaker=id"])
    assert rows(empty_db, BY_SPEAKER) == [("kim", "30", None), ("lee", "60", None)]


def test_a_missing_key_is_named(empty_db, tmp_path, caplog):
    (tmp_path / "people.csv").write_text("speaker,age\nkim,30\n")
    empty_db.load(story(), name="story", join=[f"{tmp_path}/people.csv:speaker"])
    assert "no row for the speaker lee" in caplog.text
    assert rows(empty_db, BY_SPEAKER) == [("kim", "30", None), ("lee", None, None)]


@pytest.mark.parametrize(
    ("sheet", "key", "message"),
    [
        ("speaker,age\nkim,30\nKim,31\n", "speaker", "'Kim' is there twice"),
        ("speaker,age\nzed,30\n", "speaker", "none of its rows"),
        ("speaker,age\nkim,30\n", "speakr", "speaker"),
        ("who,age\nkim,30\n", "speaker", "speaker"),
    ],
)
def test_a_bad_sheet_loads_nothing(empty_db, tmp_path, sheet, key, message):
    (tmp_path / "people.csv").write_text(sheet)
    with pytest.raises(refvar.RefvarError, match=message):
        empty_db.load(story(), name="story", join=[f"{tmp_path}/people.csv:{key}"])
    assert not rows(empty_db, "FROM mentions")


def test_a_corpus_takes_a_sheet(empty_db, tmp_path):
    (tmp_path / "a.conllu").write_text(document("d1") + document("d2"))
    (tmp_path / "years.csv").write_text("document,year\nd1,1900\nd2,2000\n")
    empty_db.load(tmp_path / "a.conllu", name="parsed", join=[f"{tmp_path}/years.csv:document"])
    assert empty_db.table("parsed", by="document", where="year > 1950")["document"][0] == "d2"


def test_a_sheets_document_must_match_too(empty_db, tmp_path):
    (tmp_path / "people.csv").write_text("document,speaker,age\na,kim,30\nb,kim,70\n")
    empty_db.load(story(), name="story", join=[f"{tmp_path}/people.csv:speaker"])
    ages = "SELECT DISTINCT document, age FROM choices WHERE speaker = 'kim' ORDER BY 1"
    assert rows(empty_db, ages) == [("a", 30), ("b", 70)]
