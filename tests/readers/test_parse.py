"""`--parse`, with a real pipeline."""

import json
import re
import runpy
import sys

import pytest
from corpus_writers import TALE, WRITERS, Text

from helpers import ROOT, rows
from refvar.errors import RefvarError

BARE = ["untagged.conll", "three_columns.conll", "word_first"]


@pytest.mark.parametrize("name", BARE)
def test_without_it_the_load_names_it(loaded, shared_data, caplog, name):
    assert loaded(shared_data / "awkward" / name)("excluded") == [("no_syntax",)] * 4
    assert "--parse MODEL" in caplog.text
    assert "python -m spacy download en_core_web_sm" in caplog.text


@pytest.mark.parametrize("name", BARE)
def test_it_gives_forms_and_roles(loaded, shared_data, spacy_model, name):
    assert loaded(shared_data / "awkward" / name, parse=spacy_model)(
        "label, grammatical_role, previous_form"
    ) == [
        ("name", "subject", "first_mention"),
        ("name", "object", "first_mention"),
        ("pronoun", "subject", "name"),
        ("pronoun", "object", "name"),
    ]


def test_its_labels_feed_the_same_rules(loaded, spacy_model):
    sentences = [
        "John , the mayor , is a good man .",
        "I gave his dog to this woman , who smiled .",
        "The city council was sued by Mary .",
    ]
    places = [
        (0, 0, 0),
        (0, 2, 3),
        (0, 6, 8),
        (1, 0, 0),
        (1, 2, 2),
        (1, 5, 6),
        (1, 8, 8),
        (2, 0, 2),
        (2, 1, 1),
        (2, 6, 6),
    ]
    text = Text(
        [s.split() for s in sentences], [(0 if n < 3 else n, *place) for n, place in enumerate(places)]
    )
    mentions = loaded(WRITERS["three columns"](text), parse=spacy_model, keep="singleton")
    assert mentions("text, coalesce(excluded, label || ' ' || grammatical_role)") == [
        ("John", "name subject"),
        ("the mayor", "appositive"),
        ("a good man", "predicative"),
        ("I", "first_second_person"),
        ("his", "pronoun possessive"),
        ("this woman", "demonstrative object"),
        ("who", "relative_pronoun"),
        ("The city council", "description subject"),
        ("city", "modifier"),
        ("Mary", "name object"),
    ]


def test_it_finds_sentences_only_where_the_file_has_none(loaded, spacy_model):
    assert loaded(WRITERS["maverick"](TALE), parse=spacy_model)("sentence") == [(1,), (1,), (2,), (2,)]
    joined = Text([TALE.words, ["Good"]], [(0, 0, 0, 0), (0, 0, 5, 5)])
    assert loaded(WRITERS["preco"](joined), parse=spacy_model, reader="jsonlines")("sentence") == [(1,), (1,)]


def test_what_the_file_states_outranks_it(loaded, spacy_model, tmp_path):
    labelled = loaded(WRITERS["litbank"](TALE), parse=spacy_model)
    assert labelled("label, grammatical_role") == [("description", "subject"), ("description", "object")] * 2
    rows = [
        "1 Odile _ NOUN _ _ 2 obj _ _ (1)",
        "2 saw _ VERB _ _ 0 root _ _ -",
        "",
        "1 Odile _ NOUN _ _ _ _ _ _ (1)",
    ]
    rows.append("2 left _ _ _ _ _ _ _ _ -")
    (tmp_path / "a.conll").write_text("\n".join(["#begin document", *rows, "#end document"]))
    tagged = loaded(tmp_path / "a.conll", parse=spacy_model)
    assert tagged("label, grammatical_role") == [("description", "object"), ("description", "subject")]


def test_reports_and_analyses_say_that_features_are_automatic(db, loaded, spacy_model, tmp_path, caplog):
    loaded(WRITERS["untagged"](TALE), parse=spacy_model)
    caplog.clear()
    db.compare("mine", "wsj")
    assert "en_core_web_sm" in caplog.text
    assert "tags and dependencies by spaCy" in db.report("mine", out=tmp_path / "report").read_text()


def test_another_language_is_noticed(loaded, spacy_model, shared_data, caplog):
    loaded(shared_data / "conll2012" / "nl_openboek_titaantjes.conll", parse=spacy_model)
    assert "may not be in the parser's language (en)" in caplog.text


def test_a_folder_is_a_model_and_a_wrong_one_is_explained(loaded, spacy_model, tmp_path, monkeypatch):
    import spacy

    spacy.load(spacy_model).to_disk(tmp_path / "own")
    spacy.blank("en").to_disk(tmp_path / "blank")
    files = WRITERS["untagged"](TALE)
    assert loaded(files, parse=tmp_path / "own")("label")[0] == ("name",)
    with pytest.raises(RefvarError, match="has no dependency parser"):
        loaded(files, parse=tmp_path / "blank")
    with pytest.raises(RefvarError, match="spacy download"):
        loaded(files, parse="no_such_model")
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(RefvarError, match=r"\[parse\]"):
        loaded(files, parse=spacy_model)


def test_agreement_with_gum_in_every_genre(db, shared_data, spacy_model, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark = runpy.run_path(ROOT / "benchmarks" / "parsing.py")
    db.load(benchmark["strip_trees"](shared_data / "gum", tmp_path / "bare"), "gum", parse=spacy_model)
    found = rows(
        db, benchmark["GUM_AGREEMENT"], {"expected": str(shared_data / "expected" / "gum_mentions.tsv")}
    )
    assert len(found) == 7
    assert [genre for genre, forms, roles, kept in found if forms < 93 or roles < 92 or kept < 93] == []


def test_the_route_from_plain_text(cli, spacy_model, tmp_path):
    """The manual's commands, on stand-ins for what the coreference tool writes."""
    from test_docs import blocks, commands

    for writer, text in {"llm": TALE, "people": Text(TALE.sentences, TALE.mentions[::2])}.items():
        (tmp_path / "annotated" / writer).mkdir(parents=True)
        for number in range(6):
            (tmp_path / "annotated" / writer / f"{number}.conllu").write_text(
                WRITERS["stanza"](text)["tale.conllu"]
            )
    [recipe] = (
        block for _, block in blocks(ROOT / "docs" / "corpora.md", "console") if "annotate.py" in block
    )
    steps = commands(recipe)
    for _, verb, *arguments in (words for words in steps if words[0] == "refvar"):
        code, output, error = cli(
            verb, *arguments, *(["--parse", spacy_model] * (verb == "load")), "--format", "json"
        )
        assert code == 0, error
    assert verb == "compare"
    assert json.loads(output)


def test_its_named_entities_give_a_treebank_without_types_its_animacy(db, shared_data, spacy_model, tmp_path):
    for path in sorted((shared_data / "gum").glob("GUM_news_*.conllu")):
        untyped = re.sub(r"(\(\d+-)[a-z]+-", r"\1-", path.read_text(encoding="utf-8"))
        (tmp_path / path.name).write_text(untyped, encoding="utf-8")
    db.load(sorted((shared_data / "gum").glob("GUM_news_*.conllu")), "typed")
    db.load(sorted(tmp_path.glob("*.conllu")), "untyped", parse=spacy_model)
    [(known, right, same_syntax)] = rows(
        db,
        """SELECT avg((b.animacy <> 'unknown')::INT), avg((a.animacy = b.animacy)::INT) FILTER (b.animacy <> 'unknown'),
            bool_and((a.form, a.grammatical_role) = (b.form, b.grammatical_role))
        FROM mentions a JOIN mentions b USING (mention)
        WHERE a.source = 'typed' AND b.source = 'untyped' AND a.excluded IS NULL""",
    )
    print(f"Animacy is known for {known:.1%} of the mentions, and right for {right:.1%} of those")
    assert known > 0.4 and right > 0.8 and same_syntax
