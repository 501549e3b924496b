"""An experiment that borrows its features follows its corpus."""

import pandas as pd
import pytest

import refvar
from helpers import ROOT, column, rows

CORPUS = pd.DataFrame(
    {"mention": list("abcd"), "document": list("xxyy"), "form": "name", "animacy": "human", "topic": "old"}
)
CORRECTED = CORPUS.assign(animacy=["other", "human", "human", "human"], form="pronoun", topic="new")
ANSWERS = pd.DataFrame({"slot": list("abcd") * 2, "form": ["name", "pronoun"] * 4, "list": "first"})
EVERYTHING = ("slots", "category_counts", "features_topics.category_counts", "diffusion_matrix")


def contents(database, source):
    found = [
        rows(database, f"SELECT * EXCLUDE (source) FROM {view} WHERE source = ? ORDER BY ALL", [source])
        for view in EVERYTHING
    ]
    return [*found, rows(database, "SELECT fingerprint FROM source_records WHERE source = ?", [source])]


@pytest.fixture
def loaded(empty_db):
    empty_db.load(CORPUS, "corpus")
    empty_db.load(ANSWERS, "people", corpus="corpus")
    empty_db.add_features("topics", "topic, list")
    return empty_db


def test_it_ends_as_if_it_were_loaded_afresh(loaded, caplog):
    loaded.load(ANSWERS.assign(animacy="human"), "own", corpus="corpus")
    own = contents(loaded, "own")
    for source in ("people", "own"):
        loaded.train(source, splits=1, training="counts")
    loaded.load(CORRECTED, "corpus", replace=True)
    loaded.load(ANSWERS, "afresh", corpus="corpus")
    assert contents(loaded, "people") == contents(loaded, "afresh") and contents(loaded, "own") == own
    assert column(loaded, "SELECT run FROM runs") == ["train:own"]
    assert "must be computed again: train:people." in caplog.text


def test_its_results_stay_if_nothing_of_its_own_changed(loaded):
    loaded.train("people", splits=1, training="counts")
    loaded.load(pd.concat([CORPUS, CORRECTED.assign(mention=list("efgh"))]), "corpus", replace=True)
    assert rows(loaded, "SELECT run, is_current FROM runs") == [("train:people", True)]


def test_a_corpus_without_its_slots_is_refused(loaded):
    before = contents(loaded, "people"), contents(loaded, "corpus")
    with pytest.raises(refvar.RefvarError, match="lacks 1 slots of people, such as a"):
        loaded.load(CORRECTED[1:], "corpus", replace=True)
    assert (contents(loaded, "people"), contents(loaded, "corpus")) == before


def test_a_study_follows_too(empty_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stories = (ROOT / "data" / "example" / "stories.conllu").read_text(encoding="utf-8")
    (tmp_path / "stories.conllu").write_text(stories, encoding="utf-8")
    empty_db.load("stories.conllu", "stories")
    empty_db.study.design("pilot", "stories", referents={"human": 1}, lists=1, min_gaps=2)
    (tmp_path / "stories.conllu").write_text(stories.replace("-person-", "-animal-"), encoding="utf-8")
    empty_db.load("stories.conllu", "stories", replace=True)
    assert set(column(empty_db, "SELECT animacy FROM study_slots")) == {"other"}


def test_row_numbers_are_followed_only_while_they_name_the_same_rows(empty_db):
    table = CORRECTED.drop(columns="mention")
    empty_db.load(table, "corpus")
    empty_db.load(pd.DataFrame({"slot": [1, 2], "form": "name"}), "people", corpus="corpus")
    for moved in (table[1:], table[::-1]):
        with pytest.raises(refvar.RefvarError, match="its rows have moved"):
            empty_db.load(moved, "corpus", replace=True)
    empty_db.load(table.assign(animacy="other"), "corpus", replace=True)
    assert column(empty_db, "SELECT animacy FROM slots") == ["other", "other"]
