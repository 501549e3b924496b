import pytest

import refvar
from helpers import column, rows, value

HEADER = "corpus text uid gword gloss graid gform ganim gfunc refind isnref"
# Invented. Each row is `uid word form animacy function referent`, with . for none.
FIRST = [
    "1 # ## . . .",
    "1 Mina pn_np h a 01",
    "1 saw v . pred .",
    "1 boat np . p 02",
    "1 # ## . . .",
    "1 ZERO 0 h s 01",
]
SECOND = [
    "2 # ## . . .",
    "2 =she =pro h s_ds 01",
    "2 I pro 1 obl 03",
    "2 # #cc . . .",
    "2 ZERO f0 h a 01",
    "2 it pro . p 02",
]


def table(lines, text="tale"):
    written = [HEADER.split()]
    for line in lines:
        uid, word, form, animacy, function, referent = ("" if cell == "." else cell for cell in line.split())
        written.append(["demo", text, uid, word, "", form, form, animacy, function, referent, ""])
    return "".join("\t".join(row) + "\n" for row in written)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "media").mkdir()
    # The names sort the wrong way round.
    (tmp_path / "media" / "z.tsv").write_text(table(FIRST))
    (tmp_path / "media" / "a.tsv").write_text(table(SECOND))
    (tmp_path / "texts.csv").write_text(
        'ID,Speaker,Type,Citation\ntale,S1,TN,"Nobody, 2000 (date accessed)"\n'
    )
    return tmp_path


@pytest.mark.parametrize("given", [".", "media"])
def test_a_text_in_two_files(empty_db, folder, given):
    empty_db.load(folder / given, "mine")
    empty_db.add_features("five", forms="five")
    listed = """SELECT text, form, grammatical_role, relation, animacy, previous_form, sentence_distance, excluded
        FROM features_five.mentions ORDER BY sentence, first_word, last_word"""
    assert rows(empty_db, listed) == [
        ("Mina", "name", "subject", "a", "human", "first_mention", None, None),
        ("boat", "description", "object", "p", "other", "first_mention", None, None),
        ("", "empty", "subject", "s", "human", "name", 1, None),
        ("=she", "pronoun", "subject", "s_ds", "human", "zero", 1, None),
        ("I", "pronoun", "object", "obl", "human", "unknown", None, "first_second_person"),
        ("", "empty", "subject", "a", "human", "unknown", None, "forced_zero"),
        ("it", "pronoun", "object", "p", "other", "description", 2, None),
    ]
    assert rows(empty_db, "SELECT DISTINCT document, speaker, genre FROM mentions") == [("tale", "S1", "TN")]
    assert value(empty_db, "SELECT credit FROM sources") == "Nobody, 2000"
    assert column(empty_db, "SELECT text FROM sentence_records ORDER BY sentence") == [
        "Mina saw boat",
        "",
        "=she I it",
    ]


def test_keep_applies(empty_db, folder):
    empty_db.load(folder, "mine", keep=["zero", "forced_zero", "first_second_person"])
    assert rows(empty_db, "SELECT reason, n FROM exclusions") == [("singleton", 1)]
    assert value(empty_db, "SELECT n FROM form_totals WHERE form = 'pronoun'") == 4


def test_a_table_as_r_writes_it(empty_db, tmp_path):
    lines = [line.split("\t") for line in table(FIRST + SECOND).splitlines()]
    (tmp_path / "r.csv").write_text(
        "".join(",".join(f'"{c}"' if c else "NA" for c in line) + "\n" for line in lines)
    )
    (tmp_path / "plain.tsv").write_text(table(FIRST + SECOND))
    found = []
    for name in ("r.csv", "plain.tsv"):
        empty_db.load(tmp_path / name, name)
        found.append(
            rows(
                empty_db, "SELECT * EXCLUDE (source) FROM mentions WHERE source = ? ORDER BY mention", [name]
            )
        )
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(FIRST + SECOND), "is also in"),
        (table(FIRST, "other").replace("\tganim", "\tanimacy"), "no column ganim"),
        (table(FIRST, "other") + "demo\tother\n", "b.tsv:8: 2 fields"),
        (table(FIRST, ""), "b.tsv:2: text is empty"),
    ],
)
def test_bad_files(empty_db, folder, content, message):
    (folder / "media" / "b.tsv").write_text(content)
    with pytest.raises(refvar.InputError, match=message):
        empty_db.load(folder, "mine")


@pytest.mark.parametrize(
    ("language", "expected"),
    [("mandarin", [454, 114, 310]), ("teop", [314, 281, 207]), ("english", [188, 1245, 378])],
)
def test_the_reference_counts_of_subjects(empty_db, shared_data, language, expected):
    empty_db.load(shared_data / "multicast" / language, language, keep=["singleton"])
    empty_db.add_features(
        "s", forms="zero, pronoun, lexical = name + description", where="grammatical_role = 'subject'"
    )
    assert column(empty_db, "SELECT n FROM features_s.form_totals ORDER BY form DESC") == expected
    assert value(empty_db, "SELECT count(*) - count(speaker) FROM mentions") == 0


def test_persian_has_no_chains(empty_db, shared_data, caplog):
    empty_db.load(shared_data / "multicast" / "persian", "persian")
    assert "no chains" in caplog.text
    assert rows(empty_db, "SELECT DISTINCT entity, previous_form, chain_position FROM mentions") == [
        (None, "unknown", None)
    ]
    assert rows(empty_db, "SELECT form, n FROM left_out_forms") == [("zero", 60)]


def test_spoken_mandarin_from_files_to_report(cli, shared_data, tmp_path):
    for language in ("mandarin", "teop"):
        code, _, said = cli("load", shared_data / "multicast" / language, "--name", language)
        assert code == 0 and "--forms 'zero, description, name, pronoun'" in said
    assert cli("features", "add", "z", "--forms", "zero, pronoun, lexical = name + description")[0] == 0
    assert "zero_a" in cli("compare", "mandarin", "teop", "--features", "z", "--format", "csv")[1]
    assert "catboost" in cli("train", "mandarin", "--features", "z", "--splits", 1, "--training", "counts")[1]
    assert cli("report", "mandarin", "--features", "z")[0] == 0
    assert "% zero" in (tmp_path / "refvar-report" / "report.html").read_text()


def test_a_damaged_referent_is_pointed_out(empty_db, tmp_path, caplog):
    (tmp_path / "a.tsv").write_text(table(FIRST).replace("02", "#REF!"))
    empty_db.load(tmp_path / "a.tsv", "mine")
    assert "no plain number" in caplog.text and "a.tsv:5: '#REF!'" in caplog.text


def test_demonstratives_are_pronouns_unless_they_are_counted_apart(empty_db, shared_data):
    empty_db.load(shared_data / "multicast" / "english", "english")
    empty_db.add_features("five", forms="five")
    empty_db.add_features("own", forms="demonstrative, pronoun, lexical = name + description")
    query = "SELECT form, count(*) FROM {}.mentions WHERE label LIKE 'dem%' AND excluded IS NULL GROUP BY 1"
    found = [rows(empty_db, query.format(schema)) for schema in ("main", "features_five", "features_own")]
    assert found == [[("pronoun", 163)], [("demonstrative", 163)], [("demonstrative", 163)]]
