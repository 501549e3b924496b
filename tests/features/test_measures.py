import pytest
from stories import story

import refvar
from helpers import column, rows, value

N = None
IN_ORDER = "FROM choices WHERE source = 'story' ORDER BY mention"


@pytest.fixture
def told(empty_db):
    empty_db.load(story(), name="story")
    return empty_db


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("position", [1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2]),
        ("clause_distance", [N, N, 1, N, 1, 2, 11, N, 1, N, 1]),
        ("persistence", [1, 1, 0, 1, 0, 0, 1, 0, 0, 1, 0]),
        ("prime_form", [N, N, "name", "name", N, N, "pronoun", "name", "name", N, "name"]),
        ("repeats_wording", [N, N, N, N, N, N, True, N, False, N, N]),
        ("entity_gender", ["Fem", "Masc", "Fem", "Fem", "Fem", "Masc", "Fem", N, "Fem", "Masc", "Masc"]),
        ("matching_competitors", [0, 0, 0, 1, 1, 0, 1, 0, 0, 0, 0]),
    ],
)
def test_a_measure(told, name, expected):
    assert column(told, f"SELECT {name} {IN_ORDER}") == expected


def test_the_files_own_column_wins(empty_db):
    empty_db.load(story().assign(persistence=7), name="story")
    assert set(column(empty_db, f"SELECT persistence {IN_ORDER}")) == {7}


def test_clauses_that_start_again_in_each_sentence_give_no_distance(empty_db):
    empty_db.load(story().assign(clause=1), name="story")
    assert set(column(empty_db, "SELECT clause_distance FROM choices WHERE document = 'a'")) == {None}


@pytest.mark.parametrize("clauses", [["main", "relative"] * 5 + ["main"], [step + 0.5 for step in range(11)]])
def test_clauses_that_are_no_whole_numbers_give_no_distance(empty_db, clauses):
    empty_db.load(story().assign(clause=clauses), name="story")
    assert set(column(empty_db, "SELECT clause_distance FROM choices")) == {None}
    assert column(empty_db, f"SELECT clause {IN_ORDER}") == clauses


def test_genders_of_a_table_or_a_sheet_count_for_competitors(empty_db, tmp_path):
    genders = {"anna": "f", "tom": "m", "eva": "F"}
    names = story()[:9].query("form == 'name'")
    empty_db.load(names.assign(gender=names["entity"].map(genders)), name="story")
    (tmp_path / "people.csv").write_text(
        "entity,gender\n" + "".join(f"{a},{b}\n" for a, b in genders.items())
    )
    empty_db.load(names, name="joined", join=[f"{tmp_path}/people.csv:entity"])
    for source in ("story", "joined"):
        assert column(empty_db, f"SELECT matching_competitors {IN_ORDER.replace('story', source)}") == [
            0,
            0,
            1,
            1,
        ]


def test_clauses_alone_order_a_chain(empty_db):
    empty_db.load(story().drop(columns="sentence"), name="story")
    assert column(empty_db, f"SELECT clause_distance {IN_ORDER}")[2:7] == [1, None, 1, 2, 11]


def test_a_feature_can_name_a_measure(told):
    told.add_features("far", "clause_distance > 5 AS far")
    assert told.sql("SELECT text FROM choices WHERE far = 'true'", features="far")["text"].tolist() == [
        "Anna"
    ]


def test_a_feature_is_unknown_where_a_source_lacks_its_column(told):
    told.load(story().drop(columns="clause"), name="plain")
    told.add_features("far", "CASE WHEN clause_distance > 5 THEN 'far' ELSE 'near' END AS reach")
    told.load(story().drop(columns="clause"), name="later")
    found = told.sql("SELECT DISTINCT source, reach FROM choices ORDER BY ALL", features="far")
    assert found.to_numpy().tolist() == [
        ["later", "unknown"],
        ["plain", "unknown"],
        ["story", "far"],
        ["story", "near"],
    ]


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ("row_number() OVER (PARTITION BY document, entity ORDER BY position)", "1 1 2 1 2 2 3 1 4 1 2"),
        ("count(*) OVER (PARTITION BY document, clause)", "2 2 2 2 2 2 2 2 1 1 1"),
        ("left(lag(form) OVER (), 1)", "unknown n n p n p p n d unknown n"),
    ],
)
def test_a_window_in_a_feature_keeps_to_its_source(told, window, expected):
    told.load(story(), name="twin")
    told.add_features("own", f"{window} AS own")
    assert told.sql(f"SELECT own {IN_ORDER}", features="own")["own"].tolist() == expected.split()
    counts = "SELECT sum(n) FROM longitudinal_distribution WHERE source = 'story' AND own = ?"
    assert told.sql(counts, [expected.split()[1]], features="own").iloc[0, 0] == expected.split().count(
        expected.split()[1]
    )


def test_a_window_is_refused_in_a_condition(told):
    with pytest.raises(refvar.RefvarError, match="features add"):
        told.table("story", by="animacy", where="row_number() OVER () > 1")


@pytest.mark.parametrize(
    ("language", "distances", "persistences"),
    [
        ("mandarin", [1.48, 1.76, 5.87], [3.90, 3.79, 2.55]),
        ("teop", [2.23, 2.65, 7.35], [3.65, 3.84, 2.54]),
        ("english", [1.53, 2.13, 9.30], [2.16, 2.33, 1.72]),
    ],
)
def test_topic_continuity_in_multi_cast(empty_db, shared_data, language, distances, persistences):
    empty_db.load(shared_data / "multicast" / language, name="tales", keep=["singleton"])
    empty_db.add_features("z", forms="zero, pronoun, lexical = name + description")
    found = empty_db.sql(
        "SELECT avg(least(clause_distance, 20)) FILTER (clause_distance IS NOT NULL) AS d, avg(persistence) AS p"
        " FROM choices WHERE grammatical_role = 'subject' GROUP BY form ORDER BY form DESC",
        features="z",
    )
    assert list(found["d"]) == pytest.approx(distances, abs=0.005)
    assert list(found["p"]) == pytest.approx(persistences, abs=0.005)


def test_clauses_come_from_dependencies(empty_db, tmp_path):
    from conllu_text import INES, document, sentence

    said = sentence(
        "1 She PRON PronType=Prs 2 nsubj Entity=(e1-person-1)",
        "2 said VERB _ 0 root _",
        "3 she PRON PronType=Prs 4 nsubj Entity=(e1-person-1)",
        "4 sang VERB _ 2 ccomp _",
    )
    (tmp_path / "a.conllu").write_text(document("d", INES + said))
    empty_db.load(tmp_path / "a.conllu", name="parsed")
    found = rows(empty_db, "SELECT clause, clause_distance FROM choices ORDER BY position")
    assert found == [(1, None), (2, 1), (3, 1)]
    assert value(empty_db, "SELECT count(*) FROM sentences") == 2
