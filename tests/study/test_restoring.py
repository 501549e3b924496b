"""Answers that come back after a drop, a redraw or a new design are neither lost, doubled nor mixed."""

import json

import pytest

import refvar
from helpers import column, rows
from refvar.study.model import stored_study

EXPORT = "ResponseId,t1_1,t1_2,t2_1\nR_1,Ines,she,the pilot\n"
ANSWERS = "SELECT slot, text, label FROM response_records WHERE source = 's_human' ORDER BY ALL"


def document(name):
    """Four sentences about Ines."""
    lines = [f"# newdoc id = {name}", "# global.Entity = eid-etype-head-other"]
    for word, tag, features in [("Ines", "PROPN", "_"), *[("She", "PRON", "Person=3|PronType=Prs")] * 3]:
        lines += [
            f"1\t{word}\t_\t{tag}\t_\t{features}\t2\tnsubj\t_\tEntity=({name}e-person-1)",
            "2\tflew\t_\tVERB\t_\t_\t0\troot\t_\tSpaceAfter=No",
            "3\t.\t_\tPUNCT\t_\t_\t2\tpunct\t_\t_\n",
        ]
    return "\n".join(lines) + "\n"


def design(database, out, name="s", *, texts, **options):
    options = {"lists": 1, "min_gaps": 2, "max_gaps": 3} | options
    database.study.design(name, "mine", referents={"human": texts}, out=out, **options)


@pytest.fixture
def study(empty_db, tmp_path):
    (tmp_path / "mine.conllu").write_text("".join(map(document, "abc")))
    empty_db.load(tmp_path / "mine.conllu", "mine")
    design(empty_db, tmp_path / "s", texts=2)
    (tmp_path / "q.csv").write_text(EXPORT)
    return empty_db


def collect_and_correct(study, tmp_path):
    study.study.import_answers("s", tmp_path / "q.csv")
    study.sql(
        """INSERT INTO study_labels SELECT * REPLACE ('name' AS label, 'Bo' AS labelled_by, true AS is_correction)
            FROM study_labels WHERE text = 'the pilot'"""
    )
    study.study.import_answers("s", tmp_path / "q.csv")
    answers = rows(study, ANSWERS)
    assert ("the pilot", "name") in [answer[1:] for answer in answers]
    return answers


def page_file(database, path, wording, **changes):
    content = {
        "refvar_design": stored_study(database._session.keep_open(), "s").design_id,
        "study": "s",
        "details": {},
    }
    content |= {"submission": "ab", "participant": "ab", "answers": {"t1_1": wording}}
    path.write_text(json.dumps(content | changes))
    return path


def test_another_study_with_the_same_texts_is_not_mixed_in_unawares(study, tmp_path, caplog):
    design(study, tmp_path / "main", "main", texts=2)
    study.study.import_answers("s", page_file(study, tmp_path / "a.json", "Ines", study="main"))
    assert "1 files were saved by the pages of the study 'main'" in caplog.text
    for name in ("main", "s"):
        study.study.page(name, tmp_path / "site")
    assert '"study": "main"' in (tmp_path / "site/earlier-pages-of-main/list1.html").read_text(
        encoding="utf-8"
    )


def test_one_export_may_span_a_redraw(study, tmp_path, caplog):
    old = stored_study(study._session.keep_open(), "s").design_id
    study.study.redraw("s", ["t2", "t1_2"])
    new = stored_study(study._session.keep_open(), "s").design_id
    (tmp_path / "q.csv").write_text(
        f"ResponseId,refvar_design,t1_1,t1_2,t2_1,t3_1\nR_1,{old},a,b,c,\nR_2,{new},d,,,e\n"
    )
    only_dropped = page_file(study, tmp_path / "a.json", "", refvar_design=old, answers={"t2_1": "f"})
    study.study.import_answers("s", [tmp_path / "q.csv", only_dropped])
    assert column(study, "SELECT text FROM study_answers ORDER BY 1") == ["a", "d", "e"]
    assert "2 submissions are from before a redraw" in caplog.text


def test_a_dropped_source_comes_back_with_its_corrections_after_a_redraw(study, tmp_path, caplog):
    before = collect_and_correct(study, tmp_path)
    study.drop("s_human")
    study.study.redraw("s", "t1_1")
    assert study.study.import_answers("s")["answers"].tolist() == [2]
    assert rows(study, ANSWERS) == [answer for answer in before if answer[1] != "Ines"]
    assert "1 of its answers" in caplog.text
    assert study.study.import_answers("s", tmp_path / "q.csv")["answers"].tolist() == [2]


def test_kept_answers_are_neither_mixed_with_new_ones_nor_orphaned(study, tmp_path):
    collect_and_correct(study, tmp_path)
    study.drop("s_human")
    attempts = [
        lambda: study.study.import_answers("s", tmp_path / "q.csv"),
        lambda: study.load(tmp_path / "mine.conllu", "s_human"),
        lambda: design(study, tmp_path / "s", texts=2, replace=True),
    ]
    for attempt in attempts:
        with pytest.raises(refvar.RefvarError, match="--erase"):
            attempt()
    study.drop("s_human", erase=True)
    assert not any(rows(study, f"FROM study_{table}") for table in ("answers", "submissions", "labels"))
    with pytest.raises(refvar.RefvarError, match="no dropped source"):
        study.study.import_answers("s")
    attempts[2]()
    assert attempts[0]()["submissions"].tolist() == [1]
