"""Zeros, history, annotation and the rules beyond English, through the public API."""

import pandas as pd
import pytest

from conllu_text import INES, SHE, document, sentence
from helpers import column, rows, value
from refvar.readers.corpus import loading

ZERO = sentence("0.1 _ PRON PronType=Prs _ 1:nsubj Entity=(e1-person-1)", "1 Sang VERB _ 0 root _")
WITH_ZERO = "zero, pronoun, lexical = name + description"
IN_ORDER = "ORDER BY document, sentence, first_word, last_word"


@pytest.fixture
def load(empty_db, tmp_path):
    def run(*bodies, name="mine", **options):
        text = "".join(document(f"d{number}", body) for number, body in enumerate(bodies))
        (tmp_path / "a.conllu").write_text(text, encoding="utf-8")
        return empty_db.load(tmp_path / "a.conllu", name, **options)

    return run


def totals(database, source, schema="main"):
    return dict(
        rows(database, f"SELECT form, n FROM {schema}.form_totals WHERE source = ? AND n > 0", [source])
    )


def test_czech_zeros_count_in_any_inventory_that_has_them(empty_db, shared_data, caplog):
    path = shared_data / "corefud" / "cs_pdtc_sample.conllu"
    empty_db.load(path, "plain")
    assert "leave out 54 zero" in caplog.text
    empty_db.load(path, "kept", keep=["zero"])
    empty_db.add_features("five", forms="five")
    empty_db.add_features("zeros", forms=WITH_ZERO)
    overt = totals(empty_db, "plain")["pronoun"]
    assert totals(empty_db, "kept")["pronoun"] == overt + 54
    for source in ("plain", "kept"):
        assert totals(empty_db, source, "features_five").items() >= {("empty", 54), ("pronoun", overt)}
        assert totals(empty_db, source, "features_zeros").items() >= {("zero", 54), ("pronoun", overt)}
    zeros = "SELECT excluded, count(*) FROM {}.mentions WHERE source = 'plain' AND label = 'zero' GROUP BY 1"
    assert rows(empty_db, zeros.format("main")) == [("zero", 184)]
    reasons = dict(rows(empty_db, zeros.format("features_zeros")))
    assert reasons[None] == 54 and reasons["first_second_person"] > 100


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("zero", 1, 3)),
        ({"keep": ["zero"]}, ("zero", 1, 3)),
        ({"history": "kept"}, ("name", 2, 2)),
        ({"history": "kept", "keep": ["zero"]}, ("pronoun", 1, 3)),
    ],
)
def test_what_follows_a_zero(empty_db, load, options, expected):
    load(INES + ZERO + SHE, **options)
    query = "SELECT previous_form, sentence_distance, chain_position FROM mentions WHERE text = 'She'"
    assert rows(empty_db, query) == [expected]


def test_a_zero_comes_before_the_next_word(empty_db, load):
    fronted = sentence(
        "0.1 _ PRON PronType=Prs _ 2:nsubj Entity=(e1)",
        "1 herself PRON PronType=Prs 2 obj Entity=(e1)",
        "2 saw VERB _ 0 root _",
    )
    load(INES + fronted)
    found = rows(empty_db, f"SELECT previous_form, word_distance FROM mentions {IN_ORDER}")
    assert found == [("first_mention", None), ("name", 1), ("zero", 0)]


@pytest.mark.parametrize(
    ("middle", "reason", "previous"),
    [
        (["1 Ran VERB _ 0 root Entity=(e1)"], "clausal", "other"),
        (["1 there ADV _ 0 root Entity=(e1)"], "non_nominal", "other"),
        (["1 I PRON Person=1|PronType=Prs 0 root Entity=(e1)"], "first_second_person", "pronoun"),
        (["1 pilot NOUN _ 2 compound Entity=(e1)", "2 hat NOUN _ 0 root _"], "modifier", "description"),
        (["1 who PRON PronType=Rel 0 root Entity=(e1)"], "relative_pronoun", "name"),
        (["1 it PRON PronType=Prs 2 expl Entity=(e1)", "2 rains VERB _ 0 root _"], "expletive", "name"),
        (["1 is AUX _ 2 cop _", "2 pilot NOUN _ 0 root Entity=(e1)"], "predicative", "name"),
    ],
)
def test_history_does_not_depend_on_what_is_counted(empty_db, load, middle, reason, previous):
    load(INES + sentence(*middle) + SHE)
    load(INES + sentence(*middle) + SHE, name="switched_off", keep=[reason])
    assert column(empty_db, "SELECT reason FROM exclusions WHERE source = 'mine'") == [reason]
    assert column(empty_db, "SELECT previous_form FROM mentions WHERE text = 'She'") == [previous] * 2


def test_gum_has_no_false_first_mentions_and_keeps_its_annotation(empty_db, shared_data):
    for history in ("all", "kept"):
        empty_db.load(shared_data / "gum", history, history=history)
    false_firsts = """SELECT count(*) FROM mentions AS later WHERE source = ? AND excluded IS NULL
        AND previous_form = 'first_mention' AND EXISTS (
            SELECT 1 FROM mentions AS earlier WHERE earlier.sentence < later.sentence
            AND (earlier.source, earlier.document, earlier.entity) = (later.source, later.document, later.entity)
            AND coalesce(earlier.excluded, '') NOT IN ('appositive', 'predicative', 'expletive', 'relative_pronoun'))"""
    assert value(empty_db, false_firsts, ["kept"]) > 250
    assert value(empty_db, false_firsts, ["all"]) == 0
    assert totals(empty_db, "all") == totals(empty_db, "kept")
    empty_db.add_features(
        "objects",
        "relation = 'obj' AS direct, infstat, centering, speaker",
        where="grammatical_role = 'object'",
    )
    direct = "SELECT sum(n) FILTER (direct = 'true') / sum(n) FROM features_objects.category_totals"
    assert value(empty_db, direct) == pytest.approx(0.205, abs=0.002)
    assert {"new", "giv:act"} <= set(column(empty_db, "SELECT infstat FROM features_objects.category_totals"))


def test_annotation_is_kept_under_its_declared_names(empty_db, load):
    first = "# speaker = Ann\n" + sentence(
        "1 Ines PROPN Gender=Fem|Number=Sing|Number[psor]=Plur 2 obl Entity=(e1---infstat:new,note:a%2Db,relation:x)",
        "2 left VERB _ 0 root _",
    ).replace("Ines\t_", "Ines\tInês")
    second = "# global.Entity = eid-etype-head-Centering\n" + SHE.replace("-1)", "-1-cf1)")
    load(first + second)
    listed = f"SELECT speaker, relation, lemma, number, gender, person FROM mentions {IN_ORDER}"
    assert rows(empty_db, listed) == [
        ("Ann", "obl", "Inês", "Sing", "Fem", None),
        (None, "nsubj", None, None, None, "3"),
    ]
    fields = f"SELECT extra['infstat'], extra['note'], extra['centering'] FROM mentions {IN_ORDER}"
    assert value(empty_db, "SELECT max(extra['entity_relation']) FROM mentions") == "x"
    assert rows(empty_db, fields) == [("new", "a-b", None), (None, None, "cf1")]


def test_conll2012_has_speakers(empty_db, shared_data):
    empty_db.load(shared_data / "conll2012" / "en_friends_sample.conll", "friends")
    assert value(empty_db, "SELECT count(*) - count(speaker) FROM mentions") == 0
    assert rows(empty_db, "SELECT DISTINCT number, gender, person FROM mentions WHERE text = 'she'") == [
        ("Sing", "Fem", "3")
    ]


@pytest.mark.parametrize(
    ("words", "role"),
    [
        (["2 Karis PROPN Case=Gen 1 nmod Entity=(e1)"], "possessive"),
        (["2 Mari PROPN Case=Nom 1 nmod:att Entity=(e1)"], "possessive"),
        (["2 Kari PROPN _ 1 nmod Entity=(e1", "3 Moes PROPN Case=Gen 2 flat:name Entity=e1)"], "possessive"),
        (["2 Jana PROPN Case=Gen 1 nmod _", "3 Petra PROPN Case=Gen 2 conj Entity=(e1)"], "possessive"),
        (["2 z ADP Case=Gen 3 case _", "3 Prahy PROPN Case=Gen 1 nmod Entity=(e1)"], "object"),
        (
            [
                "2 z ADP _ 3 case _",
                "3 Prahy PROPN Case=Gen 1 nmod _",
                "4 Brna PROPN Case=Gen 3 conj Entity=(e1)",
            ],
            "object",
        ),
        (["2 fetei NOUN Case=Dat,Gen 1 nmod Entity=(e1)"], "possessive"),
        (["2 vody NOUN Case=Gen 1 obj Entity=(e1)"], "object"),
    ],
)
def test_genitives(empty_db, load, words, role):
    load(sentence("1 bok NOUN _ 0 root _", *words))
    assert column(empty_db, "SELECT grammatical_role FROM mentions") == [role]


def test_norwegian(empty_db, shared_data):
    empty_db.load(shared_data / "corefud" / "no_narc_sample.conllu", "narc")
    possessives = """SELECT avg((form = 'pronoun')::INT) FROM mentions
        WHERE grammatical_role = 'possessive' AND excluded IS NULL"""
    assert 0.35 < value(empty_db, possessives) < 0.6
    speakers = (
        "SELECT DISTINCT excluded FROM mentions WHERE lemma IN ('min', 'din', 'vår') AND form = 'pronoun'"
    )
    assert column(empty_db, speakers) == ["first_second_person"]
    assert column(empty_db, "SELECT DISTINCT animacy FROM mentions WHERE lemma = 'hun'") == ["unknown"]


def test_a_demonstrative_is_relative_only_in_a_relative_clause(empty_db, load):
    der = "PRON PronType=Dem,Rel"
    load(
        sentence(
            f"1 Der {der} 5 nsubj Entity=(e1)",
            "2 mit ADP _ 3 case _",
            f"3 dem {der} 4 obl Entity=(e1)",
            "4 spricht VERB _ 1 acl _",
            "5 sagt VERB _ 0 root _",
            f"6 der {der} 7 nsubj Entity=(e1)",
            "7 kommt VERB _ 5 ccomp _",
        )
    )
    assert column(empty_db, f"SELECT excluded FROM mentions {IN_ORDER}") == [None, "relative_pronoun", None]


@pytest.mark.parametrize(
    ("name", "notice"), [("placeholder_type", "'generic', says nothing"), ("untyped", "no entity types")]
)
def test_pronouns_tell_no_animacy(empty_db, shared_data, caplog, name, notice):
    empty_db.load(shared_data / "awkward" / f"{name}.conllu", "mine")
    assert column(empty_db, "SELECT animacy FROM mentions WHERE excluded IS NULL") == ["unknown"] * 4
    assert notice in caplog.text


@pytest.mark.parametrize(
    ("entity_type", "pronouns", "animacy"),
    [
        ("PER", ["it"], "human"),
        ("per", ["it"], "human"),
        ("place", ["she"], "other"),
        ("", ["it"], "unknown"),
        ("", ["she"], "unknown"),
    ],
)
def test_animacy(empty_db, load, entity_type, pronouns, animacy):
    load((INES + "".join(SHE.replace("She", word) for word in pronouns)).replace("person", entity_type))
    assert column(empty_db, "SELECT DISTINCT animacy FROM mentions") == [animacy]


@pytest.mark.parametrize("pronoun", ["", "PronType=Prs|Animacy=Hum", "PronType=Prs|Animacy=Inan"])
@pytest.mark.parametrize(
    ("nouns", "animacy"),
    [
        ([("Animacy=Anim", "")], "human"),
        ([("Animacy=Inan|Case=Nom", "")], "other"),
        ([("_", "|ner=S-PERSON")], "human"),
        ([("Animacy=Anim", "|ner=B-ORG")], "other"),
        ([("_", "|ner=S-PERSON"), ("_", "|ner=S-GPE"), ("_", "|ner=S-ORG")], "other"),
        ([("_", "|ner=S-NORP"), ("_", "|ner=O")], "unknown"),
    ],
)
def test_nouns_tell_animacy_whatever_the_pronouns(empty_db, load, nouns, animacy, pronoun):
    heads = [f"Rook PROPN {features} 2 nsubj Entity=(e1){name}" for features, name in nouns]
    heads += [f"they PRON {pronoun} 2 nsubj Entity=(e1)"] if pronoun else []
    load("".join(sentence(f"1 {head}", "2 fell VERB _ 0 root _") for head in heads), keep=["singleton"])
    assert column(empty_db, "SELECT DISTINCT animacy FROM mentions") == [animacy]


@pytest.mark.parametrize("batch_nodes", [1, 1000])
def test_a_type_is_a_placeholder_only_if_the_whole_corpus_has_no_other(
    empty_db, load, monkeypatch, batch_nodes
):
    monkeypatch.setattr(loading, "BATCH_NODES", batch_nodes)
    load((INES + SHE).replace("person", "ship"), INES + SHE)
    assert column(empty_db, f"SELECT animacy FROM mentions {IN_ORDER}") == [
        "other",
        "other",
        "human",
        "human",
    ]


def test_a_load_that_looks_wrong_says_so(empty_db, load, caplog):
    load(INES + SHE * 30)
    assert not caplog.text
    load(SHE * 30, name="uniform")
    assert "all 30 mentions with the role subject are pronoun" in caplog.text
    load((INES + SHE).replace("Ines", "____").replace("She", "___"), name="hidden")
    assert "hidden: the text looks redacted. 2 mentions" in caplog.text


def test_zeros_in_a_table(empty_db, shared_data):
    empty_db.load(shared_data / "awkward" / "zero_chain.csv", "mine")
    found = rows(empty_db, "SELECT previous_form, sentence_distance FROM mentions ORDER BY sentence")
    assert found == [("first_mention", None), ("name", 1), ("zero", 1), ("zero", 1)]


def test_a_tables_exclusions_are_history_by_their_reason(empty_db):
    table = {
        "form": ["name", "description", "pronoun", "description", "empty", "other", "name"],
        "excluded": [None, "Relative pronoun", None, "quoted", None, None, None],
    }
    empty_db.load(pd.DataFrame(table).assign(document="d", entity="e", sentence=range(7)), "mine")
    found = column(
        empty_db, "SELECT previous_form FROM mentions WHERE sentence IN (2, 4, 6) ORDER BY sentence"
    )
    assert found == ["name", "description", "other"]


def test_a_complement_clause_is_no_relative_clause(empty_db, load):
    words = [
        "1 Idee NOUN _ 0 root _",
        "2 dass SCONJ _ 4 mark _",
        "3 der PRON PronType=Dem,Rel 4 nsubj Entity=(e1)",
    ]
    load(INES + sentence(*words, "4 lacht VERB _ 1 acl _"))
    assert column(empty_db, "SELECT excluded FROM mentions") == [None, None]


def test_a_possessive_has_its_possessors_person(empty_db, load):
    load(
        sentence("1 mon DET Person[psor]=1|Poss=Yes|PronType=Prs 2 det Entity=(e1)", "2 chat NOUN _ 0 root _")
    )
    assert rows(empty_db, "SELECT person, excluded FROM mentions") == [("1", "first_second_person")]


def test_a_zero_needs_no_tag_and_one_without_person_is_pointed_out(empty_db, load, caplog):
    speaker = SHE.replace("PronType", "Person=1|PronType")
    load(speaker + ZERO.replace("PRON", "_"))
    assert rows(empty_db, "SELECT form, n FROM left_out_forms") == [("zero", 1)]
    assert "1 zeros have no Person" in caplog.text


def test_a_tables_numeric_gender_does_not_block_a_corpus(empty_db, load):
    empty_db.load(pd.DataFrame({"form": "name", "gender": [1, 2]}), "coded")
    empty_db.add_features("women", "gender = 2 AS woman")
    load((INES + SHE).replace("PronType", "Gender=Fem|PronType"))
    found = column(empty_db, "SELECT woman FROM features_women.category_totals ORDER BY source, woman")
    assert found == ["false", "true", "unknown"]


@pytest.mark.parametrize("table", ["fine_forms", "exclusion_reasons", "entity_types", "pronoun_lemmas"])
def test_a_table_of_rules_names_each_thing_once(empty_db, table):
    keys = column(empty_db, f"FROM {table}")
    assert len(set(keys)) == len(keys) > 0


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        (
            "nocoref_placeholder.conllu",
            "text, excluded",
            ["Lidia singleton", "Bruno singleton", "Nuria", "Ella"],
        ),
        (
            "same_span_two_entities.conllu",
            "text, excluded",
            ["Mira", "Mira shared_span", "She", "She shared_span"],
        ),
        (
            "chinese_parser_labels.conllu",
            "grammatical_role, excluded",
            ["subject first_second_person", "object", "possessive", "object first_second_person"],
        ),
        ("zeros_out_of_order.conllu", "fine_form, excluded", ["name", "name", "zero", "zero"]),
        ("null_span.jsonl", "text, entity", ["Ana 0", "She 0"]),
    ],
)
def test_what_tools_really_write(loaded, shared_data, name, columns, expected):
    assert [
        text for (text,) in loaded(shared_data / "awkward" / name)(f"concat_ws(' ', {columns})")
    ] == expected


@pytest.mark.parametrize(
    ("first", "second", "form"),
    [
        ("She PRON Number=Sing|Person=3|PronType=Prs", "mother NOUN _", "description"),
        ("I PRON Number=Sing|Person=1|PronType=Prs", "Bo PROPN _", "description"),
        ("Ines PROPN Number=Sing", "friends NOUN _", "description"),
        ("Ines PROPN Number=Sing", "Bo PROPN _", "name"),
    ],
)
def test_a_coordination_is_plural_and_no_pronoun(empty_db, load, first, second, form):
    words = f"1 {first} 4 nsubj Entity=(e1(e2)", "2 and CCONJ _ 3 cc _", f"3 {second} 1 conj Entity=e1)"
    load(sentence(*words, "4 left VERB _ 0 root _"), keep=["singleton"])
    assert rows(empty_db, "SELECT form, number, excluded FROM mentions WHERE entity = 'e1'") == [
        (form, "Plur", None)
    ]
    assert column(empty_db, "SELECT number FROM mentions WHERE entity = 'e2'") == ["Sing"]


def test_without_a_tree_a_possessor_is_no_head(empty_db, load):
    load(sentence("1 my PRON Person=1|Poss=Yes _ _ Entity=(e1(e2)", "2 brother NOUN _ _ _ Entity=e1)"))
    assert rows(empty_db, f"SELECT label, person FROM mentions {IN_ORDER}") == [
        ("pronoun", "1"),
        ("description", None),
    ]
