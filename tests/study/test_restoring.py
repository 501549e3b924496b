"""Answers that come back after a drop, a redraw or a new design are neither lost, doubled nor mixed."""

import hmac
import json

import pytest

import refvar
from helpers import ROOT, column, rows
from llm_server import LlmServer
from refvar.study.collected import Submission, claim_source, save_submissions
from refvar.study.model import stored_study
from small_study import add_study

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


def dropped(database, folder, source="s_human"):
    database.drop(source)
    return max(folder.glob(f"{source}-*.backup"))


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
    content = {"refvar_design": stored_study(database._store(), "s").design_id, "study": "s", "details": {}}
    content |= {"submission": "ab", "participant": "ab", "answers": {"t1_1": wording}}
    path.write_text(json.dumps(content | changes))
    return path


def test_designing_the_same_texts_again_keeps_people_and_corrections(study, tmp_path):
    before = collect_and_correct(study, tmp_path)
    backup = dropped(study, tmp_path / "s")
    design(study, tmp_path / "s", texts=2, replace=True)
    for path in (tmp_path / "q.csv", backup):
        assert study.study.import_answers("s", path)["submissions"].tolist() == [1]
        assert rows(study, ANSWERS) == before


def test_a_backup_follows_its_texts_into_another_design(study, tmp_path, caplog):
    before = collect_and_correct(study, tmp_path)
    backup = dropped(study, tmp_path / "s")
    design(study, tmp_path / "s", texts=2, max_gaps=2, replace=True)
    with pytest.raises(refvar.InputError, match="other texts"):
        study.study.import_answers("s", backup)

    design(study, tmp_path / "s", texts=3, lists=3, replace=True)
    [lists] = study.study.import_answers("s", backup)["list"]
    assert rows(study, ANSWERS) == before and "left out" not in caplog.text
    answered = """SELECT DISTINCT list FROM study_texts
        JOIN study_slots USING (document) JOIN study_answers USING (slot)"""
    assert lists.split(", ") == sorted(column(study, answered))

    study.drop("s_human")
    study.study.redraw("s", column(study, "SELECT gap_name FROM study_slots WHERE slot = ?", [before[0][0]]))
    study.study.import_answers("s", backup)
    assert 0 < len(kept := rows(study, ANSWERS)) < len(before) and before[0] not in kept
    assert f"{len(before) - len(kept)} of its answers" in caplog.text


def test_another_study_with_the_same_texts_is_not_mixed_in_unawares(study, tmp_path, caplog):
    design(study, tmp_path / "main", "main", texts=2)
    study.study.import_answers("s", page_file(study, tmp_path / "a.json", "Ines", study="main"))
    assert "1 files were saved by the pages of the study 'main'" in caplog.text
    backup = dropped(study, tmp_path / "s")
    with pytest.raises(refvar.InputError, match="is from the study s"):
        study.study.import_answers("main", backup)
    assert study.study.import_answers("main", backup, source="earlier")["answers"].tolist() == [1]
    for name in ("main", "s"):
        study.study.page(name, tmp_path / "site")
    assert '"study": "main"' in (tmp_path / "site/list1.html.earlier1").read_text(encoding="utf-8")


def test_one_export_may_span_a_redraw(study, tmp_path, caplog):
    old = stored_study(study._store(), "s").design_id
    study.study.redraw("s", ["t2", "t1_2"])
    new = stored_study(study._store(), "s").design_id
    (tmp_path / "q.csv").write_text(
        f"ResponseId,refvar_design,t1_1,t1_2,t2_1,t3_1\nR_1,{old},a,b,c,\nR_2,{new},d,,,e\n"
    )
    only_dropped = page_file(study, tmp_path / "a.json", "", refvar_design=old, answers={"t2_1": "f"})
    study.study.import_answers("s", [tmp_path / "q.csv", only_dropped])
    assert column(study, "SELECT text FROM study_answers ORDER BY 1") == ["a", "d", "e"]
    assert "2 submissions are from before a redraw" in caplog.text


def test_two_people_under_one_id_stay_two_in_any_order(empty_db, tmp_path):
    study = add_study(empty_db, tmp_path / "s")
    files = [page_file(study, tmp_path / f"{wording}.json", wording) for wording in ("Ines", "she")]
    study.study.import_answers("s", files, on_conflict="keep-both")
    backup = dropped(study, tmp_path / "s")
    for path in (files[1], backup):
        study.study.import_answers("s", path, on_conflict="keep-both")
    assert column(study, "SELECT text FROM study_answers ORDER BY 1") == ["Ines", "she"]


def test_a_backup_does_not_join_replies_to_another_prompt(empty_db, tmp_path):
    study = add_study(empty_db, tmp_path / "s", lists=2)
    with LlmServer(lambda _: "REF_1_1: she") as server:
        study.study.ask("s", "m", base_url=server.url, repetitions=1, lists=["list1"])
        backup = dropped(study, tmp_path / "s", "s_llm")
        (tmp_path / "s/prompt.txt").write_text("Another prompt")
        study.study.ask("s", "m", base_url=server.url, repetitions=1, lists=["list2"])
    with pytest.raises(refvar.InputError, match="has other replies by now"):
        study.study.import_answers("s", backup)


def test_importing_again_excludes_a_header_row_that_was_stored_as_a_person(empty_db, tmp_path, caplog):
    study, export = add_study(empty_db, tmp_path / "s"), ROOT / "tests/samples/qualtrics_german.csv"
    # As the first release stored it.
    id = hmac.new(b"key", b"Antwort-ID", "sha256").hexdigest()[:12]
    fake = Submission(id, f"person_{id}", "list1", {"t1_1": "Die erste Lücke", "t1_2": "Die zweite Lücke"})
    claim_source(study._store(), stored_study(study._store(), "s"), "s_human", "human")
    save_submissions(study._store(), "s_human", [fake])
    backup = dropped(study, tmp_path / "s")
    for paths in ([backup, export], [backup], [export]):
        summary = study.study.import_answers("s", paths)
        assert summary[["status", "submissions"]].to_numpy().tolist() == [["header_row", 1], ["kept", 2]]
    assert caplog.text.count("stored this row of question texts as a participant") == 1
