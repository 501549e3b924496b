import pandas as pd
import pytest
from stories import story

import refvar
from conllu_text import INES, SHE, document
from helpers import column, rows, value

STATE = "SELECT * EXCLUDE (extra) FROM choices ORDER BY mention"
PRONOUNS = "SELECT sum(n) FROM longitudinal_distribution WHERE form = 'pronoun'"


@pytest.fixture
def told(empty_db):
    empty_db.load(story(), name="story")
    return empty_db


def edit(database, path, changes, source="story", key="mention"):
    database.review(source, out=path)
    is_csv = path.suffix == ".csv"
    sheet = pd.read_csv(path, dtype=str) if is_csv else pd.read_excel(path, dtype=str)
    for (mention, name), typed in changes.items():
        sheet.loc[sheet[key] == mention, name] = typed
    sheet = sheet.iloc[::-1]
    sheet.to_csv(path, index=False, sep=";") if is_csv else sheet.to_excel(path, index=False)
    return database.review(source, read=path)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_corrected_corpus_is_as_if_it_had_been_loaded_so(told, tmp_path, ending):
    changes = {("m03", "form"): "Name", ("m02", "grammatical_role"): "subject", ("m08", "animacy"): "human"}
    edit(told, tmp_path / f"review.{ending}", changes)
    right = story()
    for (mention, name), typed in changes.items():
        right.loc[right["mention"] == mention, name] = typed.lower()
    with refvar.connect(":memory:") as fresh:
        fresh.load(right, name="story")
        assert rows(told, STATE) == rows(fresh, STATE)
        assert value(told, PRONOUNS) == value(fresh, PRONOUNS) == 3


def test_an_exclusion_and_a_code(told, tmp_path):
    edit(told, tmp_path / "review.csv", {("m03", "excluded"): "idiom", ("m05", "Contrast"): "yes"})
    assert value(told, "SELECT excluded FROM mentions WHERE mention = 'm03'") == "idiom"
    found = told.table("story", by="contrast")
    assert found[["contrast", "total"]].to_numpy().tolist()[:2] == [["yes", 1], ["unknown", 9]]


def test_corrections_survive_a_replacement_and_can_be_undone(told, tmp_path):
    before = rows(told, STATE)
    edit(told, tmp_path / "review.csv", {("m03", "form"): "name", ("m05", "contrast"): "yes"})
    corrected = rows(told, STATE)
    assert corrected != before
    told.load(story(), name="story", replace=True)
    assert rows(told, STATE) == corrected
    told.review("story", undo=True)
    assert rows(told, STATE) == before
    assert not rows(told, "FROM corrections") and value(told, PRONOUNS) == 4


def test_a_drop_keeps_them_unless_it_erases(told, tmp_path):
    edit(told, tmp_path / "review.csv", {("m03", "form"): "name"})
    for erase, pronouns in ((False, 3), (True, 4)):
        told.drop("story", erase=erase)
        told.load(story(), name="story")
        assert value(told, PRONOUNS) == pronouns


def test_one_that_no_longer_fits_is_reported_and_goes_to_no_other_mention(empty_db, tmp_path, caplog):
    corpus = tmp_path / "a.conllu"
    corpus.write_text(document("d"))
    empty_db.load(corpus, name="parsed")
    edit(empty_db, tmp_path / "review.csv", {("She", "grammatical_role"): "object"}, "parsed", "text")
    assert column(empty_db, "SELECT grammatical_role FROM choices ORDER BY position") == ["subject", "object"]
    corpus.write_text(document("d", INES + SHE.replace("sang", "wept") + SHE))
    empty_db.load(corpus, name="parsed", replace=True)
    assert "no longer fit" in caplog.text
    assert column(empty_db, "SELECT DISTINCT grammatical_role FROM choices") == ["subject"]
    assert column(empty_db, "SELECT is_applied FROM corrections") == [False]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({("m03", "form"): "pronuon"}, "unknown form 'pronuon'"),
        ({("m03", "grammatical_role"): "sujet"}, "unknown grammatical_role"),
        ({("m03", "text"): "Tom", ("m03", "form"): "name"}, "Sort whole rows"),
        ({("m03", "entity"): "eva"}, "only in the corpus's own files"),
        ({("m03", " "): "a code"}, "no heading"),
        ({("m03", "speaker"): "zed"}, "already has a column speaker"),
    ],
)
def test_a_bad_sheet_changes_nothing(told, tmp_path, changes, message):
    before = rows(told, STATE)
    with pytest.raises(refvar.RefvarError, match=message):
        edit(told, tmp_path / "review.csv", {("m01", "form"): "pronoun"} | changes)
    assert rows(told, STATE) == before


def test_an_old_sheet_does_not_undo_later_work(told, tmp_path):
    told.review("story", out=tmp_path / "old.csv")
    edit(told, tmp_path / "new.csv", {("m03", "form"): "name"})
    told.review("story", read=tmp_path / "old.csv")
    assert value(told, PRONOUNS) == 3


def test_two_coders_share_a_file_and_a_conflict_stops_the_read(told, tmp_path):
    told.review("story", out=tmp_path / "copy.csv")
    copy = pd.read_csv(tmp_path / "copy.csv", dtype=str)
    edit(told, tmp_path / "first.csv", {("m03", "form"): "name", ("m03", "contrast"): "yes"})
    copy.assign(topic="1,5", contrast="", excluded="N/A").to_csv(tmp_path / "copy.csv", index=False, sep=";")
    told.review("story", read=tmp_path / "copy.csv")
    assert rows(told, "SELECT form, contrast, topic FROM choices WHERE mention = 'm03'") == [
        ("name", "yes", 1.5)
    ]
    copy.assign(form="description").to_csv(tmp_path / "copy.csv", index=False)
    with pytest.raises(refvar.RefvarError, match="another file has since made its form 'name'"):
        told.review("story", read=tmp_path / "copy.csv")


def test_typing_the_original_again_undoes_a_correction(told, tmp_path):
    path = tmp_path / "review.csv"
    told.review("story", out=path)
    untouched = path.read_bytes()
    edit(told, path, {("m03", "form"): "name", ("m04", "excluded"): "yes"})
    told.review("story", out=tmp_path / "some.csv", where="excluded IS NOT NULL OR text = 'She'")
    assert list(pd.read_csv(tmp_path / "some.csv")["mention"]) == ["m03", "m04"]
    path.write_bytes(untouched)
    told.review("story", read=path)
    assert not rows(told, "FROM corrections")


def test_unread_work_is_not_written_over(told, tmp_path):
    path = tmp_path / "review.csv"
    told.review("story", out=path, where="form = 'pronoun'")
    assert len(pd.read_csv(path)) == 4
    path.write_text(path.read_text().replace("pronoun", "name"))
    with pytest.raises(refvar.RefvarError, match="4 changes that are not in the database"):
        told.review("story", out=path)


def test_a_corpus_that_nobody_corrected_is_derived_again_as_it_was(empty_db, shared_data, tmp_path):
    everything = "SELECT * REPLACE (list_sort(map_entries(extra)) AS extra) FROM mentions ORDER BY ALL"
    empty_db.load(shared_data / "multicast" / "teop", name="teop")
    before = rows(empty_db, everything)
    empty_db.review("teop", undo=True)
    assert rows(empty_db, everything) == before
