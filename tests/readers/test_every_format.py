"""What must hold of every format that has words and chains."""

import gzip
from contextlib import suppress
from importlib import import_module

import pytest
from corpus_writers import TALE, WRITERS, Text, write_files
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import column, rows, value
from refvar.errors import InputError, RefvarError
from refvar.readers import READERS
from refvar.readers.corpus import document as annotated
from refvar.readers.corpus import document as words
from refvar.readers.corpus.document import Broken
from refvar.readers.recognition import find_files
from refvar.readers.request import Request

each_format = pytest.mark.parametrize("writer", WRITERS)
WORDS = st.sampled_from(["Zoë", "字", "😀", "she", "a_b", "x|y", "#", "*", "'s", "(", "it", '"', "NA"])


@st.composite
def texts(draw):
    # Columns are told apart by how they change, which takes a few words.
    sentences = [
        ["One", "two", "three"],
        *draw(st.lists(st.lists(WORDS, min_size=1, max_size=5), min_size=1, max_size=3)),
    ]
    mentions = []
    for _ in range(draw(st.integers(1, 6))):
        chain, at = draw(st.integers(0, 2)), draw(st.integers(0, len(sentences) - 1))
        first, last = sorted(draw(st.tuples(*[st.integers(0, len(sentences[at]) - 1)] * 2)))
        if not any((c, a) == (chain, at) and f <= last and first <= z for c, a, f, z in mentions):
            mentions.append((chain, at, first, last))
    return Text(sentences, mentions)


def parsed(folder, reader=None):
    reader, (path, *_) = find_files([folder], Request("tale", reader=reader))
    module = import_module(READERS[reader])
    documents = module.FORMAT.documents(path, Request("tale"))
    return reader, [parse(0) for _, parse in documents]


@each_format
@settings(max_examples=30)
@given(texts())
def test_any_text_is_recognised_and_read_back(tmp_path_factory, writer, text):
    _, (document,) = parsed(write_files(tmp_path_factory.mktemp("tale"), WRITERS[writer](text)))
    chains = {}
    for span in document.spans:
        chains.setdefault(span.entity, []).extend(span.parts)
    assert sorted(map(sorted, chains.values())) == sorted(text.chains())
    if document.has_text:
        assert document.syntax["form"].to_pylist() == text.words


@each_format
@settings(max_examples=40)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, writer, data):
    files = WRITERS[writer](TALE)
    folder = write_files(tmp_path_factory.mktemp("tale"), files)
    reader, _ = parsed(folder)
    name, content = next(iter(files.items()))
    start = data.draw(st.integers(0, len(content)))
    inserted = data.draw(st.sampled_from(["", "\t", "\n", "9", "-", "(", "]", "|", '"', "²", " "]))
    write_files(folder, {name: content[:start] + inserted + content[start + data.draw(st.integers(0, 6)) :]})
    with suppress(Broken, InputError):
        for document in parsed(folder, reader)[1]:
            nodes = len(document.placement.words)
            assert all(0 <= first <= last < nodes for span in document.spans for first, last in span.parts)


@each_format
def test_saved_on_windows_under_another_name(db, tmp_path, writer):
    text = Text([["Zoë", *TALE.sentences[0][1:]], TALE.sentences[1]], TALE.mentions)
    for number, (name, content) in enumerate(WRITERS[writer](text).items()):
        encoded = content.replace("\n", "\r\n").encode("utf-16")
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in" / f"{name if number else 'tale.out'}.gz").write_bytes(gzip.compress(encoded))
    with pytest.raises(InputError, match="--encoding"):
        db.load(tmp_path / "in", "tale")
    db.load(tmp_path / "in", "tale", encoding="utf-16")
    found = column(db, "SELECT text FROM mention_records WHERE source = 'tale' ORDER BY ordinal")
    assert found == ["Zoë", "the baker", "She", "him"]


@pytest.mark.parametrize(
    "writer", ["three columns", "stanza", "preco", "litbank", "booknlp", "webanno chains"]
)
def test_a_load_is_all_or_nothing_and_has_a_limit(db, tmp_path, writer, monkeypatch):
    files = WRITERS[writer](TALE)
    folder = write_files(tmp_path / "in", files)
    write_files(folder, {f"z{next(iter(files))}": next(iter(files.values()))[:42] + "\nno\tsuch\tline\n"})
    with pytest.raises(InputError, match=r"ztale\.\w+:\d+: "):
        db.load(folder, "tale")
    assert value(db, "SELECT count(*) FROM sources WHERE source = 'tale'") == 0
    db.load(folder, "tale", skip_broken=True)
    monkeypatch.setattr(annotated, "MAX_DOCUMENT_CHARACTERS", 20)
    with pytest.raises(InputError, match="characters"):
        db.load(folder, "tale", replace=True)
    assert value(db, "SELECT count(*) FROM mention_records WHERE source = 'tale'") == 4


@pytest.mark.parametrize("writer", ["three columns", "preco", "litbank", "booknlp", "webanno chains"])
def test_words_have_a_limit(tmp_path, writer, monkeypatch):
    monkeypatch.setattr(words, "MAX_DOCUMENT_WORDS", 3)
    with pytest.raises(Broken, match="over 3 words"):
        parsed(write_files(tmp_path, WRITERS[writer](TALE)))


def test_gum_has_the_same_spans_and_chains_in_three_formats(db, shared_data):
    other = shared_data / "gum_other_formats"
    db.load([shared_data / "gum" / f"{path.stem}.conllu" for path in (other / "conll").iterdir()], "conllu")
    db.load(other / "conll", "conll")
    db.load(other / "webanno", "webanno")

    def chains(source):
        query = """
            SELECT document, any_value(referent_type), list(replace(text, ' ', '') ORDER BY ordinal),
                list(place ORDER BY ordinal)
            FROM (SELECT *, row_number() OVER (PARTITION BY document ORDER BY ordinal) AS place
                FROM mention_records WHERE source = ?) GROUP BY document, entity ORDER BY ALL"""
        return rows(db, query, [source])

    assert chains("conllu") == chains("conll") == chains("webanno")
    sizes = (
        "SELECT count(*) FROM mention_records WHERE source = 'webanno' GROUP BY document ORDER BY document"
    )
    assert column(db, sizes) == [227, 252, 312]
    places = (
        "SELECT document, sentence, first_word, last_word FROM mention_records WHERE source = ? ORDER BY ALL"
    )
    assert rows(db, places, ["webanno"]) == rows(db, places, ["conllu"])


def test_a_reader_applies_to_a_folder_whatever_the_endings(db, tmp_path):
    folder = write_files(tmp_path / "in", {"a.dat": "kind;n\nname;2\n", "b.in": "kind;n\npronoun;3\n"})
    db.load(folder, "mine", reader="table", columns={"form": "kind"})
    assert value(db, "SELECT kept FROM sources WHERE source = 'mine'") == 5


def test_notes_beside_a_corpus_are_passed_over(db, tmp_path, caplog):
    db.load(write_files(tmp_path / "in", WRITERS["litbank"](TALE) | {"README.md": "A tale.\n"}), "mine")
    assert "Not read: 1 files of other kinds (README.md)" in caplog.text


@pytest.mark.parametrize("given_path", ["", "story.txt"])
def test_plain_text_is_shown_the_route(db, tmp_path, given_path):
    folder = write_files(tmp_path / "in", {"story.txt": "Odile greeted Bram, who smiled. She thanked him.\n"})
    with pytest.raises(InputError, match=r"does not resolve coreference.*Stanza"):
        db.load(folder / given_path, "mine")


def test_an_option_that_the_format_would_ignore_is_refused(db, tmp_path):
    with pytest.raises(RefvarError, match="--ends is for jsonlines files, and these are litbank"):
        db.load(write_files(tmp_path / "in", WRITERS["litbank"](TALE)), "mine", ends="inclusive")
