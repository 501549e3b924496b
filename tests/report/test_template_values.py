"""What a template prints for each kind of value, and what it says to a mistyped argument."""

import shutil

import pytest

import refvar
from helpers import add_corpus, simulated_mentions


@pytest.fixture(scope="module")
def database(tallies_file, tmp_path_factory):
    with refvar.connect(shutil.copy(tallies_file, tmp_path_factory.mktemp("values") / "a.duckdb")) as opened:
        opened.load(simulated_mentions(100), "mine")
        opened.explain("mine", formula="pronoun ~ animacy")
        add_corpus(opened, "nothing_kept", [{"label": "name", "excluded": "unacceptable"}])
        yield opened


@pytest.fixture
def render(database, tmp_path):
    def rendered(text, language="md", **parameters):
        template = tmp_path / f"a.{language}"
        template.write_text(text)
        return database.report(template=template, out=tmp_path / "out", parameters=parameters).read_text()

    return rendered


@pytest.mark.parametrize(
    ("expression", "digits", "expected"),
    [
        ("1.23456", 2, "1.23"),
        ("1.5", 2, "1.50"),
        ("0.125", 2, "0.13"),
        ("-2.5", 0, "-3"),
        ("0.00001", 3, "1.0e-05"),
        ("1.23456::FLOAT", 2, "1.23"),
        ("12::DECIMAL(9, 0)", 2, "12"),
        ("123456789012345678901234567890123.456", 1, "123456789012345678901234567890123.5"),
        ("170141183460469231731687303715884105727::HUGEINT", 2, "170141183460469231731687303715884105727"),
        ("[1.23456, NULL]", 2, "[1.23, NULL]"),
        ("{p: 1.23456}", 2, "{'p': 1.23}"),
        ("NULL::DECIMAL", 2, ""),
    ],
)
def test_every_type_of_number_is_rounded(render, expression, digits, expected):
    template = "({{ value(sql) | number(digits) | safe }}) {{ table(sql, digits=digits) }}"
    text = render(template, "html", sql=f"SELECT {expression} AS x", digits=str(digits))
    assert text.startswith(f"({expected}) ")
    assert f">{expected}</td>" in text.replace("&#x27;", "'")


def test_a_parameter_is_rounded_and_other_text_is_kept(render):
    assert render("{{ p | number(2) }} {{ '007' | number }} {{ 'x' | number }}", p="0.12345") == "0.12 007 x"


@pytest.mark.parametrize("language", ["html", "md", "tex"])
def test_null_is_printed_as_nothing(render, language):
    uses = (
        *("x", "x | string ~ ''", "x | number", "x | safe", "x | upper", "x | replace('a', 'b')"),
        *("'%s' | format(x)", "[x] | join", "query('SELECT NULL AS y') | join(attribute='y')"),
    )
    null = "{% set x = value('SELECT NULL') %}"
    assert render(null + "".join(f"({{{{ {use} }}}})" for use in uses), language) == "()" * len(uses)
    assert (
        render(null + "{{ x is none }} {{ x | default('no', true) }} {{ 'None' }}", language)
        == "True no None"
    )
    assert "None" not in render(null + "{{ [x] }} {{ table('SELECT NULL', title=x, caption='c') }}", language)


def test_joined_text_is_still_escaped_once(render):
    template = "{{ p ~ ('<b>' | safe) }} {{ [p, '<b>' | safe] | join('&') }}"
    assert render(template, "html", p="<") == "&lt;<b> &lt;&amp;<b>"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("figure('form_shares', sources=['wsj', 'wjs'])", "no source named 'wjs'"),
        ("figure('category_frequency', sources=['wsj', 'wjs'])", "no source named 'wjs'"),
        ("figure('entropy_by_rank', sources=['wsj', 'wjs'])", "no source named 'wjs'"),
        ("figure('form_shares', sources='wsj', originals='wjs')", "no source named 'wjs'"),
        ("figure('form_shares', sources='wsj', originals='wsj')", "originals= needs an experiment"),
        ("figure('form_shares', sources='wsj', titel='A')", "'titel'. Accepted: sources, originals, name"),
        ("figure('form_shares')", "needs sources="),
        ("figure('diffusion_matrix', source='wjs')", "no source named 'wjs'"),
        ("figure('diffusion_matrix', source=['wsj_human'])", "takes one name"),
        (
            "figure('diffusion_matrix', source='wsj')",
            "nothing to draw for diffusion_matrix with source='wsj'",
        ),
        ("figure('size_curve', source='wjs')", "no source named 'wjs'"),
        ("figure('forest', run='mine')", "no run named 'mine'. Runs: explain:mine"),
        ("figure('divergence_spread', run='papers', hypothesis='h1')", "Accepted: H1, H2, H5"),
        ("figure('effects', run='explain:mine', feature='animcy')", "'animcy'. Accepted: animacy"),
        ("figure('effects', run='explain:mine', feature='animacy', by='x')", "'animacy by x'"),
        ("automatic_annotation(['wsj', 'wjs'])", "no source named 'wjs'"),
        ("table('SELECT $x', x=1.5, digit=1)", "digit"),
        ("table('SELECT 1.5', digits=-1)", "digits must be a whole number"),
    ],
)
def test_a_mistyped_argument_is_an_error(render, call, message):
    with pytest.raises(refvar.InputError, match=f"a.md:2: .*{message}"):
        render(f"\n{{{{ {call} }}}}")


def test_a_source_with_nothing_to_draw_is_named(render, caplog):
    render("{{ figure('entropy_by_rank', sources=['wsj_human', 'nothing_kept']) }}")
    assert [message for message in caplog.messages if "leaves out" in message] == [
        "The figure entropy_by_rank leaves out nothing_kept, which has nothing kept."
    ]
