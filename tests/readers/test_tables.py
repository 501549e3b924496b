import gzip
import resource
import signal
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import refvar
from helpers import ROOT, column, rows, value
from refvar.files.tables import open_table

SAMPLES = ROOT / "tests" / "samples"
CLEAN = (SAMPLES / "ids_stay_text.csv").read_text()
LISTED = "SELECT document, entity, form, previous_form FROM mentions ORDER BY cast(mention AS INTEGER)"
EXPECTED = [
    ("0020", "41_10_1", "name", "first_mention"),
    ("0020", "41_10_1", "pronoun", "name"),
    ("0020", None, "description", "first_mention"),
    ("0020", None, "pronoun", "description"),
    ("20", "no", "name", "first_mention"),
    ("20", "no", "name", "name"),
]


@pytest.fixture
def load(empty_db, tmp_path):
    def run(text, name="mine", file="table.csv", **options):
        (tmp_path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return empty_db.load(tmp_path / file, name, **options)

    return run


@pytest.mark.parametrize("sample", ["ids_stay_text.csv", "excel_semicolons.csv", "r_write_table.tsv"])
def test_awkward_tables(empty_db, sample):
    empty_db.load(SAMPLES / sample, "mine")
    assert rows(empty_db, LISTED) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n").replace("recency,\n", "recency\n"),
        "Form of each mention, by document\n" + CLEAN.replace("first_mention", "First mention"),
        "".join('"' + line.replace(",", '" "') + '"\n' for line in CLEAN.splitlines()),
    ],
)
def test_a_table_as_people_save_it(empty_db, load, text):
    load(text)
    assert rows(empty_db, LISTED) == EXPECTED


@pytest.mark.parametrize("kind", ["frame", "parquet", "xlsx", "gzip"])
def test_other_containers(empty_db, tmp_path, kind):
    frame = pd.read_csv(SAMPLES / "ids_stay_text.csv", dtype=str, keep_default_na=False)
    frame.astype({"form": "category"}).to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1, index=False)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    files = {"parquet": "t.parquet", "xlsx": "t.xlsx", "gzip": "t.csv.gz"}
    empty_db.load(frame if kind == "frame" else tmp_path / files[kind], "mine")
    assert rows(empty_db, LISTED) == EXPECTED


def test_a_workbook_keeps_shown_zeros_and_asks_which_sheet(empty_db, tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("second")):
        sheet.append(["document", "form"])
        sheet.append([20, "name"])
    book["second"]["A2"].number_format = "0000"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(refvar.InputError, match="--sheet"):
        empty_db.load(tmp_path / "t.xlsx", "mine")
    empty_db.load(tmp_path / "t.xlsx", "mine", sheet="second")
    assert column(empty_db, "SELECT document FROM mentions") == ["0020"]


def test_a_first_quote_after_many_plain_rows(empty_db, load):
    load("form,text\n" + "name,Ines\n" * 30_000 + 'description,"the pilot, ""Ines""\nagain"\n')
    assert column(empty_db, "SELECT text FROM mentions WHERE form = 'description'") == [
        'the pilot, "Ines"\nagain'
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "form,animacy\nname,human\n\n??,human\nname,alien\n",
            r"(?s)csv:4: unknown form '\?\?'.*csv:5: unknown animacy",
        ),
        ("form,text\nname,a,b\nname,a\nname\n", r"(?s)csv:2: 3 fields.*csv:4: 1 field"),
        ('form,text\nname,"open\nname,b\n', "csv:2: a quotation mark"),
        ('form,text,animacy\nname,",human\nname,b,human\nname,",human\n', "csv:2: a quotation mark opens"),
        ("form,n\nname,1.000\nname,-1\nname,\n", r"(?s)csv:2: n is '1.000'.*csv:3.*csv:4"),
        ("form,Freq\nname,12\n", "--column n=freq"),
        ("form,Form\nname,name\n", "more than one column"),
        ("document,kind\n1,name\n", "--column form=NAME"),
        ("form,mention\nname,a\nname,a\n", "mention id a occurs 2 times"),
        ("form,sentence\nname,1\n", "needs document and entity"),
        ("form,document,entity,sentence\nname,NA,e,1\n", "csv:2: document is empty"),
        ("slot,form,animacy\n1,name,human\n1,name,other\n", "csv:3: slot 1 has animacy 'other'"),
        ("animacy,name,pronouns,description\nhuman,5,50,1\n", "no column of counts for pronoun"),
        ("slot,form,name,pronoun\n1,name,5,50\n", "also name, pronoun"),
        ("genre,form,n\nnews,name,2\nTotal,name,2\n", "csv:3: the row looks like a total"),
        ("animacy,name,pronoun\nhuman,1,2\nother,3,4\n,4,6\n", "csv:4: the row looks like a total"),
        ("grammatical_role,name,pronoun\nsubject,1,2\nTotal,1,2\n", "csv:3: the row looks like a total"),
        ("form,size\nname,12\n", "--column n=size"),
        ("form,document,entity,start_word\nname,a,1,4\nname,a,1,4\n", "csv:3: an earlier row has the same"),
        ("form,document,entity,start_word,end_word\nname,a,1,4,3\n", "csv:2: the mention ends before"),
        (
            "form,document,entity,sentence,start_word\nname,a,1,1,5\nname,a,1,2,1\n",
            "csv:3: .*name it first_word",
        ),
        ("form,animacy\n", "no rows"),
        ("", "empty"),
        ("form,text\nname,caf\xe9\n".encode("cp1252"), "csv:2: not UTF-8"),
        pytest.param(
            "form,text\n" + "name,a\n" * 99 + "name," + "x" * 2_000_000,
            "csv:101: the line is over",
            id="long",
        ),
    ],
)
def test_bad_tables_are_located(empty_db, load, text, message):
    with pytest.raises(refvar.InputError, match=message):
        load(text)
    assert value(empty_db, "SELECT count(*) FROM mention_records") == 0


def test_columns_and_labels_are_mapped_and_the_rest_kept(empty_db, load):
    summary = load(
        "Type,Freq,Note\nNP,1e+05,x\npro,2,\n",
        columns={"form": "Type", "n": "freq"},
        labels={"NP": "description", "pro": "pronoun"},
    )
    assert rows(empty_db, "SELECT form, label, n, extra['note'] FROM mentions ORDER BY n") == [
        ("pronoun", "pro", 2, None),
        ("description", "NP", 100000, "x"),
    ]
    assert ["mine", "unknown", "animacy", 100002] in summary.to_numpy().tolist()


def test_a_pivot_table(empty_db, load):
    load("Animacy,Description,Name,Pronoun\nhuman,1,2,\nother,4,0,6\n")
    assert column(empty_db, "SELECT n FROM category_counts ORDER BY category, form") == [1, 2, 0, 4, 0, 6]


def test_features_are_derived_from_positions_in_any_row_order(empty_db, load):
    load(
        "mention,document,entity,paragraph,sentence,start_word,form,grammatical_role,excluded\n"
        "e,d,1,2,4,40,name,subject,\nb,d,2,1,1,3,name,object,\na,d,1,1,1,1,demonstrative,subject,\n"
        "x,d,1,1,2,9,name,subject,quoted\nc,d,1,1,1,6,pronoun,possessive,\nz,other,1,1,1,1,pronoun,subject,\n",
        history="kept",
    )
    derived = """SELECT mention, previous_form, sentence_recency, paragraph_recency, word_distance, sentence_distance,
        chain_position, antecedent_role, competing_referents FROM mentions WHERE excluded IS NULL ORDER BY 1"""
    first = ("first_mention",) * 3 + (None, None, 1, "first_mention")
    assert rows(empty_db, derived) == [
        ("a", *first, 0),
        ("b", *first, 1),
        ("c", "description", "same", "same", 4, 0, 2, "subject", 1),
        ("e", "pronoun", "different", "different", 33, 3, 3, "possessive", 0),
        ("z", *first, 0),
    ]


def test_sentence_numbers_that_restart_give_no_distance(empty_db, load):
    load("document,entity,paragraph,sentence,form\nd,1,1,1,name\nd,1,2,1,pronoun\n")
    query = "SELECT sentence_recency, sentence_distance FROM mentions WHERE form = 'pronoun'"
    assert rows(empty_db, query) == [("different", None)]


def test_an_experiment(empty_db, load):
    load(
        "slot,participant,form,animacy,original_form,block,age\n"
        "s1,p1,name,human,name,A,30\ns1,p2,pronoun,human,name,A,41\ns2,p1,unacceptable,other,pronoun,B,30\n"
    )
    assert rows(empty_db, "SELECT kind, kept, excluded, slots FROM sources") == [("human", 2, 1, 1)]
    assert rows(empty_db, "SELECT original_form, extra FROM slots") == [("name", {"block": "A"})]


def test_answers_inherit_the_slots_of_their_corpus(db):
    slots = db.sql("SELECT slot, 'name' AS form, 3 AS n FROM slots WHERE source = 'wsj_human'")
    db.load(slots, "model", kind="llm", corpus="wsj")
    described = "SELECT slot, document, category, original_form FROM slots WHERE source = ? ORDER BY 1"
    assert rows(db, described, ["model"]) == rows(db, described, ["wsj_human"])
    with pytest.raises(refvar.InputError, match="row 1: the slot is no mention or slot of vareg"):
        db.load(slots, "other", corpus="vareg")


def test_slots_follow_the_corpus_and_keep_their_own_columns(empty_db, load):
    for role in ("subject", "object"):
        load(f"form,grammatical_role,genre,note\nname,{role},news,a\n", replace=True)
        load("slot,form,genre,primed\n1,pronoun,wiki,TRUE\n", f"after_{role}", corpus="mine")
    query = "SELECT grammatical_role, original_form, genre, extra FROM slots WHERE source = 'after_object'"
    assert rows(empty_db, query) == [("object", "name", "wiki", {"note": "a", "primed": "true"})]


def test_labels_apply_to_the_headings_of_counts(empty_db, load):
    load("Description,Proper name,Pronouns,excluded\n1,2,3,0.0\n", labels={"pronouns": "pronoun"})
    assert column(empty_db, "SELECT n FROM form_totals ORDER BY form") == [1, 2, 3]


def test_one_document_id_in_two_files(empty_db, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("document,entity,sentence,form\n1,1,1,name\n")
    with pytest.raises(refvar.InputError, match=r"b\.csv:2: an earlier file"):
        empty_db.load(tmp_path, "mine")


def test_merged_cells_repeat_and_a_formula_needs_its_value(empty_db, tmp_path):
    book = openpyxl.Workbook()
    for row in (["animacy", "form", "n"], ["human", "name", 2], [None, "pronoun", 3]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    empty_db.load(tmp_path / "t.xlsx", "mine")
    assert rows(empty_db, "SELECT animacy, n FROM category_totals") == [("human", 5)]
    book.active["C2"] = "=1+1"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(refvar.InputError, match="xlsx:2: n is '=1"):
        empty_db.load(tmp_path / "t.xlsx", "other")


def test_replace_and_drop(db):
    db.load(SAMPLES / "ids_stay_text.csv", "it's; --")
    with pytest.raises(refvar.RefvarError, match="--replace"):
        db.load(SAMPLES / "ids_stay_text.csv", "it's; --")
    db.load(pd.DataFrame({"form": ["name"]}), "it's; --", replace=True)
    assert value(db, "SELECT kept FROM sources WHERE origin = 'user'") == 1
    with pytest.raises(refvar.RefvarError, match="corpus of vareg_human"):
        db.drop("vareg")
    db.drop("it's; --", "vareg", "vareg_human")
    assert column(
        db, "SELECT DISTINCT source FROM mentions UNION SELECT source FROM form_totals ORDER BY 1"
    ) == [
        "wsj",
        "wsj_gpt4",
        "wsj_human",
    ]


KILL_BEFORE_COMMIT = """
import os, sys, refvar, refvar.db.loading as loading
loading.store_tallies = lambda *_: os.kill(os.getpid(), 9)
refvar.connect(sys.argv[1]).load(sys.argv[2], "mine", replace=True)
"""


@pytest.mark.parametrize("fault", ["killed", "disk full"])
def test_an_interrupted_load_changes_nothing(db, tmp_path, fault):
    db.load(SAMPLES / "ids_stay_text.csv", "mine")
    db.close()
    big = tmp_path / "big.csv"
    big.write_text("form,text\n" + "".join(f"name,{hash(str(number))}\n" for number in range(400_000)))

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (db._session.path.stat().st_size + 1,) * 2)

    if fault == "killed":
        assert (
            subprocess.run([sys.executable, "-c", KILL_BEFORE_COMMIT, db._session.path, big]).returncode == -9
        )
    else:
        command = [
            sys.executable,
            "-m",
            "refvar",
            "load",
            big,
            "--name",
            "mine",
            "--replace",
            "--db",
            db._session.path,
        ]
        result = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
        assert result.returncode == 1 and "Traceback" not in result.stderr
    assert value(db, "SELECT count(*) FROM mentions WHERE source = 'mine'") == 6
    assert value(db, "SELECT kept FROM sources WHERE source = 'mine'") == 6


cells = st.text(st.sampled_from('ab é,;"\t\n'), max_size=6).map(lambda text: f"x{text}x")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(cells, min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_quoted_text_comes_back(tmp_path, texts, separator):
    pd.DataFrame({"form": "name", "text": texts}).to_csv(tmp_path / "t.csv", sep=separator, index=False)
    assert open_table(tmp_path / "t.csv", ["form", "text"], encoding=None).frame()["text"].tolist() == texts


def test_without_a_document_column_each_file_is_one(loaded):
    table = "form,entity,sentence\nname,e,1\npronoun,e,2\n"
    assert loaded({"a.csv": table, "b.csv": table})("document, previous_form") == [
        (document, form) for document in "ab" for form in ("first_mention", "name")
    ]
    with pytest.raises(refvar.RefvarError, match="--column document=story"):
        loaded({"a.csv": "form,entity,sentence,story\nname,e,1,x\n"})


def two_stories(heading):
    return f"form,entity,sentence,{heading}\nname,e,1,news\npronoun,e,2,news\nname,e,1,wiki\nname,e,3,wiki\n"


@pytest.mark.parametrize("heading", ["narrative", "participant", "book", "source", "Story Title", "genre"])
def test_positions_that_restart_show_a_column_of_documents(loaded, heading):
    files, name = {"a.csv": two_stories(heading)}, heading.lower().replace(" ", "_")
    with pytest.raises(refvar.InputError, match=f"a.csv:4: .*--column document={name};"):
        loaded(files)
    assert loaded(files, columns={"document": heading})("previous_form").count(("first_mention",)) == 2
    assert loaded(files, columns={"document": ""})("previous_form").count(("first_mention",)) == 1


def test_columns_that_change_within_a_text_are_no_documents(loaded, caplog):
    table = "form,entity,sentence,speaker,scene,id\nname,e,1,A,x,1\nname,f,1,B,x,2\nname,e,2,A,y,3\n"
    assert loaded({"a.csv": table})("document") == [("a",)] * 3
    assert "positions go back" not in caplog.text
    loaded({"a.csv": table + "name,g,1,B,x,4\n"})
    assert "a.csv:5: positions go back" in caplog.text
