"""A study in another language than English: its words, its suggestions and its labels."""

import html
import json
import re

import pandas as pd
import pytest

import refvar
from helpers import column, rows
from refvar.labels.other_languages import judge_by, known_wordings
from refvar.labels.referent import Original
from refvar.study.folder import stock_wording
from small_study import add_study, translate


@pytest.fixture
def study(empty_db, tmp_path):
    return add_study(empty_db, tmp_path / "s", text="___ طارت. ___ هبطت.")


def test_the_survey_is_translated_and_its_export_imports_as_usual(study, tmp_path, caplog):
    study.study.qualtrics("s")
    assert "Translate" in caplog.text
    translate(tmp_path / "s")
    survey = json.loads(study.study.qualtrics("s")[0].read_text())
    questions = {
        one["SecondaryAttribute"]: one["Payload"]
        for one in survey["SurveyElements"]
        if one["Element"] == "SQ"
    }
    choices = [choice["Display"] for one in questions.values() for choice in one.get("Choices", {}).values()]
    shown = html.unescape(
        re.sub("<.*?>", "", " ".join([*choices, *(one["QuestionText"] for one in questions.values())]))
    )
    assert survey["SurveyEntry"]["SurveyLanguage"] == "AR" and not re.search("[A-Za-z]", shown)
    assert all('dir="rtl"' in one["QuestionText"] for one in questions.values())
    male = html.unescape(questions["gender"]["Choices"]["2"]["Display"])
    (tmp_path / "q.csv").write_text(f"ResponseId,gender,t1_1\nR_1,{male},هي\n", "utf-8")
    study.study.import_answers("s", tmp_path / "q.csv")
    assert rows(study, "SELECT extra['gender'], form FROM responses") == [("male", "pronoun")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("title = Fill the gaps\n", "", "add the line `title = Fill the gaps`"),
        ("title =", "tittel =", r"page_words.txt:8: unknown name 'tittel'"),
        ("title = Fill the gaps", "title =", "title is empty"),
        ("{filled}", "{fylt}", "progress must have filled, total"),
        ("language = en", 'language = en" onload="x', "language takes a tag"),
        ("direction = ltr", "direction = left", "direction takes ltr or rtl"),
    ],
)
def test_a_slip_in_the_words_is_named(study, tmp_path, old, new, message):
    path = tmp_path / "s/page_words.txt"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(refvar.InputError, match=message):
        study.study.page("s")


def test_each_file_that_is_still_english_is_named(study, tmp_path, caplog):
    for name in ("consent.txt", "instructions.txt"):
        (tmp_path / "s" / name).write_text(stock_wording(name), "utf-8")
    study.study.page("s")
    assert "Translate page_words.txt, consent.txt, instructions.txt in" in caplog.text
    translate(tmp_path / "s")
    caplog.clear()
    study.study.page("s")
    assert "Translate" not in caplog.text
    (tmp_path / "s/consent.txt").write_text(stock_wording("consent.txt"), "utf-8")
    for write in (study.study.page, study.study.qualtrics):
        with pytest.raises(refvar.RefvarError, match=r"Translate consent\.txt in"):
            write("s")


def test_a_slip_in_the_words_stops_only_an_import_that_needs_them(study, tmp_path):
    (tmp_path / "s/page_words.txt").write_text("tittel = Fyll ut")
    (tmp_path / "q.csv").write_text("ResponseId,age,gender,t1_1\nR_1,30,male,هي\n", "utf-8")
    study.study.import_answers("s", tmp_path / "q.csv")
    assert column(study, "SELECT extra['gender'] FROM responses") == ["male"]
    (tmp_path / "q.csv").write_text("ResponseId,gender,t1_1\nR_2,mann,هي\n", "utf-8")
    with pytest.raises(refvar.InputError, match="unknown name 'tittel'"):
        study.study.import_answers("s", tmp_path / "q.csv")


@pytest.mark.parametrize("verb", ["page", "qualtrics"])
def test_an_empty_consent_is_refused(study, tmp_path, verb):
    (tmp_path / "s/consent.txt").write_text(" \n")
    with pytest.raises(refvar.RefvarError, match=r"consent\.txt is empty"):
        getattr(study.study, verb)("s")


def test_a_study_without_the_file_of_words_gets_one(study, tmp_path, caplog):
    (tmp_path / "s/page_words.txt").unlink()
    study.study.redraw("s")
    assert (
        "language = en" in (tmp_path / "s/page_words.txt").read_text("utf-8") and "has no" not in caplog.text
    )


@pytest.fixture
def norwegian(empty_db, shared_data, tmp_path):
    empty_db.load(shared_data / "corefud/no_narc_sample.conllu", "narc")
    empty_db.study.design(
        "s", "narc", referents={"other": 14}, lists=1, min_gaps=3, allow_warnings=True, out=tmp_path / "s"
    )
    return empty_db


def test_suggestions_come_from_lemmas(norwegian):
    pronouns = set(column(norwegian, "SELECT pronouns FROM study_texts"))
    assert "han/ham" in pronouns and not any(
        re.search(r"\b(seg|sin|sitt|sine|it)\b", one) for one in pronouns
    )
    genitives = "SELECT text FROM mentions WHERE grammatical_role = 'possessive' AND text = lemma || 's'"
    subjects = column(norwegian, "SELECT subject FROM study_texts")
    assert len(subjects) == 14 and not set(subjects) & set(column(norwegian, genitives))


def test_only_the_corpus_own_wordings_are_labelled(norwegian, tmp_path, caplog):
    [(gap, subject)] = rows(
        norwegian,
        """SELECT min(gap_name), subject FROM study_slots JOIN study_texts USING (document)
            WHERE pronouns = 'han/ham' AND fine_form = 'name' GROUP BY subject ORDER BY 1 LIMIT 1""",
    )
    answers = {
        "Han": "pronoun",
        "ham": "pronoun",
        subject: "name",
        "den gamle mannen": None,
        "Hun": None,
        "he": None,
    }
    body = "".join(f"R_{number},{answer}\n" for number, answer in enumerate(answers))
    (tmp_path / "q.csv").write_text(f"ResponseId,{gap}\n{body}", "utf-8")
    norwegian.study.import_answers("s", tmp_path / "q.csv")
    found = rows(norwegian, "SELECT text, form, excluded, labelled_by FROM responses")
    assert set(found) == {
        (text, form, None if form else "unlabelled", "rules:corpus-1") for text, form in answers.items()
    }
    caplog.clear()
    norwegian.sql("FROM form_totals")
    assert "3 answers are unlabelled" in caplog.text
    norwegian.study.review("s", out=tmp_path / "review.csv")
    assert "den gamle mannen" in "".join((tmp_path / "review.csv").read_text("utf-8").splitlines()[:4])


def test_nothing_is_analysed_until_every_answer_has_a_label(study, tmp_path):
    (tmp_path / "s/topics.csv").write_text("document,subject,pronouns,helper\nd1,إيناس,هي,\n", "utf-8")
    (tmp_path / "all.csv").write_text("ResponseId,t1_1\nR_1,هي\n", "utf-8")
    (tmp_path / "half.csv").write_text("ResponseId,t1_1\nR_1,هي\nR_2,الطيارة\n", "utf-8")
    study.study.import_answers("s", tmp_path / "all.csv", source="done")
    study.study.import_answers("s", tmp_path / "half.csv")
    for analysis in (
        lambda: study.table("s_human", by="grammatical_role"),
        lambda: study.report("s_human", out=tmp_path / "report"),
        lambda: study.compare("done", "s_human"),
        lambda: study.evaluate("s_human", against="done"),
    ):
        with pytest.raises(refvar.RefvarError, match=r"1 answers are unlabelled.*`refvar study review s`"):
            analysis()
    assert len(study.show("s_human")) > 0

    study.study.review("s", out=tmp_path / "review.csv")
    sheet = pd.read_csv(tmp_path / "review.csv", dtype=str)
    sheet.loc[sheet["answer"] == "الطيارة", "correction"] = "description"
    sheet.to_csv(tmp_path / "review.csv", index=False)
    study.study.review("s", read=tmp_path / "review.csv")
    assert len(study.table("s_human", by="grammatical_role")) > 0
    totals = rows(study, "SELECT form, n FROM form_totals WHERE source = 's_human' AND n > 0")
    assert set(totals) == {("pronoun", 1), ("description", 1)}


DUTCH = "___ is in 1950 in Utrecht geboren. ___ was lerares in Leiden."
ENGLISH = "___ was born in Utrecht, and ___ was a teacher in the town."


@pytest.mark.parametrize(
    ("text", "pronouns", "is_translated", "rules"),
    [
        (DUTCH, "zij/haar", False, "rules:corpus"),
        (DUTCH, "", True, "rules:corpus"),
        (DUTCH + " Hij is in Gouda." * 30, "", False, "rules:corpus"),
        (ENGLISH, "xe/xem", False, "rules:english"),
        # For learners of English, who get the instructions in their own language.
        (ENGLISH, "", True, "rules:english"),
    ],
)
def test_function_words_that_english_shares_do_not_make_a_text_english(
    empty_db, tmp_path, text, pronouns, is_translated, rules
):
    add_study(empty_db, tmp_path / "s", text=text)
    if is_translated:
        translate(tmp_path / "s")
    (tmp_path / "s/topics.csv").write_text(f"document,subject,pronouns,helper\nd1,Anna,{pronouns},\n")
    (tmp_path / "q.csv").write_text("ResponseId,t1_1\nR_1,de lerares\n")
    empty_db.study.import_answers("s", tmp_path / "q.csv")
    assert column(empty_db, "SELECT labelled_by FROM responses")[0].startswith(rules)


def test_the_rules_leave_an_llms_labels_of_another_language(study, tmp_path):
    (tmp_path / "s/topics.csv").write_text("document,subject,pronouns,helper\nd1,إيناس,هي,\n", "utf-8")
    (tmp_path / "q.csv").write_text("ResponseId,t1_1\nR_1,الطيارة\n", "utf-8")
    study.study.import_answers("s", tmp_path / "q.csv")
    study._session.keep_open().execute("UPDATE study_labels SET label = 'description', labelled_by = 'llm:m'")
    study.study.label("s")
    assert rows(study, "SELECT form, labelled_by FROM responses") == [("description", "llm:m")]


@pytest.mark.parametrize(
    ("name", "referent_type", "label"),
    [("Kari Berg", "human", "name"), ("Deutsche Bank", "organisation", "")],
)
def test_only_a_persons_last_word_is_a_name(name, referent_type, label):
    known = known_wordings(name, "", [Original(name, "name", referent_type)])
    assert judge_by(known, name.split()[-1]).label == label


def test_a_reflexive_is_no_gap(empty_db, shared_data, tmp_path):
    empty_db.load(shared_data / "corefud/no_narc_sample.conllu", "narc")
    empty_db.study.design("s", "narc", referents={"other": 4}, lists=1, min_gaps=3, out=tmp_path / "s")
    hidden = set(column(empty_db, "SELECT lower(text) FROM study_slots"))
    assert hidden & {"han", "hun"} and not hidden & {"seg", "sin", "sitt", "sine"}
