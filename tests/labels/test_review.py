import csv
from dataclasses import replace

import openpyxl
import pytest

from refvar.errors import InputError, RefvarError
from refvar.labels.labelling import label_with_rules
from refvar.labels.review import read_review, write_review
from refvar.resources import sql_text
from refvar.study.collected import answers_in_study
from refvar.study.model import Study, Text

STUDY = Study("s", None, *[""] * 7, {"1": [Text("d", "Zoë Lee", "she/her", "A potter.", "It is ___.", [])]})
AWKWARD = ["=1+1", "007", "7", "1-2", "TRUE", "#N/A", " she ", 'a "b",\nc', "bell\x07", "x" * 40_000]
ANSWERS = ["she", "she", "Zoë", "the winner", *AWKWARD]


@pytest.fixture
def store(empty_db):
    store = empty_db._session.keep_open(create=True)
    store.execute(
        """INSERT INTO study_sources VALUES ('people', 's', 'human', NULL);
        INSERT INTO study_slots BY NAME SELECT 's' AS source, 'gap' AS slot, 'd' AS document;
        INSERT INTO study_submissions VALUES ('people', '1', 'someone', '1', NULL, NULL, NULL, NULL)"""
    )
    store.execute("INSERT INTO study_answers SELECT 'people', '1', 'gap', unnest(?)", [ANSWERS])
    label_with_rules(store, answers_in_study(store, STUDY))
    return store


@pytest.fixture(params=["csv", "xlsx"])
def path(request, store, tmp_path):
    path = tmp_path / "new" / f"review.{request.param}"
    assert write_review(store, answers_in_study(store, STUDY), path) == len(set(ANSWERS))
    return path


def rows_of(path):
    if path.suffix == ".csv":
        with open(path, encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    head, *body = openpyxl.load_workbook(path).active.values
    return [dict(zip(head, row, strict=True)) for row in body]


def save(path, rows):
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".csv":
        with open(path, "w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows(cells)
    else:
        workbook = openpyxl.Workbook()
        for row in cells:
            workbook.active.append(row)
        workbook.save(path)


def edit(path, wording, **cells):

    rows = rows_of(path)
    place = [row["answer"] for row in rows].index(wording)
    rows[place].update(cells)
    save(path, rows)


def corrections(store):
    return dict(store.rows("SELECT text, label FROM study_labels WHERE is_correction"))


def test_the_least_certain_come_first(path):
    rows = rows_of(path)
    confidences = [float(row["confidence"]) for row in rows]
    assert confidences == sorted(confidences) and confidences[0] < confidences[-1]
    (twice,) = (row for row in rows if int(row["count"]) == 2)
    assert (twice["subject"], twice["answer"], twice["label"]) == ("Zoë Lee (she/her)", "she", "pronoun")
    assert twice["labelled_by"].startswith("rules:")
    assert not any(row["correction"] for row in rows)


def test_answers_stay_text(store, tmp_path):
    for name in ("r.xlsx", "r.csv"):
        write_review(store, answers_in_study(store, STUDY), tmp_path / name)
    cells = openpyxl.load_workbook(tmp_path / "r.xlsx").active["C"]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {"=1+1", "007", "#N/A"} <= {cell.value for cell in cells}
    assert "'=1+1" in [row["answer"] for row in rows_of(tmp_path / "r.csv")]


def test_every_answer_is_matched_again_however_mangled(store, path):
    mangled = {"007": 7, "1-2": "2-Jan", "Zoë": "ZoÃ«", "'=1+1": 2, "=1+1": 2}
    rows = [
        {**row, "answer": mangled.get(row["answer"], row["answer"]), "correction": " Name"}
        for row in rows_of(path)
    ]
    save(path, rows[::-1])
    assert read_review(store, answers_in_study(store, STUDY), path, None) == len(set(ANSWERS))
    assert corrections(store) == dict.fromkeys(ANSWERS, "name")


def test_a_correction_outranks_a_model_and_survives_relabelling(store, path):
    edit(path, "the winner", correction="unacceptable")
    assert read_review(store, answers_in_study(store, STUDY), path, "Sam") == 1
    assert read_review(store, answers_in_study(store, STUDY), path, None) == 1
    label_with_rules(store, answers_in_study(store, STUDY))
    labelled = (
        f"WITH written AS ({answers_in_study(store, STUDY).query}) SELECT text, label, labelled_by FROM"
    )
    published = store.rows(f"{labelled} ({sql_text('labels/labelled')})", {"key": "s"})
    assert [row[1:] for row in published if row[0] == "the winner"] == [("unacceptable", "review:Sam")]
    write_review(store, answers_in_study(store, STUDY), path)
    last = rows_of(path)[-1]
    assert (last["answer"], last["label"], last["labelled_by"]) == (
        "the winner",
        "unacceptable",
        "review:Sam",
    )
    edit(path, "the winner", correction="description")
    read_review(store, answers_in_study(store, STUDY), path, "Kim")
    assert store.rows("SELECT label, labelled_by FROM study_labels WHERE is_correction") == [
        ("description", "review:Kim")
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"correction": "nmae"}, "unknown correction 'nmae'"),
        ({"correction": "name", "id": ""}, "is no answer of s"),
        ({"correction": "name", "answer": "she"}, "Sort whole rows"),
        ({"label": "name"}, "in the correction column"),
    ],
)
def test_one_bad_row_stops_all_and_is_located(store, path, cells, message):
    rows = rows_of(path)
    place = [row["answer"] for row in rows].index("the winner")
    rows[-1]["correction"] = "name"
    rows[place].update(cells)
    save(path, rows)
    with pytest.raises(InputError, match=f"{path.name}:{place + 2}: .*{message}"):
        read_review(store, answers_in_study(store, STUDY), path, None)
    assert corrections(store) == {}
    with pytest.raises(RefvarError, match="has not been read"):
        write_review(store, answers_in_study(store, STUDY), path)


def test_two_rows_must_not_disagree(store, path):
    first = rows_of(path)[0]
    save(path, [{**first, "correction": "name"}, {**first, "correction": "pronoun"}])
    with pytest.raises(InputError, match=":3: an earlier row"):
        read_review(store, answers_in_study(store, STUDY), path, None)


def test_unread_corrections_are_not_overwritten(store, path):
    write_review(store, answers_in_study(store, STUDY), path)
    edit(path, "Zoë", correction="pronoun")
    before = path.read_bytes()
    with pytest.raises(RefvarError, match="--read first"):
        write_review(store, answers_in_study(store, STUDY), path)
    assert path.read_bytes() == before


def test_a_file_without_corrections_is_remarked_on(store, path, caplog):
    assert read_review(store, answers_in_study(store, STUDY), path, None) == 0
    assert "is empty" in caplog.text


def test_what_cannot_be_written(store, tmp_path):
    (tmp_path / "topics.csv").write_text("document,subject\nd,Lee\n")
    with pytest.raises(RefvarError, match="exists"):
        write_review(store, answers_in_study(store, STUDY), tmp_path / "topics.csv")
    with pytest.raises(RefvarError, match=r"\.xlsx or \.csv"):
        write_review(store, answers_in_study(store, STUDY), tmp_path / "review.ods")
    with pytest.raises(RefvarError, match="no answers yet"):
        write_review(store, answers_in_study(store, replace(STUDY, name="t")), tmp_path / "review.csv")


def test_a_review_saved_in_another_encoding(store, tmp_path):
    path, written = tmp_path / "review.csv", answers_in_study(store, STUDY)
    write_review(store, written, path)
    path.write_text(path.read_text(encoding="utf-8-sig"), encoding="utf-16")
    with pytest.raises(InputError, match="--encoding"):
        read_review(store, written, path, "me")
    assert read_review(store, written, path, "me", "utf-16") == 0
