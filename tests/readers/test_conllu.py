import csv
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conllu_text import DECLARATION, INES, SHE, document, sentence
from helpers import column, rows, value
from refvar.db import loading
from refvar.errors import InputError
from refvar.readers import conllu
from refvar.readers.corpus import document as annotated
from refvar.readers.corpus import loading as corpus
from refvar.readers.corpus.document import Broken
from refvar.readers.corpus.staging import span_table
from refvar.readers.request import Request

FEATURES = ("grammatical_role", "previous_form", "animacy", "sentence_recency", "paragraph_recency")
MISCUT = """
SELECT count(*) FROM mention_records AS m JOIN sentence_records AS s USING (source, document, sentence)
WHERE substring(s.text, start_char + 1, end_char - start_char) <> m.text
"""


def read(database, *paths, name="corpus", **choices):
    request = Request(name, **choices)
    conllu.READER.load(database._session.keep_open(create=True), paths, request)
    return request


def mentions(database, columns, name="corpus"):
    return rows(database, f"SELECT {columns} FROM mention_records WHERE source = ? ORDER BY ordinal", [name])


@pytest.fixture
def write(tmp_path):
    def written(text, name="a.conllu"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return written


def test_gum_agrees_with_the_separate_program(db, shared_data):
    paths = sorted((shared_data / "gum").glob("*.conllu"))
    read(db, *paths, history="kept")
    key = ("document", "entity", "sentence", "first_word", "last_word")
    with open(shared_data / "expected" / "gum_mentions.tsv", encoding="utf-8") as file:
        expected = {tuple(row[name] for name in key): row for row in csv.DictReader(file, delimiter="\t")}
    found = mentions(db, f"{', '.join(key)}, excluded, label, {', '.join(FEATURES)}")
    assert sorted(tuple(map(str, row[:5])) for row in found) == sorted(expected)
    agreeing = 0
    for row in found:
        theirs = expected[tuple(map(str, row[:5]))]
        excluded, label, *features = row[5:]
        ours = [label.replace("demonstrative", "description"), *features]
        agreeing += excluded == theirs["excluded"] or (
            not excluded and ours == [theirs[name] for name in ("form", *FEATURES)]
        )
    assert agreeing / len(found) >= 0.995
    assert value(db, MISCUT) == 0
    assert value(db, "SELECT count(DISTINCT genre) FROM document_records WHERE title IS NOT NULL") == 6
    lines = [line for path in paths for line in path.read_text(encoding="utf-8").split("\n")]
    texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    assert column(db, "SELECT text FROM sentence_records ORDER BY document, sentence") == texts


def test_older_gum_layouts_give_the_same_chains(db, shared_data):
    pronouns = []
    for path in sorted((shared_data / "corefud").glob("udgum_*")):
        read(db, path, name=path.name)
        found = mentions(db, "text, animacy, chain_position, label, excluded", path.name)
        pronouns.append([row[:2] for row in found if row[3:] == ("pronoun", None)])
    assert len(pronouns) == 3
    assert pronouns[0] == pronouns[1] == pronouns[2]
    assert {animacy for _, animacy in pronouns[0]} == {"human", "other"}


@pytest.mark.parametrize("name", ["cs_pdtc_sample", "no_narc_sample", "ontogum_news_iodine"])
def test_corpora_without_entity_types(db, shared_data, name):
    path = shared_data / "corefud" / f"{name}.conllu"
    read(db, path)
    assert set(mentions(db, "referent_type")) == {(None,)}
    assert ("unknown",) in mentions(db, "animacy")
    kept = {label for label, excluded in mentions(db, "label, excluded") if not excluded}
    assert kept >= {"description", "name", "pronoun"}
    assert value(db, MISCUT) == 0
    assert value(db, "SELECT count(*) FROM document_records") == path.read_bytes().count(b"# newdoc")


def test_a_really_unbalanced_file(db, shared_data):
    with pytest.raises(InputError, match=r"poetry_road.conllu:43: .* closes, but none is open"):
        read(db, shared_data / "corefud" / "ontogum_unbalanced_poetry_road.conllu")


def test_the_scorers_files_have_spans_and_no_syntax(db, shared_data, write):
    paths = sorted((shared_data / "corefud" / "scorer-tests").rglob("TC-*"))
    texts = [path.read_text().replace("newdoc id = ", f"newdoc id = {n}-") for n, path in enumerate(paths)]
    read(db, write("\n".join(texts)))
    assert set(mentions(db, "excluded, label")) == {
        ("no_syntax", None),
        ("shared_span", None),
        (None, "zero"),
    }
    assert value(db, "SELECT count(*) FROM document_records") == sum("Entity=(" in text for text in texts)


def test_discontinuous(db, shared_data):
    read(db, shared_data / "awkward" / "discontinuous.conllu")
    assert mentions(db, "mention, text, label, previous_form, start_char") == [
        ("d1:1:1-2+4-5:e1", "A nurse … from upstairs", "description", "first_mention", None),
        ("d1:2:1-1:e1", "She", "pronoun", "description", 0),
    ]


def test_nested_in_itself(db, shared_data):
    read(db, shared_data / "awkward" / "nested_in_itself.conllu")
    assert mentions(db, "first_word, last_word, grammatical_role, sentence_recency") == [
        (1, 6, "subject", "first_mention"),
        (4, 4, "possessive", "same"),
    ]


def test_type_changes(db, shared_data, caplog):
    read(db, shared_data / "awkward" / "type_changes.conllu")
    assert mentions(db, "animacy, referent_type") == [("human", "human")] * 2
    assert "entity e1 is person, then object" in caplog.text


def test_multiword_tokens_and_empty_nodes(db, write):
    body = sentence(
        "0.1 _ PRON PronType=Prs _ 1:nsubj Entity=(e1--1)",
        "1 Habló VERB _ 0 root _",
        "2-3 del _ _ _ _ _",
        "2 de ADP _ 4 case _",
        "3 el DET _ 4 det Entity=(e2--3",
        "3.1 _ ADJ _ _ 4:amod _",
        "4 mar NOUN _ 1 obl Entity=e2)|CorrectSpaceAfter=No",
        "5-6 viéndolo _ _ _ _ SpaceAfter=No",
        "5 viéndo VERB _ 1 advcl _",
        "6 lo PRON PronType=Prs 5 obj Entity=(e2--1)",
        "7 . PUNCT _ 1 punct _",
    )
    read(db, write(document("d", body)))
    assert column(db, "SELECT text FROM sentence_records") == ["Habló del mar viéndolo."]
    assert mentions(db, "mention, text, label, grammatical_role, excluded, word_distance") == [
        ("d:1:0.1-0.1:e1", "", "zero", "subject", "singleton", None),
        ("d:1:3-4:e2", "del mar", "description", "object", None, None),
        ("d:1:6-6:e2", "lo", "pronoun", "object", None, 1),
    ]


def test_an_exclusion_that_is_switched_off_gives_way_to_the_next(db, write):
    me = sentence("1 I PRON Person=1|PronType=Prs 2 nsubj Entity=(e2)", "2 sang VERB _ 0 root _")
    path = write(document("d", me))
    for keep, expected in [
        ((), "first_second_person"),
        (("first_second_person",), "singleton"),
        (("first_second_person", "singleton"), None),
    ]:
        read(db, path, name=str(keep), keep=frozenset(keep))
        assert mentions(db, "excluded", str(keep)) == [(expected,)]


def test_paragraphs_belong_to_their_document(db, write):
    marked = f"# newpar\n# newdoc id = b\n{INES}# newpar_block = p\n{SHE}# newpar id = p2\n{SHE}"
    read(db, write(document("a") + marked))
    assert column(db, "SELECT paragraph FROM sentence_records") == [None, None, 1, 1, 2]
    recencies = ["first_mention", "unknown", "first_mention", "same", "different"]
    assert mentions(db, "paragraph_recency") == [(recency,) for recency in recencies]


def test_order_packing_and_batches_do_not_matter(db, write, tmp_path, monkeypatch):
    read(db, write(document("a") + document("b")))
    monkeypatch.setattr(corpus, "BATCH_NODES", 1)
    monkeypatch.setattr(conllu, "BLOCK_CHARACTERS", 7)
    packed = tmp_path / "b.conllu.gz"
    packed.write_bytes(gzip.compress((DECLARATION + INES + SHE).replace("\n", "\r\n").encode("utf-8-sig")))
    read(db, packed, write(document("a").rstrip()), name="other")
    columns = "* EXCLUDE (source, ordinal)"
    assert len(mentions(db, columns)) == 4
    assert sorted(mentions(db, columns, "other")) == mentions(db, columns)


BROKEN = {
    "a.conllu:4: CoNLL-U has 10 columns": INES.replace("left\t_", "left"),
    "a.conllu:5: the id is '1' where 3": INES[:-1] + SHE,
    "a.conllu:5: a comment is inside": INES[:-1] + "# text\n" + SHE,
    "a.conllu:3: HEAD is '9'": INES.replace("2\tnsubj", "9\tnsubj"),
    "a.conllu:3: .* circle": INES.replace("0\troot", "1\tconj"),
    "a.conllu:3: .* never closes": INES.replace("-1)", "-1"),
    "a.conllu:3: cannot read Entity": INES.replace("(e1-person-1)", "e1"),
    "a.conllu:3: cannot read Entity=.e1..e2": INES.replace("(e1-person-1)", "e1))e2"),
    "a.conllu:3: cannot read Entity=.[(][(]": INES.replace("(e1", "((e1"),
    "a.conllu:3: .* no entity id": INES.replace("(e1-", "(-"),
    "a.conllu:3: .* lacks part 2 of 2": INES.replace("e1", "e1[1/2]"),
    "a.conllu:3: .* follows no part 1": INES.replace("e1", "e1[2/2]"),
    "a.conllu:3: .* open at once": INES.replace("(e1", "(e2" * (annotated.MAX_NESTING + 1) + "(e1"),
    "a.conllu:3: Entity= is on a multiword": sentence("1-2 ab _ _ _ _ Entity=(e1)")[:-1] + INES,
    "a.conllu:3: the sentence ends inside": sentence("1-3 ab _ _ _ _ _")[:-1] + INES,
    "a.conllu:3: the line is over": "x" * 1_000_001,
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_input_is_located(db, write, message):
    with pytest.raises(InputError, match=message):
        read(db, write(document("d", BROKEN[message])))
    assert mentions(db, "mention") == []


def test_fields_are_never_guessed(db, write):
    with pytest.raises(InputError, match=r"a.conllu:1: nothing declares"):
        read(db, write(INES))


def test_the_advice_fits_a_file_with_the_type_first(db, write, shared_data):
    text = (shared_data / "awkward" / "undeclared_type_first.conllu").read_text()
    with pytest.raises(InputError, match=r"`# global.Entity = etype-eid`"):
        read(db, write(text))
    with pytest.raises(InputError, match=r"a.conllu:1: the fields of global.Entity look swapped"):
        read(db, write(f"# global.Entity = eid-etype-head-other\n{text}"))
    read(db, write(f"# global.Entity = etype-eid\n{text}"))
    assert mentions(db, "entity, animacy") == [("1", "human"), ("2", "human")] * 2


@pytest.mark.parametrize("limit", ["MAX_DOCUMENT_LINES", "MAX_DOCUMENT_CHARACTERS", "MAX_COVERED_WORDS"])
def test_limits_on_a_document(db, write, monkeypatch, limit):
    monkeypatch.setattr(annotated, limit, 1)
    with pytest.raises(InputError, match="over"):
        read(db, write(document("d")))


def test_problems_come_together_or_are_skipped(db, write, monkeypatch):
    monkeypatch.setattr(corpus, "BATCH_NODES", 1)
    path = write(document("a") + document("b", INES.replace("-1)", "-1")) + document("a") + document("c"))
    with pytest.raises(InputError) as raised:
        read(db, path)
    unclosed, repeated = raised.value.problems
    assert "a.conllu:11: " in unclosed
    assert "a.conllu:14: the document id 'a' is already used at" in repeated
    assert mentions(db, "mention") == []
    assert read(db, path, skip_broken=True).skipped == raised.value.problems
    assert mentions(db, "document, chain_position") == [("a", 1), ("a", 2), ("c", 1), ("c", 2)]


@pytest.mark.parametrize("limit", ["200MiB", "2GiB"])
def test_the_memory_limit_is_lowered_for_the_load_only(db, write, limit, monkeypatch):
    store, setting = db._session.keep_open(), "SELECT current_setting('memory_limit')"
    store.execute(f"SET memory_limit = '{limit}'")
    before = store.value(setting)
    during = []
    monkeypatch.setattr(loading, "store_tallies", lambda *_: during.append(store.value(setting)))
    read(db, write(document("d")))
    assert during == ["320.0 MiB" if limit == "2GiB" else before]
    assert store.value(setting) == before


def parsed(path):
    return [parse(0) for _, parse in conllu.FORMAT.documents(path, Request("corpus"))]


WORDS = st.lists(
    st.tuples(st.text("aé字😀#_", min_size=1, max_size=3), st.booleans()), min_size=1, max_size=9
)


@given(WORDS, st.data())
def test_written_spans_are_read_back(tmp_path_factory, words, data):
    place = st.integers(0, len(words) - 1)
    extents = [sorted(pair) for pair in data.draw(st.lists(st.tuples(place, place), min_size=1, max_size=6))]
    tokens = []
    for index, (form, is_spaced) in enumerate(words):
        marks = [f"e{n})" for n, (first, last) in enumerate(extents) if first < last == index]
        marks += [
            f"(e{n}-x{')' * (last == index)}" for n, (first, last) in enumerate(extents) if first == index
        ]
        misc = ["SpaceAfter=No"] * (not is_spaced) + [f"Entity={''.join(marks)}"] * bool(marks)
        tokens.append(f"{index + 1} {form} X _ {index} dep {'|'.join(misc) or '_'}")
    path = tmp_path_factory.getbasetemp() / "written.conllu"
    path.write_text(document("d", INES.replace("Entity", "Other") + sentence(*tokens)), encoding="utf-8")
    found = {row["entity"]: row for row in span_table(parsed(path), 1).to_pylist()}
    assert len(found) == len(extents)
    for number, (first, last) in enumerate(extents):
        text = "".join(form + " " * is_spaced for form, is_spaced in words[first : last + 1]).rstrip()
        row = found[f"e{number}"]
        assert (row["first_word"], row["end_word"], row["text"]) == (first + 1, last + 3, text)


@given(
    st.lists(st.tuples(st.integers(0, 300), st.integers(0, 3), st.text("\t\n#()[]/-.|_0129 ", max_size=3)))
)
def test_damage_is_refused_on_a_real_line_or_leaves_sound_spans(tmp_path_factory, edits):
    text = document("d", sentence("0.1 _ _ _ _ _ Entity=(e2)", "1-2 Inesleft _ _ _ _ _")[:-1] + INES + SHE)
    for place, length, inserted in edits[:2]:
        text = text[:place] + inserted + text[place + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.conllu"
    path.write_text(text, encoding="utf-8")
    try:
        documents = parsed(path)
    except Broken as broken:
        assert 1 <= broken.line <= text.count("\n") + 1
    else:
        parts = [(part, len(d.syntax)) for d in documents for span in d.spans for part in span.parts]
        assert all(0 <= first <= last < nodes for (first, last), nodes in parts)
