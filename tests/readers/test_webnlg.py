import pytest

from refvar.errors import InputError


def corpus(template, *references):
    listed = "".join(
        f'<reference entity="{entity}" number="{number}" tag="{tag}" type="{form}">{text}</reference>'
        for number, tag, entity, form, text in references
    )
    return (
        '<benchmark><entries><entry category="Mill" eid="Id1" size="2"><lex lid="Id1">'
        f"<references>{listed}</references><template>{template}</template></lex>"
        "<entitymap><entity>AGENT-1 | Oda_Mill</entity></entitymap></entry></entries></benchmark>"
    )


MILL = corpus(
    "AGENT-1 wheel is `` PATIENT-1 '' . AGENT-1 is old . AGENT-1 turns.",
    (1, "AGENT-1", "Oda_Mill", "name", "St . Oda 's"),
    (2, "PATIENT-1", "Big", "name", "Big Wheel"),
    (4, "AGENT-1", "Oda_Mill", "pronoun", "It"),
    (9, "AGENT-1", "Oda_Mill", "pronoun", "it"),
)


def test_references_go_into_their_gaps(db, loaded, caplog):
    mentions = loaded({"dev/2triples/Mill.xml": MILL})
    assert mentions("text, fine_form, grammatical_role, sentence, sentence_distance, excluded") == [
        ("St. Oda's", "name", "possessive", 1, None, None),
        ("Big Wheel", "name", "unknown", 1, None, "singleton"),
        ("Oda Mill", None, "unknown", 2, None, "unclassified"),
        ("It", "pronoun", "unknown", 3, 1, None),
    ]
    assert (
        db.sql("SELECT text FROM sentences ORDER BY sentence")["text"][0]
        == 'St. Oda\'s wheel is "Big Wheel".'
    )
    assert "fit no gap" in caplog.text


def test_splits_keep_their_documents_apart(loaded):
    mentions = loaded({"dev/2triples/Mill.xml": MILL, "train/2triples/Mill.xml": MILL})
    assert set(mentions("document, genre, extra['split']")) == {
        (f"{split}/2triples/Mill/Id1/Id1", "Mill", split) for split in ("dev", "train")
    }


def test_the_plain_release_is_refused(loaded):
    with pytest.raises(InputError, match="Only the enriched WebNLG"):
        loaded(
            {"a.xml": '<benchmark><entries><entry eid="Id1"><lex>Text.</lex></entry></entries></benchmark>'}
        )


def test_the_public_files(db, shared_data):
    db.load(shared_data / "webnlg", "webnlg", keep=["singleton"])
    counts = db.sql(
        "SELECT label, count(*) FROM mention_records WHERE excluded IS NULL AND source = 'webnlg' GROUP BY 1"
    )
    assert dict(counts.to_numpy()) == {"name": 794, "description": 303, "pronoun": 105, "demonstrative": 5}
