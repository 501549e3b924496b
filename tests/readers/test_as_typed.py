"""Tables as people type them give the clean table's result, or a message that names the cause."""

import unicodedata

import pandas as pd
import pytest

import refvar
from helpers import column, rows, simulated_mentions
from refvar.readers.tables.survey import is_one_edit_apart


@pytest.fixture
def load(empty_db, tmp_path):
    def loaded(text, name="mine", ending="csv", **options):
        (tmp_path / f"table.{ending}").write_text(text, encoding="utf-8")
        return empty_db.load(tmp_path / f"table.{ending}", name, **options)

    return loaded


def kept(summary):
    return dict(summary.query("outcome == 'kept' and n > 0")[["detail", "n"]].to_numpy())


@pytest.mark.parametrize(
    ("name", "query", "expected"),
    [
        ("row_taken_as_header", "SELECT form FROM mentions", ["description", "name", "pronoun", "pronoun"]),
        (
            "three_way_animacy",
            "SELECT animacy FROM mentions",
            ["animate"] * 2 + ["human"] * 2 + ["other"] * 2,
        ),
        ("typed_names", "SELECT speaker FROM mentions", ["Rui Alves", "Rui Alves", None]),
        ("typed_names", "SELECT chain_position FROM mentions", [1, 2, 3]),
    ],
)
def test_awkward_files(empty_db, shared_data, name, query, expected):
    empty_db.load(shared_data / "awkward" / f"{name}.csv", "mine")
    assert column(empty_db, f"{query} ORDER BY 1") == expected


def test_one_value_typed_in_two_ways_is_one_value(load, empty_db, caplog):
    apart = unicodedata.normalize("NFD", "José")
    load(
        f"form,entity,sentence,code,mood\nname,josé,1,a,Calm\nname,José,2,A,calm\npronoun,{apart},3,a,calm\n"
    )
    found = rows(
        empty_db, "SELECT entity, chain_position, extra['code'], extra['mood'] FROM mentions ORDER BY 2"
    )
    assert found == [("José", 1, "a", "calm"), ("José", 2, "A", "calm"), ("José", 3, "a", "calm")]
    assert "In entity, values that differ only in letter case are joined: 'josé' is 'José'." in caplog.text


@pytest.mark.parametrize("missing", ["", "NA", "N/A", "#N/A", "NaN"])
def test_a_missing_value_is_missing_in_every_column_but_the_wording(load, empty_db, missing):
    row = f"d,{missing},{missing},{missing},{missing},{missing},{missing}"
    load(
        f"sentence,form,document,entity,speaker,animacy,genre,age,text\n1,name,{row}\n2,pronoun,{row}\n3,{missing},{row}\n"
    )
    query = "SELECT DISTINCT entity, speaker, animacy, genre, extra['age'], previous_form, text FROM mentions"
    assert rows(empty_db, query) == [(None, None, "unknown", None, None, "unknown", missing)]
    assert rows(empty_db, "SELECT reason, n FROM exclusions") == [("unlabelled", 1)]


def test_a_row_number_headed_n_is_no_count(load):
    text = "N;Form\n" + "".join(f"{number};name\n" for number in (4, 1, 2, 3, 5, 6, 8, 9, 10, 11, 12))
    with pytest.raises(refvar.InputError, match="counts up like row numbers"):
        load(text)
    assert kept(load(text, columns={"n": ""})) == {"name": 11}
    assert kept(load(text, "counts", columns={"n": "N"})) == {"name": 71}


def test_rows_pasted_twice_are_refused_but_sorted_and_repeated_rows_are_not(load):
    header, block = "entity,sentence,form\n", "a,1,name\na,2,pronoun\na,2,pronoun\nb,1,name\nb,3,pronoun\n"
    assert kept(load(header + block, columns={"document": ""})) == {"name": 2, "pronoun": 3}
    with pytest.raises(refvar.InputError, match="csv:7: the sentences start again"):
        load(header + block * 2, "twice")


@pytest.mark.parametrize(
    "text",
    [
        "slot,participant,form\ns1,p,name\ns1,q,pronoun\nTotal,,2\n",
        "participant,slot,form,text\np,s1,name,Ada\nq,s1,pronoun,she\nTotal:,2,,\n",
        "slot,name,pronoun,description\ns1,1,0,2\ns2,1,1,0\nTotal,2,1,2\n",
        "speaker,form\na,name\nb,pronoun\nTOTAL,2\n",
        "form,n\nnull,12\novert,30\nTotal,42\n",
        "form,words\nnull,0\novert,3\nTotal,3\n",
    ],
)
def test_a_row_of_totals_is_refused(load, text):
    with pytest.raises(refvar.InputError, match="csv:4: the row looks like a total"):
        load(text)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_row_of_labels_is_no_header(empty_db, tmp_path, ending):
    cells = [
        ["Form of reference", "", ""],
        ["Who", "Type", "Before"],
        ["a", "pronoun", "name"],
        ["b", "name", "zero"],
    ]
    path, table = tmp_path / f"a.{ending}", pd.DataFrame(cells)
    (table.to_csv if ending == "csv" else table.to_excel)(path, header=False, index=False)
    assert kept(empty_db.load(path, "mine", columns={"form": "Type"})) == {"name": 1, "pronoun": 1}


def test_positions_in_scientific_notation(load, empty_db):
    load("form,entity,sentence\nname,a,1E+00\npronoun,a,1.2E+01\n")
    assert column(empty_db, "SELECT max(sentence_distance) FROM mentions") == [11]
    with pytest.raises(refvar.InputError, match=r"'1\.5E\+00', which is no whole number"):
        load("form,entity,sentence\nname,a,1.5E+00\n", "other")


def test_a_column_is_never_hidden_by_a_name_of_refvars(empty_db):
    table = simulated_mentions().rename(columns={"speaker": "participant"})
    empty_db.load(table, "corpus")
    assert empty_db.explain("corpus", "pronoun ~ (1 | participant)", show="groups")[
        "group_count"
    ].tolist() == [12]
    assert "(1 | participant)" in empty_db.explain("corpus").attrs["formula"]
    empty_db.load(table[["form"]].assign(slot=table.index % 20, sentence=table.index % 10), "answers")
    assert empty_db.explain("answers", "pronoun ~ sentence", where="sentence < 5", show="fit")["n"][0] == 300


@pytest.mark.parametrize(
    ("ending", "text", "name"),
    [
        ("eaf", '<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT AUTHOR="">\n</ANNOTATION_DOCUMENT>', "ELAN"),
        ("cha", "@UTF8\n@Begin\n@Languages:\teng\n*CHI:\tshe left .\n@End\n", "CHAT"),
        (
            "xml",
            '<?xml version="1.0"?>\n<markables xmlns="www.eml.org/NameSpaces/coref">\n</markables>',
            "MMAX2",
        ),
        ("mmax", '<?xml version="1.0"?>\n<mmax_project>\n</mmax_project>', "MMAX2"),
        (
            "csv",
            "#\n# Results on Monday\n# Columns below this comment are as follows:\n# 1. Time.\n1,a,Form\n",
            "PCIbex",
        ),
    ],
)
def test_another_tools_file_is_named(load, empty_db, tmp_path, ending, text, name):
    with pytest.raises(refvar.InputError, match=f"{name}.*not read.*(Export|save)"):
        load(text, ending=ending)
    with pytest.raises(refvar.InputError, match=name):
        empty_db.load(tmp_path, "folder")


@pytest.mark.parametrize(
    ("absent", "present"), [("null", "overt"), ("zero", "pronoun"), ("non pronoun", "pronoun")]
)
def test_one_load_is_enough_for_forms_of_ones_own(db, tmp_path, caplog, absent, present):
    table = simulated_mentions()
    table["Subject form"] = table.pop("form").map({"pronoun": present}).fillna(absent)
    expected = table["Subject form"].str.replace(" ", "_").value_counts().to_dict()
    assert kept(db.load(table, "mine", columns={"form": "Subject form"})) == expected
    assert "query features_own_forms.category_counts" in caplog.text
    assert (
        dict(rows(db, "SELECT form, n FROM features_own_forms.form_totals WHERE source = 'mine'")) == expected
    )
    fit = db.explain("mine", f"{present} ~ distance", show="fit")
    assert (fit["n"][0], fit.attrs["run"]) == (600, "explain:mine")
    assert db.intervals("mine")["n"].sum() == 600
    means = db.compare("mine", "mine", where_a="distance < 3", where_b="distance >= 3", summary=True)
    assert means["n_a"][0] + means["n_b"][0] == 600
    assert "has 600 mentions" in db.report("mine", splits=0, out=tmp_path).read_text()
    assert "leave out" not in caplog.text


def test_a_source_is_counted_by_its_own_forms_only_if_that_costs_the_others_nothing(db, caplog):
    db.load(pd.DataFrame({"form": ["zero", "pronoun", "name"], "n": 9}), "three")
    db.load(pd.DataFrame({"form": ["zero", "pronoun"], "n": 9}), "two")
    assert db.compare("two", "three")[["zero_a", "name_b"]].values.tolist() == [[9, 9]]
    assert db.compare("two", "wsj")["n_b"].sum() == 30439 and "leave out 9 zero" in caplog.text
    db.drop_features("own_forms")
    assert db.intervals("three")["n"].sum() == 18


@pytest.mark.parametrize(
    ("heading", "common", "rare"),
    [
        ("form", "overt", "ovret"),
        ("form", "null", "nul"),
        ("form", "name", "pronouns"),
        ("grammatical_role", "subject", "subjet"),
        ("grammatical_role", "oblique", "obliqe"),
    ],
)
def test_a_misspelt_label_stops_the_load(empty_db, heading, common, rare):
    table = pd.DataFrame({"form": "name", heading: [common] * 5 + [rare]})
    with pytest.raises(refvar.InputError, match=f"row 6: the .* '{rare}' looks like a misspelling"):
        empty_db.load(table, "mine")
    assert sum(kept(empty_db.load(table, "mine", labels={rare: rare})).values()) == 6


def test_what_cannot_be_a_list_of_forms_is_still_refused(empty_db):
    for labels in (["N", "O"], [f"wording{'abcdefghijklmnop'[n] * 3}" for n in range(12)], ["name", "??"]):
        with pytest.raises(refvar.InputError, match="unknown form"):
            empty_db.load(pd.DataFrame({"form": labels}), "mine")


def test_one_edit():
    assert all(is_one_edit_apart("name", other) for other in ("nme", "names", "same", "anme", "naem", "nam"))
    assert not any(is_one_edit_apart("name", other) for other in ("name", "mane", "na", "amen", "nameless"))
