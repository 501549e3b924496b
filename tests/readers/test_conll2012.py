import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import column, rows, value
from refvar.errors import InputError
from refvar.readers import conll2012
from refvar.readers.request import Request


def document(*sentences, part="000"):
    """A sentence is words joined by `;`, each `word tag parse coreference`, then a named entity if it has one."""
    lines = [f"#begin document (nw/demo); part {part}"]
    for sentence in sentences:
        for number, token in enumerate(sentence.split(";")):
            word, tag, parse, coreference, name, *_ = [*token.split(), "*"]
            lines.append(f"nw/demo 0 {number} {word} {tag} {parse} - - - - {name} {coreference}")
        lines.append("")
    return "\n".join([*lines, "#end document\n"])


INES = "Ines NNP (TOP(S(NP*) (1) (PERSON); left VBD (VP*))) -"
SOUND = document(INES, INES)


def read(database, *paths, **choices):
    request = Request("corpus", **choices)
    conll2012.READER.load(database._session.keep_open(create=True), paths, request)
    return request


def mentions(database, columns):
    return rows(database, f"SELECT {columns} FROM mention_records WHERE source = 'corpus' ORDER BY ordinal")


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "a.conll").write_text(text, encoding="utf-8")
        return tmp_path / "a.conll"

    return written


def test_penn_rules(db, write):
    text = document(
        "Monday NNP (TOP(S(NP*) (9); Ines NNP (NP(NP(NP* (2|(1 (PERSON); 's POS *) 1); dog NN *) -;"
        "of IN (PP* -; Rome NNP (NP*))) (3)|2) (GPE); bit VBD (VP* (4); that DT (NP* (5; Acme NNP * (6) (ORG);"
        "van NN *)) 5); . . *)) -",
        "Bo NNP (TOP(S(NP(NP*) (7); and CC * -; her PRP$ (NP* (8|(1); son NN *)) 8); are VBP (VP* -;"
        "n't RB * -; cooks NNS (NP*)))) (10)",
        "Did VBD (TOP(SQ* -; it PRP (NP*) (2); see VB (VP* -; me PRP (NP*)))) (11)",
        "I PRP (TOP(S(NP*) -; met VBD (VP* -; Al NNP (NP(NP*) (12); , , * -; a DT (NP* (12; vet NN *))))) 12)",
    )
    read(db, write(text), keep=frozenset({"singleton"}))
    assert mentions(db, "text, label, grammatical_role, referent_type, excluded") == [
        ("Monday", "name", "object", None, None),
        ("Ines's dog of Rome", "description", "subject", None, None),
        ("Ines's", "name", "possessive", "human", None),
        ("Rome", "name", "object", "place", None),
        ("bit", "description", "object", None, "clausal"),
        ("that Acme van", "demonstrative", "object", None, None),
        ("Acme", "name", "object", "organisation", "modifier"),
        ("Bo", "name", "subject", None, None),
        ("her son", "description", "subject", None, None),
        ("her", "pronoun", "possessive", "human", None),
        ("cooks", "description", "object", None, "predicative"),
        ("it", "pronoun", "subject", None, None),
        ("me", "pronoun", "object", None, "first_second_person"),
        ("Al", "name", "object", None, None),
        ("a vet", "description", "object", None, "appositive"),
    ]
    assert column(db, "SELECT text FROM sentence_records")[1] == "Bo and her son aren't cooks"


def test_each_part_has_its_own_chains_and_no_paragraphs(db, write):
    read(db, write(SOUND + document(INES, INES, part="001")))
    assert mentions(db, "document, genre, paragraph_recency") == [
        (f"nw/demo/part{part}", "nw", recency)
        for part in ("000", "001")
        for recency in ("first_mention", "unknown")
    ]


def test_without_a_parse_the_role_is_unknown(db, write):
    unparsed = "The DT - (1; vet NN - 1); left VBD - -"
    read(db, write(document(unparsed, unparsed)), keep=frozenset({"no_syntax"}))
    assert mentions(db, "label, grammatical_role, excluded") == [("description", "unknown", None)] * 2


def test_english_sample(db, shared_data, caplog):
    path = shared_data / "conll2012" / "en_friends_sample.conll"
    read(db, path)
    lines = [line for line in path.read_text().splitlines() if line.strip() and line[0] != "#"]
    assert len(mentions(db, "1")) == sum(line.split()[-1].count("(") for line in lines)
    assert set(column(db, "SELECT label FROM mention_records WHERE lower(text) = 'he'")) == {"pronoun"}
    assert "tag set" not in caplog.text


def test_an_unknown_tag_set_is_reported_and_nothing_is_guessed(db, shared_data, caplog):
    read(db, shared_data / "conll2012" / "nl_openboek_titaantjes.conll")
    found = set(mentions(db, "label, grammatical_role, animacy, excluded"))
    assert found == {(None, "unknown", "unknown", "no_syntax")}
    assert "unknown tag set" in caplog.text


def test_repeated_mention(db, shared_data):
    read(db, shared_data / "awkward" / "repeated_mention.conll")
    assert mentions(db, "text, previous_form") == [("Ines", "first_mention"), ("She", "name")]


def test_no_coreference(db, shared_data, caplog):
    unannotated = shared_data / "awkward" / "no_coreference.conll"
    with pytest.raises(InputError, match=r"no_coreference.conll:1: unannotated"):
        read(db, unannotated)
    read(db, unannotated, shared_data / "awkward" / "repeated_mention.conll")
    assert "Unannotated documents (no coreference), left out: 1" in caplog.text
    assert value(db, "SELECT count(*) FROM document_records") == 1


BROKEN = {
    "1: the document has no `#end": SOUND.replace("#end document", ""),
    "1: this line is in no document": SOUND.split("\n", 1)[1],
    "2: .* never closes": SOUND.replace("(1)", "(1", 1),
    "2: .* none is open": SOUND.replace("(1)", "1)", 1),
    "2: cannot read the coreference": SOUND.replace("(1)", "1", 1),
    "2: cannot read the parse": SOUND.replace("(NP*)", "(NP)", 1),
    "2: a phrase in this sentence never closes": SOUND.replace("*)))", "*))", 1),
    "2: a named entity in this sentence": SOUND.replace("(PERSON)", "(PERSON*", 1),
    "2: the parse is over": SOUND.replace("(TOP", "(S" * 300, 1),
    "2: the words are masked": SOUND.replace("Ines", "[WORD]"),
    "3: this line has 11 columns": SOUND.replace("* -\n", "*\n", 1),
    "4: the word number '0' is out of sequence": SOUND.replace("\n\n", "\n", 1),
    "9: the document id .* already used": SOUND + SOUND,
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_input_is_located(db, write, message):
    with pytest.raises(InputError, match=f"a.conll:{message}"):
        read(db, write(BROKEN[message]))


def test_a_broken_part_is_skipped_alone(db, write):
    text = SOUND.replace("#end document", "") + document(INES, INES, part="001")
    assert len(read(db, write(text), skip_broken=True).skipped) == 1
    assert mentions(db, "document") == [("nw/demo/part001",)] * 2


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)).map(sorted), max_size=6), st.randoms())
def test_written_spans_are_read_back(tmp_path_factory, extents, random):
    tokens = []
    for index in range(8):
        marks = [
            f"{'(' * (first == index)}{number}{')' * (last == index)}"
            for number, (first, last) in enumerate(extents)
            if index in (first, last)
        ]
        random.shuffle(marks)
        tokens.append(f"w NN - {'|'.join(marks) or '-'}")
    path = tmp_path_factory.getbasetemp() / "written.conll"
    path.write_text(document(";".join(tokens)))
    ((_, parse),) = conll2012.FORMAT.documents(path, Request("corpus"))
    found = {span.entity: span.parts for span in parse(0).spans}
    assert found == {str(number): [tuple(extent)] for number, extent in enumerate(extents)}


def test_lines_trimmed_of_their_empty_last_column(db, write):
    read(db, write("#begin document\nd\t0\t0\tAl\t_\t(1)\nd\t0\t1\tran\t_\n#end document\n"))
    assert mentions(db, "text") == [("Al",)]


def test_chains_numbered_within_their_type_stay_apart(db, write):
    read(db, write("#begin document\n0\tAl\t(person-1)\n1\tRome\t(place-1)\n#end document\n"))
    assert mentions(db, "entity, referent_type") == [("person-1", "human"), ("place-1", "place")]


def in_columns(pattern, separator="\t"):
    sentences = [[("Odile", "(1)"), ("greeted", "-"), ("Bram", "(2)")], [("She", "(1)"), ("left", "-")]]
    blocks = (
        "".join(f"{pattern.format(s=at, n=n, word=word)} {mark}\n" for n, (word, mark) in enumerate(own, 1))
        for at, own in enumerate(sentences, 1)
    )
    return "#begin document\n" + "\n".join(blocks).replace(" ", separator) + "#end document\n"


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "pattern",
    [
        *("{s}-{n} {word}", "story1 {word}", "story {word}", "{s} {word}", "w{n} {word}", "{n} {s} {word}"),
        *("{n} {s} {word} NN", "story {n} {s} {word}", "story {s} {n} 1{n} {word}"),
    ],
)
def test_ids_are_not_taken_for_words(db, write, pattern, separator):
    read(db, write(in_columns(pattern, separator)))
    assert mentions(db, "text, sentence") == [("Odile", 1), ("Bram", 1), ("She", 2)]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("{n} {s} {word} {word}", "columns 3 and 4 could each"), ("{s}-{n}", "no other can")],
)
def test_an_uncertain_column_of_words_is_refused(db, write, pattern, cause):
    with pytest.raises(InputError, match=f"a.conll:2: column . holds ids .*{cause}"):
        read(db, write(in_columns(pattern)))


@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_word_may_start_like_a_comment(db, write, separator):
    rows = "#MeToo (1)\ngrew -\n\nIt (1)\nspread -\n".replace(" ", separator)
    read(db, write(f"#begin document\n# sentence 1 -\n{rows}#end document\n"))
    assert mentions(db, "text") == [("#MeToo",), ("It",)]


def test_a_comment_may_look_like_a_word(db, write):
    read(db, write(SOUND.replace("000\n", "000\n#c\tx\t-\n")))
    assert mentions(db, "text") == [("Ines",)] * 2


def test_a_coordination_is_plural_and_no_pronoun(db, write):
    text = document(
        "She PRP (TOP(S(NP(NP*) (1|(2); and CC * -; her PRP$ (NP* -; son NN *)) 1); left VBD (VP*))) -",
        "Al NNP (TOP(S(NP* (3; and CC * -; Bo NNP *) 3); met VBD (VP* -; the DT (NP* (4; tall JJ * -; and CC * -;"
        "thin JJ * -; man NN *)))) 4)",
    )
    read(db, write(text), keep=frozenset({"singleton"}))
    assert mentions(db, "label, extra['number']") == [
        ("description", "Plur"),
        ("pronoun", "Sing"),
        ("name", "Plur"),
        ("description", "Sing"),
    ]
