from collections import Counter
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import column
from refvar.errors import InputError
from refvar.readers import grec
from refvar.readers.corpus.staging import span_table
from refvar.readers.request import Request


def reference(form, wording, role="np-subj"):
    return (
        f'\n<REF SEMCAT="river" SYNCAT="{role}">\n<REFEX REG08-TYPE="{form}">{escape(wording)}</REFEX>\n'
        '<ALT-REFEX><REFEX REG08-TYPE="name">Other</REFEX></ALT-REFEX></REF>\n'
    )


def text(*paragraphs):
    return (
        '<TEXT ID="7"><TITLE>Oda</TITLE>'
        + "".join(f"<PARAGRAPH>{p}</PARAGRAPH>" for p in paragraphs)
        + "</TEXT>"
    )


RIVER = text(
    f"{reference('name', 'The Oda')}, named by Dr. Lo, rises and {reference('empty', '_')} falls. "
    f"{reference('pronoun', 'Its', 'subj-det')} bed is dry.",
    f"We saw {reference('common', 'the river', 'np-obj')}.",
)


def test_sentences_paragraphs_and_zeros(db, loaded):
    mentions = loaded({"a.xml": RIVER})
    assert mentions("text, fine_form, grammatical_role, previous_form, sentence, paragraph") == [
        ("The Oda", "name", "subject", "first_mention", 1, 1),
        ("", "zero", "subject", "name", 1, 1),
        ("Its", "pronoun", "possessive", "zero", 2, 1),
        ("the river", "description", "object", "pronoun", 3, 2),
    ]
    assert set(mentions("referent_type, animacy, competing_referents")) == {("river", "other", None)}
    assert column(db, "SELECT text FROM sentence_records")[0] == "The Oda, named by Dr. Lo, rises and falls."


def test_the_published_counts(loaded, shared_data):
    mentions = loaded(shared_data / "grec")
    assert Counter(label for (label,) in mentions("label")) == {
        "name": 456,
        "description": 148,
        "pronoun": 479,
        "zero": 88,
    }
    assert mentions("referent_type, animacy").count(("human", "human")) == 366
    assert len(set(mentions("document"))) == 169


def test_the_vareg_reader_takes_semcat(loaded):
    xml = (
        '<TEXT ID="1"><PARAGRAPH ID="1"><SENTENCE ID="1"><REFERENCE ID="1" SEMCAT="person" SYNCAT="np-subj">'
        '<ORIGINAL-REFEX><REFEX TYPE="name">Al</REFEX></ORIGINAL-REFEX></REFERENCE></SENTENCE></PARAGRAPH></TEXT>'
    )
    assert loaded({"a.xml": xml})("referent_type, animacy") == [("human", "human")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<REFEX REG08-TYPE="name">The Oda</REFEX>', "", "2: <REF> needs exactly one"),
        ("The Oda", "", "3: <REFEX> has no words"),
        ('"name"', '"nickname"', "2: unknown form 'nickname'"),
        ("SEMCAT", 'ENTITY="1" SEMCAT', "2: .*GREC-People"),
        ("rises", "<B/>", "5: a <PARAGRAPH> holds text"),
        ("</TEXT>", "", "17: broken XML"),
    ],
)
def test_broken_input_is_located(loaded, old, new, message):
    with pytest.raises(InputError, match=f"a.xml:{message}"):
        loaded({"a.xml": RIVER.replace(old, new, 1)})


PIECES = st.text("aé字😀.,'&< \n", max_size=6)


@given(st.lists(st.tuples(PIECES, PIECES), min_size=1, max_size=5))
def test_any_wording_is_read_back(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "written.xml"
    marked = (escape(before) + reference("name" if own.strip() else "empty", own) for before, own in pieces)
    path.write_text(text("Start " + "".join(marked)), encoding="utf-8")
    ((_, parse),) = grec.FORMAT.documents(path, Request("written"))
    assert span_table([parse(0)], 1)["text"].to_pylist() == [" ".join(own.split()) for _, own in pieces]


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-be"])
def test_utf16_that_is_declared(loaded, tmp_path, codec):
    (tmp_path / "a.xml").write_text(f'<?xml version="1.0" encoding="UTF-16"?>{RIVER}', encoding=codec)
    assert loaded(tmp_path / "a.xml")("text")[0] == ("The Oda",)


def test_a_namespace_and_the_defaults_of_attributes(loaded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.dtd").write_text("This would be a broken DTD, but no other file is opened.")
    xml = (
        '<!DOCTYPE TEXT SYSTEM "other.dtd" [<!ATTLIST REF SYNCAT CDATA "np-subj">]><TEXT xmlns="urn:mine" ID="a">'
        + '<PARAGRAPH><REF ID="1"><REFEX REG08-TYPE="name">Oda</REFEX></REF> flows.</PARAGRAPH>' * 2
        + "</TEXT>"
    )
    assert loaded({"a.xml": xml})("grammatical_role") == [("subject",)] * 2
