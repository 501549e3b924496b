"""What `refvar sql` and a template say when a query fails or finds nothing."""

import pytest

import refvar

MISTAKES = {
    "FROM choice": "no view or table choice. Nearest: choices",
    "FROM features_mien.choices": "no feature set named mien. Feature sets: mine",
    "FROM wsj": "Write: FROM choices WHERE source = 'wsj'",
    "SELECT animacy FROM responses": "The column animacy is in: choices, ",
    "SELECT r.animacy FROM responses AS r": "The column animacy is in: choices, ",
    "SELECT role FROM choices": "grammatical_role (in choices",
    "SELECT jds FROM scores": "Nearest: jsd (in ",
    "SELECT far FROM choices": "The column far is in: features_mine.choices",
}
EMPTY = {
    "FROM choices WHERE source = 'gpt4'": "no source named 'gpt4'. Sources: vareg",
    "SELECT count(*) FROM slots WHERE grammatical_role IN ('Subject')": "= 'Subject'. Its values: 'subject', ",
    "SELECT avg(p) FROM form_totals WHERE 'pronouns' = form": "= 'pronouns'. Its values: 'pronoun', ",
    "FROM features_mine.choices WHERE far = 'yes'": "far = 'yes'. Its values: ",
}


@pytest.fixture
def ask(db, tmp_path, caplog):
    db.add_features("mine", "word_distance > 20 AS far")

    def ask(query, in_template):
        caplog.clear()
        if in_template:
            (tmp_path / "t.md").write_text("\n{{ query(sql) }}")
            db.report(template=tmp_path / "t.md", parameters={"sql": query}, out=tmp_path / "out")
        else:
            db.sql(query)
        return caplog.text

    return ask


@pytest.mark.parametrize("in_template", [False, True])
def test_an_unknown_name_gets_the_nearest(ask, in_template):
    for query, advice in MISTAKES.items():
        with pytest.raises(refvar.RefvarError) as raised:
            ask(query, in_template)
        assert advice in str(raised.value)
        assert ("t.md:2" in str(raised.value)) == in_template


@pytest.mark.parametrize("in_template", [False, True])
def test_an_empty_result_names_the_value_that_does_not_occur(ask, in_template):
    for query, advice in EMPTY.items():
        assert advice in ask(query, in_template)
    assert not ask("FROM choices WHERE source = 'wsj' AND genre = 'wiki'", in_template)


def test_a_parameter_is_checked_like_a_written_value(db, caplog):
    db.arrow("FROM choices WHERE text <> '?' AND source = ? AND animacy = ?", ["wsj", "Human"])
    assert [message.partition(". ")[0] for message in caplog.messages] == [
        "Nothing that is kept has animacy = 'Human'"
    ]


def test_the_command_takes_parameters(cli, tallies_file):
    def run(query, *parameters):
        flags = [word for one in parameters for word in ("--param", one)]
        return cli("sql", query, *flags, "--db", tallies_file, "--format", "csv")

    far = "SELECT count(*) AS n FROM slots WHERE source = {} AND word_distance > {}"
    assert run(far.format("$s", "$d"), "s=vareg_human", "d=9") == run(far.format("'vareg_human'", 9))
    assert run("SELECT $text AS t", "text=a='b'; --")[1] == "t\na='b'; --\n"
    assert run("SELECT $a AS a; SELECT $b AS b", "a=1", "b=2")[1] == "b\n2\n"
    assert "Add --param a=VALUE" in run("SELECT $a")[2]
    assert "The query has no $a" in run("SELECT '$a'", "a=1")[2]


def test_no_extension_is_downloaded_unasked(cli, tallies_file, empty_db):
    setting = "SELECT current_setting('autoinstall_known_extensions') AS is_on"
    assert cli("sql", setting, "--db", tallies_file, "--format", "csv")[1].lower().split() == [
        "is_on",
        "false",
    ]
    assert not empty_db.sql(setting).iloc[0, 0]
