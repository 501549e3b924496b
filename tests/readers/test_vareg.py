from xml.sax.saxutils import escape

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import refvar
from helpers import column, rows
from refvar.readers.vareg import parse_files

GROWING = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


def reference(number, form, wording, answers=""):
    original = f'<ORIGINAL-REFEX><REFEX TYPE="{form}">{escape(wording)}</REFEX></ORIGINAL-REFEX>'
    return f'<REFERENCE ID="{number}" SYNCAT="np-subj">{original}{answers}</REFERENCE>'


def text(*sentences):
    body = "".join(f"<SENTENCE>{sentence}</SENTENCE>" for sentence in sentences)
    return f'<TEXT ID="007" GENRE="news" TOPIC-ANIMACY="animate">\n<PARAGRAPH>{body}</PARAGRAPH></TEXT>'


ANSWERS = '<PARTICIPANTS-REFEX><REFEX PARTICIPANT-ID="1" TYPE="name">Ines</REFEX></PARTICIPANTS-REFEX>'


@pytest.mark.parametrize("answers", ["", ANSWERS])
def test_with_and_without_participants(empty_db, tmp_path, answers):
    first = f"{reference(1, 'name', 'Ines')}<STRING> left and </STRING>{reference(2, 'empty', '-')} waved."
    (tmp_path / "a.xml").write_text(text(first, f"Then {reference(3, 'pronoun', 'she', answers)} slept."))
    empty_db.load(tmp_path, "mine")
    assert (
        column(empty_db, "SELECT source FROM sources ORDER BY 1")
        == ["mine", "mine_human"][: 1 + bool(answers)]
    )
    query = """SELECT previous_form, sentence_recency, left_context, text, right_context
        FROM examples WHERE source = 'mine' AND mention = '007_3'"""
    assert rows(empty_db, query) == [("zero", "different", "Then ", "she", " slept.")]
    assert column(empty_db, "SELECT context FROM slots") == [
        "___ left and ___ waved. Then [GAP] slept."
    ] * bool(answers)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("<a>" * 300 + "</a>" * 300, "b.xml:1: broken XML.*depth", id="deep"),
        pytest.param(f'<!DOCTYPE a [<!ENTITY e0 "y">{GROWING}]><a>&e12;</a>', "amplification", id="growing"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a>&x;</a>', "b.xml:1: .*[eE]ntity .?x"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]><a>&x;</a>', "Entity 'x' not defined"),
        (text(f"<B>{reference(1, 'name', 'a')}</B>"), "b.xml:2: <SENTENCE> holds <B>"),
        ("<html/>", "not VaREG-style"),
    ],
)
def test_a_broken_file_is_refused_or_skipped(empty_db, tmp_path, content, message):
    (tmp_path / "a.xml").write_text(text(reference(1, "name", "Ines")))
    (tmp_path / "b.xml").write_text(content)
    with pytest.raises(refvar.InputError, match=message):
        empty_db.load(tmp_path, "mine")
    assert empty_db.load(tmp_path, "mine", skip_broken=True).iloc[-1].tolist() == [
        "mine",
        "skipped",
        "broken documents",
        1,
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.text(st.sampled_from("a é<&.\n😀"), max_size=6)] * 2), max_size=5))
def test_offsets_find_the_wording_and_the_gap(tmp_path, pieces):
    parts = (escape(before) + reference(n, "name", wording) for n, (before, wording) in enumerate(pieces))
    (tmp_path / "a.xml").write_text(text("".join(parts)), encoding="utf-8")
    found = parse_files([tmp_path / "a.xml"])
    sentence, gapped = found.sentences[0]["text"], found.gapped_texts[0]["text"]
    assert [sentence[m["start_char"] : m["end_char"]] for m in found.mentions] == [
        " ".join(w.split()) for _, w in pieces
    ]
    assert [gapped[s["start_char"] : s["end_char"]] for s in found.slots] == ["___"] * len(pieces)
