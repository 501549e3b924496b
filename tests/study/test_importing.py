"""Import says what it left out, and never lets one submission replace another in silence."""

import csv
import json
import zipfile

import openpyxl
import pytest

import refvar
from helpers import ROOT, column, rows
from refvar.study.collect.exports import read_entries
from refvar.study.model import stored_study
from small_study import add_study

SAMPLES = ROOT / "tests" / "samples"
GAPS = [f"t1_{number}" for number in range(1, 6)]
BATCH = "AssignmentId,WorkerId,AssignmentStatus,Answer.t1_1\n"
GERMAN = (SAMPLES / "qualtrics_german.csv").read_text(encoding="utf-8").splitlines(keepends=True)
TWO_PEOPLE = [
    ("R_a", {"t1_1": "Odile Brandt", "t1_2": "she"}, None),
    ("R_b", {"t1_1": "the baker", "t1_2": "her"}, None),
]


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    with refvar.connect(":memory:") as database:
        yield add_study(database, tmp_path_factory.mktemp("study"))


@pytest.fixture
def study(designed):
    for table in ("study_submissions", "study_answers"):
        rows(designed, f"DELETE FROM {table}")
    return designed


@pytest.fixture
def write(tmp_path):
    def written(name, content):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return written


def read(path):
    entries = read_entries(path, GAPS, None)
    return [(entry.id, entry.answers, entry.excluded) for entry in entries]


def answers(study):
    return column(study, "SELECT text FROM study_answers ORDER BY 1")


def page_file(study, wording, participant="ab12", age=""):
    """As the first release's page saved it."""
    content = {
        "refvar_design": stored_study(study._session.keep_open(), "s").design_id,
        "study": "s",
        "submission": "ab12",
        "participant": participant,
        "details": {"age": age, "gender": "", "proficiency": ""},
        "answers": {"t1_1": wording},
    }
    return json.dumps(content, indent=1)


@pytest.mark.parametrize("name", ["german", "legacy"])
def test_two_participants_and_four_answers(study, name, caplog):
    summary = study.study.import_answers("s", SAMPLES / f"qualtrics_{name}.csv")
    assert summary[["status", "participants", "answers"]].to_numpy().tolist() == [["kept", 2, 4]]
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "".join(GERMAN[:2] + GERMAN[3:]),
        "".join(GERMAN[:1] + GERMAN[2:]),
        "".join(GERMAN[:1] + GERMAN[3:]),
        "".join(GERMAN[:4] + GERMAN[:3] + GERMAN[4:]),
        "ResponseId,t1_1,t1_2\n回答ID,一,二\nR_a,Odile Brandt,she\nR_b,the baker,her\n",
        "V1,V2,V7,V10,t1_1,t1_2\nAntwort-ID,Satz,Typ,Beendet,Eins,Zwei\n"
        "R_a,x,0,1,Odile Brandt,she\nR_b,x,0,1,the baker,her\n",
        "V1,V7,V9,t1_1,t1_2\nResponseID,StartDate,Finished,One,Two\n{'ImportId': 'responseId'},x,x,x,x\n"
        "R_a,2014,1,Odile Brandt,she\nR_b,2014,1,the baker,her\n",
    ],
    ids=["two rows", "no labels", "one row", "pasted", "japanese", "legacy german", "legacy three rows"],
)
def test_header_rows_are_found_by_structure(write, content):
    assert read(write("a.csv", content)) == TWO_PEOPLE


def test_a_workbook_has_two_header_rows(tmp_path):
    workbook = openpyxl.Workbook()
    for row in csv.reader(GERMAN[:2] + GERMAN[3:]):
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == TWO_PEOPLE


@pytest.mark.parametrize("ids", [("1", "2"), ("anna", "bo")])
def test_a_first_row_of_answers_is_no_header(write, ids):
    path = write("a.csv", "ResponseId,t1_1\n" + "".join(f"{id},she\n" for id in ids))
    assert tuple(id for id, _, _ in read(path)) == ids


def test_pasted_exports_must_have_the_same_columns(write):
    with pytest.raises(refvar.InputError, match=r"a\.csv:3: a second header"):
        read(write("a.csv", "ResponseId,t1_1,t1_2\nR_a,x,y\nResponseId,t1_2,t1_1\nR_b,y,x\n"))


def test_no_unknown_status_counts_as_finished(write, caplog):
    cases = {
        "0,Wahr": None,
        "IP-Adresse,TRUE": None,
        "16.0,1.0": None,
        "0,Falsch": "unfinished",
        "0,Hamis": "unknown_status",
        "0,": "unknown_status",
        "Umfragevorschau,1": "unknown_status",
        "512,1": "unknown_status",
        "256,1": "synthetic",
        "Synthetic,True": "synthetic",
        "9,1": "preview_or_spam",
    }
    body = "".join(f"R_{number},{case},she\n" for number, case in enumerate(cases))
    found = read(write("a.csv", f"ResponseId,Status,Finished,t1_1\n{body}"))
    assert [excluded for _, _, excluded in found] == list(cases.values())
    assert "4 responses are excluded" in caplog.text and "Finished='Hamis'" in caplog.text


def test_filled_columns_that_are_no_gaps_are_named(write, caplog):
    assert read(SAMPLES / "qualtrics_mistagged.csv") == [("R_1", {"t1_1": "Bram", "t1_3": "he"}, None)]
    assert "not read as gaps: Q2, t1_4 (he), t1_5_4." in caplog.text
    read(write("b.csv", "AssignmentId,Title,Answer.t1_1,Answer.t1-2b,Answer.x,Answer.age\na,T,he,he,{},30\n"))
    assert "not read as gaps: Answer.t1-2b." in caplog.text
    caplog.clear()
    read(write("c.csv", "ResponseId,Duration (in seconds),IPAddress,STUDY_ID,Q9,t1_1\nR_1,9,x,y,,he\n"))
    assert not caplog.text


def test_skipped_files_are_named(study, write, tmp_path, caplog):
    skipped = [".hidden.json", "answers.json.txt", "batch.rar"]
    for name in (*skipped, "dataset_description.json", ".psychds-ignore"):
        write(name, "{}")
    write("empty.csv", "".join(GERMAN[:3]))
    write("a.json", page_file(study, "Ines"))
    study.study.import_answers("s", tmp_path)
    assert f"skipped {', '.join(skipped)}." in caplog.text and "empty.csv: skipped" in caplog.text
    assert answers(study) == ["Ines"]


def test_an_older_batch_does_not_undo_a_rejection(study, write, caplog):
    old, new = write("old.csv", f"{BATCH}a,w,Submitted,x\n"), write("new.csv", f"{BATCH}a,w,Rejected,x\n")

    def status(*paths, **options):
        return study.study.import_answers("s", paths, **options)["status"].tolist()

    assert status(old, new) == ["rejected"] and "older export" not in caplog.text
    assert status(old) == ["rejected"] and "old.csv:2: this looks like an older export" in caplog.text
    assert status(old, on_conflict="replace") == ["kept"]
    assert status(new, old) == ["rejected"]


def test_a_response_may_be_completed_but_not_cut_back(study, write, caplog):
    head = "ResponseId,Finished,t1_1,t1_2\n"
    begun, done = write("a.csv", f"{head}R_1,0,Ines,\n"), write("b.csv", f"{head}R_1,1,Ines,she\n")
    for path, status in ((begun, "unfinished"), (done, "kept"), (begun, "kept")):
        assert study.study.import_answers("s", path)["status"].tolist() == [status]
    assert answers(study) == ["Ines", "she"] and "has more answers in the database" in caplog.text


def test_finished_wins_within_an_import_and_a_later_exclusion_is_told(study, write, caplog):
    done, begun = (write(f"{flag}.csv", f"ResponseId,Finished,t1_1\nR_1,{flag},Ines\n") for flag in "10")
    assert study.study.import_answers("s", [done, begun])["status"].tolist() == ["kept"]
    assert study.study.import_answers("s", begun)["status"].tolist() == ["unfinished"]
    assert "was kept, and is now excluded as unfinished" in caplog.text


def test_two_people_under_one_id(study, write):
    first, second = write("a.json", page_file(study, "Ines")), write("b.json", page_file(study, "she"))
    study.study.import_answers("s", first)
    for other in (second, write("c.json", page_file(study, "Ines", age="50"))):
        with pytest.raises(refvar.InputError, match=r"different in the database.*keep-both"):
            study.study.import_answers("s", other)
    study.study.import_answers("s", second, on_conflict="keep-both")
    summary = study.study.import_answers("s", [second, first])
    assert summary["participants"].tolist() == [2] and answers(study) == ["Ines", "she"]


def test_a_correction_replaces_when_asked(study, write, caplog):
    study.study.import_answers("s", write("a.csv", "ResponseId,t1_1\nR_1,Inse\n"))
    study.study.import_answers("s", write("a.csv", "ResponseId,t1_1\nR_1,Ines\n"), on_conflict="replace")
    assert answers(study) == ["Ines"] and "replaces a different version" in caplog.text


def test_prolifics_placeholder_is_nobodys_id(study, write):
    body = "".join(f"R_{n},{id},she\n" for n, id in enumerate(["{{%PROLIFIC_PID%}}"] * 2 + ["", "p", "p"]))
    summary = study.study.import_answers("s", write("a.csv", f"ResponseId,PROLIFIC_PID,t1_1\n{body}"))
    assert summary[["submissions", "participants"]].to_numpy().tolist() == [[4, 4], [1, 1]]


def test_a_numeric_export_does_not_replace_a_choices_words(empty_db, tmp_path):
    add_study(empty_db, tmp_path / "s")
    for gender in ("female", "1"):
        (tmp_path / "q.csv").write_text(f"ResponseId,gender,t1_1\nR_1,{gender},Ines\n")
        empty_db.study.import_answers("s", tmp_path / "q.csv")
    assert rows(empty_db, "SELECT details['gender'] FROM study_submissions") == [("female",)]


def trials(study, submission, wording, participant="p", finished_at="2026-05-01T10:00:00.000Z"):
    design = stored_study(study._session.keep_open(), "s").design_id
    shared = {"trial_type": "refvar", "refvar_design": design, "study": "s", "submission": submission}
    shared |= {"participant": participant, "finished_at": finished_at, "age": "30", "gender": ""}
    return [{"trial_index": n, **shared, "gap": gap, "answer": wording} for n, gap in enumerate(GAPS[:2])]


def as_csv(rows):
    return "\n".join(",".join(map(str, line)) for line in [rows[0], *(row.values() for row in rows)])


def test_a_zenodo_record_with_psych_ds_files_is_read_whole_and_once(study, tmp_path, caplog):
    record = tmp_path / "record"
    record.mkdir()
    with zipfile.ZipFile(record / "datapipe-batch-0001.zip", "w") as batch:
        for id in "ab":
            batch.writestr(f"data/raw/{id}.json", json.dumps(trials(study, id, "007", id)))
            # As a spreadsheet would save it.
            batch.writestr(f"data/subject-{id}_data.csv", as_csv(trials(study, id, "7", id)))
        batch.writestr("data/subject-a_measure-answer_data.csv", "trial_index,answer.x\n0,1\n")
        batch.writestr("old.json", page_file(study, "Ines"))
    (record / "data_raw_c.json").write_text(json.dumps(trials(study, "c", "she", "c")))
    (record / "data_subject-d_data.csv").write_text(as_csv(trials(study, "d", "her", "d")))
    (record / "dataset_description.json").write_text("{}")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as whole:
        for path in record.iterdir():
            whole.write(path, path.name)
    for path in (record, tmp_path / "all.zip"):
        assert study.study.import_answers("s", path)["participants"].tolist() == [5]
        assert answers(study) == [*["007"] * 4, "Ines", "her", "her", "she", "she"]
    assert "WARNING" not in caplog.text


def test_a_row_that_was_added_to_a_derived_csv_is_named(study, write):
    table = write("a.csv", as_csv(trials(study, "a", "she")) + "\nTotal" + "," * 10)
    with pytest.raises(refvar.InputError, match=r"a\.csv:4: the row names no gap"):
        study.study.import_answers("s", table)


def test_a_fault_in_an_archive_is_named_and_imports_nothing(study, write, tmp_path):
    write("good.json", page_file(study, "Ines"))
    with zipfile.ZipFile(tmp_path / "batch.zip", "w") as batch:
        batch.writestr("data/a.json", "[{")
    with pytest.raises(refvar.InputError, match=r"batch\.zip/data/a\.json:1: broken JSON"):
        study.study.import_answers("s", tmp_path)
    write("batch.zip", "cut short")
    with pytest.raises(refvar.InputError, match=r"batch\.zip: cannot be unzipped"):
        study.study.import_answers("s", tmp_path)
    assert answers(study) == []


def test_only_a_persons_first_go_counts(study, write):
    first = write("z.json", json.dumps(trials(study, "z", "Ines")))
    second = write("a.json", json.dumps(trials(study, "a", "she", finished_at="2026-05-01T11:00:00.000Z")))

    def counted(*paths):
        study.study.import_answers("s", paths)
        return rows(study, "SELECT DISTINCT text, excluded FROM responses ORDER BY 1")

    assert counted(second) == [("she", None)]
    assert counted(first) == counted(second) == counted(second, first) == [("Ines", None), ("she", "repeat")]
    # The database keeps the hour between the two, and not the date.
    early, late = sorted(time for (time,) in rows(study, "SELECT masked_time FROM study_submissions"))
    assert late - early == 3600 and early > 10**10


def test_a_go_from_a_page_that_wrote_no_time_is_the_earlier(study, write):
    later = write("a.json", json.dumps(trials(study, "a", "she")))
    study.study.import_answers("s", [later, write("z.json", page_file(study, "Ines", participant="p"))])
    assert rows(study, "SELECT DISTINCT text FROM responses WHERE excluded IS NULL") == [("Ines",)]


@pytest.mark.parametrize("id", ["NA", "#N/A", "undefined", "%SURVEY_CODE%", "[id]", "${e://Field/id}"])
def test_a_placeholder_is_nobodys_id(study, write, id):
    export = write("a.csv", f"ResponseId,PROLIFIC_PID,t1_1\nR_1,{id},Ines\nR_2,{id},she\n")
    assert study.study.import_answers("s", export)["participants"].tolist() == [2]


def test_many_goes_under_one_id_can_be_told_apart(study, write, caplog):
    def export(*ids):
        lines = "".join(f"R_{number},{id},Ines\n" for number, id in enumerate(ids))
        return write("a.csv", f"ResponseId,PROLIFIC_PID,t1_1\n{lines}")

    study.study.import_answers("s", export("class", "class", "class"))
    assert "3 submissions have one participant id" in caplog.text
    study.study.import_answers("s", export("a", "b", "c"), on_conflict="replace")
    assert rows(study, "SELECT count(DISTINCT participant), count(excluded) FROM responses") == [(3, 0)]


def test_without_every_time_the_order_of_import_decides(study, write, caplog):
    for name, finished_at, is_said in (
        ("Ines", "1/5/26 10:00", False),
        ("she", "2026-05-01T11:00:00Z", True),
        ("Ines", "2026-05-01 10:00", False),
    ):
        caplog.clear()
        file = write("a.json", json.dumps(trials(study, name, name, finished_at=finished_at)))
        study.study.import_answers("s", file)
        assert rows(study, "SELECT DISTINCT text FROM responses WHERE excluded IS NULL") == [("Ines",)]
        assert ("order of import decided" in caplog.text) == is_said


@pytest.mark.parametrize(
    ("header", "early", "late", "counted"),
    [
        ("ResponseId,PROLIFIC_PID,EndDate,t1_1,t2_1", "2026-02-04 09:00:00", "2026-02-04 10:00:00", ["Ines"]),
        (
            "AssignmentId,WorkerId,SubmitTime,Answer.t1_1,Answer.t2_1",
            "Wed Feb 04 09:00:00 PST 2026",
            "Fri Apr 03 09:00:00 PDT 2026",
            ["Ines", "She"],
        ),
    ],
)
def test_only_on_mturk_does_a_second_list_count(empty_db, tmp_path, header, early, late, counted):
    add_study(empty_db, tmp_path / "two", lists=2)
    (tmp_path / "a.csv").write_text(f"{header}\nR_1,p,{late},she,\nR_2,p,{late},,She\nR_3,p,{early},Ines,\n")
    empty_db.study.import_answers("s", tmp_path / "a.csv")
    assert rows(empty_db, "SELECT text FROM responses WHERE excluded IS NULL ORDER BY 1") == [
        (one,) for one in counted
    ]


def test_a_rejected_first_go_leaves_the_second(study, write):
    study.study.import_answers("s", write("a.csv", f"{BATCH}a,w,Submitted,x\nb,w,Submitted,she\n"))
    study.study.import_answers("s", write("a.csv", f"{BATCH}a,w,Rejected,x\n"))
    assert rows(study, "SELECT text, excluded FROM responses ORDER BY 1") == [
        ("she", None),
        ("x", "rejected"),
    ]
