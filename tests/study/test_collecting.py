"""Designing a study, filling in its page, and importing the answers."""

import json

import pytest

import refvar
from helpers import ROOT, column, rows, value

SAMPLES = ROOT / "tests" / "samples"
HOSTILE = "</script><img src=x onerror=alert(1)>"
ANSWERS = (
    "SELECT gap_name, r.text, excluded FROM responses r JOIN slot_records USING (source, slot) ORDER BY ALL"
)


def sentence(number, word):
    form, features = ("PROPN", "_") if number == 1 else ("PRON", "Person=3|PronType=Prs")
    verb = HOSTILE.replace(" ", "/") if number == 2 else "flew"
    subject = f"1\t{word}\t_\t{form}\t_\t{features}\t2\tnsubj\t_\tEntity=(e1-person-1)"
    return f"{subject}\n2\t{verb}\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"


@pytest.fixture
def study(empty_db, tmp_path):
    """One text about Ines, with the gaps t1_1 to t1_10."""
    sentences = "".join(sentence(number, "Ines" if number == 1 else "She") for number in range(1, 13))
    (tmp_path / "a.conllu").write_text(
        f"# newdoc id = d1\n# global.Entity = eid-etype-head-other\n{sentences}"
    )
    empty_db.load(tmp_path / "a.conllu", "mine")
    empty_db.study.design("s", "mine", referents={"human": 1}, lists=1, out=tmp_path / "s")
    return empty_db


def test_the_real_mturk_exports(full_db, shared_data, tmp_path):
    full_db.study.design("w", from_source="wsj_human", out=tmp_path)
    for _ in range(2):
        summary = full_db.study.import_answers("w", shared_data / "wsj-variation/mturk")
        assert summary.groupby("status")["submissions"].sum().to_dict() == {"kept": 95, "rejected": 2}
    assert (
        value(full_db, "SELECT count(*) FROM responses WHERE source = 'w_human'") == summary["answers"].sum()
    )
    # Three assignments are missing, and the rules flag slips of case and gender that the published labels accept.
    assert full_db.evaluate("w_human", against="wsj_human").set_index("predictor")["jsd"]["w_human"] < 0.025
    page = full_db.report("w_human", "wsj_gpt4", out=tmp_path).read_text()
    assert all(f"H{number}, " in page for number in range(1, 8)) and "Variation in wording" in page
    assert "person_" not in page


def test_tallies_have_no_texts_to_reuse(db, tmp_path):
    with pytest.raises(refvar.RefvarError, match="refvar fetch papers"):
        db.study.design("w", from_source="wsj_human", out=tmp_path)


def test_mturk_gaps_are_matched_by_name(study):
    study.study.import_answers("s", SAMPLES / "mturk_column_order.csv")
    assert [row[:2] for row in rows(study, ANSWERS) if row[2] != "rejected"] == [
        ("t1_1", "Ines Duarte"),
        ("t1_1", "Ms Duarte"),
        ("t1_10", "the pilot"),
        ("t1_2", "NA"),
        ("t1_2", "she"),
    ]
    assert value(study, "SELECT n FROM exclusions WHERE reason = 'rejected'") == 3
    stored = {
        cell for row in rows(study, "SELECT submission, participant FROM study_submissions") for cell in row
    }
    assert len(stored) == 6 and not stored & {"a1", "w1"}


def test_both_qualtrics_layouts_give_the_same_and_add_nothing_twice(study):
    for name in ("two", "three"):
        summary = study.study.import_answers("s", SAMPLES / f"qualtrics_{name}_header_rows.csv")
        assert summary[["participants", "answers"]].to_numpy().tolist() == [[2, 4]]
    assert [row[1] for row in rows(study, ANSWERS)] == [
        "Ines Duarte",
        "the pilot",
        "Duarte, the pilot",
        "she",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "ResponseId,t7_1\nR_1,she\n", "a.csv:2: s has no gap named t7_1"),
        ("a.csv", "ResponseId,Q1\nR_1,she\n", "no column is named after a gap"),
        ("a.csv", "AssignmentId,Answer.t1_1,Answer.t1_2\na,she\n", "a.csv:2: 2 fields"),
        ("a.csv", "AssignmentId,Answer.t1_1,Answer.refvar_design\na,she,d00\n", "other texts"),
        ("a.csv", "ResponseId,t1_1\nR_1,she\nR_1,her\n", "a.csv:3: the same submission is different"),
        ("a.json", '{"answers": ', "broken JSON"),
        ("a.json", "[1]", "not a file that a study's page saved"),
    ],
)
def test_a_bad_export_imports_nothing(study, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(refvar.InputError, match=message):
        study.study.import_answers("s", [SAMPLES / "mturk_column_order.csv", tmp_path / name])
    assert value(study, "SELECT count(*) FROM study_answers") == 0


def test_collected_answers_are_not_designed_away(study, tmp_path):
    study.study.import_answers("s", SAMPLES / "mturk_column_order.csv")
    with pytest.raises(refvar.RefvarError, match="has collected answers"):
        study.study.design("s", "mine", referents={"human": 1}, lists=1, out=tmp_path / "s", replace=True)
    with pytest.raises(refvar.RefvarError, match="another source named mine"):
        study.study.import_answers("s", SAMPLES / "mturk_column_order.csv", source="mine")


def test_qualtrics_statuses_and_suffixes(study, tmp_path):
    statuses = ["IP Address", "0", "Imported Spam", "Offline Survey Preview", "17"]
    body = "".join(f"R_{number},{status},Ines,she\n" for number, status in enumerate(statuses))
    (tmp_path / "a.csv").write_text(f"ResponseId,Status,t1_1_TEXT,t1_2_1\n{body}")
    summary = study.study.import_answers("s", tmp_path / "a.csv")
    assert summary[["status", "answers"]].to_numpy().tolist() == [["kept", 4], ["preview_or_spam", 6]]


def test_wordings(study, tmp_path):
    answers = ["Ines", "ines ", "Ms Ines", "Ms  Ines", "she"]
    (tmp_path / "a.csv").write_text(
        "ResponseId,t1_1\n" + "".join(f"R_{n},{a}\n" for n, a in enumerate(answers))
    )
    study.study.import_answers("s", tmp_path / "a.csv")
    assert rows(study, "SELECT form, wording, n, entropy FROM wordings ORDER BY ALL") == [
        ("name", "ines", 2, 1),
        ("name", "ms ines", 2, 1),
        ("pronoun", "she", 1, 0),
    ]


def test_on_a_phone_by_keyboard_through_to_the_loaded_answers(study, browser, tmp_path):
    (tmp_path / "s/topics.csv").write_text(
        f"Document;Subject;Pronouns;Helper\nd1;Ines Duarte;she/her;{HOSTILE}\n"
    )
    [path] = study.study.page("s")
    page = browser.new_page(viewport={"width": 360, "height": 640})
    page.goto(path.as_uri())
    assert not page.is_visible(".gap")
    for key in ("Tab", "Space", "Tab", "3", "4", "Tab", "f", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("Ines\n" + "she\n" * 4)
    page.reload()
    page.click("#resume")
    assert page.inner_text("#status") == "5 of 10 gaps filled."
    assert HOSTILE in page.inner_text(".about") and page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.type("she\n" * 5)
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(tmp_path / "returned" / download.value.suggested_filename)

    study.study.import_answers("s", tmp_path / "returned")
    assert rows(study, "SELECT form, n FROM form_totals WHERE source = 's_human' AND n > 0 ORDER BY 1") == [
        ("name", 1),
        ("pronoun", 9),
    ]
    assert column(study, "SELECT DISTINCT extra FROM responses") == [{"age": "34", "gender": "female"}]
    first = json.loads(next((tmp_path / "returned").iterdir()).read_text())[0]["submission"]
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_navigation():
        page.click("#clear")
    assert not page.is_visible(".gap") and page.evaluate("visit.submission") != first


def test_files_saved_by_excel_need_their_encoding(study, tmp_path):
    topics = tmp_path / "s" / "topics.csv"
    topics.write_text(topics.read_text(encoding="utf-8-sig").replace("Ines", "Inès"), encoding="windows-1252")
    with pytest.raises(refvar.RefvarError, match="--encoding"):
        study.study.page("s")
    assert study.study.page("s", encoding="windows-1252")
    export = "AssignmentId,WorkerId,AssignmentStatus,Answer.t1_1\na,w,Approved,Inès\n"
    (tmp_path / "batch.csv").write_text(export, encoding="utf-16")
    with pytest.raises(refvar.RefvarError, match="--encoding"):
        study.study.import_answers("s", tmp_path / "batch.csv")
    study.study.import_answers("s", tmp_path / "batch.csv", encoding="utf-16")
    assert column(study, "SELECT text FROM study_answers WHERE text <> ''") == ["Inès"]
    topics.write_bytes(topics.read_bytes() + b"\n")
    study.study.review("s")
    # Saved again, the file may have another encoding.
    topics.write_text(topics.read_text(encoding="windows-1252"), encoding="utf-8")
    study.study.label("s")
    assert value(study, "SELECT subject FROM study_texts") == "Inès"
